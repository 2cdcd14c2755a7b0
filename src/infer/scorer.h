/* A scorer is a method that has been prepared, from examples or from a trained head. It finds
 * entities in encoded sentences. docs/methods.md describes each. */
#pragma once

#include "base/options.h"
#include "bert/model.h"
#include "infer/support_set.h"

enum scorer_kind {
    SCORER_FIT,
    SCORER_HARD,
    SCORER_SOFT,
    SCORER_TOPK_SOFT,
    SCORER_VOTE,
    SCORER_NEIGHBOR,
    SCORER_PROTO,
    SCORER_NNSHOT,
    SCORER_STRUCTSHOT,
    N_SCORERS,               /* that take examples */
    SCORER_HEAD = N_SCORERS, /* the model's own, trained with it */
};

extern const char *const scorer_names[]; /* ends with NULL */

struct scorer_settings {
    double threshold; /* entities that score less are dropped; negative: the scorer's own choice */
    const struct named_real *type_thresholds; /* which win over that one */
    size_t top_k;                             /* K of `hard` and `topk-soft` */
    double temperature;                       /* T of `soft` and `topk-soft` */
    double tau;                     /* `structshot` raises the chances of its moves to this power */
    const struct io_counts *source; /* whose moves those are; NULL: OntoNotes' */
    size_t exact_limit;             /* `fit` solves exactly up to this many example words */
    size_t centres;                 /* and past that, on this many of them */
    size_t seed;
    const char *types; /* known by name, with or without examples: "a,b"; or NULL */
    const struct plain_names
        *plain_names; /* that `fit` reads in place of the types' own; or NULL */
    bool no_names;    /* `fit` takes nothing from the names of types */
    bool no_tuning;   /* `fit` keeps fixed rules for its chain */
    bool explain;     /* say which marks each entity came from */
    bool updatable;   /* keep what makes the next scorer quick to prepare */
    bool leave_out;   /* keep what audit_examples() needs */
};

extern const struct option_spec scorer_options[];
struct scorer_settings scorer_defaults(void);

/* Fill in the first group, and call the method's prepare(). What it points to must outlive it. */
struct scorer {
    const struct method *method;
    enum scorer_kind kind;
    struct scorer_settings settings;
    const struct support_set *supports;
    const struct model *model;
    const struct head *head; /* for SCORER_HEAD */
    const struct device *dev;
    size_t dim, layer, tap; /* the tap is that layer's */
    struct device_arena memory;

    void *state; /* the method's own */
    struct arena arena;
};

#define MAX_CREDITS 3

/* The marks that an entity came from, the largest first. */
struct explanation {
    struct credit {
        struct mention mark; /* in the support set */
        float share;         /* of all that speaks for the entity */
    } items[MAX_CREDITS];
    size_t count;
    float name_share; /* of the type's name, in the same whole */
};

/* What became of one sentence. Start from { 0 }. */
struct tagging {
    struct word_list words; /* that all below count: the text as the finder cut it */
    struct span_list found; /* left to right; only those of `vote` may overlap */
    struct float_list gate; /* GEMNET: the encoder's mean weight at each word; else empty */
    double doubt;           /* `fit`: the sum of p (1 - p) over the spans, each of probability p */
    /* With `explain`: */
    struct LIST(struct explanation) reasons; /* for each entity; empty without examples */
    struct span_list matches;                /* of the gazetteer */
};

void taggings_free(struct tagging *taggings, size_t count);

/* Refuses a threshold for a type that is not among these, unless it was only suggested. */
bool thresholds_check(const struct named_real *thresholds, const struct names *types,
                      struct error *err);
/* The least score of an entity of that type. */
double scorer_threshold(const struct scorer *scorer, size_t type);
/* Fills the empty taggings[i] for queries[i]. Several threads may do this with one scorer. */
bool scorer_tag(const struct scorer *scorer, struct tagging *taggings,
                const struct encoding *queries, size_t count, struct error *err);

/* The same in two halves, between which the device works and the host is free. Fill in the first
 * group and zero the rest. Call scoring_finish() whatever scoring_start() returns. */
struct scoring {
    const struct scorer *scorer;
    struct tagging *taggings;
    const struct encoding *queries;
    size_t count;

    struct LIST(struct query_batch) batches;
};

bool scoring_start(struct scoring *scoring, struct error *err);
bool scoring_finish(struct scoring *scoring, struct error *err);

void scorer_free(struct scorer *scorer);
