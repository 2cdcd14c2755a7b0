/* Web and e-mail addresses, which hold names that are no mentions of them. */
#pragma once

#include "data/corpus.h"

/* The byte after the last ASCII letter or digit of the address that starts at `start`, or `start`
 * if none does. `text` ends with a NUL. */
size_t address_end(const char *text, size_t start);
/* Moves from one word, or from { 0 }, to the next by the word rule, with an address as one word. */
bool next_word_or_address(struct word *word, const char *text, size_t length);
