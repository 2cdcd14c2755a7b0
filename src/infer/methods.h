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

/* dots [n, m] = rows [n, dim] times keys [m, dim]^T. Only the keys are on the device. */
bool scorer_dots(const struct scorer *scorer, float *dots, const float *rows, size_t n,
                 const float *keys, size_t m, struct error *err);
