/* The tile of tiles.h, at any vector width. TILES() makes the table for one kind. Every size below
 * is a constant by the time it is inlined, so the sums stay in registers. */
#pragma once

#include "nn/cpu/simd/shorts.h"

#define UNROLL 8 /* steps */

/* Narrow bytes hold two cells of each operand and two partial sums, which 16 registers allow only
 * beside fewer sums. */
#define VECTORS_OF(kind) ((size_t)TILE_VECTORS - ((kind) == NARROW_BYTES))

typedef floats tile_sums[TILE_ROWS][TILE_VECTORS]; /* for integers, those are their bits */

ALWAYS_INLINE void clear_sums(tile_sums sums, size_t rows, size_t vectors)
{
    UNROLLED (size_t i = 0; i < rows; i++)
        UNROLLED (size_t v = 0; v < vectors; v++)
            sums[i][v] = (floats){ 0 };
}

/* sums[i] += a[i][at] times row k of the panel. Narrow bytes take the next step too. */
ALWAYS_INLINE void take_step(tile_sums sums, const cell *const a[TILE_ROWS], size_t at,
                             const cell *b, size_t k, size_t rows, size_t vectors,
                             enum tile_kind kind)
{
    const size_t n_cells = kind == NARROW_BYTES ? 2 : 1, width = vectors * LANES;
    floats row[TILE_VECTORS][2], factor[2];
    UNROLLED (size_t v = 0; v < vectors; v++)
        UNROLLED (size_t w = 0; w < n_cells; w++)
            row[v][w] = kind == WIDE_HALVES ? load_panel_half(b + k / 2 * width + v * LANES, k % 2)
                                            : load_panel(b + (k + w) * width + v * LANES);
    UNROLLED (size_t i = 0; i < rows; i++) {
        UNROLLED (size_t w = 0; w < n_cells; w++)
            factor[w] = load_factor(a[i] + at + w);
        UNROLLED (size_t v = 0; v < vectors; v++)
            sums[i][v] = add_products(sums[i][v], factor, row[v], kind);
    }
}

/* y + factor * x. A compiler would fuse this in some tiles and not in others, and then a row's bits
 * would depend on its neighbours. */
ALWAYS_INLINE floats add_multiple(floats y, float factor, floats x)
{
    return add_products(y, (floats[2]){ all_lanes(factor) }, (floats[2]){ x }, FLOATS);
}

/* Up to `cols` columns. With a constant there, and for `adds`, it has no branch. */
ALWAYS_INLINE void store_sums(const struct tile *tile, tile_sums sums, size_t rows, size_t cols,
                              bool adds, enum tile_kind kind)
{
    static const float no_bias[PANEL];
    const size_t vectors = VECTORS_OF(kind), width = vectors * LANES, c_step = tile->c_step;
    const float *bias = tile->bias ? tile->bias : no_bias, *addend = tile->addend;
    const float *scales = (const float *)tile->b - head_rows(kind) * width;
    const float *totals = scales + width;
    const struct row_scale *row_scale = tile->row_scales;
    const float scale = tile->scale;
    float *c = tile->c;
    UNROLLED (size_t i = 0; i < rows; i++) {
        const struct row_scale own = is_integers(kind) ? row_scale[i] : (struct row_scale){ 0 };
        UNROLLED (size_t col = 0; col < width; col += LANES) {
            const size_t count = left_of(cols, col);
            const floats sum = sums[i][col / LANES];
            floats y = load_some(bias + col, count);
            if (is_integers(kind)) { /* see int8.h and shorts.h */
                const floats whole = __builtin_convertvector((ints)sum, floats);
                if (is_bytes(kind))
                    y = add_multiple(y, own.low, load(totals + col));
                y = add_multiple(y, own.step, whole * load(scales + col));
            } else {
                y = add_multiple(y, scale, sum);
            }
            if (adds)
                y += load_some(addend + col, count);
            store_some(c + col, y, count);
        }
        c += c_step, addend += adds ? c_step : 0;
        OPAQUE(c);
        OPAQUE(addend);
    }
}

