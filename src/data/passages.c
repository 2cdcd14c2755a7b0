#include "data/passages.h"

#include "base/text.h"
#include "data/abbreviations.h"
#include "data/seams.h"
#include "data/words.h"

#include <string.h>

/* A window counts a word after a space as SPACED_COST, and any other as 1. So it holds about as
 * much of Chinese or Thai, whose words here are characters, as it does of English. */
#define SPACED_COST 4
#define LONGEST_SENTENCE (64 * SPACED_COST)
#define WINDOW (48 * SPACED_COST)
#define MARGIN (8 * SPACED_COST)

/* Whether a tab, a blank line or a page break lies between two words. */
static bool is_wall(const char *text, size_t start, size_t end)
{
    size_t line_ends = 0;
    for (size_t at = start; at < end;) {
        const int32_t code = text_next(text, end, &at);
        if (code == '\r') { /* any number before LF are part of its line end */
            const size_t more = strspn(text + at, "\r");
            at += more;
            line_ends += text[at] == '\n' ? 0 : 1 + more;
        }
        line_ends += code == '\n' || code == 0x85 || code == 0x2028;
        if (code == '\t' || code == '\f' || code == 0x2029 || line_ends > 1)
            return true;
    }
    return false;
}

/* Whether a sentence ends between words[next - 1] and words[next], given that words[stop] is a stop
 * with only more of them, quotes and brackets after it. */
static bool stop_ends_sentence(const char *text, const struct word *words, size_t stop, size_t next,
                               const struct cuts *cuts)
{
    const struct word before = words[stop - 1], sign = words[stop], after = words[next];
    const enum part_kind opening = word_first_kind(text, after);
    if (cuts_mark_spans_stop(cuts, text, before, sign) || word_is_among(text, after, ",;:)"))
        return false;
    if (word_is_among(text, sign, "。！？"))
        return true;
    const bool is_dot = text[sign.start] == '.' && next == stop + 1;
    if (is_dot && before.end == sign.start && word_may_be_abbreviation(text, before))
        return opener_follows(text, after.start, after.end);
    if (words[next - 1].end == after.start)
        return is_dot && opening == PART_CAPITALISED;
    /* A short word may be an abbreviation that the list lacks. */
    return opening != PART_LOWER ||
           (is_dot && (before.end < sign.start || before.end - before.start > 3));
}

static size_t find_sentence_end(const char *text, const struct word_list *list, size_t first,
                                const struct cuts *cuts)
{
    const struct word *words = list->items;
    for (size_t next = first + 1, stop = 0; next < list->count; next++) {
        if (is_wall(text, words[next - 1].end, words[next].start))
            return next;
        if (stop == 0 && text[words[next - 1].end - 1] == '.' &&
            !word_is_stop(text, words[next - 1]) && /* in the U.S. They */
            opener_follows(text, words[next].start, words[next].end))
            return next;
        const bool trails = stop > 0 && words[next - 1].end == words[next].start &&
                            word_is_among(text, words[next], "\"')]’”»」』）");
        const bool is_stop = word_is_stop(text, words[next]);
        if (trails || (stop > 0 && is_stop))
            continue;
        if (stop > 0 && stop_ends_sentence(text, words, stop, next, cuts))
            return next;
        stop = is_stop ? next : 0;
    }
    return list->count;
}

static size_t cost_of(const struct word *words, size_t i)
{
    return i > 0 && words[i - 1].end < words[i].start ? SPACED_COST : 1;
}

/* How far from a word towards `limit`, on either side, that much takes us. */
static size_t reach(const struct word *words, size_t from, size_t limit, size_t budget)
{
    for (size_t spent = 0; from != limit && spent < budget;)
        spent += cost_of(words, from < limit ? from++ : --from);
    return from;
}

bool passage_next(struct passage *passage, const char *text, const struct word_list *words,
                  const struct cuts *cuts)
{
    const size_t done = passage->own_first = passage->own_end;
    if (done == words->count)
        return false;
    if (done == passage->sentence_end) {
        passage->first = passage->sentence_first = done;
        passage->end = passage->own_end = passage->sentence_end =
            find_sentence_end(text, words, done, cuts);
        if (reach(words->items, done, passage->end, LONGEST_SENTENCE) == passage->end)
            return true;
    }
    passage->first = reach(words->items, done, passage->sentence_first, MARGIN);
    passage->end = reach(words->items, passage->first, passage->sentence_end, WINDOW);
    passage->own_end = passage->end == passage->sentence_end
                           ? passage->end
                           : reach(words->items, passage->end, done + 1, MARGIN);
    return true;
}
