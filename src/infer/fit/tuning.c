#include "infer/fit/tuning.h"

#include <math.h>

#define USUAL_SURPRISE 2.5
#define BALANCE 0.1f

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
    return n_marks > 0 && t.squares > 0 ? fmin(fmax(t.squares / (double)n_marks, 1), 4)
                                        : USUAL_SURPRISE;
}

struct chain_rules tuned_rules(struct tuning t)
{
    if (t.is_off)
        return (struct chain_rules){ t.n_types, 16, 0.25, CHAIN_ENTITY_COST, CHAIN_REPEAT_COST };
    const double surprise = surprise_of(t), n_types = fmax((double)t.n_types, 1);
    const double marks_a_type = fmax((double)count_marks(t.columns, t.n_words) / n_types, 1);
    return (struct chain_rules){
        .n_types = t.n_types,
        .sharpness = 11 * pow(surprise, -0.7) * pow(n_types, 0.15),
        .outside_cost = 0.15 + 0.04 * surprise + 0.2 / sqrt(marks_a_type),
        .entity_cost = CHAIN_ENTITY_COST,
        .repeat_cost = CHAIN_REPEAT_COST,
    };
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
        gains[type] =
            type < n_marked && !t.is_off ? expf(BALANCE * (log_mean / (float)n_marked - logf(gains[type]))) : 1;
}
