#include "infer/fit/chain.h"

#include <math.h>

enum place chain_place_of(struct span span, size_t word)
{
    const bool first = word == span.first, last = word + 1 == span.end;
    return first ? (last ? PLACE_ALONE : PLACE_FIRST) : (last ? PLACE_LAST : PLACE_MIDDLE);
}

size_t chain_column_of(struct span span, size_t word)
{
    return chain_column(span.type, chain_place_of(span, word));
}

/* A place's score, plus half those of the two places that differ from it at only one edge. */
static float with_like_places(const float places[N_PLACES], size_t place)
{
    return places[place] + 0.5f * (places[(place + 1) % N_PLACES] + places[(place + 3) % N_PLACES]);
}

void chain_share_evidence(float *scores, size_t n_types)
{
    float any_type[N_PLACES] = { 0 };
    for (size_t i = 0; i < n_types * N_PLACES; i++)
        any_type[i % N_PLACES] += scores[1 + i];
    for (size_t type = 0; type < n_types; type++) {
        float *shared = scores + chain_column(type, 0);
        const float own[N_PLACES] = { shared[0], shared[1], shared[2], shared[3] };
        const float any_place = own[0] + own[1] + own[2] + own[3];
        for (size_t place = 0; place < N_PLACES; place++)
            shared[place] = 0.4f * with_like_places(own, place) + 0.4f * any_place +
                            0.2f * with_like_places(any_type, place);
    }
}

/* The weight of all that can follow a word, given the next word's row; NULL at the end. Paths may
 * go from O, LAST or ALONE to O, FIRST or ALONE, and from FIRST or MIDDLE to MIDDLE or LAST. */
struct onward {
    const double *row;
    double after_outside, repeat_loss;
};

static double opening(const double *row, size_t type)
{
    return row[chain_column(type, PLACE_FIRST)] + row[chain_column(type, PLACE_ALONE)];
}

static struct onward onward_from(const struct chain *chain, size_t next_word)
{
    const struct chain_rules *rules = &chain->rules;
    if (next_word == chain->n_words)
        return (struct onward){ .after_outside = 1 };
    const double *row = chain->weights + next_word * chain_columns(rules->n_types);
    struct onward onward = { row, row[0], 1 - exp(-rules->sharpness * rules->repeat_cost) };
    for (size_t type = 0; type < rules->n_types; type++)
        onward.after_outside += opening(row, type);
    return onward;
}

static double after_closed(struct onward onward, size_t type)
{
    return onward.after_outside - (onward.row ? onward.repeat_loss * opening(onward.row, type) : 0);
}

static double after_open(const double *row, size_t type)
{
    return row ? row[chain_column(type, PLACE_MIDDLE)] + row[chain_column(type, PLACE_LAST)] : 0;
}

/* The backward recursion. Each row is scaled to a sum of 1, as only ratios within it matter. */
static void weigh_word(const struct chain *chain, size_t word, const float *scores, size_t known)
{
    const struct chain_rules *rules = &chain->rules;
    const size_t n_columns = chain_columns(rules->n_types);
    const struct onward onward = onward_from(chain, word + 1);
    double *row = chain->weights + word * n_columns, sum = 0;
    for (size_t column = 0; column < n_columns; column++) {
        double score = scores[column] - rules->outside_cost, after = onward.after_outside;
        if (column > 0) {
            const size_t type = chain_type_of(column), place = (column - 1) % N_PLACES;
            score = scores[column] -
                    (place == PLACE_FIRST || place == PLACE_ALONE ? rules->entity_cost : 0);
            after = place < PLACE_LAST ? after_open(onward.row, type) : after_closed(onward, type);
        }
        const double exponent = fmin(fmax(rules->sharpness * score, -100), 100);
        sum += row[column] = known && column != known ? 0 : exp(exponent) * after;
    }
    for (size_t column = 0; column < n_columns; column++)
        row[column] /= sum;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* The forward recursion: each column of the word before shares out its probability among those
 * that may follow, by their weights. A sentence starts as if after O. */
static void spread_word(const struct chain *chain, size_t word, float *now, const float *before)
{
    const size_t n_types = chain->rules.n_types;
    const struct onward onward = onward_from(chain, word);
    double free = ratio(before ? before[0] : 1, onward.after_outside);
    for (size_t type = 0; type < n_types; type++) {
        const float *was = before ? before + chain_column(type, 0) : (const float[N_PLACES]){ 0 };
        free += ratio(was[PLACE_LAST] + was[PLACE_ALONE], after_closed(onward, type));
    }
    now[0] = (float)(free * chain->weights[word * chain_columns(n_types)]);
    for (size_t type = 0; type < n_types; type++) {
        const size_t first = chain_column(type, 0);
        const float *was = before ? before + first : (const float[N_PLACES]){ 0 };
        const double closed = ratio(was[PLACE_LAST] + was[PLACE_ALONE], after_closed(onward, type));
        const double open =
            ratio(was[PLACE_FIRST] + was[PLACE_MIDDLE], after_open(onward.row, type));
        for (size_t place = 0; place < N_PLACES; place++) {
            const bool opens = place == PLACE_FIRST || place == PLACE_ALONE;
            now[first + place] = (float)((opens ? free - onward.repeat_loss * closed : open) *
                                         onward.row[first + place]);
        }
    }
}

void chain_solve(const struct chain *chain, float *scores, const uint32_t *known)
{
    const size_t n_columns = chain_columns(chain->rules.n_types);
    for (size_t word = chain->n_words; word-- > 0;)
        weigh_word(chain, word, scores + word * n_columns, known ? known[word] : 0);
    for (size_t word = 0; word < chain->n_words; word++)
        spread_word(chain, word, scores + word * n_columns,
                    word ? scores + (word - 1) * n_columns : NULL);
}

/* The spans of one type from one word. Each longer one is less likely to be reached. */
static bool add_spans(struct span_list *found, double *doubt, const struct chain *chain,
                      const float *here, struct span span, double least, struct error *err)
{
    const size_t n_columns = chain_columns(chain->rules.n_types);
    double ends = here[chain_column(span.type, PLACE_ALONE)];
    double goes_on = here[chain_column(span.type, PLACE_FIRST)];
    for (span.end = span.first + 1;; span.end++) {
        span.score = (float)fmin(ends, 1);
        if (ends >= least && !list_push(found, span, err))
            return false;
        if (ends >= CHAIN_LEAST_DOUBTED)
            *doubt += span.score * (1.0 - span.score);
        if (goes_on < fmin(least, CHAIN_LEAST_DOUBTED) || span.end == chain->n_words)
            return true;
        const double *row = chain->weights + span.end * n_columns;
        ends =
            goes_on * ratio(row[chain_column(span.type, PLACE_LAST)], after_open(row, span.type));
        goes_on -= ends;
    }
}

bool chain_spans(struct span_list *found, double *doubt, const struct chain *chain,
                 const float *probabilities, double least, struct error *err)
{
    const size_t n_types = chain->rules.n_types;
    *doubt = 0;
    for (size_t word = 0; word < chain->n_words; word++)
        for (size_t type = 0; type < n_types; type++)
            if (!add_spans(found, doubt, chain, probabilities + word * chain_columns(n_types),
                           (struct span){ .first = word, .type = type }, least, err))
                return false;
    spans_drop_overlaps(found);
    return true;
}
