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

/* A matrix [rows, n_words] on the device, with its columns cut as the panels are. */
struct blocks {
    size_t rows;
    float *values, *host; /* all the blocks, and room for one */
    struct arena arena;
    struct device_arena memory;
};

static float *block_at(const struct blocks *x, size_t j)
{
    return x->values + j * x->rows * PANEL;
}

static void cut_into_blocks(struct blocks *x, const struct panels *panels, const float *y,
                            size_t rows, struct error *err)
{
    const struct device *dev = panels->memory.dev;
    const size_t n = panels->n_words;
    *x = (struct blocks){ rows, .memory.dev = dev };
    x->host = arena_alloc(&x->arena, rows * PANEL, sizeof *y, err);
    x->values = device_floats(&x->memory, rows * n, err);
    for (size_t j = 0; j * PANEL < n && !err->failed; j++) {
        const size_t size = corner_size(panels, j);
        for (size_t row = 0; row < rows; row++)
            memcpy(x->host + row * size, y + row * n + j * PANEL, size * sizeof *y);
        dev->upload(dev, block_at(x, j), x->host, rows * size * sizeof *y);
    }
}

/* Frees the blocks. */
static bool join_blocks(float *y, struct blocks *x, const struct panels *panels, struct error *err)
{
    const struct device *dev = panels->memory.dev;
    const size_t n = panels->n_words;
    for (size_t j = 0; j * PANEL < n && !err->failed; j++) {
        const size_t size = corner_size(panels, j);
        device_download(dev, x->host, block_at(x, j), x->rows * size * sizeof *y, err);
        for (size_t row = 0; row < x->rows; row++)
            memcpy(y + row * n + j * PANEL, x->host + row * size, size * sizeof *y);
    }
    device_arena_free(&x->memory);
    arena_free(&x->arena);
    return !err->failed;
}

bool panels_solve_forward(const struct panels *panels, float *y, size_t rows, size_t n_done,
                          struct error *err)
{
    const struct device *dev = panels->memory.dev;
    struct blocks x;
    cut_into_blocks(&x, panels, y, rows, err);
    for (size_t j = n_done / PANEL; j * PANEL < panels->n_words && !err->failed; j++) {
        const size_t size = corner_size(panels, j);
        for (size_t i = 0; i < j; i++)
            dev->gemm(dev, block_at(&x, j), block_at(&x, i), rows_from(panels, i, j * PANEL),
                      (struct gemm){ rows, size, PANEL, .transpose_b = true, .add = true,
                                     .negated = true });
        dev->triangular_solve(dev, block_at(&x, j), panels->items[j].corner, rows, size, true);
    }
    return join_blocks(y, &x, panels, err);
}

bool panels_solve_back(const struct panels *panels, float *y, size_t rows, struct error *err)
{
    const struct device *dev = panels->memory.dev;
    const size_t count = count_parts(panels->n_words, PANEL);
    struct blocks x;
    cut_into_blocks(&x, panels, y, rows, err);
    for (size_t j = count; j-- > 0 && !err->failed;) {
        for (size_t i = j + 1; i < count; i++)
            dev->gemm(
                dev, block_at(&x, j), block_at(&x, i), rows_from(panels, j, i * PANEL),
                (struct gemm){ rows, PANEL, corner_size(panels, i), .add = true, .negated = true });
        dev->triangular_solve(dev, block_at(&x, j), panels->items[j].corner, rows,
                              corner_size(panels, j), false);
    }
    return join_blocks(y, &x, panels, err);
}
