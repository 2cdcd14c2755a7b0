#include "data/addresses.h"

#include "data/words.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* An e-mail address has no longer part, and the limit keeps a search of a long text linear. */
#define LONGEST_PART 255

/* Over at most so many ASCII letters, digits and these signs. */
static const char *skip(const char *at, const char *signs, size_t most)
{
    for (; most > 0 && *at && (isalnum((unsigned char)*at) || strchr(signs, *at)); most--)
        at++;
    return at;
}

static const char *less_signs(const char *start, const char *end)
{
    while (end > start && !isalnum((unsigned char)end[-1]))
        end--;
    return end;
}

size_t address_end(const char *text, size_t start)
{
    const char *first = text + start;
    if (strncasecmp(first, "http://", 7) == 0 || strncasecmp(first, "https://", 8) == 0 ||
        strncasecmp(first, "www.", 4) == 0)
        return (size_t)(less_signs(first, skip(first, "-._~:/?#@&=+%", (size_t)-1)) - text);
    if (!isalnum((unsigned char)*first))
        return start;
    const char *sign = skip(first, "-._+", LONGEST_PART);
    const char *end = *sign == '@' ? less_signs(sign, skip(sign + 1, "-.", LONGEST_PART)) : sign;
    return memchr(sign, '.', (size_t)(end - sign)) ? (size_t)(end - text) : start;
}

bool next_word_or_address(struct word *word, const char *text, size_t length)
{
    if (!word_next(word, text, word->end, length))
        return false;
    const size_t end = address_end(text, word->start);
    for (struct word next; word->end < end && word_next(&next, text, word->end, length);)
        word->end = next.end;
    return true;
}
