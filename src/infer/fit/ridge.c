#include "infer/fit/ridge.h"

#include <math.h>

bool ridge_check_scores(const float *scores, size_t n, struct error *err)
{
    for (size_t i = 0; i < n; i++)
        if (!isfinite(scores[i]))
            return error_set(
                err, ERROR_NUMERIC,
                "fit: the solve lost all precision; use fewer examples, or remove repeated ones");
    return true;
}

bool ridge_fetch_scores(float *scores, const struct ridge_model *model, struct fit_words queries,
                        const struct device *dev, struct error *err)
{
    const size_t m = model->keys.count, n_columns = model->n_columns;
    struct device_arena scratch = { .dev = dev };
    float *k = device_floats(&scratch, min_size(RIDGE_ROWS, queries.count) * m, err);
    float *all = device_floats(&scratch, queries.count * n_columns, err);
    for (size_t first = 0; first < queries.count && !err->failed; first += RIDGE_ROWS) {
        const size_t n = min_size(RIDGE_ROWS, queries.count - first);
        fit_kernel(dev, k, fit_words_slice(queries, first, n), model->keys);
        dots_forward(dev, all + first * n_columns, k, model->coefficients, n, n_columns, m);
    }
    if (!err->failed)
        dev->fetch(dev, scores, all, queries.count * n_columns * sizeof *all);
    device_arena_free(&scratch);
    return !err->failed;
}

bool ridge_predict(float *scores, const struct ridge_model *model, struct fit_words queries,
                   const struct device *dev, struct error *err)
{
    return ridge_fetch_scores(scores, model, queries, dev, err) &&
           dev->wait(dev, NN_ALL_FETCHES, err) &&
           ridge_check_scores(scores, queries.count * model->n_columns, err);
}

static bool copy_keys(struct ridge *ridge, const size_t *centres, struct device_arena *keep,
                      struct error *err)
{
    const struct device *dev = ridge->dev;
    struct fit_words *keys = &ridge->model.keys;
    struct arena arena = { 0 };
    struct range *rows = arena_alloc(&arena, keys->count, sizeof *rows, err);
    uint32_t *shapes = arena_alloc(&arena, ridge->words.count, sizeof *shapes, err);
    uint32_t *key_shapes = arena_alloc(&arena, keys->count, sizeof *key_shapes, err);
    if (!err->failed)
        device_download(dev, shapes, ridge->words.shapes, ridge->words.count * sizeof *shapes, err);
    for (size_t i = 0; i < keys->count && !err->failed; i++) {
        const uint32_t word = (uint32_t)(centres ? centres[i] : i);
        rows[i] = (struct range){ word, word + 1 };
        key_shapes[i] = shapes[word];
    }
    keys->features = device_floats(keep, keys->count * keys->width, err);
    keys->shapes = device_copy(keep, key_shapes, keys->count, sizeof *key_shapes, err);
    const struct range *chosen = device_copy(&ridge->memory, rows, keys->count, sizeof *rows, err);
    if (chosen)
        dev->pool_forward(dev, keys->features, ridge->words.features, chosen, keys->count,
                          keys->width);
    arena_free(&arena);
    return !err->failed;
}

bool ridge_init(struct ridge *ridge, struct fit_words words, size_t n_columns,
                const size_t *centres, size_t n_centres, struct device_arena *keep,
                struct error *err)
{
    const struct device *dev = keep->dev;
    const size_t m = centres ? n_centres : words.count;
    *ridge = (struct ridge){
        .model = { .keys = { .count = m, .width = words.width }, .n_columns = n_columns },
        .words = words,
        .dev = dev,
        .memory.dev = dev,
    };
    ridge->model.coefficients = device_floats(keep, n_columns * m, err);
    ridge->factor = device_floats(&ridge->memory, m * m, err);
    ridge->centre_factor = centres ? device_floats(&ridge->memory, m * m, err) : NULL;
    if (!copy_keys(ridge, centres, keep, err))
        return false;
    if (centres) {
        fit_kernel(dev, ridge->centre_factor, ridge->model.keys, ridge->model.keys);
        dev->add_diagonal(dev, ridge->centre_factor, NULL, RIDGE_JITTER, m);
        dev->cholesky(dev, ridge->centre_factor, m);
    }
    return true;
}

