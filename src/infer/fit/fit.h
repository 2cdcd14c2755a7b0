/* What scorer `fit` keeps of its examples. Private to src/infer. */
#pragma once

#include "infer/fit/chain.h"
#include "infer/fit/ridge.h"
#include "infer/method.h"

struct fit {
    struct ridge_model model;
    float *moments; /* device: of the example words */
    struct chain_rules rules;
    size_t *types; /* the caller's number of each type that has an example */

    struct ridge_model marks; /* with `explain`: a column for each mark of the examples */
    float *left_out; /* with `leave_out`: host, [example words, columns], as ridge_leave_out() */
};

/* The words of queries, in `memory`. */
bool fit_query_words(struct fit_words *words, const struct scorer *scorer,
                     const struct encoding *queries, size_t count, struct device_arena *memory,
                     struct error *err);
/* Sets `found` from one sentence's scores [n_words, columns], which it uses up. */
bool fit_decode(struct span_list *found, const struct scorer *scorer, float *scores, size_t n_words,
                struct error *err);
