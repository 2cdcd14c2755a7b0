/* A gazetteer's matches as features of `fit`. Each type, and each place in a name of several words,
 * has a fixed random direction. These are all but orthogonal to each other and to any word, so
 * adding one to a word's vector does what a further column would. */
#pragma once

#include "bert/encoder.h"

/* Adds to the standardised vectors [words, dim] of these sentences, on the device. Only matches
 * that lie inside no other count: most of the rest are common words that happen to be names. */
bool fit_add_matches(float *vectors, const struct encoding *sentences, size_t count, size_t dim,
                     const struct device *dev, struct error *err);
