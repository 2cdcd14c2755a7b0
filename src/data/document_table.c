/* The rows of CSV or TSV as documents.
 *
 * The header is the first row that names the field, and its delimiter is the one that gives it the
 * most cells. So each delimiter has a parser of its own until then. Rows above the header are a
 * title only if they are narrower, since otherwise the name may be a mere value. */
#include "base/text.h"
#include "data/document_parts.h"
#include "data/row.h"

#include <stdlib.h>
#include <string.h>

#define N_DELIMITERS 4
#define HEADER_SEARCH 100 /* lines */

struct header {
    struct member *columns;
    size_t count, field, line;
};

struct table {
    struct row rows[N_DELIMITERS];
    size_t n_rows;
    struct row *row;      /* the one that found the header; NULL until then */
    struct header header; /* until then, the widest row so far */
    struct error misfit;  /* until then, why the first line that no parser could read was refused */
    struct arena arena;
};

struct table *table_new(enum records kind, struct error *err)
{
    const char *delimiters = kind == RECORDS_CSV ? ",;\t|" : kind == RECORDS_TSV ? "\t,;" : "\t";
    struct table *table = calloc(1, sizeof *table);
    if (!table)
        error_out_of_memory(err);
    for (; table && *delimiters; delimiters++)
        row_init(&table->rows[table->n_rows++], *delimiters,
                 kind == RECORDS_UNQUOTED_TSV ? 0 : '"');
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->n_rows; i++)
        row_free(&table->rows[i]);
    arena_free(&table->arena);
    free(table);
}

static struct header header_of(const struct row *row, const struct document_reader *reader,
                               struct error *err)
{
    struct arena *arena = &reader->table->arena;
    struct header header = { .count = row_width(row),
                             .field = NOT_FOUND,
                             .line = reader->lines.number };
    header.columns = arena_alloc(arena, header.count, sizeof *header.columns, err);
    for (size_t i = 0; i < header.count && !err->failed; i++) {
        const char *name = row_value(row, i);
        size_t start = 0, end = strlen(name);
        text_trim(name, &start, &end);
        header.columns[i].name = arena_string(arena, name + start, end - start, err);
    }
    if (!err->failed)
        header.field = members_find(header.columns, header.count, reader->settings.field, err);
    return header;
}

/* Gives the current line to each parser, and sets table->row if it ends the header. */
static bool try_line(struct document_reader *reader, struct error *err)
{
    struct table *table = reader->table;
    const size_t title_width = table->header.count;
    struct error misfits = { 0 }; /* the first of them */
    size_t n_misfits = 0;
    for (size_t i = 0; i < table->n_rows && !err->failed; i++) {
        struct row *row = &table->rows[i];
        struct error misfit = { 0 };
        if (row_add_line(row, &reader->lines, &misfit) && !row->is_whole)
            continue;
        if (misfit.kind == ERROR_MEMORY)
            return error_merge(err, &misfit);
        n_misfits += misfit.failed;
        error_merge(&misfits, &misfit);
        const struct header header =
            misfit.failed ? (struct header){ .field = NOT_FOUND } : header_of(row, reader, err);
        const bool fits =
            header.field != NOT_FOUND && (header.count > title_width || title_width <= 1);
        if (table->row ? fits && header.count > table->header.count
                       : fits || header.count > table->header.count) {
            table->header = header;
            table->row = fits ? row : NULL;
        }
        row_clear(row);
    }
    if (n_misfits == table->n_rows) {
        error_prefix(&misfits, "%s:%zu", reader->lines.name, reader->lines.number);
        error_merge(&table->misfit, &misfits);
    }
    return !err->failed || error_prefix(err, "%s:%zu", reader->lines.name, reader->lines.number);
}

/* A name that is missing or taken becomes one that a JSON key can be. */
static bool name_columns(struct table *table, struct error *err)
{
    struct names taken = { 0 };
    for (size_t i = 0; i < table->header.count && !err->failed; i++) {
        const char **name = &table->header.columns[i].name;
        while (*name && (!**name || names_find(&taken, *name, strlen(*name)) != NOT_FOUND))
            *name = arena_format(&table->arena, err, "%s_%zu", **name ? *name : "column", i + 1);
        if (*name)
            names_append(&taken, *name, strlen(*name), err);
    }
    names_free(&taken);
    return !err->failed;
}

