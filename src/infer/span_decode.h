/* From start and end scores to entities: the paper's Algorithms I to IV. */
#pragma once

#include "text/tokenizer.h"

/* Each token's score as the start and as the end of one type: start[t * step], end[t * step]. */
struct edge_scores {
    const float *start, *end;
    size_t step;
};

/* Algorithms I and IV: the span of whole words with the highest start plus end, which is its score.
 * It is empty unless that beats the start plus end of [CLS]. */
struct span span_best(struct edge_scores scores, const struct tokens *tokens);

/* Algorithm II: the best span of each type, less overlaps. scores: [n_ids, 2, n_types], starts and
 * then ends. An entity's score is its probability against [CLS]. `found` is empty at first. */
bool span_decode(struct span_list *found, const float *scores, size_t n_types,
                 const struct tokens *tokens, struct error *err);

/* Algorithm III: the span that most ballots name, with their share as its score. An empty span is
 * a vote for no entity. A tie goes to the higher sum of scores. Reorders the ballots. */
struct span span_vote(struct span_list *ballots);
