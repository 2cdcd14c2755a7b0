/* Exact-span precision, recall and F1, in percent. */
#pragma once

#include "data/corpus.h"

struct tally {
    size_t gold, predicted, correct;
};

struct scores {
    double precision, recall, f1;
};

/* Counts one sentence into by_type[span.type]. Both lists run left to right. */
void tally_sentence(struct tally *by_type, const struct span *gold, size_t n_gold,
                    const struct span *predicted, size_t n_predicted);
struct tally tally_sum(const struct tally *tallies, size_t count);
/* A share of nothing is 0, as in conlleval. */
struct scores tally_scores(struct tally tally);

/* Scores over repeated draws of the examples. */
struct summary {
    struct scores mean;
    double f1_sd; /* the sample standard deviation; 0 for one draw */
    size_t gold;  /* entities to find in each draw */
    double predicted;
};

/* tallies: [n_draws, n_types]. Sums up one type, or with NOT_FOUND all together (micro average). */
struct summary tally_summary(const struct tally *tallies, size_t n_draws, size_t n_types,
                             size_t type);

/* Drops the predictions that score less than a threshold. */
void spans_drop_below(struct span_list *spans, double threshold);
