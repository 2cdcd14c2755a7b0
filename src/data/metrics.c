#include "data/metrics.h"

#include <math.h>

void tally_sentence(struct tally *by_type, const struct span *gold, size_t n_gold,
                    const struct span *predicted, size_t n_predicted)
{
    for (size_t g = 0; g < n_gold; g++)
        by_type[gold[g].type].gold++;
    for (size_t p = 0, g = 0; p < n_predicted; p++) {
        const struct span span = predicted[p];
        while (g < n_gold && gold[g].first < span.first)
            g++;
        by_type[span.type].predicted++;
        by_type[span.type].correct += g < n_gold && gold[g].first == span.first &&
                                      gold[g].end == span.end && gold[g].type == span.type;
    }
}

struct tally tally_sum(const struct tally *tallies, size_t count)
{
    struct tally sum = { 0 };
    for (size_t i = 0; i < count; i++) {
        sum.gold += tallies[i].gold;
        sum.predicted += tallies[i].predicted;
        sum.correct += tallies[i].correct;
    }
    return sum;
}

static double percent(size_t part, size_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0.0;
}

struct scores tally_scores(struct tally tally)
{
    return (struct scores){
        .precision = percent(tally.correct, tally.predicted),
        .recall = percent(tally.correct, tally.gold),
        .f1 = percent(2 * tally.correct, tally.predicted + tally.gold),
    };
}

struct summary tally_summary(const struct tally *tallies, size_t n_draws, size_t n_types,
                             size_t type)
{
    struct summary summary = { 0 };
    double squares = 0; /* about the running mean: Welford's method */
    for (size_t draw = 0; draw < n_draws; draw++) {
        const struct tally *row = tallies + draw * n_types;
        const struct tally tally = type == NOT_FOUND ? tally_sum(row, n_types) : row[type];
        const struct scores scores = tally_scores(tally);
        const double seen = (double)draw + 1, step = scores.f1 - summary.mean.f1;
        summary.mean.f1 += step / seen;
        squares += step * (scores.f1 - summary.mean.f1);
        summary.mean.precision += scores.precision / (double)n_draws;
        summary.mean.recall += scores.recall / (double)n_draws;
        summary.predicted += (double)tally.predicted / (double)n_draws;
        summary.gold = tally.gold;
    }
    summary.f1_sd = n_draws > 1 ? sqrt(squares / (double)(n_draws - 1)) : 0.0;
    return summary;
}

void spans_drop_below(struct span_list *spans, double threshold)
{
    size_t kept = 0;
    for (size_t i = 0; i < spans->count; i++)
        if (spans->items[i].score >= threshold)
            spans->items[kept++] = spans->items[i];
    spans->count = kept;
}
