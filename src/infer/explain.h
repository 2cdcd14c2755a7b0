/* Which of the examples' marks an entity came from. docs/methods.md says what each scorer credits.
 */
#pragma once

#include "infer/scorer.h"

#define MAX_CREDITS 3

struct credit {
    struct mention mark; /* examples->items[sentence].spans[span] */
    float share;         /* of all that speaks for the entity */
};

/* The largest first. */
struct explanation {
    struct credit items[MAX_CREDITS];
    size_t count;
};

/* Fills explanations [found->count] for one query. The scorer was made from this bank and these
 * examples, with `explain` set. */
bool scorer_explain(const struct scorer *scorer, struct explanation *explanations,
                    const struct bank *bank, const struct examples *examples,
                    const struct encoding *query, const struct span_list *found, struct error *err);
