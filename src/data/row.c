#include "data/row.h"

#include "data/document_parts.h"

#include <stdlib.h>
#include <string.h>

#define LENIENT CSV_REPALL_NL
#define STRICT (CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI)

/* libcsv would otherwise trim a cell. */
static int is_never_space(unsigned char character)
{
    (void)character;
    return 0;
}

void row_init(struct row *row, char delimiter, char quote)
{
    *row = (struct row){ 0 };
    csv_init(&row->parser, STRICT);
    csv_set_delim(&row->parser, (unsigned char)delimiter);
    csv_set_quote(&row->parser, (unsigned char)quote);
    csv_set_space_func(&row->parser, is_never_space);
    csv_set_blk_size(&row->parser, 1 << 16);
}

void row_free(struct row *row)
{
    csv_free(&row->parser);
    free(row->stored.items);
    free(row->values.items);
    free(row->cells.items);
}

void row_clear(struct row *row)
{
    csv_set_opts(&row->parser, LENIENT);
    csv_fini(&row->parser, NULL, NULL, NULL);
    csv_set_opts(&row->parser, STRICT);
    row->stored.count = row->values.count = row->cells.count = row->next = 0;
    row->is_whole = false;
}

static bool in_quoted_cell(struct row *row)
{
    return row->next < row->stored.count && csv_get_quote(&row->parser) == '"' &&
           row->stored.items[row->next] == '"';
}

static void on_cell(void *bytes, size_t length, void *context)
{
    struct row *row = context;
    const char *value = length > 0 ? bytes : "";
    struct cell cell = { row->values.count, .is_quoted = in_quoted_cell(row) };
    cell.place.start = row->next + cell.is_quoted;
    cell.place.end = cell.place.start + length;
    for (size_t i = 0; cell.is_quoted && i < length; i++)
        cell.place.end += value[i] == '"';
    row->next = cell.place.end + cell.is_quoted + 1;
    if (char_list_append(&row->values, value, length, row->err) &&
        char_list_append(&row->values, "", 1, row->err))
        (void)list_push(&row->cells, cell, row->err);
}

static void on_row(int ending, void *context)
{
    (void)ending;
    ((struct row *)context)->is_whole = true;
}

/* For a quote out of place. */
static const char *other_cure(struct row *row)
{
    return csv_get_delim(&row->parser) == '\t' ? ", or give --records unquoted-tsv" : "";
}

static size_t parse(struct row *row, const char *text, size_t length)
{
    return csv_parse(&row->parser, text, length, on_cell, on_row, row);
}

/* A quote inside a bare cell, as in 5" disk, is plain text to a spreadsheet, and so it is here. */
static bool feed(struct row *row, const char *text, size_t length)
{
    for (size_t at = 0; (at += parse(row, text + at, length - at)) < length;) {
        if (csv_error(&row->parser) != CSV_EPARSE)
            return error_out_of_memory(row->err);
        if (in_quoted_cell(row))
            return error_set(row->err, ERROR_INPUT,
                             "cell %zu goes on after its closing quote; double each quote inside a "
                             "quoted cell%s",
                             row->cells.count + 1, other_cure(row));
        csv_set_opts(&row->parser, LENIENT);
        at += parse(row, text + at, 1);
        csv_set_opts(&row->parser, STRICT);
    }
    return !row->err->failed;
}

bool row_add_line(struct row *row, const struct lines *lines, struct error *err)
{
    row->err = err;
    if (lines->has_mark)
        row->next = strlen(BYTE_ORDER_MARK);
    if (!lines_append(&row->stored, lines, err) || !feed(row, lines->text, lines->length))
        return false;
    if (row->is_whole)
        return error_set(err, ERROR_INPUT,
                         "a carriage return lies outside quotes; save the file with LF or CRLF "
                         "line ends, as `tr '\\r' '\\n'` does");
    if (row->stored.count > DOCUMENT_LIMIT + lines->ending.count)
        return error_set(
            err, ERROR_INPUT,
            "the record is longer than %zu MiB; close the quote of cell %zu, or split it",
            DOCUMENT_LIMIT >> 20, row->cells.count + 1);
    return lines->ending.count > 0 ? feed(row, lines->ending.items, lines->ending.count)
                                   : row_finish(row, err);
}

bool row_finish(struct row *row, struct error *err)
{
    row->err = err;
    if (csv_fini(&row->parser, on_cell, on_row, row) != 0)
        error_set(err, ERROR_INPUT, "the quote that opens cell %zu is never closed; close it%s",
                  row->cells.count + 1, other_cure(row));
    row->is_whole = true;
    return !err->failed;
}

const char *row_value(const struct row *row, size_t cell)
{
    return row->values.items + row->cells.items[cell].value;
}

size_t row_width(const struct row *row)
{
    size_t width = row->cells.count;
    while (width > 0 && text_is_blank(row_value(row, width - 1), strlen(row_value(row, width - 1))))
        width--;
    return width;
}
