/* Cuts lines into cells, and counts what each column holds. */
#include "base/text.h"
#include "data/columns.h"

#include <ctype.h>
#include <stdlib.h>

#define DIGITS "0123456789"

#define PHRASES " NP VP PP AP ADVP ADJP SBAR PRT INTJ CONJP LST UCP NC VC PC "
#define SPEECH_PARTS                                                                               \
    " CC CD DT IN JJ JJR JJS MD NN NNP NNPS NNS POS PRP PRP$ RB RP TO VB VBD VBG VBN VBP"          \
    " VBZ WDT WP WRB ADJ ADP ADV AUX CCONJ DET NOUN NUM PART PRON PROPN PUNCT SCONJ VERB "

bool cell_is_listed(struct field word, const char *list)
{
    char spaced[16] = " ";
    if (word.length == 0 || word.length + 3 > sizeof spaced || memchr(word.text, ' ', word.length))
        return false;
    memcpy(spaced + 1, word.text, word.length);
    spaced[word.length + 1] = ' ';
    return strstr(list, spaced) != NULL;
}

static size_t count_digits(struct field cell)
{
    return min_size(strspn(cell.text, DIGITS), cell.length);
}

bool cell_is_number(struct field cell)
{
    return cell.length > 0 && count_digits(cell) == cell.length;
}

bool cell_is_range(struct field cell)
{
    const size_t n = count_digits(cell);
    return n > 0 && n < cell.length && strchr("-.", cell.text[n]) &&
           cell_is_number((struct field){ cell.text + n + 1, cell.length - n - 1 });
}

static bool split_at_each_tab(struct field_list *cells, struct field indent, const char *line,
                              struct error *err)
{
    cells->count = 0;
    for (size_t i = 0; i < indent.length; i++)
        if (indent.text[i] == '\t' && !list_push(cells, field_of(""), err))
            return false;
    for (; *line; line += *line == '\t') {
        line += strspn(line, " ");
        struct field cell = { line, strcspn(line, "\t") };
        line += cell.length;
        while (cell.length > 0 && cell.text[cell.length - 1] == ' ')
            cell.length--;
        if (!list_push(cells, cell, err))
            return false;
    }
    return true;
}

/* Tabs part columns if the line has any, and spaces otherwise. */
bool columns_split(struct reader *reader, const struct layout *layout, size_t i, struct error *err)
{
    const char *line = reader->file.lines.items[i];
    const struct field indent = text_file_indent(&reader->file, i);
    if (layout->keeps_empty && *line &&
        (strchr(line, '\t') || memchr(indent.text, '\t', indent.length)))
        return split_at_each_tab(&reader->fields, indent, line, err);
    return fields_split(&reader->fields, line, strchr(line, '\t') ? "\t" : " ", err);
}

struct field columns_cell(const struct reader *reader, size_t column)
{
    return column < reader->fields.count ? reader->fields.items[column] : field_of("");
}

bool cells_have_tag(const struct field_list *cells)
{
    for (size_t i = 0; i < cells->count; i++)
        if (tag_is_plain(cells->items[i]))
            return true;
    return false;
}

/* `#` is also a word. A comment has more after it: `key = value`, or else no tag. */
enum row_kind columns_row_kind(const struct reader *reader, const struct layout *layout, size_t i)
{
    const struct field_list *cells = &reader->fields;
    const char *line = reader->file.lines.items[i];
    if (cells->count == 0 || text_starts_with(cells->items[0].text, DOCUMENT_START) ||
        text_starts_with(columns_cell(reader, 1).text, DOCUMENT_START))
        return ROW_BREAK;
    if (layout->heading && strcmp(line, layout->heading) == 0)
        return ROW_HEADING;
    if (text_starts_with(line, "# "))
        return !tag_is_plain(cells->items[cells->count - 1]) ||
                       (strstr(line, " = ") && !strchr(line, '\t'))
                   ? ROW_LIKE_COMMENT
                   : ROW_WORD;
    return text_starts_with(line, "#\t") && !cells_have_tag(cells) ? ROW_LIKE_COMMENT : ROW_WORD;
}

