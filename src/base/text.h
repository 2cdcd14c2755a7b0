/* Code points of text that is known to be valid UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Decodes the code point at text[*at] and moves past it. */
int32_t text_next(const char *text, size_t length, size_t *at);
size_t text_count_code_points(const char *text, size_t length);
/* How many leading bytes are valid UTF-8 with no NUL. */
size_t text_valid_length(const char *text, size_t length);

/* Unicode's White_Space. */
bool text_is_space(int32_t code);
/* The Han ideographs that BERT's tokenizer sets apart. */
bool text_is_ideograph(int32_t code);

/* Narrows [*start, *end) past white space and byte-order marks at both ends. */
void text_trim(const char *text, size_t *start, size_t *end);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
