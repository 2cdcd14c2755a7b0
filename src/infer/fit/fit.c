/* Scorer `fit`: a kernel ridge regression from every example word to its tag, then the likely
 * entities along each query. It takes no gradient step. */
#include "infer/fit/fit.h"

#include "base/random.h"

#include "infer/fit/relabel.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_THRESHOLD 0.001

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
}

struct ticket {
    double time;
    size_t word;
};

static int compare_tickets(const void *a, const void *b)
{
    const double left = ((const struct ticket *)a)->time, right = ((const struct ticket *)b)->time;
    return (left > right) - (left < right);
}

/* Draws words without replacement, at a weight of 1 / sqrt(words with that tag), so that rare tags
 * get centres too. Each word waits an exponential time at that rate, and the first ones win. */
static size_t *draw_centres(const struct scorer *scorer, const uint32_t *columns, size_t n,
                            struct arena *arena, struct error *err)
{
    size_t *counts =
        arena_alloc(arena, chain_columns(scorer->supports->n_types), sizeof *counts, err);
    struct ticket *tickets = arena_alloc(arena, n, sizeof *tickets, err);
    size_t *centres = arena_alloc(arena, scorer->settings.centres, sizeof *centres, err);
    if (err->failed)
        return NULL;
    struct rng rng = rng_stream(scorer->settings.seed, RNG_CENTRES, 0);
    for (size_t i = 0; i < n; i++)
        counts[columns[i]]++;
    for (size_t i = 0; i < n; i++)
        tickets[i] =
            (struct ticket){ -log(rng_uniform(&rng)) * sqrt((double)counts[columns[i]]), i };
    qsort(tickets, n, sizeof *tickets, compare_tickets);
    for (size_t i = 0; i < scorer->settings.centres; i++)
        centres[i] = tickets[i].word;
    return centres;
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

/* With the whole matrix at once, which relabelling, centres and leaving out all need. */
static bool solve_whole(struct scorer *scorer, struct fit_words words, struct fit_targets said,
                        struct arena *arena, struct error *err)
{
    struct fit *fit = scorer->state;
    const struct support_set *supports = scorer->supports;
    const size_t n = words.count, n_columns = chain_columns(fit->rules.n_types);
    const size_t *centres =
        n <= fit_exact_limit(scorer) ? NULL : draw_centres(scorer, said.columns, n, arena, err);
    float *targets = arena_alloc(scorer->settings.leave_out ? &scorer->arena : arena, n * n_columns,
                                 sizeof *targets, err);
    float *precisions = arena_alloc(arena, n, sizeof *precisions, err);
    if (err->failed)
        return false;
    for (size_t i = 0; i < n; i++) {
        targets[i * n_columns + said.columns[i]] = 1.0f;
        precisions[i] = 1.0f / FIT_RIDGE;
    }