/* A copy of the columns, since a document may outlast its file. */
static struct member *copy_columns(struct document *document, const struct header *header,
                                   struct arena *arena, struct error *err)
{
    struct member *members = arena_alloc(arena, header->count, sizeof *members, err);
    for (size_t i = 0; members && i < header->count; i++)
        members[i].name =
            arena_string(arena, header->columns[i].name, strlen(header->columns[i].name), err);
    document->members = members;
    document->n_members = header->count;
    document->field = header->field;
    return err->failed ? NULL : members;
}

/* The header and all above it are one document. */
static bool read_header(struct document_reader *reader, struct document *document,
                        struct arena *arena, struct error *err)
{
    struct table *table = reader->table;
    const struct lines *lines = &reader->lines;
    struct char_list head = { 0 };
    size_t n_lines = 0;
    while (!table->row && n_lines < HEADER_SEARCH && head.count < LINE_LIMIT && !err->failed &&
           reader_next_line(reader, err) && !err->failed && lines_append(&head, lines, err) &&
           try_line(reader, err))
        n_lines += !text_is_blank(lines->text, lines->length);
    if (!table->row)
        error_merge(err, &table->misfit);
    if (!table->row && n_lines > 0)
        error_set(err, ERROR_INPUT,
                  "%s:%zu: the header has no column '%.100s', only %s; check --field, and remove "
                  "any lines above the header",
                  lines->name, max_size(table->header.line, 1), reader->settings.field,
                  members_join((char[NAMES_JOINED_SIZE]){ 0 }, table->header.columns,
                               table->header.count, err));
    document->is_filler = true;
    if (table->row && name_columns(table, err))
        copy_columns(document, &table->header, arena, err);
    if (head.items && !err->failed)
        document_store(document, head.items, (struct word){ 0 }, arena, err);
    reader->header_line = table->header.line;
    reader->is_lost = err->failed;
    free(head.items);
    return head.count > 0;
}

static bool read_cells(struct document *document, struct table *table, struct arena *arena,
                       struct error *err)
{
    struct row *row = table->row;
    const struct header *header = &table->header;
    const size_t width = row_width(row);
    if ((document->is_filler = width == 0))
        return document_store(document, row->stored.items, (struct word){ 0 }, arena, err);
    if (width > header->count || row->cells.count < header->count) {
        const size_t count = width > header->count ? width : row->cells.count;
        return error_set(err, ERROR_INPUT,
                         "the row has %zu cell%s, but the header on line %zu has %zu; put quotes "
                         "around a cell that holds the delimiter or a line end, and give every row "
                         "all its cells",
                         count, count == 1 ? "" : "s", header->line, header->count);
    }
    struct member *members = copy_columns(document, header, arena, err);
    const char *values = arena_copy(arena, row->values.items, row->values.count, 1, err);
    if (!members || !values)
        return false;
    for (size_t i = 0; i < header->count; i++)
        members[i].value = values + row->cells.items[i].value;
    const struct cell cell = row->cells.items[header->field];
    document->sentence.text = members[header->field].value;
    document->delimiter = (char)csv_get_delim(&row->parser);
    if (csv_get_quote(&row->parser))
        document->spelling = cell.is_quoted ? SPELT_IN_QUOTED_CELL : SPELT_IN_BARE_CELL;
    return document_store(document, row->stored.items, cell.place, arena, err);
}

bool table_next(struct document_reader *reader, struct document *document, struct arena *arena,
                struct error *err)
{
    struct row *row = reader->table->row;
    if (!row)
        return read_header(reader, document, arena, err);
    const struct lines *lines = &reader->lines;
    const size_t first = document->sentence.line;
    size_t last = 0;
    struct error own = { 0 }; /* which names no place, unlike that of a line */
    row_clear(row);
    while (!row->is_whole && !own.failed && reader_next_line(reader, err)) {
        last = lines->number;
        row_add_line(row, lines, &own);
    }
    if (last == 0 || err->failed)
        return false;
    if (!own.failed && (row->is_whole || row_finish(row, &own)) &&
        read_cells(document, reader->table, arena, &own))
        return true;
    error_merge(err, &own);
    return last > first ? error_prefix(err, "%s:%zu (to line %zu)", lines->name, first, last)
                        : error_prefix(err, "%s:%zu", lines->name, first);
}
