/* The solve that the next scorer updates, and does not repeat. */
#include "infer/fit/fit.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Example words, with room for more. Each scorer that holds them reads some of the first. */
struct shared_keys {
    struct fit_words room;
    atomic_size_t holders;
    struct device_arena memory;
};

void fit_release(struct scorer *scorer)
{
    struct fit *fit = scorer->state;
    panels_free(&fit->panels);
    if (fit->keys && atomic_fetch_sub(&fit->keys->holders, 1) == 1) {
        device_arena_free(&fit->keys->memory);
        free(fit->keys);
    }
}

/* Whether two sentences have the same features. Their marks do not matter. Equal tokens are not
 * enough, since a bank may hold states that another processor made. */
static bool same_words(const struct encoding *a, const struct encoding *b,
                       const struct scorer *scorer)
{
    const float *states = state_at(scorer, a, 0), *others = state_at(scorer, b, 0);
    const struct tokens *x = &a->tokens, *y = &b->tokens;
    bool same = x->n_ids == y->n_ids && x->n_words == y->n_words && a->n_matches == b->n_matches &&
                (states == others ||
                 memcmp(states, others, x->n_ids * scorer->dim * sizeof *states) == 0) &&
                memcmp(x->words, y->words, x->n_words * sizeof *x->words) == 0 &&
                memcmp(x->shapes, y->shapes, x->n_words * sizeof *x->shapes) == 0;
    for (size_t i = 0; same && i < a->n_matches; i++) {
        const struct span m = a->matches[i], other = b->matches[i];
        same = m.first == other.first && m.end == other.end && m.type == other.type;
    }
    return same;
}

/* No sentence keeps its features, unless the kept ones settle the moments. */
size_t fit_count_kept(const struct scorer *scorer, const struct scorer *previous)
{
    if (!previous || !previous->state || !((const struct fit *)previous->state)->panels.items)
        return 0;
    const struct support_set *now = scorer->supports, *before = previous->supports;
    size_t count = 0;
    while (count < min_size(now->count, before->count) &&
           same_words(&now->encodings[count], &before->encodings[count], scorer))
        count++;
    return encodings_count_words(now->encodings, count) >= FIT_MOMENT_WORDS ? count : 0;
}

static bool new_keys(struct fit *fit, const struct scorer *scorer, struct error *err)
{
    if (!(fit->keys = calloc(1, sizeof *fit->keys)))
        return error_out_of_memory(err);
    *fit->keys = (struct shared_keys){ .holders = 1, .memory.dev = scorer->dev };
    return fit_words_alloc(&fit->keys->room, fit->panels.capacity, scorer->dim, &fit->keys->memory,
                           err);
}

/* The old keys serve if the new words go where no scorer that is still alive reads. */
static bool set_keys(const struct scorer *scorer, const struct fit *old, size_t n_kept, size_t n,
                     struct error *err)
{
    struct fit *fit = scorer->state;
    const struct support_set *supports = scorer->supports;
    const size_t kept_words = encodings_count_words(supports->encodings, n_kept);
    const bool shares =
        old && n_kept > 0 &&
        (kept_words == n || (kept_words == old->model.keys.count && old->keys->holders == 1));
    struct fit_input input = { supports->encodings, supports->count, scorer->tap,
                               scorer->dim,         fit->moments,    FIT_MOMENT_WORDS };
    if (shares) {
        fit->keys = old->keys;
        atomic_fetch_add(&fit->keys->holders, 1);
        scorer->dev->scale(scorer->dev, fit->moments, old->moments, 1.0f, 2 * scorer->dim);
        input.sentences += n_kept, input.count -= n_kept, input.n_moment_words = 0;
    } else if (!new_keys(fit, scorer, err)) {
        return false;
    }
    const size_t first = shares ? kept_words : 0;
    fit->model.keys = fit_words_slice(fit->keys->room, 0, n);
    return first == n || fit_words_fill(fit_words_slice(fit->keys->room, first, n - first), input,
                                        scorer->dev, err);
}

/* From y [n_columns, words], which is halfway, and is used up. */
static bool finish_model(struct ridge_model *model, struct scorer *scorer, float *y,
                         size_t n_columns, struct error *err)
{
    const struct fit *fit = scorer->state;
    const struct fit_words keys = fit->model.keys;
    if (panels_solve_back(&fit->panels, y, n_columns, err))
        *model = (struct ridge_model){
            keys, n_columns, device_copy(&scorer->memory, y, n_columns * keys.count, sizeof *y, err)
        };
    return !err->failed;
}

