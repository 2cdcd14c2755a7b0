/* The one rule that cuts raw text into words. */
#pragma once

#include "data/corpus.h"

/* Appends the words of text[start, end): runs of letters and digits, joined across an inner
 * '’-.:/& ; any other mark, and each Han or kana character, alone. An accent or an emoji sequence
 * stays whole. A terminal's escape sequence counts as a space. */
bool words_split(struct word_list *words, const char *text, size_t start, size_t end,
                 struct error *err);
/* The first of them. False if there is none. */
bool word_next(struct word *word, const char *text, size_t start, size_t end);
/* Whether there is any. */
bool words_exist(const char *text, size_t start, size_t end);
/* Whether it is a space or cannot be seen, so that one way of cutting words may drop it. */
bool character_is_blank(int32_t code);
/* Whether the word is one of these characters. */
bool word_is_among(const char *text, struct word word, const char *characters);
/* Whether it is a full stop, a question mark or the like. */
bool word_is_stop(const char *text, struct word word);

/* What a word looks like, which an uncased encoder partly loses. The first that fits applies. */
enum word_shape { SHAPE_HAS_DIGIT, SHAPE_NO_LETTER, SHAPE_CAPITALISED, SHAPE_OTHER };

enum word_shape word_shape(const char *text, struct word word);
