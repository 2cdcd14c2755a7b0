/* Chooses the column of the words, by what it holds, and has the others chosen. */
#include "data/columns.h"

bool column_holds_numbers(const struct layout *layout, size_t column)
{
    const size_t n_numbers = column_at(layout, column)->n_numbers,
                 n_ranges = column ? 0 : layout->n_ranges;
    return n_numbers > max_size(n_ranges, 1) && n_numbers + n_ranges == layout->n_rows;
}

bool column_counts_words(const struct layout *layout, size_t column)
{
    const struct column *counts = column_at(layout, column);
    return column_holds_numbers(layout, column) && counts->n_counting == counts->n_numbers &&
           !column_groups_words(layout, column);
}

bool column_groups_words(const struct layout *layout, size_t column)
{
    const struct column *counts = column_at(layout, column);
    if (column_holds_numbers(layout, column) && counts->n_falls == 0 && counts->n_repeats > 0)
        return true;
    return layout->n_rows >= FEWEST_ROWS && 2 * counts->n_repeats >= layout->n_rows &&
           2 * counts->n_tags < layout->n_rows && !column_holds_speech_parts(layout, column);
}

bool column_holds_speech_parts(const struct layout *layout, size_t column)
{
    return layout->n_rows >= FEWEST_ROWS &&
           2 * column_at(layout, column)->n_speech_parts >= layout->n_rows;
}

static bool is_surely_no_words(const struct layout *layout, size_t i)
{
    return column_counts_words(layout, i) || column_groups_words(layout, i) ||
           column_holds_speech_parts(layout, i);
}

static bool may_be_ids(const struct layout *layout, size_t i)
{
    return column_holds_numbers(layout, i) ||
           (layout->n_rows >= FEWEST_ROWS &&
            5 * column_at(layout, i)->n_with_digit >= 4 * layout->n_rows);
}

/* The first column that may hold the words or the tags, and leaves room for both. */
static size_t skip_ids(const struct layout *layout, size_t needed)
{
    size_t first = 0;
    while (first + needed < layout->width && is_surely_no_words(layout, first))
        first++;
    return column_groups_words(layout, first) || column_holds_speech_parts(layout, first) ? 0
                                                                                          : first;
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

/* The shortest such heading is the plainest: `word` beside `word_shape`. */
static size_t find_headed_words(const struct layout *layout)
{
    size_t best = NOT_FOUND;
    for (size_t i = 0; i < layout->width; i++) {
        const struct field heading = column_at(layout, i)->heading;
        if (i != layout->tag && cell_heads(heading, HEADS_WORDS) &&
            !is_surely_no_words(layout, i) && !column_holds_numbers(layout, i) &&
            (best == NOT_FOUND || heading.length < column_at(layout, best)->heading.length))
            best = i;
    }
    return best;
}

static bool choose_words(struct layout *layout, const struct reader *reader, size_t first,
                         struct error *err)
{
    if ((layout->word = find_headed_words(layout)) != NOT_FOUND)
        return true;
    const size_t next = first + (first == layout->tag), found = next_words(layout, next, false);
    /* The words are on one side of the tags: beyond them lie only notes. */
    const size_t end = next < layout->tag ? layout->tag : NOT_FOUND;
    layout->word = found < end ? found : next;
    const size_t other = next_words(layout, layout->word + 1, true);
    if (other >= end || !may_be_ids(layout, layout->word) ||
        ((reader->format_given || reader->flags & READ_WORDS_ONLY) &&
         !column_holds_numbers(layout, layout->word)))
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
    size_t tag = words_only ? 0 : reader->settings->tag_column;
    if (is_plain && tag > 0 && !column_is_tags(layout, tag - 1))
        tag = 0;
    bool has_tags = !words_only;
    for (size_t i = 0; i < layout->width; i++)
        has_tags |= column_may_be_tags(layout, i);
    const size_t first = skip_ids(layout, has_tags ? 2 : 1);
    layout->is_tag_given = tag > 0;
    layout->tag = tag ? tag - 1 : NOT_FOUND;
    layout->nested = NOT_FOUND;
    if (words_only && !has_tags && first == 0 && layout->n_tabbed == 0 && !layout->is_ragged &&
        layout->width > 1)
        return error_set(err, ERROR_INPUT,
                         "several words a line, and no tags; a .conll file has a word a line, so "
                         "rename this if it is text, or part its columns by tabs");
    if (!tag && !columns_choose_tags(layout, reader, first, err))
        return false;
    layout->word = word - 1;
    return (word || choose_words(layout, reader, first, err)) &&
           check_given(layout, word, tag, err) && columns_choose_sentence(layout, reader, err);
}