    struct ridge ridge;
    bool ok = ridge_init(&ridge, words, n_columns, centres, scorer->settings.centres,
                         &scorer->memory, err);
    ridge_weigh(&ridge, precisions);
    const struct marked_words marked = { supports->encodings, supports->count, fit->rules.n_types,
                                         said.columns };
    ok = ok &&
         (supports->labels == LABELS_MENTION ? relabel(&ridge, targets, precisions, marked, err)
                                             : ridge_solve(&ridge, targets, err));
    fit->model = ridge.model;
    if (ok && scorer->settings.explain)
        ok =
            ridge_solve_ranges(&fit->marks, &ridge, said.marks, said.n_marks, &scorer->memory, err);
    if (ok && scorer->settings.leave_out) {
        fit->left_out = targets;
        ok = ridge_leave_out_sentences(&ridge, targets, supports->encodings, supports->count, err);
    }
    ridge_free(&ridge);
    return ok;
}

static bool solve(struct scorer *scorer, struct scorer *previous, struct fit_targets targets,
                  struct arena *arena, struct error *err)
{
    const struct fit *fit = scorer->state;
    const struct support_set *supports = scorer->supports;
    const bool can_grow =
        supports->labels == LABELS_SENTENCE && targets.n_words <= fit_exact_limit(scorer);
    if (can_grow && !scorer->settings.leave_out)
        return fit_solve_growing(scorer, previous, targets, err);
    /* An audit takes the moments that tagging would. */
    const struct fit_input input = { supports->encodings, supports->count,
                                     scorer->tap,         scorer->dim,
                                     fit->moments,        can_grow ? FIT_MOMENT_WORDS : SIZE_MAX };
    struct device_arena memory = { .dev = scorer->dev };
    struct fit_words words;
    const bool ok = fit_words_build(&words, input, &memory, err) &&
                    solve_whole(scorer, words, targets, arena, err);
    device_arena_free(&memory);
    return ok;
}

static bool update(struct scorer *scorer, struct scorer *previous, struct error *err)
{
    const struct support_set *supports = scorer->supports;
    struct fit *fit = scorer->state = arena_alloc(&scorer->arena, 1, sizeof *fit, err);
    if (!fit)
        return false;
    fit->rules = (struct chain_rules){
        .sharpness = 16,
        .outside_cost = supports->labels == LABELS_MENTION ? 0.2 : 0.25,
        .entity_cost = CHAIN_ENTITY_COST,
        .repeat_cost = CHAIN_REPEAT_COST,
    };
    fit->types = arena_alloc(&scorer->arena, supports->n_types, sizeof *fit->types, err);
    fit->moments = device_floats(&scorer->memory, 2 * scorer->dim, err);

    struct arena arena = { 0 };
    const size_t n_words = encodings_count_words(supports->encodings, supports->count);
    uint32_t *columns = arena_alloc(&arena, n_words, sizeof *columns, err);
    const struct fit_targets targets = { n_words, supports_count_marks(supports), columns,
                                         mark_ranges(supports, &arena, err) };
    if (!err->failed) {
        set_columns(columns, fit, supports);
        solve(scorer, previous, targets, &arena, err);
    }
    arena_free(&arena);
    return !err->failed;
}

static bool prepare(struct scorer *scorer, struct error *err)
{
    return update(scorer, NULL, err);
}

bool fit_query_words(struct fit_words *words, const struct scorer *scorer,
                     const struct encoding *queries, size_t count, struct device_arena *memory,
                     struct error *err)
{
    const struct fit *fit = scorer->state;
    const struct fit_input input = { queries,     count,        scorer->tap,
                                     scorer->dim, fit->moments, .n_moment_words = 0 };
    return fit_words_build(words, input, memory, err);
}

bool fit_decode(struct span_list *found, const struct scorer *scorer, float *scores, size_t n_words,
                struct error *err)
{
    const struct fit *fit = scorer->state;
    const size_t n_columns = fit->model.n_columns;
    double least = 1;
    for (size_t type = 0; type < fit->rules.n_types; type++)
        least = fmin(least, fmax(scorer_threshold(scorer, fit->types[type]), LEAST_THRESHOLD));
    struct arena arena = { 0 };
    const struct chain chain = { fit->rules, n_words,
                                 arena_alloc(&arena, n_words * n_columns, sizeof(double), err) };
    found->count = 0;
    if (chain.weights) {
        for (size_t word = 0; word < n_words; word++)
            chain_share_evidence(scores + word * n_columns, fit->rules.n_types);
        chain_solve(&chain, scores, NULL);
        chain_spans(found, &chain, scores, least, err);
    }
    for (size_t s = 0; s < found->count; s++)
        found->items[s].type = fit->types[found->items[s].type];
    arena_free(&arena);
    return !err->failed;
}

static bool tag_batch(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct fit *fit = scorer->state;
    const size_t n_columns = fit->model.n_columns;
    float *scores = arena_alloc(&batch->arena, batch->n_words * n_columns, sizeof *scores, err);
    struct fit_words words;
    bool ok = fit_query_words(&words, scorer, batch->queries, batch->count, &batch->memory, err) &&
              ridge_predict(scores, &fit->model, words, scorer->dev, err);
    for (size_t i = 0; ok && i < batch->count; i++) {
        const size_t n_words = batch->queries[i].tokens.n_words;
        ok = fit_decode(&batch->taggings[i].found, scorer, scores, n_words, err);
        scores += n_words * n_columns;
    }
    return ok;
}

/* Scores are linear in the targets, so each mark's part in them is exact. */
static void weigh(const struct scorer *scorer, struct inquiry *q, struct span entity,
                  struct error *err)
{
    const struct fit *fit = scorer->state;
    if (!q->state && (q->state = arena_alloc(&q->arena, 1, sizeof(struct fit_words), err)))
        fit_query_words(q->state, scorer, q->query, 1, &q->memory, err);
    const struct fit_words *words = q->state;
    for (size_t word = entity.first; words && word < entity.end && !err->failed; word++)
        if (ridge_predict(q->room, &fit->marks, fit_words_slice(*words, word, 1), scorer->dev, err))
            for (size_t mark = 0; mark < q->n_marks; mark++)
                q->weights[mark] += q->room[mark];
}

const struct method fit_method = { .reads_matches = true,
                                   .threshold = 0.3,
                                   .prepare = prepare,
                                   .update = update,
                                   .tag = tag_batch,
                                   .weigh = weigh,
                                   .release = fit_release };
