#include "infer/span_decode.h"

#include <math.h>

struct span span_best(struct edge_scores scores, const struct tokens *tokens)
{
    struct span best = { .score = scores.start[0] + scores.end[0] };
    size_t first = 0; /* the best start so far, which makes one pass enough */
    float first_score = -INFINITY;
    for (size_t word = 0; word < tokens->n_words; word++) {
        const float start = scores.start[tokens->words[word].first * scores.step];
        const float end = scores.end[(tokens->words[word].end - 1) * scores.step];
        if (start > first_score) {
            first = word;
            first_score = start;
        }
        if (first_score + end > best.score)
            best = (struct span){ .first = first, .end = word + 1, .score = first_score + end };
    }
    return best;
}

bool span_decode(struct span_list *found, const float *scores, size_t n_types,
                 const struct tokens *tokens, struct error *err)
{
    for (size_t type = 0; type < n_types; type++) {
        struct span span = span_best(
            (struct edge_scores){ scores + type, scores + n_types + type, 2 * n_types }, tokens);
        span.type = type;
        if (span.end > span.first && !list_push(found, span, err))
            return false;
    }
    spans_drop_overlaps(found);
    for (size_t i = 0; i < found->count; i++) {
        struct span *span = &found->items[i];
        const float none = scores[span->type] + scores[n_types + span->type];
        span->score = 1.0f / (1.0f + expf(none - span->score));
    }
    return true;
}

struct span span_vote(struct span_list *ballots)
{
    spans_sort(ballots);
    struct span winner = { 0 };
    size_t most = 0;
    for (size_t first = 0, end; first < ballots->count; first = end) {
        struct span sum = ballots->items[first];
        for (end = first + 1; end < ballots->count && ballots->items[end].first == sum.first &&
                              ballots->items[end].end == sum.end;
             end++)
            sum.score += ballots->items[end].score;
        if (end - first > most || (end - first == most && sum.score > winner.score)) {
            winner = sum;
            most = end - first;
        }
    }
    winner.score = most ? (float)most / (float)ballots->count : 0.0f;
    return winner;
}
