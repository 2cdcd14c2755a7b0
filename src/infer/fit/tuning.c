#include "infer/fit/tuning.h"

#include <math.h>

#define USUAL_SURPRISE 2.5
#define MOST_SURPRISE 4.0
#define BALANCE 0.1f
#define MODESTY 0.7

static size_t count_marks(const uint32_t *columns, size_t n_words)
{
    size_t count = 0;
    for (size_t word = 0; word < n_words; word++)
        count += chain_closes(columns[word]);
    return count;
}

static double surprise_of(struct tuning t)
{
    const size_t n_marks = count_marks(t.columns, min_size(t.n_words, SURPRISE_WORDS));
    if (n_marks == 0)
        return MOST_SURPRISE;
    return t.squares > 0 ? fmin(fmax(t.squares / (double)n_marks, 1), MOST_SURPRISE)
                         : USUAL_SURPRISE;
}

struct chain_rules tuned_rules(struct tuning t)
{
    const bool is_partly_marked = t.labels == LABELS_MENTION;
    struct chain_rules rules = { t.n_types, .sharpness = 16,
                                 .outside_cost = is_partly_marked ? 0.2 : 0.25,
                                 .entity_cost = CHAIN_ENTITY_COST,
                                 .repeat_cost = CHAIN_REPEAT_COST };
    if (t.is_off)
        return rules;
    const double surprise = surprise_of(t), n_types = fmax((double)t.n_types, 1);
    const double marks_a_type = fmax((double)count_marks(t.columns, t.n_words) / n_types, 1);
    const double scarcity = 1 / sqrt(marks_a_type);
    rules.sharpness = 11 * pow(surprise, -0.7) * pow(n_types, 0.2) * (1 + 0.3 * scarcity);
    rules.outside_cost = is_partly_marked ? fmin(0.05 + 0.8 * scarcity, 0.4)
                                          : 0.21 + 0.02 * surprise + 0.2 * scarcity;
    return rules;
}

/* A type's gain is (the geometric mean of the types' words / its own words)^BALANCE. */
void tuned_gains(float *gains, struct tuning t)
{
    float log_mean = 0;
    for (size_t type = 0; type < t.n_types; type++)
        gains[type] = 0;
    for (size_t word = 0; word < t.n_words; word++)
        if (t.columns[word] > 0)
            gains[chain_type_of(t.columns[word])]++;
    size_t n_marked = 0;
    for (; n_marked < t.n_types && gains[n_marked] > 0; n_marked++) /* they come first */
        log_mean += logf(gains[n_marked]);
    for (size_t type = 0; type < t.n_types; type++)
        gains[type] = type < n_marked && !t.is_off
                          ? expf(BALANCE * (log_mean / (float)n_marked - logf(gains[type])))
                          : 1;
}

static double raise_odds(double p, double power)
{
    const double yes = pow(fmin(p, 1), power), no = pow(fmax(1 - p, 0), power);
    return yes / (yes + no);
}

double tuned_score(double probability)
{
    return raise_odds(probability, MODESTY);
}

double tuned_probability(double score)
{
    return raise_odds(score, 1 / MODESTY);
}
