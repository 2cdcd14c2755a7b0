/* How `fit` sets the chain's rules from its examples, so that an entity's score is about the chance
 * that it is right. docs/methods.md has the reasons.
 *
 * The measure is the examples' surprise, sum(Y A^-1 Y) over their marks. That is the squared error
 * with which each word is foretold by those before it: near 1 where entities are all alike, and 4
 * where they are long and free. */
#pragma once

#include "infer/fit/chain.h"
#include "infer/scorer.h"

#define SURPRISE_WORDS ((size_t)2048) /* the first so many are measured */

struct tuning {
    const uint32_t *columns; /* of the example words */
    size_t n_words, n_types;
    double squares; /* sum(Y A^-1 Y) of the first SURPRISE_WORDS alone; 0 if it is not known */
    enum labels labels;
    bool is_off;
};

struct chain_rules tuned_rules(struct tuning tuning);
/* The regression shrinks a rare type's scores most. This gives a little back: gains [n_types]. */
void tuned_gains(float *gains, struct tuning tuning);

/* The sharpness that finds most is too sure of itself, so an entity's score has lower odds than its
 * probability in the chain has. Each function undoes the other. */
double tuned_score(double probability);
double tuned_probability(double score);
