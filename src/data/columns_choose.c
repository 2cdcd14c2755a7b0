/* Chooses the columns of the words and of their tags, by what they hold. */
#include "data/columns.h"

#define FEWEST_ROWS 4 /* that show a pattern */

static const struct column *column_at(const struct layout *layout, size_t i)
{
    return &layout->columns.items[i];
}

bool column_is_tags(const struct layout *layout, size_t column)
{
    return column < layout->columns.count &&
           10 * column_at(layout, column)->n_tags >= 9 * layout->n_rows;
}

static bool holds_numbers(const struct layout *layout, size_t i)
{
    const size_t n_numbers = column_at(layout, i)->n_numbers, n_ranges = i ? 0 : layout->n_ranges;
    return n_numbers > max_size(n_ranges, 1) && n_numbers + n_ranges == layout->n_rows;
}

bool column_counts_words(const struct layout *layout, size_t column)
{
    const struct column *counts = column_at(layout, column);
    return holds_numbers(layout, column) && counts->n_counting == counts->n_numbers &&
           2 * counts->n_repeats < layout->n_rows;
}

bool column_groups_words(const struct layout *layout, size_t column)
{
    const struct column *counts = column_at(layout, column);
    return layout->n_rows >= FEWEST_ROWS && 2 * counts->n_repeats >= layout->n_rows &&
           2 * counts->n_tags < layout->n_rows && 2 * counts->n_speech_parts < layout->n_rows;
}

static bool holds_speech_parts(const struct layout *layout, size_t i)
{
    return layout->n_rows >= FEWEST_ROWS &&
           2 * column_at(layout, i)->n_speech_parts >= layout->n_rows;
}

static bool is_surely_no_words(const struct layout *layout, size_t i)
{
    return column_counts_words(layout, i) || column_groups_words(layout, i) ||
           holds_speech_parts(layout, i);
}

static bool may_be_ids(const struct layout *layout, size_t i)
{
    return holds_numbers(layout, i) ||
           (layout->n_rows >= FEWEST_ROWS &&
            5 * column_at(layout, i)->n_with_digit >= 4 * layout->n_rows);
}

/* Bare types could be anything, so a column counts as tags only if a third of it is sure to be. */
enum tag_kind { NO_TAGS, CHUNKS, ONLY_OUTSIDE, BARE_TYPES, PREFIXED };

static enum tag_kind kind_of(const struct layout *layout, size_t i)
{
    const struct column *column = column_at(layout, i);
    if (3 * column->n_tags < layout->n_rows)
        return NO_TAGS;
    if (column->n_phrases > 0 && 10 * column->n_phrases >= 9 * column->n_entities)
        return CHUNKS;
    if (column->n_entities == 0)
        return column->n_tags == column->n_cells ? ONLY_OUTSIDE : BARE_TYPES;
    return column_is_tags(layout, i) ? PREFIXED : BARE_TYPES;
}

/* The first column that may hold the words or the tags, and leaves room for both. */
static size_t skip_ids(const struct layout *layout, size_t needed)
{
    size_t first = 0;
    while (first + needed < layout->width && is_surely_no_words(layout, first))
        first++;
    return column_groups_words(layout, first) ? 0 : first;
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
    return kind_of(layout, inner) == PREFIXED && n_inner < column_at(layout, outer)->n_entities &&
           20 * n_outside <= n_inner && 2 * n_copies <= n_inner;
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
        !holds_speech_parts(layout, last))
        return error_set(err, ERROR_INPUT,
                         "under a third of column %zu is O, so it may not hold entity tags; if it "
                         "holds bare types such as '%.*s', give --input-format=io",
                         last + 1, SHOW(column_at(layout, last)->last_bare));
    return error_set(err, ERROR_INPUT,
                     "no column holds entity tags, with O for other words; " FORMATS);
}

/* Bare types are expected in the last column, and there they rival prefixed tags. */
static int rank_of(const struct layout *layout, size_t i)
{
    const enum tag_kind kind = kind_of(layout, i);
    const struct column *column = column_at(layout, i);
    if (kind == BARE_TYPES && column->n_entities > 0 && 3 * column->n_tags >= 2 * layout->n_rows)
        return PREFIXED + 1; /* with a slip or two, which reading will find */
    if (i + 1 == layout->width && (kind == BARE_TYPES || kind == ONLY_OUTSIDE))
        return kind == BARE_TYPES ? PREFIXED + 1 : BARE_TYPES + 1;
    return kind == PREFIXED ? PREFIXED + 1 : (int)kind;
}

/* Among the columns from `first` on. Of equals, the last. */
static bool choose_best_tags(struct layout *layout, struct reader *reader, size_t first,
                             struct error *err)
{
    size_t best = first, fullest = first;
    for (size_t i = first + 1; i < layout->width; i++) {
        const int lead = rank_of(layout, i) - rank_of(layout, best);
        if (lead > 0 || (lead == 0 &&
                         column_at(layout, i)->n_entities > column_at(layout, fullest)->n_entities))
            fullest = i;
        best = lead >= 0 ? i : best;
    }
    const enum tag_kind kind = kind_of(layout, best);
    layout->tag = reader->format_given && kind < BARE_TYPES &&
                          (kind < ONLY_OUTSIDE || reader->format == INPUT_IO)
                      ? layout->width - 1
                      : best;
    if (kind < BARE_TYPES && reader->format_given)
        return true;
    if (kind == NO_TAGS)
        return refuse_none(layout, err);
    if (kind == CHUNKS && column_at(layout, best)->n_phrases > 1)
        return error_set(
            err, ERROR_INPUT,
            "the only tags look like phrase chunks (NP, VP), not entities; add a column "
            "of entity tags, or give --tag-column=%zu to read these",
            best + 1);
    for (size_t i = first; kind >= BARE_TYPES && i < layout->width; i++) {
        if (i == fullest || rank_of(layout, i) != rank_of(layout, best))
            continue;
        if (!is_nested(layout, reader, i, fullest, err)) {
            layout->tag = best;
            layout->nested = NOT_FOUND;
            return reader->format_given || refuse_two(fullest, i, err);
        }
        layout->tag = fullest;
        layout->nested = i;
    }
    return !err->failed;
}

