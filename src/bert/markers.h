/* The paper shows the encoder a mention by putting the tokens <e> and </e> around it. */
#pragma once

#include "bert/model.h"

/* Where <e> and </e> lie in a marked sentence. */
struct markers {
    uint32_t open, close;
};

/* Copies a sentence's ids with the markers around one span: n_ids + 2 in all. */
struct markers model_mark(const struct model *model, uint32_t *ids, const struct tokens *tokens,
                          struct span span);
