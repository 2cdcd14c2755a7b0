/* Scorer `fit`: a kernel ridge regression from every example word to its tag, then the likely
 * entities along each query. It takes no gradient step. */
#include "infer/fit/fit.h"

#include <math.h>
#include <string.h>

#define LEAST_THRESHOLD 0.001
#define LONE_OUTSIDE 0.9f /* the score of O before the names speak, if there is no example */

/* The solve holds four floats for each type at each example word. With few types, the words' own
 * features take more than that. */
#define FEW_TYPES 1000
#define MOST_PAIRS 100000000

static bool admit(const struct support_set *supports, struct error *err)
{
    size_t n_words = 0;
    for (size_t i = 0; i < supports->count; i++)
        n_words += supports->sentences[i].n_words;
    return supports->n_types <= FEW_TYPES || supports->n_types * n_words <= MOST_PAIRS ||
           error_set(
               err, ERROR_INPUT,
               "the examples have %zu types in %zu words, and beyond %d types the scorer fit "
               "takes at most %d million for types times words; merge rare types, or tag with "
               "some of them at a time",
               supports->n_types, n_words, FEW_TYPES, MOST_PAIRS / 1000000);
}

/* The chain column of each example word. Numbers the types in order of appearance. */
static void set_columns(uint32_t *columns, struct fit *fit, const struct support_set *supports)
{
    for (size_t i = 0; i < supports->count; columns += supports->sentences[i++].n_words)
        for (size_t s = 0; s < supports->sentences[i].n_spans; s++) {
            struct span span = supports->sentences[i].spans[s];
            span.type = number_in_order(fit->types, &fit->rules.n_types, span.type);
            for (size_t word = span.first; word < span.end; word++)
                columns[word] = (uint32_t)chain_column_of(span, word);
        }
    for (size_t type = 0; supports->named && type < supports->n_types; type++)
        if (supports->named[type])
            number_in_order(fit->types, &fit->rules.n_types, type);
}

void fit_residuals(float *rows, const struct fit *fit, const uint32_t *columns, size_t first,
                   size_t count)
{
    const size_t n_columns = chain_columns(fit->rules.n_types);
    memset(rows, 0, count * n_columns * sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i * n_columns + columns[first + i]] = 1.0f;
    prior_add(rows, -1, &fit->prior, fit->prior.guesses, first, count);
}

/* The words of each mark, among those of all the examples. */
static struct range *mark_ranges(const struct support_set *supports, struct arena *arena,
                                 struct error *err)
{
    struct range *ranges = arena_alloc(arena, supports_count_marks(supports), sizeof *ranges, err);
    for (size_t i = 0, at = 0, n = 0; ranges && i < supports->count;
         at += supports->sentences[i++].n_words)
        for (size_t s = 0; s < supports->sentences[i].n_spans; s++) {
            const struct span span = supports->sentences[i].spans[s];
            ranges[n++] = (struct range){ (uint32_t)(at + span.first), (uint32_t)(at + span.end) };
        }
    return ranges;
}

static bool solve(struct scorer *scorer, struct scorer *previous, struct fit_targets targets,
                  struct error *err)
{
    struct fit *fit = scorer->state;
    const struct fit *old = previous ? previous->state : NULL;
    const size_t n_kept = fit_count_kept(scorer, previous);
    if (prior_is_possible(scorer)) {
        fit->prior = (struct prior){ fit->rules.n_types, .types = fit->types };
        if (!prior_build(&fit->prior, scorer, targets.columns, old ? &old->prior : NULL, n_kept,
                         err))
            return false;
    }
    if (targets.n_words == 0)
        return true;
    return fit_can_grow(scorer, targets) && !scorer->settings.leave_out
               ? fit_solve_growing(scorer, previous, n_kept, targets, err)
               : fit_solve_whole(scorer, targets, err);
}

static bool update(struct scorer *scorer, struct scorer *previous, struct error *err)
{
    const struct support_set *supports = scorer->supports;
    struct fit *fit = scorer->state = arena_alloc(&scorer->arena, 1, sizeof *fit, err);
    if (!fit)
        return false;
    fit->types = arena_alloc(&scorer->arena, supports->n_types, sizeof *fit->types, err);
    fit->gains = arena_alloc(&scorer->arena, supports->n_types, sizeof *fit->gains, err);
    fit->moments = device_floats(&scorer->memory, 2 * scorer->dim, err);

    struct arena arena = { 0 };
    const size_t n_words = encodings_count_words(supports->encodings, supports->count);
    uint32_t *columns = arena_alloc(&arena, n_words, sizeof *columns, err);
    const struct fit_targets targets = { n_words, supports_count_marks(supports), columns,
                                         mark_ranges(supports, &arena, err) };
    if (!err->failed)
        set_columns(columns, fit, supports);
    if (!err->failed && solve(scorer, previous, targets, err)) {
        const struct tuning tuning = { columns,      n_words,          fit->rules.n_types,
                                       fit->squares, supports->labels, scorer->settings.no_tuning };
        fit->rules = tuned_rules(tuning);
        tuned_gains(fit->gains, tuning);
    }
    arena_free(&arena);
    return !err->failed;
}

