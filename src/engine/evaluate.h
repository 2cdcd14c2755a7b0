/* Exact-span scores on a test set, for `exner eval`, for the library, and for validation. */
#pragma once

#include "data/metrics.h"
#include "engine/finder.h"

/* One scorer at one number of shots. */
struct score_row {
    struct approach approach;
    size_t shots, draws; /* with no drawing, 0 and 1 */
    const struct names *types;
    const struct tally *tallies; /* [draws, types] */
    /* Of the latest draw: the test set, in words that both its marks and the entities found fit. */
    const struct corpus *test;
    const struct span_list *found; /* for each of those sentences */
};

/* How examples are taken from the pool. */
struct protocol {
    struct option_numbers shots;
    size_t draws, labels, seed;
};

/* What a hook is given lasts until it returns. If it fails, the evaluation ends. */
struct evaluation_hooks {
    struct progress progress;
    /* After each draw, which counts from 0. It may be NULL. */
    bool (*on_draw)(void *context, const struct score_row *row, size_t number,
                    const struct support_set *drawn, struct error *err);
    bool (*on_row)(void *context, const struct score_row *row, struct error *err);
    void *context;
};

struct evaluation {
    struct finder_plan plan; /* with each of the approaches in turn */
    const struct approach *approaches;
    size_t n_approaches;
    const struct corpus *pool, *test; /* a head takes nothing from the pool */
    const struct names *types;        /* of both; they start with those of a head, or of `ready` */
    struct protocol protocol;
    const struct finder *ready; /* unless NULL, it is scored as it is, and nothing is drawn */
    struct evaluation_hooks hooks;
};

/* A row for each approach and each number of shots. Every approach gets the same draws, and no
 * tokens are encoded twice. Of a raw test sentence the finder sees only the text. The encoder taps
 * the layers of all the approaches. */
bool evaluate(const struct evaluation *evaluation, struct encoder *encoder, struct error *err);
