/* One row of CSV, which libcsv reads from a line or several. Private to src/data. */
#pragma once

#include "base/lines.h"
#include "data/corpus.h"

#include <csv.h>

struct cell {
    size_t value;      /* where it starts in the row's `values` */
    struct word place; /* in the row's `stored`, inside any quotes */
    bool is_quoted;
};

struct row {
    struct csv_parser parser;
    struct char_list stored; /* its lines as the file has them */
    struct char_list values; /* each with a NUL after it */
    struct LIST(struct cell) cells;
    size_t next; /* where in `stored` the cell starts that is being read */
    bool is_whole;
    struct error *err;
};

/* `quote` is NUL where cells have none. */
void row_init(struct row *row, char delimiter, char quote);
void row_free(struct row *row);
/* Forgets what it has read. */
void row_clear(struct row *row);
/* Reads the current line into a row that is not yet whole. A message names no place. */
bool row_add_line(struct row *row, const struct lines *lines, struct error *err);
/* At the end of the file. */
bool row_finish(struct row *row, struct error *err);

const char *row_value(const struct row *row, size_t cell);
/* How many cells there are up to the last that is not blank. */
size_t row_width(const struct row *row);
