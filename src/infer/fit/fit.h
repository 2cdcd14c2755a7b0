/* What scorer `fit` keeps of its examples. Private to src/infer. */
#pragma once

#include "infer/fit/chain.h"
#include "infer/fit/panels.h"
#include "infer/fit/prior.h"
#include "infer/fit/ridge.h"
#include "infer/fit/tuning.h"
#include "infer/method.h"

/* An exact solve of wholly marked sentences standardises by only its first so many words. Later
 * examples then leave the features of the earlier ones alone, and so their part of the factor. */
#define FIT_MOMENT_WORDS ((size_t)1024)

struct fit {
    struct ridge_model model;
    float *moments; /* device: of the example words */
    struct chain_rules rules;
    size_t *types; /* the caller's number of each type that has a mark, then of the named ones */
    float *gains;  /* of each one's scores */
    struct prior prior;
    double squares; /* as in struct tuning */

    struct ridge_model marks; /* with `explain`: a column for each mark of the examples */
    float *left_out; /* with `leave_out`: host, [example words, columns], as ridge_leave_out() */

    /* Of fit_solve_growing(); else zero. */
    struct shared_keys *keys; /* where the model's keys lie */
    struct panels panels;     /* no query reads them, and the next scorer takes them away */
    const uint32_t *columns;  /* as in struct fit_targets */
    const float *halfway;     /* host, [columns, words]: the targets after panels_solve_forward() */
};

/* What the examples say. */
struct fit_targets {
    size_t n_words, n_marks;
    const uint32_t *columns;   /* [n_words]: the chain column of each */
    const struct range *marks; /* [n_marks]: the words of each */
};

/* rows [count, columns] = Y - g for the words `first` and on: what the regression has to learn. */
void fit_residuals(float *rows, const struct fit *fit, const uint32_t *columns, size_t first,
                   size_t count);

/* The most example words that are solved exactly. */
static inline size_t fit_exact_limit(const struct scorer *scorer)
{
    return max_size(scorer->settings.exact_limit, scorer->settings.centres);
}

static inline bool fit_can_grow(const struct scorer *scorer, struct fit_targets targets)
{
    return scorer->supports->labels == LABELS_SENTENCE &&
           targets.n_words <= fit_exact_limit(scorer);
}

bool fit_solve_whole(struct scorer *scorer, struct fit_targets targets, struct error *err);
/* How many leading sentences are as `previous` had them, if its work can go on. It may be NULL. */
size_t fit_count_kept(const struct scorer *scorer, const struct scorer *previous);
/* The exact solve of wholly marked sentences. It does no work again for those n_kept. */
bool fit_solve_growing(struct scorer *scorer, struct scorer *previous, size_t n_kept,
                       struct fit_targets targets, struct error *err);
/* Frees what that added to the state. */
void fit_release(struct scorer *scorer);

/* Sets `found` from one sentence's scores [n_words, columns], and leaves in their place the
 * probability of each column. `doubt` is as in chain_spans(). */
bool fit_decode(struct span_list *found, double *doubt, const struct scorer *scorer, float *scores,
                size_t n_words, struct error *err);
