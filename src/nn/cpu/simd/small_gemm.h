/* The product for one attention head, whose operands are too small to be worth packing. */
#pragma once

#include "nn/cpu/simd/tile.h"

#define PACKED_ROWS ((size_t)128)

/* All rows of up to PANEL columns of c. Rows of b are contiguous, and hold whole vectors. */
ALWAYS_INLINE void multiply_columns(float *c, const struct small_gemm *shape, size_t vectors)
{
    const struct small_gemm g = *shape;
    const size_t last_count = g.n - (vectors - 1) * LANES;
    for (size_t first = 0; first < g.m; first += TILE_ROWS) {
        const cell *a[TILE_ROWS], *b = (const cell *)g.b.at;
        tile_sums sums;
        clear_sums(sums, TILE_ROWS, vectors);
        UNROLLED (size_t i = 0; i < TILE_ROWS; i++) /* spare rows repeat the last */
            a[i] = (const cell *)g.a.at + min_size(first + i, g.m - 1) * g.a.row_step;
        for (size_t k = 0; k < g.k * g.a.col_step; k += g.a.col_step, b += g.b.row_step)
            take_step(sums, a, k, b, 0, TILE_ROWS, vectors, FLOATS);
        UNROLLED (size_t i = 0; i < TILE_ROWS; i++) {
            if (first + i >= g.m)
                break;
            UNROLLED (size_t v = 0; v < vectors; v++) {
                const size_t count = v + 1 < vectors ? LANES : last_count;
                const floats y = sums[i][v] * g.scale;
                store_some(c + v * LANES, g.add ? y + load_some(c + v * LANES, count) : y, count);
            }
            c += g.c_step;
            OPAQUE(c);
        }
    }
}

static __attribute__((noinline)) void multiply_panel(float *c, const struct small_gemm *g)
{
    UNROLLED (size_t vectors = 1; vectors <= TILE_VECTORS; vectors++)
        if (count_parts(g->n, LANES) == vectors)
            multiply_columns(c, g, vectors);
}

/* With zeros in the spare lanes. */
static __attribute__((noinline)) void pack_small(float *panel, struct view b, size_t depth,
                                                 size_t cols)
{
    for (size_t col = 0; col < cols; col += LANES)
        for (size_t row = 0; row < depth; row += LANES) {
            floats square[LANES];
            load_cells(square, view_from(b, 0, col), row, depth, cols - col, 1);
            UNROLLED (size_t i = 0; i < LANES; i++)
                store(panel + (row + i) * PANEL + col, square[i]);
        }
}

static void small_gemm(float *c, struct small_gemm g)
{
    _Alignas(64) float panel[PACKED_ROWS * PANEL];
    for (size_t col = 0, vectors; col < g.n; col += vectors * LANES) {
        const size_t left = count_parts(g.n - col, LANES);
        /* One vector alone would wait on its own sums. */
        vectors = left == TILE_VECTORS + 1 ? 2 : min_size(left, TILE_VECTORS);
        for (size_t k = 0; k < g.k; k += PACKED_ROWS) {
            struct small_gemm part = g;
            part.n = min_size(vectors * LANES, g.n - col);
            part.k = min_size(PACKED_ROWS, g.k - k);
            part.a = view_from(g.a, 0, k);
            part.b = view_from(g.b, k, col);
            part.add = g.add || k > 0;
            if (g.b.col_step != 1 || part.n % LANES != 0) {
                pack_small(panel, part.b, part.k, part.n);
                part.b = rows_of(panel, PANEL);
            }
            multiply_panel(c + col, &part);
        }
    }
}
