/* The encoder's states by token ids, for a text that is tagged many times. Each finder may cut it
 * into other words, but those seldom give other tokens. */
#pragma once

#include "bert/encoder.h"

/* Start from { 0 }. It serves one encoder. */
struct memo {
    struct names spellings;             /* of the ids */
    struct LIST(struct encoding) known; /* one for each, of which only the states last */
    struct size_list last_uses;         /* of each, on this clock */
    size_t clock;                       /* tokens that have been asked for */
    struct arena arena;
};

/* As encoder_run(), but the states are the memo's, and it encodes only what it has not met. After a
 * failure the memo can only be freed. */
bool memo_encode(struct memo *memo, struct encoder *encoder, struct encoding *encodings,
                 size_t count, struct error *err);
/* If it has more tokens than that, it keeps only those that were asked for lately. Their states
 * move. */
bool memo_trim(struct memo *memo, const struct encoder *encoder, size_t most_tokens,
               struct error *err);
/* Leaves it as { 0 }. */
void memo_free(struct memo *memo);
