/* Weighted kernel ridge regression over example words.
 *
 * With P the words' precisions (a weight over the ridge), the exact solve is alpha = A^-1 Y for
 * A = K + P^-1. Nystrom's form keeps only some words c as centres, so its time is linear in the
 * rest: Z = K_xc L^-T for L L^T = K_cc + jitter, then beta = G^-1 Z^T P Y for G = Z^T P Z + I. */
#pragma once

#include "infer/fit/words.h"

#define RIDGE_JITTER 1e-3f
#define RIDGE_ROWS ((size_t)1024)                /* of K or Z that exist at one time */
#define RIDGE_BLOCK_LIMIT ((size_t)NN_MAX_BLOCK) /* words that are left out together */

/* What a solve leaves for queries: their scores are k(query, keys) coefficients^T. */
struct ridge_model {
    struct fit_words keys;
    size_t n_columns;
    float *coefficients; /* device, [n_columns, keys.count] */
};

/* scores: host, [queries.count, n_columns]. */
bool ridge_predict(float *scores, const struct ridge_model *model, struct fit_words queries,
                   const struct device *dev, struct error *err);
/* The same in two halves, with a wait for the device between them. */
bool ridge_fetch_scores(float *scores, const struct ridge_model *model, struct fit_words queries,
                        const struct device *dev, struct error *err);
bool ridge_check_scores(const float *scores, size_t n, struct error *err);

/* Start from { 0 }. */
struct ridge {
    struct ridge_model model;
    struct fit_words words;
    const struct device *dev;
    const float *precisions;
    enum { RIDGE_STALE, RIDGE_FACTORED, RIDGE_INVERTED } state;
    float *factor;        /* of A or of G; or A^-1 */
    float *centre_factor; /* L; NULL for the exact solve */
    struct device_arena memory;
};

/* `centres` lists n_centres words, or is NULL for the exact solve. The model lives in `keep`, and
 * outlasts ridge_free(), which must be called whatever this returns. */
bool ridge_init(struct ridge *ridge, struct fit_words words, size_t n_columns,
                const size_t *centres, size_t n_centres, struct device_arena *keep,
                struct error *err);
void ridge_free(struct ridge *ridge);

/* precisions: host, [words.count]. They must stay as they are until the next call. */
void ridge_weigh(struct ridge *ridge, const float *precisions);
/* targets: host, [words.count, n_columns]. Solving again with the same weights costs less. */
bool ridge_solve(struct ridge *ridge, const float *targets, struct error *err);
/* After a solve for these targets: replaces them by the scores that each block of words would get
 * if it had been left out, Y_b - ((A^-1)_bb)^-1 alpha_b. The blocks cover the words in order. */
bool ridge_leave_out(struct ridge *ridge, float *targets, const struct range *blocks,
                     size_t n_blocks, struct error *err);
/* The same with each of the words' sentences as a block, or a long one as several. */
bool ridge_leave_out_sentences(struct ridge *ridge, float *targets,
                               const struct encoding *sentences, size_t count, struct error *err);

/* After a solve: the model that has a column for each of these ranges of words, whose targets are 1
 * inside it and 0 elsewhere. The ranges are in order. The model lives in `keep`. */
bool ridge_solve_ranges(struct ridge_model *model, const struct ridge *ridge,
                        const struct range *ranges, size_t count, struct device_arena *keep,
                        struct error *err);
