/* What the names of the types say, if the model was trained for them. It is the regression's mean:
 *
 *     scores(x) = g(x) + k(x, X) A^-1 (Y - g(X))
 *
 * A type's column of g is trust[type] p(type | x) p(place | x), and that of O is minus their sum.
 * So the examples correct the names wherever they are near, and the names decide elsewhere. */
#pragma once

#include "infer/fit/chain.h"
#include "infer/method.h"

/* All zero if names are not used, and then it adds nothing. */
struct prior {
    size_t n_types;
    const size_t *types;  /* the support set's number of each */
    const float *keys;    /* device, [1 + n_types, dim + 1], as in struct name_pass */
    uint64_t digest;      /* of those */
    float *trust;         /* [n_types], from 0 to 1 */
    const float *guesses; /* of the example words: as prior_guess() gives them */
};

/* Whether the scorer's model, layer and settings let it use names. */
bool prior_is_possible(const struct scorer *scorer);
/* Given its types and the example words' columns, sets the rest, in the scorer's memory. The first
 * n_kept sentences are those of `previous`, whose guesses then serve again. */
bool prior_build(struct prior *prior, struct scorer *scorer, const uint32_t *columns,
                 const struct prior *previous, size_t n_kept, struct error *err);
/* Whether two give the same g for a word whose guesses they share. */
bool prior_equals(const struct prior *a, const struct prior *b);

/* What the head says of some words, on the host. */
struct name_logits {
    size_t n_words;
    float *types, *places; /* [n_words, 1 + n_types] and [n_words, N_PLACES]; NULL with no names */
};

/* Fetches them into the arena, and does not wait. */
bool prior_fetch(struct name_logits *logits, const struct prior *prior, const struct scorer *scorer,
                 const struct encoding *sentences, size_t count, struct arena *arena,
                 struct error *err);
/* [words, N_PLACES + n_types]: p(place), then p(type). NULL if names are not used. It uses up the
 * logits. */
const float *prior_guess(const struct prior *prior, struct name_logits logits, struct arena *arena,
                         struct error *err);
/* scores [n_words, columns] += sign * g, from the guesses of the words `first` and on. */
void prior_add(float *scores, float sign, const struct prior *prior, const float *guesses,
               size_t first, size_t n_words);
/* The sum of g over one type's columns and a span's words. Its type is the support set's. */
double prior_sum(const struct prior *prior, const float *guesses, struct span span);
