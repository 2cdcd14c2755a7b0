/* Words that were added to a vocabulary. They are found first, and are never cut. */
#pragma once

#include "data/corpus.h"

struct added_word {
    uint32_t id;
    bool single_word;    /* whether it must touch no letter or digit */
    bool lstrip, rstrip; /* whether it takes the white space on that side */
};

/* Start from { 0 }. */
struct added_words {
    struct names spellings;
    struct LIST(struct added_word) words; /* one for each */
    size_t longest;                       /* in bytes */
};

bool added_words_add(struct added_words *added, const char *spelling, size_t length,
                     struct added_word word, struct error *err);
/* The leftmost, and then longest, in the part of a text from byte `from` on. Sets `found` to its
 * bytes. If there is none: NULL, and `found` is the end of the part. */
const struct added_word *added_words_find(const struct added_words *added, struct word *found,
                                          const char *text, struct word part, size_t from);
void added_words_free(struct added_words *added);
