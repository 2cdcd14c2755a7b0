/* Laying out a product's operands as tiles.h describes, at any vector width. */
#pragma once

#include "nn/cpu/simd/vector.h"

/* To the nearest bf16, ties to even, in the high half of each cell. A NaN stays one. */
ALWAYS_INLINE cells round_to_half(floats x)
{
    const cells bits = (cells)x, is_nan = (cells)((bits & 0x7fffffff) > 0x7f800000);
    return (bits + 0x7fff + (bits >> 16 & 1)) | is_nan;
}

ALWAYS_INLINE floats join_halves(floats first, floats second)
{
    return (floats)(round_to_half(first) >> 16 | (round_to_half(second) & 0xffff0000));
}

/* LANES rows of a matrix from `row` on, each up to `cols` long. Past its n rows they are zeros. */
ALWAYS_INLINE void load_square(floats square[LANES], const float *x, size_t row_step, size_t row,
                               size_t n, size_t cols)
{
    x += row * row_step;
    if (row + LANES <= n && cols >= LANES) {
        UNROLLED (size_t i = 0; i < LANES; i++, x += row_step) {
            OPAQUE(x);
            square[i] = load(x);
        }
    } else {
        UNROLLED (size_t i = 0; i < LANES; i++, x += row_step) {
            OPAQUE(x);
            square[i] = row + i < n ? load_some(x, cols) : (floats){ 0 };
        }
    }
}

/* Up to LANES columns of b [depth, cols], from its row k on, as LANES rows of cells. */
ALWAYS_INLINE void load_cells(floats rows[LANES], struct view b, size_t k, size_t depth,
                              size_t cols, size_t per_cell)
{
    UNROLLED (size_t part = 0; part < per_cell; part++, k += LANES) {
        floats square[LANES];
        if (b.col_step == 1) {
            load_square(square, b.at, b.row_step, k, depth, cols);
        } else {
            load_square(square, b.at + k, b.col_step, 0, cols, left_of(depth, k));
            transpose(square);
        }
        const size_t n_rows = LANES / per_cell;
        UNROLLED (size_t i = 0; i < n_rows; i++)
            rows[part * LANES / 2 + i] =
                per_cell == 1 ? square[i] : join_halves(square[2 * i], square[2 * i + 1]);
    }
}

/* It reads b in the order that it lies in memory. `to` may be inside a panel that the columns do
 * not leave. */
ALWAYS_INLINE void pack_panels(cell *to, size_t panel_step, struct view b, size_t depth,
                               size_t cols, size_t per_cell)
{
    const size_t down = count_parts(depth, LANES * per_cell), across = count_parts(cols, LANES);
    const bool by_rows = b.col_step == 1;
    for (size_t outer = 0; outer < (by_rows ? down : across); outer++)
        for (size_t inner = 0; inner < (by_rows ? across : down); inner++) {
            const size_t row = (by_rows ? outer : inner) * LANES;
            const size_t col = (by_rows ? inner : outer) * LANES;
            cell *at = to + col / PANEL * panel_step + row * PANEL + col % PANEL;
            floats rows[LANES];
            load_cells(rows, view_from(b, 0, col), row * per_cell, depth, cols - col, per_cell);
            UNROLLED (size_t i = 0; i < LANES; i++)
                store_some(at + i * PANEL, rows[i], cols - col);
        }
}

/* For an a that is stored by columns. */
ALWAYS_INLINE void transpose_rows(cell *to, size_t to_step, struct view a, size_t rows,
                                  size_t depth, size_t per_cell)
{
    for (size_t k = 0; k < depth; k += LANES * per_cell)
        for (size_t row = 0; row < rows; row += LANES) {
            floats square[LANES];
            load_cells(square, (struct view){ a.at + row, a.col_step, 1 }, k, depth, rows - row,
                       per_cell);
            transpose(square);
            UNROLLED (size_t i = 0; i < LANES; i++)
                store(to + (row + i) * to_step + k / per_cell, square[i]);
        }
}

/* Writes whole vectors. What lies past n meets only zero weights. */
ALWAYS_INLINE struct row_scale quantise_row(cell *to, const float *x, size_t n, bool to_signed)
{
    enum { RUN = 4 * LANES };
    const size_t whole = n / RUN * RUN;
    float last[RUN];
    for (size_t i = 0; whole < n && i < RUN; i++)
        last[i] = x[min_size(whole + i, n - 1)];

    floats lows = all_lanes(x[0]), highs = lows, total = { 0 };
    for (size_t i = 0; i < n; i += RUN) {
        const stored_floats *v = (const stored_floats *)(i < whole ? x + i : last);
        lows = lesser(lows, lesser(lesser(v[0], v[1]), lesser(v[2], v[3])));
        highs = greater(highs, greater(greater(v[0], v[1]), greater(v[2], v[3])));
        total += (v[0] + v[1]) + (v[2] + v[3]);
    }
    const float low = least_lane(lows), step = (-least_lane(-highs) - low) / 255 + 1e-30f;
    const float inverse = 1 / step;
    for (size_t i = 0; i < n; i += RUN) {
        const stored_floats *v = (const stored_floats *)(i < whole ? x + i : last);
        const cells bytes =
            round_to_bytes((floats[]){ (v[0] - low) * inverse, (v[1] - low) * inverse,
                                       (v[2] - low) * inverse, (v[3] - low) * inverse });
        store(to + i / 4, (floats)(to_signed ? bytes ^ 0x80808080 : bytes));
    }
    /* The total carries any NaN, which would otherwise be rounded away. */
    return (struct row_scale){ low + (to_signed ? 128 * step : 0) + 0 * sum_of_lanes(total), step };
}

/* Only an instruction set with HALVES tiles has this: two vectors, rounded and in order. */
#ifndef ROUND_TO_HALVES
#define ROUND_TO_HALVES(first, second) (__builtin_trap(), (void)(first), second)
#endif

/* Floats that are stored by rows need no packing, and bytes are never stored by columns. */
ALWAYS_INLINE void pack_rows(cell *to, size_t to_step, struct row_scale *scales, struct view a,
                             size_t rows, size_t depth, enum tile_kind kind)
{
    if (!is_bytes(kind) && a.col_step != 1) {
        transpose_rows(to, to_step, a, rows, depth, per_a_cell(kind));
        return;
    }
    for (size_t i = 0; i < rows; i++, to += to_step, a.at += a.row_step) {
        if (is_bytes(kind))
            scales[i] = quantise_row(to, a.at, depth, kind == SIGNED_BYTES);
        for (size_t k = 0; kind == HALVES && k < depth; k += 2 * LANES)
            store(to + k / 2,
                  ROUND_TO_HALVES(load_some(a.at + k, depth - k),
                                  load_some(a.at + k + LANES, left_of(depth, k + LANES))));
    }
}
