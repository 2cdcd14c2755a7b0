/* The solve with the whole matrix at once, which relabelling, centres and leaving out all need. */
#include "base/random.h"
#include "infer/fit/fit.h"
#include "infer/fit/relabel.h"

#include <math.h>
#include <stdlib.h>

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

/* sum(Y A^-1 Y), from an exact solve of the first words alone. */
static double sum_squares(const struct scorer *scorer, struct fit_words words, size_t n_columns,
                          const float *targets, const float *precisions, struct error *err)
{
    const struct device *dev = scorer->dev;
    const size_t n = min_size(words.count, SURPRISE_WORDS);
    struct arena arena = { 0 };
    struct device_arena memory = { .dev = dev };
    float *alpha = arena_alloc(&arena, n_columns * n, sizeof *alpha, err);
    struct ridge ridge;
    ridge_init(&ridge, fit_words_slice(words, 0, n), n_columns, NULL, 0, &memory, err);
    ridge_weigh(&ridge, precisions);
    double sum = 0;
    if (!err->failed && ridge_solve(&ridge, targets, err) &&
        device_download(dev, alpha, ridge.model.coefficients, n_columns * n * sizeof *alpha, err))
        for (size_t i = 0; i < n * n_columns; i++)
            sum += (double)targets[i] * alpha[i % n_columns * n + i / n_columns];
    ridge_free(&ridge);
    device_arena_free(&memory);
    arena_free(&arena);
    return sum;
}

static bool solve_words(struct scorer *scorer, struct fit_words words, struct fit_targets said,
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
    fit_residuals(targets, fit, said.columns, 0, n);
    for (size_t i = 0; i < n; i++)
        precisions[i] = 1.0f / FIT_RIDGE;
    if (supports->labels == LABELS_SENTENCE && !scorer->settings.no_tuning)
        fit->squares = sum_squares(scorer, words, n_columns, targets, precisions, err);

    struct ridge ridge;
    bool ok = ridge_init(&ridge, words, n_columns, centres, scorer->settings.centres,
                         &scorer->memory, err);
    ridge_weigh(&ridge, precisions);
    const struct marked_words marked = { supports->encodings, supports->count,
                                         fit->rules.n_types,  said.columns,
                                         &fit->prior,         scorer->settings.no_tuning };
    const bool relabels =
        supports->labels == LABELS_MENTION && supports->count >= FEWEST_TO_RELABEL;
    ok = ok && (relabels ? relabel(&ridge, targets, precisions, marked, err)
                         : ridge_solve(&ridge, targets, err));
    fit->model = ridge.model;
    if (ok && scorer->settings.explain && said.n_marks > 0)
        ok =
            ridge_solve_ranges(&fit->marks, &ridge, said.marks, said.n_marks, &scorer->memory, err);
    if (ok && scorer->settings.leave_out) {
        fit->left_out = targets;
        ok = ridge_leave_out_sentences(&ridge, targets, supports->encodings, supports->count, err);
        prior_add(targets, 1, &fit->prior, fit->prior.guesses, 0, n);
    }
    ridge_free(&ridge);
    return ok;
}

bool fit_solve_whole(struct scorer *scorer, struct fit_targets targets, struct error *err)
{
    const struct fit *fit = scorer->state;
    const struct support_set *supports = scorer->supports;
    /* An audit takes the moments that tagging would. */
    const size_t n_moment_words = fit_can_grow(scorer, targets) ? FIT_MOMENT_WORDS : SIZE_MAX;
    const struct fit_input input = { supports->encodings, supports->count, scorer->tap,
                                     scorer->dim,         fit->moments,    n_moment_words };
    struct arena arena = { 0 };
    struct device_arena memory = { .dev = scorer->dev };
    struct fit_words words;
    const bool ok = fit_words_build(&words, input, &memory, err) &&
                    solve_words(scorer, words, targets, &arena, err);
    device_arena_free(&memory);
    arena_free(&arena);
    return ok;
}
