#include "data/abbreviations.h"

#include "base/text.h"
#include "data/seams.h"
#include "data/words.h"

#include <string.h>
#include <strings.h>

static const char *const beside_names[] = {
    "Adm", "Ave",    "Blvd", "Brig", "Bros", "Capt", "Co",   "Col", "Corp", "Dept", "Dr",
    "Fr",  "Ft",     "Gen",  "Gov",  "Hon",  "Inc",  "Jr",   "Lt",  "Ltd",  "Maj",  "Mlle",
    "Mme", "Messrs", "Mr",   "Mrs",  "Ms",   "Mt",   "Prof", "Rd",  "Rep",  "Rev",  "Sen",
    "Sgt", "Sr",     "Sra",  "St",   "Ste",  "Univ", "vs",   NULL,
};
static const char *const before_numbers[] = {
    "Jan", "Feb", "Mar", "Apr", "Jun", "Jul", "Aug", "Sep", "Sept",
    "Oct", "Nov", "Dec", "Fig", "No",  "Nr",  "Vol", NULL,
};
static const char *const openers[] = {
    "After", "And",   "As",   "At",   "But", "For",  "He",   "Her",  "His", "However", "If",
    "In",    "It",    "Its",  "My",   "On",  "Our",  "She",  "That", "The", "Their",   "Then",
    "There", "These", "They", "This", "We",  "What", "When", "You",  NULL,
};

/* In any letter case. */
static bool is_listed(const char *text, struct word word, const char *const *list)
{
    const size_t length = word.end - word.start;
    for (; *list; list++)
        if (strncasecmp(*list, text + word.start, length) == 0 && (*list)[length] == '\0')
            return true;
    return false;
}

static bool is_one_letter(const char *text, struct word word)
{
    const enum part_kind kind = word_first_kind(text, word);
    return (kind == PART_INITIAL || kind == PART_LOWER) &&
           text_count_code_points(text + word.start, word.end - word.start) == 1;
}

bool word_is_initials(const char *text, struct word word)
{
    size_t count = 0;
    for (size_t at = word.start; at < word.end; count++) {
        const size_t start = at;
        text_next(text, word.end, &at);
        if (!is_one_letter(text, (struct word){ start, at }) ||
            (at < word.end && text[at++] != '.'))
            return false;
    }
    return count > 1;
}

bool opener_follows(const char *text, size_t start, size_t length)
{
    struct word next;
    return word_next(&next, text, start, length) &&
           word_first_kind(text, next) == PART_CAPITALISED && is_listed(text, next, openers);
}

bool word_owns_stop(const char *text, struct word word, size_t length)
{
    const char *stop = text + word.end;
    if (*stop != '.')
        return false;
    if (word_is_initials(text, word))
        return true;
    const enum part_kind kind = word_first_kind(text, word);
    struct word next;
    if ((kind != PART_INITIAL && kind != PART_CAPITALISED && kind != PART_CAPITALS) ||
        !word_next(&next, text, word.end + 1, length) || word_is_stop(text, next) ||
        opener_follows(text, next.start, length))
        return false;
    const enum part_kind next_kind = word_first_kind(text, next);
    if (is_one_letter(text, word))
        return next_kind == PART_INITIAL || next_kind == PART_CAPITALISED ||
               next_kind == PART_CAPITALS;
    return stop[1] == ',' || is_listed(text, word, beside_names) ||
           (next_kind == PART_DIGITS && is_listed(text, word, before_numbers));
}

bool word_may_be_abbreviation(const char *text, struct word word)
{
    if (word_first_kind(text, word) == PART_DIGITS) /* an ordinal, or an item's number */
        return word.end - word.start <= 2;
    return is_one_letter(text, word) || is_listed(text, word, beside_names) ||
           is_listed(text, word, before_numbers) || word_is_initials(text, word);
}
