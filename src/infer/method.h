/* What each way of finding entities provides. */
#pragma once

#include "infer/scorer.h"

/* Sentences that are scored in one pass, with memory that lasts as long. */
struct query_batch {
    const struct encoding *queries;
    struct tagging *taggings; /* empty at first */
    size_t count, n_tokens, n_words;
    float *scores;  /* on the host: from `score` to `decode` */
    void *state;    /* anything else that the method keeps between them */
    uint64_t fetch; /* the last of `score` */
    struct arena arena;
    struct device_arena memory;
};

/* One sentence whose entities are being explained, with memory that lasts as long. */
struct inquiry {
    const struct encoding *query;
    const struct mention *marks; /* all of the support set's */
    size_t n_marks;
    double *weights;    /* [n_marks] */
    double name_weight; /* of the entity's type */
    float *room;        /* [n_marks], for the method */
    void *state;        /* the method's own; NULL at first */
    struct arena arena;
    struct device_arena memory;
};

struct method {
    bool reads_markers; /* of the examples, in place of their plain states */
    bool reads_matches; /* of a gazetteer */
    double threshold;   /* unless the settings give one */
    /* Refuses examples that are too many for it, before they are encoded. It may be NULL. */
    bool (*admit)(const struct support_set *supports, struct error *err);
    /* Sets the scorer's state. */
    bool (*prepare)(struct scorer *scorer, struct error *err);
    /* The same, with the same result, but sooner for having `previous`: one of the same model and
     * settings, which other threads may be tagging with. NULL if that would not help. */
    bool (*update)(struct scorer *scorer, struct scorer *previous, struct error *err);
    /* Tagging has two halves, so that a device can score one batch as the host decodes another. The
     * first fetches into the batch's arena, and does not wait. It may be NULL. The second comes
     * once those numbers are there. The batch has at least one word. */
    bool (*score)(const struct scorer *scorer, struct query_batch *batch, struct error *err);
    bool (*decode)(const struct scorer *scorer, struct query_batch *batch, struct error *err);
    /* Adds to each weight what its mark or name says for this entity. NULL for a trained head. */
    void (*weigh)(const struct scorer *scorer, struct inquiry *inquiry, struct span entity,
                  struct error *err);
    /* Frees what the state holds outside the scorer's arenas. It may be NULL. */
    void (*release)(struct scorer *scorer);
};

extern const struct method fit_method, paper_method, neighbor_method, nearest_method;

/* The queries' states [n_tokens, dim] on the device. On failure: NULL. */
const float *batch_states(const struct scorer *scorer, struct query_batch *batch,
                          struct error *err);
/* Makes n floats the batch's scores. It does nothing once err has failed. */
bool batch_fetch(struct query_batch *batch, const float *from, size_t n, struct error *err);

/* Sets the tagging's reasons and matches. */
bool explain_tagging(struct tagging *tagging, const struct scorer *scorer,
                     const struct encoding *query, struct error *err);

/* On the host, for `weigh`. The states are not resident. */
static inline const float *state_at(const struct scorer *scorer, const struct encoding *sentence,
                                    size_t token)
{
    return sentence->states[scorer->tap] + token * scorer->dim;
}

static inline double dot_in_double(const float *a, const float *b, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (double)a[i] * b[i];
    return sum;
}
