/* The Cholesky factor L of A = K + ridge I, in a form that words can be added to.
 *
 *     [ C0         ]    L is cut into panels of PANEL columns. Each has a square corner C on the
 *     [ B0  C1     ]    diagonal, and the rows B below it. A new word adds a row to every B, and
 *     [ B0  B1  C2 ]    the last corner is factored again.
 *
 * A row depends only on the words up to its own, and the cuts are fixed. So on a CPU, every route
 * to the same words gives the same bits. */
#pragma once

#include "infer/fit/words.h"

#define PANEL ((size_t)288)

/* Start from { 0 }. */
struct panels {
    size_t n_words, capacity;
    struct panel {
        float *corner; /* [size, size], where size is PANEL in all but the last */
        float *below;  /* [the words after the corner's, PANEL] */
    } * items;         /* each is allocated when it is first needed */
    struct arena arena;
    struct device_arena memory;
};

/* For up to `capacity` words. Call panels_free() whatever this returns. */
bool panels_init(struct panels *panels, size_t capacity, const struct device *dev,
                 struct error *err);
/* Leaves it as { 0 }. */
void panels_free(struct panels *panels);

/* Makes it the factor of these words, whose first n_kept are those that it had. */
bool panels_factor(struct panels *panels, struct fit_words words, size_t n_kept, struct error *err);
/* The two halves of y = y A^-1, for y [rows, n_words] on the host: y = y L^-T, and then y = y L^-1.
 * A word's part of the first depends on no later word, so y's first n_done columns, which are whole
 * panels, may hold their result already. */
bool panels_solve_forward(const struct panels *panels, float *y, size_t rows, size_t n_done,
                          struct error *err);
bool panels_solve_back(const struct panels *panels, float *y, size_t rows, struct error *err);
