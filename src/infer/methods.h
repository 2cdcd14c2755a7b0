/* What each family of scorers provides. Private to src/infer. */
#pragma once

#include "infer/scorer.h"

/* Sentences that are scored together, with memory that lasts as long. */
struct query_group {
    const struct encoding *queries;
    struct span_list *found; /* empty at first */
    size_t count, n_tokens, n_words;
    struct arena arena;
    struct device_arena memory;
};

typedef bool scorer_prepare_fn(struct scorer *scorer, struct bank *bank,
                               const struct examples *examples, struct error *err);
typedef bool scorer_tag_fn(const struct scorer *scorer, struct query_group *group,
                           struct error *err);

scorer_prepare_fn paper_prepare, neighbor_prepare, fit_prepare;
scorer_tag_fn paper_tag, neighbor_tag, fit_tag;

/* The queries' states [n_tokens, dim] on the device. On failure: NULL. */
const float *group_states(const struct scorer *scorer, struct query_group *group,
                          struct error *err);
/* A host copy of n floats. NULL on failure, and once err has failed. */
float *group_download(struct query_group *group, const float *from, size_t n, struct error *err);
