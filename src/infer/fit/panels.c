#include "infer/fit/panels.h"

#include <string.h>

bool panels_init(struct panels *panels, size_t capacity, const struct device *dev,
                 struct error *err)
{
    *panels = (struct panels){ .capacity = capacity, .memory.dev = dev };
    panels->items =
        arena_alloc(&panels->arena, count_parts(capacity, PANEL), sizeof *panels->items, err);
    return panels->items != NULL;
}

void panels_free(struct panels *panels)
{
    arena_free(&panels->arena);
    device_arena_free(&panels->memory);
    *panels = (struct panels){ 0 };
}

static size_t corner_size(const struct panels *panels, size_t j)
{
    return min_size(PANEL, panels->n_words - j * PANEL);
}

/* The rows of panel j, from a word's on. */
static float *rows_from(const struct panels *panels, size_t j, size_t word)
{
    return panels->items[j].below + (word - (j + 1) * PANEL) * PANEL;
}

/* s = the kernel of words [first, first + rows) with those of corner j, less what the panels before
 * j account for. */
static void take_remainder(float *s, const struct panels *panels, struct fit_words words, size_t j,
                           size_t first, size_t rows)
{
    const struct device *dev = panels->memory.dev;
    const size_t size = corner_size(panels, j);
    fit_kernel(dev, s, fit_words_slice(words, first, rows),
               fit_words_slice(words, j * PANEL, size));
    for (size_t i = 0; i < j; i++)
        dev->gemm(
            dev, s, rows_from(panels, i, first), rows_from(panels, i, j * PANEL),
            (struct gemm){ rows, size, PANEL, .transpose_b = true, .add = true, .negated = true });
}

bool panels_factor(struct panels *panels, struct fit_words words, size_t n_kept, struct error *err)
{
    const struct device *dev = panels->memory.dev;
    const size_t n = panels->n_words = words.count;
    for (size_t j = 0; j * PANEL < n; j++) {
        struct panel *panel = &panels->items[j];
        const size_t size = corner_size(panels, j), end = (j + 1) * PANEL;
        if (!panel->corner) {
            const size_t most_rows = max_size(panels->capacity, end) - j * PANEL;
            if (!(panel->corner = device_floats(&panels->memory, most_rows * PANEL, err)))
                return false;
            panel->below = panel->corner + PANEL * PANEL;
        }
        if (n_kept < end) {
            take_remainder(panel->corner, panels, words, j, j * PANEL, size);
            dev->add_diagonal(dev, panel->corner, NULL, FIT_RIDGE, size);
            dev->cholesky(dev, panel->corner, size);
        }
        const size_t first = max_size(n_kept, end);
        if (first < n) {
            take_remainder(rows_from(panels, j, first), panels, words, j, first, n - first);
            dev->triangular_solve(dev, rows_from(panels, j, first), panel->corner, n - first, PANEL,
                                  true);
        }
    }
    return true;
}

/* x = x L^-T L^-1. Its columns are cut as the panels are, and block j lies at x + j * step. */
static void substitute(const struct panels *panels, float *x, size_t rows)
{
    const struct device *dev = panels->memory.dev;
    const size_t count = count_parts(panels->n_words, PANEL), step = rows * PANEL;
    for (size_t j = 0; j < count; j++) {
        const size_t size = corner_size(panels, j);
        for (size_t i = 0; i < j; i++)
            dev->gemm(dev, x + j * step, x + i * step, rows_from(panels, i, j * PANEL),
                      (struct gemm){ rows, size, PANEL, .transpose_b = true, .add = true,
                                     .negated = true });
        dev->triangular_solve(dev, x + j * step, panels->items[j].corner, rows, size, true);
    }
    for (size_t j = count; j-- > 0;) {
        for (size_t i = j + 1; i < count; i++)
            dev->gemm(
                dev, x + j * step, x + i * step, rows_from(panels, j, i * PANEL),
                (struct gemm){ rows, PANEL, corner_size(panels, i), .add = true, .negated = true });
        dev->triangular_solve(dev, x + j * step, panels->items[j].corner, rows,
                              corner_size(panels, j), false);
    }
}

bool panels_solve(const struct panels *panels, float *y, size_t rows, struct error *err)
{
    const struct device *dev = panels->memory.dev;
    const size_t n = panels->n_words;
    struct arena arena = { 0 };
    struct device_arena memory = { .dev = dev };
    float *block = arena_alloc(&arena, rows * PANEL, sizeof *block, err);
    float *x = device_floats(&memory, rows * n, err);
    for (size_t first = 0; first < n && !err->failed; first += PANEL) {
        const size_t size = corner_size(panels, first / PANEL);
        for (size_t row = 0; row < rows; row++)
            memcpy(block + row * size, y + row * n + first, size * sizeof *y);
        dev->upload(dev, x + first * rows, block, rows * size * sizeof *x);
    }
    if (!err->failed)
        substitute(panels, x, rows);
    for (size_t first = 0; first < n && !err->failed; first += PANEL) {
        const size_t size = corner_size(panels, first / PANEL);
        dev->download(dev, block, x + first * rows, rows * size * sizeof *x, err);
        for (size_t row = 0; row < rows; row++)
            memcpy(y + row * n + first, block + row * size, size * sizeof *y);
    }
    device_arena_free(&memory);
    arena_free(&arena);
    return !err->failed;
}
