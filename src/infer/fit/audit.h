/* How good examples are, with no test set: `fit` tags each of them from all the others. */
#pragma once

#include "data/metrics.h"
#include "infer/scorer.h"

enum doubt { DOUBT_TYPE, DOUBT_EDGES, DOUBT_UNMARKED, DOUBT_NO_ENTITY };
extern const char *const doubt_names[];

/* The one place in an example that the others disagree with most. */
struct suspect {
    size_t example; /* in the support set */
    enum doubt doubt;
    struct span marked;    /* empty for DOUBT_UNMARKED */
    struct span suggested; /* empty for DOUBT_NO_ENTITY */
    double margin;         /* by which the others prefer that, in fit's scores */
};

/* Start from { 0 }. */
struct audit {
    struct tally *tallies;                /* [n_types] */
    struct LIST(struct suspect) suspects; /* the worst first */
    struct arena arena;
};

/* The scorer is `fit`, with `leave_out` set. Call audit_free() whatever
 * this returns. */
bool audit_examples(struct audit *audit, const struct scorer *scorer, struct error *err);
void audit_free(struct audit *audit);