void ridge_free(struct ridge *ridge)
{
    device_arena_free(&ridge->memory);
}

void ridge_weigh(struct ridge *ridge, const float *precisions)
{
    ridge->precisions = precisions;
    ridge->state = RIDGE_STALE;
}

/* Memory for one call. */
struct work {
    struct arena arena;
    struct device_arena memory;
};

static bool work_end(struct work *work, const struct error *err)
{
    arena_free(&work->arena);
    device_arena_free(&work->memory);
    return !err->failed;
}

/* A device copy of the precisions to a power. */
static float *precisions_to(const struct ridge *ridge, float power, struct work *work,
                            struct error *err)
{
    float *values = arena_alloc(&work->arena, ridge->words.count, sizeof *values, err);
    for (size_t i = 0; values && i < ridge->words.count; i++)
        values[i] = powf(ridge->precisions[i], power);
    return device_copy(&work->memory, values, ridge->words.count, sizeof *values, err);
}

/* coefficients = coefficients (F F^T)^-1, for the factor F. */
static void divide_by_factor(const struct ridge *ridge, const struct ridge_model *model)
{
    const struct device *dev = ridge->dev;
    dev->triangular_solve(dev, model->coefficients, ridge->factor, model->n_columns,
                          model->keys.count, true);
    dev->triangular_solve(dev, model->coefficients, ridge->factor, model->n_columns,
                          model->keys.count, false);
}

static void solve_exactly(struct ridge *ridge, const float *targets, struct work *work,
                          struct error *err)
{
    const struct device *dev = ridge->dev;
    const size_t n = ridge->words.count, n_columns = ridge->model.n_columns;
    float *transposed = arena_alloc(&work->arena, n_columns * n, sizeof *transposed, err);
    for (size_t i = 0; transposed && i < n * n_columns; i++)
        transposed[i % n_columns * n + i / n_columns] = targets[i];
    const float *y = device_copy(&work->memory, transposed, n_columns * n, sizeof *y, err);
    const float *penalties = precisions_to(ridge, -1.0f, work, err);
    if (err->failed)
        return;
    if (ridge->state == RIDGE_INVERTED) {
        dots_forward(dev, ridge->model.coefficients, y, ridge->factor, n_columns, n, n);
        return;
    }
    if (ridge->state == RIDGE_STALE) {
        fit_kernel(dev, ridge->factor, ridge->words, ridge->words);
        dev->add_diagonal(dev, ridge->factor, penalties, 0, n);
        dev->cholesky(dev, ridge->factor, n);
        ridge->state = RIDGE_FACTORED;
    }
    dev->scale(dev, ridge->model.coefficients, y, 1.0f, n_columns * n);
    divide_by_factor(ridge, &ridge->model);
}

/* Z is never held whole: each pass makes its rows again, and memory stays flat. */
static void solve_on_centres(struct ridge *ridge, const float *targets, struct work *work,
                             struct error *err)
{
    const struct device *dev = ridge->dev;
    const struct ridge_model *model = &ridge->model;
    const size_t m = model->keys.count, n_columns = model->n_columns;
    const bool stale = ridge->state == RIDGE_STALE;
    const float *roots = precisions_to(ridge, 0.5f, work, err);
    float *z = device_floats(&work->memory, RIDGE_ROWS * m, err);
    float *y = device_floats(&work->memory, RIDGE_ROWS * n_columns, err);
    if (err->failed)
        return;
    if (stale)
        dev->zero(dev, ridge->factor, m * m * sizeof(float));
    for (size_t first = 0; first < ridge->words.count; first += RIDGE_ROWS) {
        const size_t n = min_size(RIDGE_ROWS, ridge->words.count - first);
        fit_kernel(dev, z, fit_words_slice(ridge->words, first, n), model->keys);
        dev->triangular_solve(dev, z, ridge->centre_factor, n, m, true);
        dev->scale_rows(dev, z, roots + first, n, m);
        dev->upload(dev, y, targets + first * n_columns, n * n_columns * sizeof *y);
        dev->scale_rows(dev, y, roots + first, n, n_columns);
        dev->gemm(dev, model->coefficients, y, z,
                  (struct gemm){ n_columns, m, n, .transpose_a = true, .add = first > 0 });
        if (stale)
            dev->add_gram(dev, ridge->factor, z, n, m);
    }
    if (stale) {
        dev->add_diagonal(dev, ridge->factor, NULL, 1.0f, m);
        dev->cholesky(dev, ridge->factor, m);
        ridge->state = RIDGE_FACTORED;
    }
    divide_by_factor(ridge, &ridge->model);
    dev->triangular_solve(dev, model->coefficients, ridge->centre_factor, n_columns, m, false);
}

