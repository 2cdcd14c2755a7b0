/* The first pass over a tokenizer.json. Private to src/text. */
#pragma once

#include "base/json.h"
#include "text/tokenizer.h"

/* Puts the vocabulary, its scores and the merges into the tokenizer, notes where `model` lies in
 * the text, and returns the rest of the file. The text has a NUL after its `size` bytes. On
 * failure: NULL, and the message starts with `name` and the line. */
json_t *tokenizer_scan(struct tokenizer *tokenizer, const char *text, size_t size, const char *name,
                       struct error *err);
