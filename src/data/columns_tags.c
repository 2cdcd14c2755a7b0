/* Chooses the column of the entities' tags. */
#include "data/columns.h"

bool column_is_tags(const struct layout *layout, size_t column)
{
    return column < layout->columns.count &&
           10 * column_at(layout, column)->n_tags >= 9 * layout->n_rows;
}

bool column_may_be_tags(const struct layout *layout, size_t column)
{
    return 3 * column_at(layout, column)->n_tags >= layout->n_rows;
}

/* Phrases cover nearly every word, as do the parts of Chinese words, and entities seldom do. */
static bool covers_text(const struct layout *layout, size_t i)
{
    return 5 * column_at(layout, i)->n_entities > 4 * layout->n_rows;
}

static bool names_phrases(const struct column *column)
{
    return column->n_phrases > 0 && 10 * column->n_phrases >= 9 * column->n_entities;
}

/* A column's claim to be the one, from the weakest. */
enum claim { NO_TAGS, CHUNKS, ONLY_OUTSIDE, INNER_BARE_TYPES, LAST_ONLY_OUTSIDE, ENTITIES };

/* Prefixed tags may have a slip or two, which reading will find. */
static enum claim claim_of(const struct layout *layout, size_t i)
{
    const struct column *column = column_at(layout, i);
    const bool is_last = i + 1 == layout->width;
    if (!column_may_be_tags(layout, i))
        return NO_TAGS;
    if (names_phrases(column) || (column->n_phrases > 0 && covers_text(layout, i)))
        return CHUNKS;
    if (column->n_entities == 0 && column->n_tags == column->n_cells)
        return is_last ? LAST_ONLY_OUTSIDE : ONLY_OUTSIDE;
    const bool is_prefixed = column->n_entities > 0 && 3 * column->n_tags >= 2 * layout->n_rows;
    return is_prefixed || is_last ? ENTITIES : INNER_BARE_TYPES;
}

/* Whether one column's entities lie inside another's, and are no mere copies, as a model's guesses
 * beside the right tags would be. */
static bool is_nested(const struct layout *layout, struct reader *reader, size_t inner,
                      size_t outer, struct error *err)
{
    size_t n_outside = 0, n_copies = 0;
    for (size_t i = 0; i < reader->file.lines.count && columns_split(reader, layout, i, err); i++) {
        const struct field tag = columns_cell(reader, inner), other = columns_cell(reader, outer);
        n_outside += tag.length > 1 && tag_is_plain(tag) && field_is(other, "O");
        n_copies += tag.length > 1 && tag_is_plain(tag) && fields_equal(tag, other);
    }
    const size_t n_inner = column_at(layout, inner)->n_entities;
    return column_is_tags(layout, inner) && n_inner > 0 && !covers_text(layout, outer) &&
           n_inner < column_at(layout, outer)->n_entities && 20 * n_outside <= n_inner &&
           2 * n_copies <= n_inner;
}

static bool refuse_two(size_t likelier, size_t other, struct error *err)
{
    return error_set(
        err, ERROR_INPUT,
        "columns %zu and %zu both hold tags; give --tag-column=%zu or --tag-column=%zu",
        min_size(likelier, other) + 1, max_size(likelier, other) + 1, likelier + 1, other + 1);
}

static bool refuse_none(const struct layout *layout, struct error *err)
{
    const size_t last = layout->width - 1;
    if (column_at(layout, last)->n_tags > column_at(layout, last)->n_entities && last > 0 &&
        !column_holds_speech_parts(layout, last))
        return error_set(err, ERROR_INPUT,
                         "under a third of column %zu is O, so it may not hold entity tags; if it "
                         "holds bare types such as '%.*s', give --input-format=io",
                         last + 1, SHOW(column_at(layout, last)->last_bare));
    return error_set(err, ERROR_INPUT,
                     "no column holds entity tags, with O for other words; " FORMATS);
}

/* The last has the strongest claim, and others from `first` on may have the same. */
static bool settle_rivals(struct layout *layout, struct reader *reader, size_t first, size_t last,
                          struct error *err)
{
    const enum claim claim = claim_of(layout, last);
    size_t fullest = last, inner = NOT_FOUND;
    for (size_t i = last; i-- > first;)
        if (claim_of(layout, i) == claim &&
            column_at(layout, i)->n_entities >= column_at(layout, fullest)->n_entities)
            fullest = i;
    for (size_t i = first; i <= last; i++) {
        if (i == fullest || claim_of(layout, i) != claim)
            continue;
        if (!is_nested(layout, reader, i, fullest, err))
            return reader->format_given ||
                   (covers_text(layout, fullest) ? refuse_two(i, fullest, err)
                                                 : refuse_two(fullest, i, err));
        inner = i;
    }
    layout->tag = fullest;
    layout->nested = inner;
    return !err->failed;
}

static bool choose_strongest(struct layout *layout, struct reader *reader, size_t first,
                             struct error *err)
{
    size_t best = first;
    for (size_t i = first + 1; i < layout->width; i++)
        best = claim_of(layout, i) >= claim_of(layout, best) ? i : best;
    const enum claim claim = claim_of(layout, best);
    layout->tag = best;
    if (claim == ENTITIES || claim == INNER_BARE_TYPES)
        return settle_rivals(layout, reader, first, best, err);
    if (reader->format_given) {
        if (claim != ONLY_OUTSIDE || reader->format == INPUT_IO)
            layout->tag = layout->width - 1;
        return true;
    }
    if (claim == NO_TAGS)
        return refuse_none(layout, err);
    return column_at(layout, best)->n_phrases < 2 || !names_phrases(column_at(layout, best)) ||
           error_set(
               err, ERROR_INPUT,
               "the only tags look like phrase chunks (NP, VP), not entities; add a column of "
               "entity tags, or give --tag-column=%zu to read these",
               best + 1);
}

/* A word can look like a tag, so the first column needs more tags than any other. */
static bool has_tags_first(const struct layout *layout, size_t first)
{
    for (size_t i = first + 1; i < layout->width; i++)
        if (column_at(layout, i)->n_tags >= column_at(layout, first)->n_tags)
            return false;
    return first + 1 < layout->width && column_may_be_tags(layout, first);
}

bool columns_choose_tags(struct layout *layout, struct reader *reader, size_t first,
                         struct error *err)
{
    if (reader->format == INPUT_TAG_FIRST ||
        ((first > 0 || !reader->format_given) && has_tags_first(layout, first))) {
        layout->tag = reader->format == INPUT_TAG_FIRST ? 0 : first;
        return true;
    }
    if (reader->flags & READ_WORDS_ONLY) {
        for (size_t i = first + 1; i < layout->width; i++)
            layout->tag = column_may_be_tags(layout, i) ? i : layout->tag;
        return true;
    }
    if (!choose_strongest(layout, reader, min_size(first + 1, layout->width - 1), err))
        return false;
    const size_t n_first = column_at(layout, first)->n_entities;
    if (reader->format_given || layout->tag == first || n_first == 0 ||
        column_at(layout, first)->n_tags < layout->n_rows)
        return true;
    return n_first >= column_at(layout, layout->tag)->n_entities
               ? refuse_two(first, layout->tag, err)
               : refuse_two(layout->tag, first, err);
}