static bool prepare(struct scorer *scorer, struct error *err)
{
    return update(scorer, NULL, err);
}

/* What the solve and the names need of some queries. */
struct query_words {
    struct fit_words words; /* none if there is no example */
    struct name_logits logits;
    const float *guesses; /* once those have come */
};

/* Does not wait. On failure: NULL. */
static struct query_words *read_queries(const struct scorer *scorer, const struct encoding *queries,
                                        size_t count, struct arena *arena,
                                        struct device_arena *memory, struct error *err)
{
    const struct fit *fit = scorer->state;
    const struct fit_input input = { queries,     count,        scorer->tap,
                                     scorer->dim, fit->moments, .n_moment_words = 0 };
    struct query_words *read = arena_alloc(arena, 1, sizeof *read, err);
    const bool ok =
        read && prior_fetch(&read->logits, &fit->prior, scorer, queries, count, arena, err) &&
        (fit->model.keys.count == 0 || fit_words_build(&read->words, input, memory, err));
    return ok ? read : NULL;
}

bool fit_decode(struct span_list *found, double *doubt, const struct scorer *scorer, float *scores,
                size_t n_words, struct error *err)
{
    const struct fit *fit = scorer->state;
    const size_t n_columns = chain_columns(fit->rules.n_types);
    const bool is_tuned = !scorer->settings.no_tuning;
    double least = 1;
    for (size_t type = 0; type < fit->rules.n_types; type++)
        least = fmin(least, fmax(scorer_threshold(scorer, fit->types[type]), LEAST_THRESHOLD));
    struct arena arena = { 0 };
    const struct chain chain = { fit->rules, n_words,
                                 arena_alloc(&arena, n_words * n_columns, sizeof(double), err) };
    found->count = 0;
    if (chain.weights) {
        for (float *row = scores; row < scores + n_words * n_columns; row += n_columns) {
            for (size_t column = 1; column < n_columns; column++)
                row[column] *= fit->gains[chain_type_of(column)];
            chain_share_evidence(row, fit->rules.n_types);
        }
        chain_solve(&chain, scores, NULL);
        chain_spans(found, doubt, &chain, scores, is_tuned ? tuned_probability(least) : least, err);
    }
    for (struct span *span = found->items; span < found->items + found->count; span++) {
        span->type = fit->types[span->type];
        span->score = is_tuned ? (float)tuned_score(span->score) : span->score;
    }
    arena_free(&arena);
    return !err->failed;
}

static bool score(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct fit *fit = scorer->state;
    const size_t n_columns = chain_columns(fit->rules.n_types);
    const struct query_words *read = batch->state =
        read_queries(scorer, batch->queries, batch->count, &batch->arena, &batch->memory, err);
    batch->scores = arena_alloc(&batch->arena, batch->n_words * n_columns, sizeof(float), err);
    if (!read || !batch->scores)
        return false;
    if (read->words.count > 0)
        return ridge_fetch_scores(batch->scores, &fit->model, read->words, scorer->dev, err);
    for (size_t word = 0; word < batch->n_words; word++)
        batch->scores[word * n_columns] = LONE_OUTSIDE;
    return true;
}

static bool decode(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct fit *fit = scorer->state;
    const struct query_words *read = batch->state;
    const size_t n_columns = chain_columns(fit->rules.n_types);
    const float *guesses = prior_guess(&fit->prior, read->logits, &batch->arena, err);
    float *scores = batch->scores;
    bool ok = !err->failed && ridge_check_scores(scores, batch->n_words * n_columns, err);
    if (ok)
        prior_add(scores, 1, &fit->prior, guesses, 0, batch->n_words);
    for (size_t i = 0; ok && i < batch->count; i++) {
        const size_t n_words = batch->queries[i].tokens.n_words;
        struct tagging *out = &batch->taggings[i];
        ok = fit_decode(&out->found, &out->doubt, scorer, scores, n_words, err);
        scores += n_words * n_columns;
    }
    return ok;
}

/* Scores are linear in the targets, so each mark's part in them is exact. */
static void weigh(const struct scorer *scorer, struct inquiry *q, struct span entity,
                  struct error *err)
{
    const struct fit *fit = scorer->state;
    struct query_words *read = q->state;
    if (!read) {
        read = q->state = read_queries(scorer, q->query, 1, &q->arena, &q->memory, err);
        if (scorer->dev->wait(scorer->dev, NN_ALL_FETCHES, err) && read)
            read->guesses = prior_guess(&fit->prior, read->logits, &q->arena, err);
    }
    if (!read || err->failed)
        return;
    q->name_weight = prior_sum(&fit->prior, read->guesses, entity);
    for (size_t word = entity.first; q->n_marks > 0 && word < entity.end && !err->failed; word++)
        if (ridge_predict(q->room, &fit->marks, fit_words_slice(read->words, word, 1), scorer->dev,
                          err))
            for (size_t mark = 0; mark < q->n_marks; mark++)
                q->weights[mark] += q->room[mark];
}

const struct method fit_method = { .reads_matches = true,
                                   .threshold = 0.3,
                                   .admit = admit,
                                   .prepare = prepare,
                                   .update = update,
                                   .score = score,
                                   .decode = decode,
                                   .weigh = weigh,
                                   .release = fit_release };
