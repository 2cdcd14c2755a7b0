/* The few-shot protocol: draw examples from a pool, tag a test set, count exact spans. */
#pragma once

#include "data/metrics.h"
#include "infer/scorer.h"

/* Which examples to draw. */
struct draw {
    size_t shots; /* mentions of each type; all, if it has fewer */
    enum labels labels;
    size_t seed, number;
};

/* With LABELS_MENTION a drawn sentence keeps only the drawn marks: the paper's protocol. Draws of
 * one seed and number are nested, so more shots only add examples. */
bool fewshot_draw(struct examples *examples, const struct corpus *pool, const struct names *types,
                  struct draw draw, struct arena *arena, struct error *err);

/* A pool and a test set, each sentence encoded at most once. Start from { 0 }. It must not move. */
struct fewshot {
    struct encoder encoder;
    struct bank bank;
    const struct sentence *test;
    size_t n_test;
    struct encoding *queries;
    struct span_list *found; /* for each test sentence, by the last fewshot_score() */
    struct arena arena;
};

/* Encodes the test set. Call fewshot_free() whatever this returns. */
bool fewshot_init(struct fewshot *fewshot, const struct model *model, struct taps taps,
                  const struct corpus *pool, const struct sentence *test, size_t n_test,
                  struct progress progress, struct error *err);
/* Tags the test set from these examples, and adds to by_type [n_types]. */
bool fewshot_score(struct fewshot *fewshot, struct tally *by_type, enum scorer_kind kind,
                   const struct scorer_settings *settings, const struct examples *examples,
                   struct error *err);
void fewshot_free(struct fewshot *fewshot);
