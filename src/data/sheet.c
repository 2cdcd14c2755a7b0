/* Columns as a spreadsheet or a data frame saves them: between commas or semicolons, or in quotes.
 */
#include "base/text.h"
#include "data/reader.h"

#include <csv.h>
#include <stdlib.h>

/* What the lines look like when they are cut at one character. */
struct look {
    char gap;
    size_t n_tagged; /* lines of several cells, one of them a tag */
    size_t n_outside, n_quoted_tags;
    size_t n_quoted_words;
};

/* A spreadsheet quotes a cell that has a quote or a comma. A word of a corpus may look the same, as
 * "hi," does, but not if it is punctuation or a number, or has a space too. */
static bool was_quoted_by_sheet(struct field inside)
{
    return strcspn(inside.text, "\",;") < inside.length &&
           (strspn(inside.text, "\",;.0123456789") > inside.length ||
            memchr(inside.text, ' ', inside.length));
}

static void look_at(struct look *look, const char *line)
{
    const char gaps[] = { look->gap, '\0' };
    bool has_tag = false;
    for (const char *at = strchr(line, look->gap) ? line : ""; *at; at += *at == look->gap) {
        size_t start = 0, end = strcspn(at, gaps);
        const char *next = at + end;
        text_trim(at, &start, &end);
        const bool is_quoted = end - start > 2 && at[start] == '"' && at[end - 1] == '"';
        const struct field cell = { at + start + is_quoted, end - start - 2 * (size_t)is_quoted };
        has_tag |= tag_is_plain(cell);
        look->n_outside += field_is(cell, "O");
        look->n_quoted_tags += is_quoted && field_is(cell, "O");
        look->n_quoted_tags +=
            is_quoted && cell.length > 2 && tag_is_plain(cell) && next[0] == '\0';
        look->n_quoted_words += is_quoted && was_quoted_by_sheet(cell);
        at = next;
    }
    look->n_tagged += has_tag;
}

static struct look choose_gap(const struct text_list *lines)
{
    struct look looks[] = { { .gap = '\t' }, { .gap = ' ' }, { .gap = ',' }, { .gap = ';' } };
    for (size_t i = 0; i < lines->count; i++)
        for (size_t g = 0; g < (strchr(lines->items[i], '\t') ? 1 : COUNT(looks)); g++)
            look_at(&looks[g], lines->items[i]);
    struct look best = looks[looks[1].n_tagged > looks[0].n_tagged];
    /* A draw goes to the comma, as in "Ana, B-PER". */
    for (size_t g = 2; g < COUNT(looks); g++)
        if (looks[g].n_tagged > best.n_tagged ||
            (best.gap == ' ' && looks[g].n_tagged == best.n_tagged && looks[g].n_outside > 1))
            best = looks[g];
    return best;
}

struct copy {
    struct char_list text;
    struct error *err;
};

static void add_cell(void *bytes, size_t length, void *context)
{
    struct copy *copy = context;
    const size_t start = copy->text.count;
    if (length > 0 && char_list_append(&copy->text, bytes, length, copy->err))
        for (char *tab = copy->text.items + start; (tab = strchr(tab, '\t'));)
            *tab = ' ';
    char_list_append(&copy->text, "\t", 1, copy->err);
}

static int is_space(unsigned char character)
{
    return character == ' ';
}

/* Returns the number of the first line whose quotes are wrong, or 0. */
static size_t copy_lines(struct copy *copy, const struct text_file *file, char gap, char quote)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)gap);
    csv_set_quote(&parser, (unsigned char)quote);
    csv_set_space_func(&parser, is_space);
    csv_set_blk_size(&parser, 1 << 16);
    size_t wrong = copy->text.count = 0;
    for (size_t i = 0; i < file->lines.count && !wrong && !copy->err->failed; i++) {
        const struct field indent = text_file_indent(file, i),
                           line = field_of(file->lines.items[i]);
        char_list_append(&copy->text, indent.text, indent.length, copy->err);
        if (text_starts_with(line.text, "# "))
            char_list_append(&copy->text, line.text, line.length, copy->err);
        else if (csv_parse(&parser, line.text, line.length, add_cell, NULL, copy) != line.length ||
                 csv_fini(&parser, add_cell, NULL, copy) != 0)
            wrong = i + 1;
        char_list_append(&copy->text, "\n", 1, copy->err);
    }
    if (wrong && csv_error(&parser) != CSV_EPARSE)
        error_out_of_memory(copy->err);
    csv_free(&parser);
    return wrong;
}

/* A quote is also a word, so a file is in quotes only if all of its lines bear that out. */
bool sheet_to_tabs(struct reader *reader, struct error *err)
{
    struct text_file *file = &reader->file;
    const struct look look = choose_gap(&file->lines);
    const bool is_csv = look.gap == ',' || look.gap == ';';
    const bool quotes_all = 2 * look.n_quoted_tags > look.n_outside;
    if (!is_csv && !quotes_all && (look.gap == ' ' || look.n_quoted_words == 0))
        return true;
    struct copy copy = { .err = err };
    size_t wrong = copy_lines(&copy, file, look.gap, '"');
    if (wrong && is_csv && !quotes_all &&
        strstr(file->lines.items[wrong - 1], (char[]){ '"', look.gap, '\0' })) {
        wrong = copy_lines(&copy, file, look.gap, '\0'); /* nothing is quoted, and this is a word */
    } else if (wrong && (quotes_all || is_csv)) {
        reader->place.line = wrong;
        error_set(
            err, ERROR_INPUT,
            "a cell's quotes do not pair up; keep each cell on one line, and double any quote "
            "inside it");
    }
    if (wrong || err->failed) {
        free(copy.text.items);
        return !err->failed;
    }
    free(file->content.items);
    file->content = copy.text;
    file->lines.count = 0;
    return text_file_split(file, err);
}
