/* BERT's tokenizer. It follows Hugging Face's fast one, except that a literal "[SEP]" is
 * punctuation and letters. */
#pragma once

#include "text/tokenizer.h"

extern const struct tokenizer_family wordpiece_family;

/* Makes a tokenizer of this family from its vocabulary: finds the special tokens. */
bool wordpiece_finish(struct tokenizer *tokenizer, struct error *err);
