/* Suggestions from a large set of texts, quickly enough to follow each new example.
 *
 * A round scores only the best texts of the round before, whose states are remembered, and a few
 * that come next in a shuffled order. So its time does not grow with the set, and a text is encoded
 * at most once in each sweep through it. */
#pragma once

#include "bert/memo.h"
#include "engine/shortlist.h"

/* Start from { 0 }. It is for one thread at a time. */
struct pool {
    const struct sentence *texts;
    size_t count;
    size_t *order, next; /* of the sweep */
    enum standing { TEXT_FREE, TEXT_HELD, TEXT_SKIPPED } * standings;
    struct size_list held;
    struct memo memo;
    struct arena arena;
};

/* The texts must outlive it. Call pool_free() whatever this returns. */
bool pool_init(struct pool *pool, const struct sentence *texts, size_t count, uint64_t seed,
               struct error *err);
void pool_free(struct pool *pool);
/* A skipped text is not suggested. */
void pool_skip(struct pool *pool, size_t text, bool is_skipped);

/* Start from { 0 }. */
struct round {
    struct size_list texts; /* the pool's number of each that was scored */
    exner_result *result;   /* for each of those */
    struct shortlist list;  /* which counts among those too */
};

/* Call round_free() whatever this returns. */
bool pool_suggest(struct round *round, struct pool *pool, struct tagger *tagger, size_t wanted,
                  struct error *err);
void round_free(struct round *round);
