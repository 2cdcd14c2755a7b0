/* Which full stops belong to the word before them, and so end no sentence. */
#pragma once

#include "data/corpus.h"

/* Whether it is like U.S or a.m, with or without a last full stop. */
bool word_is_initials(const char *text, struct word word);
/* Whether a word that opens many sentences and few names comes next, from this byte on. */
bool opener_follows(const char *text, size_t start, size_t length);
/* Whether the word has a full stop after it that is its own: U.S., J. Voss, St. Louis, Dec. 5 and
 * Fla., have one. Initials aside, a stop that may end a sentence is not the word's. */
bool word_owns_stop(const char *text, struct word word, size_t length);
/* Whether a full stop after it is too doubtful to end a sentence at. */
bool word_may_be_abbreviation(const char *text, struct word word);