/* How many of the kept words have the targets that they had, in whole panels. */
static size_t count_solved(const struct fit *fit, const struct fit *old, size_t kept_words)
{
    if (!old || kept_words == 0 || fit->rules.n_types != old->rules.n_types ||
        !prior_equals(&fit->prior, &old->prior))
        return 0;
    size_t count = 0;
    while (count < kept_words && fit->columns[count] == old->columns[count])
        count++;
    return count - count % PANEL;
}

/* From y [n_columns, n], which is halfway: Y A^-1 Y is the square of Y L^-T. */
static double sum_squares(const float *y, size_t n_columns, size_t n)
{
    double sum = 0;
    for (size_t column = 0; column < n_columns; column++)
        sum += dot_in_double(y + column * n, y + column * n, min_size(n, SURPRISE_WORDS));
    return sum;
}

static bool solve_tags(struct scorer *scorer, const struct fit *old, size_t kept_words,
                       struct fit_targets targets, struct error *err)
{
    struct fit *fit = scorer->state;
    const size_t n = targets.n_words, n_columns = chain_columns(fit->rules.n_types);
    struct arena arena = { 0 };
    float *y = arena_alloc(&arena, n_columns * n, sizeof *y, err);
    float *row = arena_alloc(&arena, n_columns, sizeof *row, err);
    fit->columns = arena_copy(&scorer->arena, targets.columns, n, sizeof *fit->columns, err);
    if (y && row && fit->columns) {
        const size_t n_done = count_solved(fit, old, kept_words);
        for (size_t column = 0; n_done > 0 && column < n_columns; column++)
            memcpy(y + column * n, old->halfway + column * old->model.keys.count,
                   n_done * sizeof *y);
        for (size_t word = n_done; word < n; word++) {
            fit_residuals(row, fit, targets.columns, word, 1);
            for (size_t column = 0; column < n_columns; column++)
                y[column * n + word] = row[column];
        }
        if (panels_solve_forward(&fit->panels, y, n_columns, n_done, err) &&
            scorer->settings.updatable)
            fit->halfway = arena_copy(&scorer->arena, y, n_columns * n, sizeof *y, err);
        fit->squares = sum_squares(y, n_columns, n);
        finish_model(&fit->model, scorer, y, n_columns, err);
    }
    arena_free(&arena);
    return !err->failed;
}

static bool solve_marks(struct scorer *scorer, struct fit_targets targets, struct error *err)
{
    struct fit *fit = scorer->state;
    const size_t n = targets.n_words;
    struct arena arena = { 0 };
    float *y = arena_alloc(&arena, targets.n_marks * n, sizeof *y, err);
    for (size_t mark = 0; y && mark < targets.n_marks; mark++)
        for (size_t word = targets.marks[mark].first; word < targets.marks[mark].end; word++)
            y[mark * n + word] = 1.0f;
    const bool ok = y && panels_solve_forward(&fit->panels, y, targets.n_marks, 0, err) &&
                    finish_model(&fit->marks, scorer, y, targets.n_marks, err);
    arena_free(&arena);
    return ok;
}

bool fit_solve_growing(struct scorer *scorer, struct scorer *previous, size_t n_kept,
                       struct fit_targets targets, struct error *err)
{
    struct fit *fit = scorer->state, *old = previous ? previous->state : NULL;
    const size_t n = targets.n_words;
    const bool grows = scorer->settings.updatable && n >= FIT_MOMENT_WORDS;
    if (grows && old && old->panels.items) {
        fit->panels = old->panels;
        old->panels = (struct panels){ 0 };
    } else if (!panels_init(&fit->panels, grows ? fit_exact_limit(scorer) : n, scorer->dev, err)) {
        return false;
    }
    const size_t kept_words = encodings_count_words(scorer->supports->encodings, n_kept);
    const bool ok =
        set_keys(scorer, old, n_kept, n, err) &&
        panels_factor(&fit->panels, fit->model.keys, kept_words, err) &&
        solve_tags(scorer, old, kept_words, targets, err) &&
        (!scorer->settings.explain || targets.n_marks == 0 || solve_marks(scorer, targets, err));
    if (!grows)
        panels_free(&fit->panels);
    return ok;
}
