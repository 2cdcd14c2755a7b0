/* The product for one attention head, whose operands are too small to be worth packing. */
#pragma once

#include "nn/cpu/simd/tile.h"

/* All rows of up to PANEL columns of c. Rows of b are contiguous, and hold whole vectors. */
ALWAYS_INLINE void multiply_columns(float *c, const struct small_gemm *g, size_t vectors)
{
    const size_t a_step = g->a.col_step, b_step = g->b.row_step;
    for (size_t first = 0; first < g->m; first += TILE_ROWS, c += TILE_ROWS * g->c_step) {
        const cell *a[TILE_ROWS], *b = (const cell *)g->b.at;
        tile_sums sums;
        clear_sums(sums, TILE_ROWS, vectors);
        UNROLLED (size_t i = 0; i < TILE_ROWS; i++) /* spare rows repeat the last */
            a[i] = (const cell *)g->a.at + min_size(first + i, g->m - 1) * g->a.row_step;
        for (size_t k = 0; k < g->k; k++, b += b_step) {
            take_step(sums, a, b, 0, TILE_ROWS, vectors, FLOATS);
            UNROLLED (size_t i = 0; i < TILE_ROWS; i++)
                a[i] += a_step;
        }
        UNROLLED (size_t i = 0; i < TILE_ROWS; i++)
            UNROLLED (size_t v = 0; v < vectors; v++) {
                float *to = c + i * g->c_step + v * LANES;
                const size_t count = v + 1 < vectors ? LANES : g->n - v * LANES;
                const floats y = sums[i][v] * g->scale;
                if (first + i < g->m)
                    store_some(to, g->add ? y + load_some(to, count) : y, count);
            }
    }
}

static void small_gemm(float *c, struct small_gemm g)
{
    enum { PANEL_ROWS = 128 };
    _Alignas(64) cell panel[PANEL_ROWS * PANEL];
    for (size_t col = 0, vectors; col < g.n; col += vectors * LANES) {
        const size_t left = count_parts(g.n - col, LANES);
        vectors = left == 4 ? 2 : min_size(left, min_size(TILE_VECTORS, 3)); /* not 3 and 1 */
        for (size_t k = 0; k < g.k; k += PANEL_ROWS) {
            struct small_gemm part = g;
            part.n = min_size(vectors * LANES, g.n - col);
            part.k = min_size(PANEL_ROWS, g.k - k);
            part.a = view_from(g.a, 0, k);
            part.b = view_from(g.b, k, col);
            part.add = g.add || k > 0;
            if (g.b.col_step != 1 || part.n % LANES != 0) {
                for (size_t row = 0; row < part.k; row += LANES)
                    for (size_t j = 0; j < part.n; j += LANES) {
                        floats square[LANES];
                        load_cells(square, view_from(part.b, 0, j), row, part.k, part.n - j, 1);
                        UNROLLED (size_t i = 0; i < LANES; i++)
                            store(panel + (row + i) * PANEL + j, square[i]);
                    }
                part.b = (struct view){ (const float *)panel, PANEL, 1 };
            }
            vectors == 1   ? multiply_columns(c + col, &part, 1)
            : vectors == 2 ? multiply_columns(c + col, &part, 2)
                           : multiply_columns(c + col, &part, min_size(TILE_VECTORS, 3));
        }
    }
}