/* A word can look like a tag, so the first column needs more tags than any other. */
static bool has_tags_first(const struct layout *layout, size_t first)
{
    for (size_t i = first + 1; i < layout->width; i++)
        if (column_at(layout, i)->n_tags >= column_at(layout, first)->n_tags)
            return false;
    return first + 1 < layout->width && kind_of(layout, first) != NO_TAGS;
}

static bool choose_tags(struct layout *layout, struct reader *reader, size_t first,
                        struct error *err)
{
    if (reader->format == INPUT_TAG_FIRST ||
        ((first > 0 || !reader->format_given) && has_tags_first(layout, first))) {
        layout->tag = reader->format == INPUT_TAG_FIRST ? 0 : first;
        return true;
    }
    if (reader->flags & READ_WORDS_ONLY) {
        for (size_t i = first + 1; i < layout->width; i++)
            layout->tag = kind_of(layout, i) != NO_TAGS ? i : layout->tag;
        return true;
    }
    if (!choose_best_tags(layout, reader, min_size(first + 1, layout->width - 1), err))
        return false;
    const size_t n_first = column_at(layout, first)->n_entities;
    if (reader->format_given || layout->tag == first || n_first == 0 ||
        column_at(layout, first)->n_tags < layout->n_rows)
        return true;
    return n_first >= column_at(layout, layout->tag)->n_entities
               ? refuse_two(first, layout->tag, err)
               : refuse_two(layout->tag, first, err);
}

/* The first from `from` on that is left, or NOT_FOUND. */
static size_t next_words(const struct layout *layout, size_t from, bool skips_doubtful)
{
    for (size_t i = from; i < layout->width; i++)
        if (i != layout->tag && column_at(layout, i)->n_tags < layout->n_rows &&
            !is_surely_no_words(layout, i) && !(skips_doubtful && may_be_ids(layout, i)))
            return i;
    return NOT_FOUND;
}

static bool choose_words(struct layout *layout, const struct reader *reader, size_t first,
                         struct error *err)
{
    if (layout->headed_word > 0 && layout->headed_word - 1 != layout->tag) {
        layout->word = layout->headed_word - 1;
        return true;
    }
    const size_t next = first + (first == layout->tag), found = next_words(layout, next, false);
    /* The words are on one side of the tags: beyond them lie only notes. */
    const size_t end = next < layout->tag ? layout->tag : NOT_FOUND;
    layout->word = found < end ? found : next;
    const size_t other = next_words(layout, layout->word + 1, true);
    if (other >= end || !may_be_ids(layout, layout->word) ||
        ((reader->format_given || reader->flags & READ_WORDS_ONLY) &&
         !holds_numbers(layout, layout->word)))
        return true;
    return error_set(err, ERROR_INPUT,
                     "column %zu looks like ids, and does not count the words; give "
                     "--word-column=%zu, or --word-column=%zu if those are the words",
                     layout->word + 1, other + 1, layout->word + 1);
}

/* The flags cover all of a command's files, and those that exner wrote have two plain columns. */
static bool needs_no_flags(const struct layout *layout)
{
    return layout->columns.count < 2 ||
           (layout->columns.count == 2 && column_is_tags(layout, 0) != column_is_tags(layout, 1));
}

static bool check_given(const struct layout *layout, size_t word, size_t tag, struct error *err)
{
    if (max_size(word, tag) > layout->columns.count)
        return error_set(err, ERROR_INPUT, "there is no column %zu; choose from 1 to %zu",
                         max_size(word, tag), layout->columns.count);
    return layout->word != layout->tag ||
           error_set(err, ERROR_INPUT,
                     "column %zu cannot be both the words and the tags; give --word-column and "
                     "--tag-column two numbers",
                     layout->word + 1);
}

bool columns_choose(struct layout *layout, struct reader *reader, struct error *err)
{
    const bool words_only = reader->flags & READ_WORDS_ONLY, is_plain = needs_no_flags(layout);
    const size_t word = is_plain ? 0 : reader->settings->word_column;
    const size_t tag = is_plain || words_only ? 0 : reader->settings->tag_column;
    bool has_tags = !words_only;
    for (size_t i = 0; i < layout->width; i++)
        has_tags |= kind_of(layout, i) != NO_TAGS;
    const size_t first = skip_ids(layout, has_tags ? 2 : 1);
    layout->is_tag_given = tag > 0;
    layout->tag = tag ? tag - 1 : NOT_FOUND;
    layout->nested = NOT_FOUND;
    if (words_only && !has_tags && first == 0 && layout->n_tabbed == 0 && !layout->is_ragged &&
        layout->width > 1)
        return error_set(err, ERROR_INPUT,
                         "several words a line, and no tags; a .conll file has a word a line, so "
                         "rename this if it is text, or part its columns by tabs");
    if (!tag && !choose_tags(layout, reader, first, err))
        return false;
    layout->word = word - 1;
    return (word || choose_words(layout, reader, first, err)) &&
           check_given(layout, word, tag, err);
}
