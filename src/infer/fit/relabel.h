/* `--labels mention`: an unmarked example word may be an entity, so its tag is estimated from the
 * other examples. */
#pragma once

#include "infer/fit/prior.h"
#include "infer/fit/ridge.h"

#define FEWEST_TO_RELABEL 4 /* sentences: with fewer, the others show next to no plain word */

struct marked_words {
    const struct encoding *sentences;
    size_t n_sentences, n_types;
    const uint32_t *columns; /* of each word, as in chain.h; 0 where it is unmarked */
    const struct prior *prior;
    bool no_tuning;
};

/* `targets` holds the marks, with O elsewhere, less the prior. Leaves the estimates there, less the
 * prior too, and the ridge solved with the precisions [words] that it wrote. */
bool relabel(struct ridge *ridge, float *targets, float *precisions, struct marked_words marked,
             struct error *err);