static void count_cell(struct column *column, struct field cell, bool is_last, bool opens)
{
    column->n_cells++;
    column->n_repeats += cell.length == 0 || (!opens && fields_equal(cell, column->above));
    column->above = cell;
    if (cell_is_number(cell)) {
        const unsigned long number = strtoul(cell.text, NULL, 10);
        column->n_numbers++;
        column->n_counting += opens || number <= 1 || number == column->number_above + 1;
        column->n_falls += number < column->number_above;
        column->number_above = number;
    }
    bool has_digit = false;
    for (size_t i = 0; i < cell.length; i++)
        has_digit |= isdigit((unsigned char)cell.text[i]) != 0;
    column->n_with_digit += has_digit;
    if (!tag_is_plain(cell)) {
        column->last_bare = cell;
        column->n_speech_parts += cell.length > 1 && isupper((unsigned char)cell.text[1]) &&
                                  cell_is_listed(cell, SPEECH_PARTS);
        return;
    }
    column->n_tags++;
    column->n_noted += cell.length == 1 && !is_last;
    if (cell.length == 1)
        return;
    column->n_entities++;
    column->n_begins += cell.text[0] == 'B' || cell.text[0] == 'I';
    column->n_phrases += cell_is_listed((struct field){ cell.text + 2, cell.length - 2 }, PHRASES);
}

static bool count_row(struct layout *layout, const struct field_list *cells, bool opens,
                      struct error *err)
{
    while (layout->columns.count < cells->count)
        if (!list_push(&layout->columns, (struct column){ 0 }, err))
            return false;
    layout->n_rows++;
    layout->n_blocks += opens;
    layout->n_ranges += cell_is_range(cells->items[0]);
    for (size_t i = 0; i < cells->count; i++)
        count_cell(&layout->columns.items[i], cells->items[i], i + 1 == cells->count, opens);
    return true;
}

static void find_width(struct layout *layout)
{
    const struct column *columns = layout->columns.items;
    for (size_t n = 1, most = 0; n <= layout->columns.count; n++) {
        const size_t n_rows =
            columns[n - 1].n_cells - (n < layout->columns.count ? columns[n].n_cells : 0);
        if (n_rows > most)
            most = n_rows, layout->width = n;
        layout->is_ragged = most < layout->n_rows;
    }
}

/* Data frames write no heading above their first column, which numbers the rows. */
static void set_headings(struct layout *layout, const struct field_list *cells)
{
    const size_t shift = cells->count + 1 == layout->width && column_holds_numbers(layout, 0);
    const bool fits = cells->count + shift >= layout->width;
    for (size_t i = 0; fits && i < cells->count && i + shift < layout->columns.count; i++)
        layout->columns.items[i + shift].heading = cells->items[i];
}

static bool count_rows(struct layout *layout, struct reader *reader, struct error *err)
{
    const struct field_list *cells = &reader->fields;
    const char *const *lines = reader->file.lines.items;
    size_t heading = 0, first = 0; /* the lines of the headings and of the first row */
    bool opens = true;
    for (size_t i = 0; i < reader->file.lines.count && columns_split(reader, layout, i, err); i++) {
        const enum row_kind kind = columns_row_kind(reader, layout, i);
        if (kind == ROW_WORD && layout->n_rows == 0 && cells_are_headings(cells)) {
            layout->heading = lines[heading = i];
        } else if (kind == ROW_WORD && count_row(layout, cells, opens, err)) {
            layout->n_tabbed += strchr(lines[i], '\t') != NULL;
            first = layout->n_rows == 1 ? i : first;
            opens = false;
        }
        opens |= kind == ROW_BREAK;
    }
    if (layout->n_rows == 0 || err->failed)
        return !err->failed;
    find_width(layout);
    if (layout->heading && columns_split(reader, layout, heading, err))
        set_headings(layout, cells);
    const bool lacks_tabs = 2 * layout->n_tabbed >= layout->n_rows && !strchr(lines[first], '\t');
    if (columns_split(reader, layout, first, err) && !cells_have_tag(cells) &&
        cells_are_title(cells, lacks_tabs))
        layout->title = first + 1;
    return !err->failed;
}

static size_t most_tags(const struct layout *layout)
{
    size_t most = 0;
    for (size_t i = 0; i < layout->columns.count; i++)
        most = max_size(most, layout->columns.items[i].n_tags);
    return most;
}

/* Tabs in a row may only line the columns up. They hold empty cells if the rows need those. */
bool columns_survey(struct layout *layout, struct reader *reader, struct error *err)
{
    struct layout other = { .keeps_empty = true };
    if (count_rows(layout, reader, err) && layout->is_ragged && layout->n_tabbed > 0 &&
        count_rows(&other, reader, err) && most_tags(&other) >= most_tags(layout)) {
        const struct layout first = *layout;
        *layout = other;
        other = first;
    }
    free(other.columns.items);
    return !err->failed;
}
