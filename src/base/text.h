/* Code points of text that is known to be valid UTF-8. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

/* Decodes the code point at text[*at] and moves past it. */
int32_t text_next(const char *text, size_t length, size_t *at);
size_t text_count_code_points(const char *text, size_t length);
/* The start of the code point at a byte. */
size_t text_round_down(const char *text, size_t at);
/* How many leading bytes are valid UTF-8 with no NUL. */
size_t text_valid_length(const char *text, size_t length);
/* A copy of any bytes, in which those that are not UTF-8 become U+FFFD. On failure: NULL. */
char *text_make_valid(const char *bytes, struct arena *arena, struct error *err);

/* Where some bytes of a text lie in code points. Start from { text }. */
struct text_place {
    const char *text;
    size_t byte, start, end;
};

/* Moves to bytes [start, end). It counts on from the last start, which this may not precede, so a
 * long text is counted once. */
void text_place_move(struct text_place *place, size_t start, size_t end);

/* Unicode's White_Space. */
bool text_is_space(int32_t code);
/* The Han ideographs that BERT's tokenizer sets apart. */
bool text_is_ideograph(int32_t code);

#define TEXT_ESCAPE '\x1b'
/* Where the sequence ends whose ESC is just before `at`: a colour such as ESC[32m, a link or title
 * (ESC] up to BEL or ESC\), or a choice of character set. Any other ESC stands alone. */
size_t text_escape_end(const char *text, size_t at, size_t end);

/* Narrows [*start, *end) past white space and byte-order marks at both ends. */
void text_trim(const char *text, size_t *start, size_t *end);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bool text_equals_in_any_case(const char *a, const char *b);
