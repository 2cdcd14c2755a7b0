/* Operands as 16-bit integers, for training, at any vector width.
 *
 * A row of a, or a column of a block of b, is step * q, with the step that makes q's Euclidean
 * length SHORTS_LENGTH. So each q fits in 16 bits, and by Cauchy-Schwarz no sum passes 2^31,
 * whatever the values. Among k values of like size each is off by sqrt(k / 12) / SHORTS_LENGTH of
 * that size: 2.4e-4 at k = 768, where bf16 is off by 1.7e-3.
 *
 * The squares are summed as floats. So a length past 1e19 gives a result that is not finite, and
 * values under about 1e-22 count as 0. */
#pragma once

#include "nn/cpu/simd/pack.h"

#include <float.h>

#define SHORTS_LENGTH 32700.0f /* a little under 2^15, which leaves room for rounding */

/* Any square may have underflowed, by FLT_MIN at most. A NaN or an infinity stays in the step. */
ALWAYS_INLINE float step_for(float squares, size_t depth)
{
    return sqrtf(squares + (float)depth * FLT_MIN) / SHORTS_LENGTH;
}

/* Adding 1.5 * 2^23 leaves the nearest whole number in a float's low bits. */
ALWAYS_INLINE cells round_to_short(floats x, floats inverse_step)
{
    return (cells)(x * inverse_step + 0x1.8p23f) & 0xffff;
}

/* Of up to LANES columns of b [depth, cols], over LANES rows from k on. */
ALWAYS_INLINE floats sum_squares(struct view b, size_t k, size_t depth, size_t cols)
{
    floats rows[LANES], squares = { 0 };
    load_cells(rows, b, k, depth, cols, 1);
    UNROLLED (size_t i = 0; i < LANES; i++)
        squares += rows[i] * rows[i];
    return squares;
}

/* As load_cells(), with two shorts in a cell. */
ALWAYS_INLINE void load_shorts(floats rows[LANES], struct view b, size_t k, size_t depth,
                               size_t cols, floats steps)
{
    const floats inverse = 1 / steps;
    UNROLLED (size_t part = 0; part < 2; part++) {
        floats square[LANES];
        load_cells(square, b, k + part * LANES, depth, cols, 1);
        UNROLLED (size_t i = 0; i < LANES / 2; i++)
            rows[part * LANES / 2 + i] = (floats)(round_to_short(square[2 * i], inverse) |
                                                  round_to_short(square[2 * i + 1], inverse) << 16);
    }
}

/* The step of each column of b [depth, cols]. Those of each `width` columns lie together. */
ALWAYS_INLINE void find_steps(float *steps, size_t panel_step, size_t width, struct view b,
                              size_t depth, size_t cols)
{
    const size_t down = count_parts(depth, LANES), across = count_parts(cols, LANES);
    const bool by_rows = b.col_step == 1;
    for (size_t outer = 0; outer < (by_rows ? down : across); outer++)
        for (size_t inner = 0; inner < (by_rows ? across : down); inner++) {
            const size_t k = (by_rows ? outer : inner) * LANES;
            const size_t col = (by_rows ? inner : outer) * LANES;
            float *at = steps + col / width * panel_step + col % width;
            const floats squares = sum_squares(view_from(b, 0, col), k, depth, cols - col);
            store(at, k > 0 ? load(at) + squares : squares);
            for (size_t i = 0; k + LANES >= depth && i < LANES; i++)
                at[i] = step_for(at[i], depth);
        }
}

/* As pack_panels(), with the steps at the head of each panel. */
ALWAYS_INLINE void pack_short_panels(cell *to, size_t panel_step, struct view b, size_t depth,
                                     size_t cols)
{
    const size_t down = count_parts(depth, 2 * LANES), across = count_parts(cols, LANES);
    const bool by_rows = b.col_step == 1;
    find_steps((float *)to, panel_step, PANEL, b, depth, cols);
    for (size_t outer = 0; outer < (by_rows ? down : across); outer++)
        for (size_t inner = 0; inner < (by_rows ? across : down); inner++) {
            const size_t row = (by_rows ? outer : inner) * LANES;
            const size_t col = (by_rows ? inner : outer) * LANES;
            float *head = (float *)to + col / PANEL * panel_step + col % PANEL;
            floats rows[LANES];
            load_shorts(rows, view_from(b, 0, col), 2 * row, depth, cols - col, load(head));
            UNROLLED (size_t i = 0; i < LANES; i++)
                store(head + (head_rows(SHORTS) + row + i) * PANEL, rows[i]);
        }
}

/* Up to PACKING_ROWS rows of a, which are the columns of its transpose. */
ALWAYS_INLINE void pack_short_rows(cell *to, size_t to_step, struct row_scale *scales,
                                   struct view a, size_t rows, size_t depth)
{
    const struct view flipped = { a.at, a.col_step, a.row_step };
    float steps[PACKING_ROWS];
    find_steps(steps, 0, PACKING_ROWS, flipped, depth, rows);
    for (size_t i = 0; i < rows; i++)
        scales[i] = (struct row_scale){ .step = steps[i] };
    for (size_t k = 0; k < depth; k += 2 * LANES)
        for (size_t row = 0; row < rows; row += LANES) {
            floats square[LANES];
            load_shorts(square, view_from(flipped, 0, row), k, depth, rows - row,
                        load(steps + row));
            transpose(square);
            UNROLLED (size_t i = 0; i < LANES; i++)
                store(to + (row + i) * to_step + k / 2, square[i]);
        }
}