bool ridge_solve(struct ridge *ridge, const float *targets, struct error *err)
{
    struct work work = { .memory.dev = ridge->dev };
    (ridge->centre_factor ? solve_on_centres : solve_exactly)(ridge, targets, &work, err);
    return work_end(&work, err);
}

/* coefficients = Y^T P Z for those ranges, a block of words at a time. With no centres it is Y^T.
 */
static void project_ranges(const struct ridge_model *model, float *coefficients,
                           const struct ridge *ridge, const struct range *ranges, struct work *work,
                           struct error *err)
{
    const struct device *dev = ridge->dev;
    const size_t m = model->keys.count, n = ridge->words.count;
    const size_t step = ridge->centre_factor ? RIDGE_ROWS : n,
                 most = min_size(step, model->n_columns);
    float *host = arena_alloc(&work->arena, most * step, sizeof *host, err);
    float *y = ridge->centre_factor ? device_floats(&work->memory, most * step, err) : coefficients;
    float *k = ridge->centre_factor ? device_floats(&work->memory, step * m, err) : NULL;
    for (size_t first = 0, from = 0; first < n && !err->failed; first += step) {
        const size_t size = min_size(step, n - first);
        size_t rows = 0;
        while (from < model->n_columns && ranges[from].end <= first)
            from++;
        for (; from + rows < model->n_columns && ranges[from + rows].first < first + size; rows++)
            for (size_t i = 0, word = first; i < size; i++, word++) {
                const bool inside =
                    ranges[from + rows].first <= word && word < ranges[from + rows].end;
                host[rows * size + i] = !inside ? 0 : k ? ridge->precisions[word] : 1;
            }
        dev->upload(dev, y, host, rows * size * sizeof *y);
        if (k && rows > 0) {
            fit_kernel(dev, k, fit_words_slice(ridge->words, first, size), model->keys);
            dev->gemm(dev, coefficients + from * m, y, k,
                      (struct gemm){ rows, m, size, .add = true });
        }
    }
    if (k && !err->failed)
        dev->triangular_solve(dev, coefficients, ridge->centre_factor, model->n_columns, m, true);
}

bool ridge_solve_ranges(struct ridge_model *model, const struct ridge *ridge,
                        const struct range *ranges, size_t count, struct device_arena *keep,
                        struct error *err)
{
    const struct device *dev = ridge->dev;
    const size_t m = ridge->model.keys.count;
    const bool inverted = ridge->state == RIDGE_INVERTED;
    struct work work = { .memory.dev = dev };
    *model = (struct ridge_model){ ridge->model.keys, count, device_floats(keep, count * m, err) };
    float *y = inverted ? device_floats(&work.memory, count * m, err) : model->coefficients;
    project_ranges(model, y, ridge, ranges, &work, err);
    if (!err->failed && inverted)
        dots_forward(dev, model->coefficients, y, ridge->factor, count, m, m);
    else if (!err->failed)
        divide_by_factor(ridge, model);
    if (!err->failed && ridge->centre_factor)
        dev->triangular_solve(dev, model->coefficients, ridge->centre_factor, count, m, false);
    return work_end(&work, err);
}
