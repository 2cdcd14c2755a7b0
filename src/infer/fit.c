/* Scorer `fit`: a kernel ridge regression from every example word to its tag, then the likely
 * entities along each query. It takes no gradient step. */
#include "base/random.h"
#include "infer/chain.h"
#include "infer/methods.h"
#include "infer/relabel.h"

#include <math.h>
#include <stdlib.h>

#define DEFAULT_THRESHOLD 0.3
#define LEAST_THRESHOLD 0.001

struct fit {
    struct ridge_model model;
    float *moments; /* device: of the example words */
    struct chain_rules rules;
    size_t *types; /* the caller's number of each type that has an example */
};

/* The chain column of each example word. Numbers the types in order of appearance. */
static void set_columns(uint32_t *columns, struct fit *fit, const struct examples *examples,
                        const struct encoding *sentences)
{
    for (size_t i = 0; i < examples->count; columns += sentences[i++].tokens.n_words)
        for (size_t s = 0; s < examples->items[i].n_spans; s++) {
            struct span span = examples->items[i].spans[s];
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
    size_t *counts = arena_alloc(arena, chain_columns(scorer->n_types), sizeof *counts, err);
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

static bool solve(struct scorer *scorer, struct fit_words words, const struct examples *examples,
                  const struct encoding *sentences, struct arena *arena, struct error *err)
{
    struct fit *fit = scorer->state;
    const size_t n = words.count;
    uint32_t *columns = arena_alloc(arena, n, sizeof *columns, err);
    if (!columns)
        return false;
    set_columns(columns, fit, examples, sentences);
    const size_t n_columns = chain_columns(fit->rules.n_types);
    const bool exact = n <= max_size(scorer->settings.exact_limit, scorer->settings.centres);
    const size_t *centres = exact ? NULL : draw_centres(scorer, columns, n, arena, err);
    float *targets = arena_alloc(arena, n * n_columns, sizeof *targets, err);
    float *precisions = arena_alloc(arena, n, sizeof *precisions, err);
    if (err->failed)
        return false;
    for (size_t i = 0; i < n; i++) {
        targets[i * n_columns + columns[i]] = 1.0f;
        precisions[i] = 1.0f / FIT_RIDGE;
    }

    struct ridge ridge;
    bool ok = ridge_init(&ridge, words, n_columns, centres, scorer->settings.centres,
                         &scorer->memory, err);
    ridge_weigh(&ridge, precisions);
    const struct marked_words marked = { sentences, examples->count, fit->rules.n_types, columns };
    ok = ok && (examples->labels == LABELS_MENTION ? relabel(&ridge, targets, marked, err)
                                                   : ridge_solve(&ridge, targets, err));
    fit->model = ridge.model;
    ridge_free(&ridge);
    return ok;
}

bool fit_prepare(struct scorer *scorer, struct bank *bank, const struct examples *examples,
                 struct error *err)
{
    struct fit *fit = scorer->state = arena_alloc(&scorer->arena, 1, sizeof *fit, err);
    if (!fit || !bank_encode_sentences(bank, examples, err))
        return false;
    fit->rules = (struct chain_rules){
        .sharpness = 16,
        .outside_cost = examples->labels == LABELS_MENTION ? 0.2 : 0.25,
        .entity_cost = CHAIN_ENTITY_COST,
        .repeat_cost = CHAIN_REPEAT_COST,
    };
    fit->types = arena_alloc(&scorer->arena, scorer->n_types, sizeof *fit->types, err);
    fit->moments = device_floats(&scorer->memory, 2 * scorer->dim, err);

    struct arena arena = { 0 };
    struct device_arena memory = { .dev = scorer->dev };
    struct encoding *sentences = arena_alloc(&arena, examples->count, sizeof *sentences, err);
    for (size_t i = 0; sentences && i < examples->count; i++)
        sentences[i] = bank->plain[examples->items[i].index];
    const struct fit_input input = { sentences,   examples->count, scorer->tap,
                                     scorer->dim, fit->moments,    .set_moments = true };
    struct fit_words words;
    const bool ok = sentences && !err->failed && fit_words_build(&words, input, &memory, err) &&
                    solve(scorer, words, examples, sentences, &arena, err);
    device_arena_free(&memory);
    arena_free(&arena);
    return ok;
}

bool fit_tag(const struct scorer *scorer, struct query_group *group, struct error *err)
{
    const struct fit *fit = scorer->state;
    const size_t n_columns = fit->model.n_columns;
    const double asked = scorer->settings.threshold;
    const double least = asked < 0 ? DEFAULT_THRESHOLD : fmax(asked, LEAST_THRESHOLD);
    const struct fit_input input = { group->queries, group->count, scorer->tap,
                                     scorer->dim,    fit->moments, .set_moments = false };
    float *scores = arena_alloc(&group->arena, group->n_words * n_columns, sizeof *scores, err);
    struct chain chain = { .rules = fit->rules };
    chain.weights = arena_alloc(&group->arena, group->n_words * n_columns, sizeof(double), err);
    struct fit_words words;
    if (!fit_words_build(&words, input, &group->memory, err) ||
        !ridge_predict(scores, &fit->model, words, scorer->dev, err))
        return false;

    for (size_t word = 0; word < group->n_words; word++)
        chain_share_evidence(scores + word * n_columns, fit->rules.n_types);
    for (size_t i = 0; i < group->count; i++, scores += chain.n_words * n_columns) {
        struct span_list *found = &group->found[i];
        chain.n_words = group->queries[i].tokens.n_words;
        chain_solve(&chain, scores, NULL);
        if (!chain_spans(found, &chain, scores, least, err))
            return false;
        for (size_t s = 0; s < found->count; s++)
            found->items[s].type = fit->types[found->items[s].type];
    }
    return true;
}
