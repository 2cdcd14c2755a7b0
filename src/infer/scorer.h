/* A scorer is made from examples, and then finds entities in encoded sentences. docs/methods.md
 * describes each. */
#pragma once

#include "base/options.h"
#include "infer/bank.h"

enum scorer_kind {
    SCORER_FIT,
    SCORER_HARD,
    SCORER_SOFT,
    SCORER_TOPK_SOFT,
    SCORER_VOTE,
    SCORER_NEIGHBOR,
    N_SCORERS
};

extern const char *const scorer_names[], *const labels_names[]; /* each ends with NULL */

struct scorer_settings {
    size_t layer;     /* 0: the scorer's own choice */
    double threshold; /* entities that score less are dropped; negative: the scorer's own choice */
    size_t top_k;     /* K of `hard` and `topk-soft` */
    double temperature; /* T of `soft` and `topk-soft` */
    size_t exact_limit; /* `fit` solves exactly up to this many example words */
    size_t centres;     /* and past that, on this many of them */
    size_t seed;
    bool explain;   /* keep what scorer_explain() needs */
    bool leave_out; /* and what audit_examples() needs */
};

/* Sets the defaults, and lets flags change them. */
void scorer_add_options(struct options *options, struct scorer_settings *settings);
struct scorer_settings scorer_defaults(void);

/* The scorer that an objective trains for; `fit` for a stock encoder, whose objective is NULL. */
enum scorer_kind scorer_for(const char *objective);
/* Whether it can use a gazetteer's matches. */
bool scorer_check_gazetteer(enum scorer_kind kind, struct error *err);
/* The layer that a scorer reads. */
size_t scorer_layer(enum scorer_kind kind, const struct scorer_settings *settings,
                    const struct model *model);

/* Start from { 0 }. */
struct scorer {
    enum scorer_kind kind;
    struct scorer_settings settings;
    const struct device *dev;
    size_t dim, n_types, tap;
    void *state; /* the method's own */
    struct arena arena;
    struct device_arena memory;
};

/* The bank's encoder must tap `settings->layer`, which is not 0 here. Call scorer_free() whatever
 * this returns. */
bool scorer_init(struct scorer *scorer, enum scorer_kind kind,
                 const struct scorer_settings *settings, struct bank *bank,
                 const struct examples *examples, struct error *err);
/* Sets found[i] to the entities of queries[i], left to right. Only those of `vote` may overlap. */
bool scorer_tag(const struct scorer *scorer, struct span_list *found,
                const struct encoding *queries, size_t count, struct error *err);
void scorer_free(struct scorer *scorer);
