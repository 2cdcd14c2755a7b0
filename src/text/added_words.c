#include "text/added_words.h"

#include "base/text.h"

#include <stdlib.h>
#include <utf8proc.h>

bool added_words_add(struct added_words *added, const char *spelling, size_t length,
                     struct added_word word, struct error *err)
{
    added->longest = max_size(added->longest, length);
    return list_push(&added->words, word, err) &&
           names_append(&added->spellings, spelling, length, err) != NOT_FOUND;
}

/* A pattern's \w. */
static bool is_in_word(const char *text, size_t at, size_t end)
{
    const utf8proc_category_t category = utf8proc_category(text_next(text, end, &at));
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
           category == UTF8PROC_CATEGORY_PC;
}

static bool touches_word(const char *text, struct word part, struct word found)
{
    return (found.start > part.start &&
            is_in_word(text, text_round_down(text, found.start - 1), part.end)) ||
           (found.end < part.end && is_in_word(text, found.end, part.end));
}

static void take_spaces(struct word *found, const struct added_word *word, const char *text,
                        struct word limits)
{
    while (word->lstrip && found->start > limits.start) {
        const size_t before = text_round_down(text, found->start - 1);
        if (!text_is_space(text_next(text, limits.end, &(size_t){ before })))
            break;
        found->start = before;
    }
    for (size_t next = found->end;
         word->rstrip && next < limits.end && text_is_space(text_next(text, limits.end, &next));)
        found->end = next;
}

/* Sets found->end, if one begins at found->start. */
static const struct added_word *longest_at(const struct added_words *added, struct word *found,
                                           const char *text, size_t end)
{
    for (size_t length = min_size(added->longest, end - found->start); length > 0; length--) {
        const size_t number = names_find(&added->spellings, text + found->start, length);
        if (number != NOT_FOUND) {
            found->end = found->start + length;
            return &added->words.items[number];
        }
    }
    return NULL;
}

const struct added_word *added_words_find(const struct added_words *added, struct word *found,
                                          const char *text, struct word part, size_t from)
{
    for (size_t at = from; added->longest > 0 && at < part.end; at = found->end) {
        *found = (struct word){ at, at + 1 };
        const struct added_word *word = longest_at(added, found, text, part.end);
        if (word && !(word->single_word && touches_word(text, part, *found))) {
            take_spaces(found, word, text, (struct word){ from, part.end });
            return word;
        }
    }
    *found = (struct word){ part.end, part.end };
    return NULL;
}

void added_words_free(struct added_words *added)
{
    names_free(&added->spellings);
    free(added->words.items);
}
