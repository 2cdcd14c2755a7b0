/* Tells typed examples from columns, by counting over a whole file: an example may hold an "O", and
 * a word may hold "](". */
#pragma once

#include "data/fields.h"
#include "data/read.h"

/* Start from { 0 }. */
struct census {
    size_t n_rows; /* that are no comment */
    size_t n_marked, n_columns, n_plain;
    size_t n_tagged;             /* lines with a tag where a column would have it */
    size_t n_two, n_only_tags;   /* lines of two fields; lines of nothing but tags */
    enum input_format first_row; /* ATIS, OntoNotes, or else INPUT_AUTO */
    bool has_opened, has_stray;  /* for census_add_written() */
    struct field_list fields;
};

bool census_add(struct census *census, const char *line, struct error *err);
enum input_format census_format(const struct census *census);
/* The counts stay. */
void census_free(struct census *census);

/* For a writer of typed examples: adds a line with its LF, and changes it. */
bool census_add_written(struct census *census, char *line, struct error *err);
/* Whether those lines would be read back as typed examples, with no flag. */
bool census_reads_as_marked(const struct census *census);
#define LOOKS_UNMARKED                                                                             \
    "the output looks like JSON or columns, so to read it back as examples, give --input-format "  \
    "marked"

/* Whether most of these lines of raw text start or end with a tag. */
bool corpus_has_tag_columns(const struct corpus *lines);