ALWAYS_INLINE void multiply_rows(const struct tile *tile, size_t rows, enum tile_kind kind)
{
    const size_t vectors = VECTORS_OF(kind), stride = kind == NARROW_BYTES ? 2 : 1;
    const size_t b_cells = UNROLL * vectors * LANES * per_a_cell(kind) / per_b_cell(kind);
    const size_t fetches = count_parts(b_cells, 3 * LINE_CELLS);
    const size_t ahead_step = tile->ahead.step;
    const char *ahead = tile->ahead.at;
    const cell *a[TILE_ROWS], *b = tile->b;
    tile_sums sums;
    clear_sums(sums, rows, vectors);
    UNROLLED (size_t i = 0; i < rows; i++)
        a[i] = tile->a + i * tile->a_step;
    for (const float *c = tile->c, *end = c + rows * tile->c_step; c < end; c += tile->c_step)
        UNROLLED (size_t j = 0; j < vectors * LANES; j += LINE_CELLS)
            __builtin_prefetch(c + j, 0, 2);
    for (const cell *end = b + tile->steps / UNROLL * b_cells; b < end; b += b_cells) {
        UNROLLED (size_t k = 0; k < UNROLL; k++) {
            if (k * fetches % UNROLL < fetches) {
                __builtin_prefetch(ahead, 0, 2);
                ahead += ahead_step;
                OPAQUE(ahead);
            }
            if (k % stride == 0)
                take_step(sums, a, k, b, k, rows, vectors, kind);
        }
        UNROLLED (size_t i = 0; i < rows; i++)
            a[i] += UNROLL;
    }
    for (size_t k = 0; k < tile->steps % UNROLL; k += stride)
        take_step(sums, a, k, b, k, rows, vectors, kind);

    if (tile->cols < vectors * LANES)
        store_sums(tile, sums, rows, tile->cols, tile->addend, kind);
    else if (tile->addend)
        store_sums(tile, sums, rows, PANEL, true, kind);
    else
        store_sums(tile, sums, rows, PANEL, false, kind);
}

#define WITH_ROWS(n)                                                                               \
    if ((n) <= TILE_ROWS && rows == (n))                                                           \
    multiply_rows(tile, n, kind)

ALWAYS_INLINE void multiply_tile(const struct tile *tile, enum tile_kind kind)
{
    const size_t rows = tile->rows;
    WITH_ROWS(8);
    WITH_ROWS(7);
    WITH_ROWS(6);
    WITH_ROWS(5);
    WITH_ROWS(4);
    WITH_ROWS(3);
    WITH_ROWS(2);
    WITH_ROWS(1);
}

ALWAYS_INLINE double spin(size_t rounds, enum tile_kind kind)
{
    static const volatile float ordinary = 0.3f; /* as a float, as bf16 and as integers */
    const size_t vectors = VECTORS_OF(kind), per_step = kind == NARROW_BYTES ? 8 : per_a_cell(kind);
    const floats operand[2] = { all_lanes(ordinary), all_lanes(ordinary) };
    tile_sums sums;
    floats total = { 0 };
    UNROLLED (size_t i = 0; i < TILE_ROWS; i++)
        UNROLLED (size_t v = 0; v < vectors; v++)
            sums[i][v] = all_lanes(ordinary);
    for (size_t round = 0; round < rounds; round++)
        UNROLLED (size_t i = 0; i < TILE_ROWS; i++)
            UNROLLED (size_t v = 0; v < vectors; v++)
                sums[i][v] = add_products(sums[i][v], operand, operand, kind);
    UNROLLED (size_t i = 0; i < TILE_ROWS; i++)
        UNROLLED (size_t v = 0; v < vectors; v++)
            total += sums[i][v];
    __asm__ volatile("" : : "m"(total));
    return 2.0 * (double)(rounds * TILE_ROWS * vectors * LANES * per_step);
}

#define TILES(table, its_name, its_kind)                                                           \
    static void table##_multiply(const struct tile *tile)                                          \
    {                                                                                              \
        multiply_tile(tile, its_kind);                                                             \
    }                                                                                              \
    static void table##_pack_rows(cell *to, size_t to_step, struct row_scale *scales,              \
                                  struct view a, size_t rows, size_t depth)                        \
    {                                                                                              \
        if ((its_kind) == SHORTS)                                                                  \
            pack_short_rows(to, to_step, scales, a, rows, depth);                                  \
        else                                                                                       \
            pack_rows(to, to_step, scales, a, rows, depth, its_kind);                              \
    }                                                                                              \
    static void table##_pack_panels(cell *to, size_t panel_step, struct view b, size_t depth,      \
                                    size_t cols)                                                   \
    {                                                                                              \
        if ((its_kind) == SHORTS)                                                                  \
            pack_short_panels(to, panel_step, b, depth, cols);                                     \
        else if (!is_bytes(its_kind))                                                              \
            pack_panels(to, panel_step, b, depth, cols, per_b_cell(its_kind));                     \
    }                                                                                              \
    static double table##_spin(size_t rounds)                                                      \
    {                                                                                              \
        return spin(rounds, its_kind);                                                             \
    }                                                                                              \
    const struct tiles table = {                                                                   \
        its_name,     its_kind,         TILE_ROWS,         VECTORS_OF(its_kind) * LANES,           \
        BLOCK_BYTES,  table##_multiply, table##_pack_rows, table##_pack_panels,                    \
        table##_spin,                                                                              \
    }
