/* A table may have no blank lines, and show its sentences by their ids or by a count that restarts.
 */
#include "data/columns.h"

#include <stdlib.h>

static bool is_id(const struct layout *layout, size_t i)
{
    const struct column *column = column_at(layout, i);
    if (cell_heads(column->heading, HEADS_SENTENCES) && !cell_heads(column->heading, HEADS_WORDS))
        return true;
    /* To the right of the words, other things repeat too, such as a flag that is mostly 0. */
    return column_groups_words(layout, i) &&
           (i < layout->word ? column->n_with_digit > 0
                             : column->n_with_digit == layout->n_rows && column->n_falls == 0);
}

bool cell_opens_sentence(const struct layout *layout, size_t column, struct field cell,
                         struct field *above)
{
    const struct field before = *above;
    if (cell.length > 0)
        *above = cell;
    if (cell.length == 0 || before.length == 0)
        return false;
    if (is_id(layout, column))
        return !fields_equal(cell, before);
    const unsigned long number = strtoul(cell.text, NULL, 10);
    return cell_is_number(cell) && number <= 1 && number <= strtoul(before.text, NULL, 10);
}

static bool continues_entity(struct field tag, struct field before)
{
    return tag.length > 2 && before.length == tag.length && tag_is_plain(tag) &&
           strchr("IEML", tag.text[0]) && strchr("BIM", before.text[0]) &&
           memcmp(tag.text + 1, before.text + 1, tag.length - 1) == 0;
}

/* None if the column would cut entities in two. In IOB1 a sentence may seem to, but seldom. */
static size_t count_breaks(const struct layout *layout, struct reader *reader, size_t column,
                           struct error *err)
{
    struct field above = { 0 }, tag_above = { 0 };
    size_t n_breaks = 0, n_cuts = 0;
    for (size_t i = 0; i < reader->file.lines.count && columns_split(reader, layout, i, err); i++) {
        if (columns_row_kind(reader, layout, i) != ROW_WORD)
            continue;
        const struct field tag = columns_cell(reader, layout->tag);
        const bool opens =
            cell_opens_sentence(layout, column, columns_cell(reader, column), &above);
        n_breaks += opens;
        n_cuts += opens && continues_entity(tag, tag_above);
        tag_above = tag;
    }
    return 20 * n_cuts > n_breaks ? 0 : n_breaks;
}

/* Of the ids of documents and of sentences, the latter change more often. */
bool columns_choose_sentence(struct layout *layout, struct reader *reader, struct error *err)
{
    layout->sentence = NOT_FOUND;
    for (size_t i = 0, most = 0; layout->n_blocks == 1 && i < layout->width; i++) {
        const bool is_count = i < layout->word && column_holds_numbers(layout, i);
        if (i == layout->word || i == layout->tag || !(is_count || is_id(layout, i)))
            continue;
        const size_t n_breaks = count_breaks(layout, reader, i, err);
        if (n_breaks > most)
            most = n_breaks, layout->sentence = i;
    }
    return !err->failed;
}
