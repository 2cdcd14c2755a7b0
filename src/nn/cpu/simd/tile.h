/* The tile of tiles.h, at any vector width. TILES() makes the table for one kind. Every size below
 * is a constant by the time it is inlined, so the sums stay in registers. */
#pragma once

#include "nn/cpu/simd/pack.h"

#define UNROLL 8 /* steps */

/* Narrow bytes hold two cells of each operand and two partial sums, which 16 registers allow only
 * beside fewer sums. */
#define VECTORS_OF(kind) ((kind) == NARROW_BYTES ? 2 : TILE_VECTORS)

typedef floats tile_sums[TILE_ROWS][TILE_VECTORS]; /* for bytes, their bits are integers */

ALWAYS_INLINE void clear_sums(tile_sums sums, size_t rows, size_t vectors)
{
    UNROLLED (size_t i = 0; i < rows; i++)
        UNROLLED (size_t v = 0; v < vectors; v++)
            sums[i][v] = (floats){ 0 };
}

/* sums[i] += a[i][k] times row k of the panel. Narrow bytes take the next step too. */
ALWAYS_INLINE void take_step(tile_sums sums, const cell *const a[TILE_ROWS], const cell *b,
                             size_t k, size_t rows, size_t vectors, enum tile_kind kind)
{
    const size_t n_cells = kind == NARROW_BYTES ? 2 : 1, width = vectors * LANES;
    floats row[TILE_VECTORS][2], factor[2];
    UNROLLED (size_t v = 0; v < vectors; v++)
        UNROLLED (size_t w = 0; w < n_cells; w++)
            row[v][w] = kind == WIDE_HALVES ? load_panel_half(b + k / 2 * width + v * LANES, k % 2)
                                            : load_panel(b + (k + w) * width + v * LANES);
    UNROLLED (size_t i = 0; i < rows; i++) {
        UNROLLED (size_t w = 0; w < n_cells; w++)
            factor[w] = load_factor(a[i] + k + w);
        UNROLLED (size_t v = 0; v < vectors; v++)
            sums[i][v] = add_products(sums[i][v], factor, row[v], kind);
    }
}

/* Vector v of each row, of which `count` lanes are real. */
ALWAYS_INLINE void store_sums(const struct tile *t, tile_sums sums, size_t v, size_t count,
                              size_t rows, enum tile_kind kind)
{
    const size_t col = v * LANES, width = VECTORS_OF(kind) * LANES;
    const floats bias = t->bias ? load_some(t->bias + col, count) : (floats){ 0 };
    UNROLLED (size_t i = 0; i < rows; i++) {
        floats y;
        if (is_bytes(kind)) { /* see int8.h */
            const float *scales = (const float *)t->b - 2 * width, *totals = scales + width;
            y = __builtin_convertvector((ints)sums[i][v], floats) *
                    (load(scales + col) * t->row_scales[i].step) +
                (load(totals + col) * t->row_scales[i].low + bias);
        } else {
            y = sums[i][v] * t->scale + bias;
        }
        if (t->addend)
            y += load_some(t->addend + i * t->c_step + col, count);
        store_some(t->c + i * t->c_step + col, y, count);
    }
}

ALWAYS_INLINE void multiply_rows(const struct tile *tile, size_t rows, enum tile_kind kind)
{
    const size_t vectors = VECTORS_OF(kind), stride = kind == NARROW_BYTES ? 2 : 1;
    const size_t b_cells = UNROLL * vectors * LANES * per_a_cell(kind) / per_b_cell(kind);
    const size_t fetches = count_parts(b_cells, 3 * LINE_CELLS);
    const size_t next_rows = rows * tile->a_step, ahead_step = tile->ahead_step;
    const char *ahead = tile->ahead;
    const cell *a[TILE_ROWS], *b = tile->b;
    tile_sums sums;
    clear_sums(sums, rows, vectors);
    UNROLLED (size_t i = 0; i < rows; i++) {
        a[i] = tile->a + i * tile->a_step;
        UNROLLED (size_t j = 0; j < vectors * LANES; j += LINE_CELLS)
            __builtin_prefetch(tile->c + i * tile->c_step + j, 0, 2);
    }
    for (const cell *end = b + tile->steps / UNROLL * b_cells; b < end; b += b_cells) {
        UNROLLED (size_t k = 0; k < UNROLL; k++) {
            if (k * fetches % UNROLL < fetches) {
                __builtin_prefetch(ahead, 0, 2);
                ahead += ahead_step;
            }
            if (k < rows)
                __builtin_prefetch(a[k] + next_rows, 0, 2);
            if (k % stride == 0)
                take_step(sums, a, b, k, rows, vectors, kind);
        }
        UNROLLED (size_t i = 0; i < rows; i++)
            a[i] += UNROLL;
    }
    for (size_t k = 0; k < tile->steps % UNROLL; k += stride)
        take_step(sums, a, b, k, rows, vectors, kind);

    const struct tile t = *tile; /* which no store can change */
    UNROLLED (size_t v = 0; v < vectors; v++) {
        if (__builtin_expect(t.cols >= (v + 1) * LANES, true))
            store_sums(&t, sums, v, LANES, rows, kind);
        else if (t.cols > v * LANES)
            store_sums(&t, sums, v, t.cols % LANES, rows, kind);
    }
}

ALWAYS_INLINE void multiply_tile(const struct tile *tile, enum tile_kind kind)
{
#define WITH_ROWS(n)                                                                               \
    if ((n) <= TILE_ROWS && tile->rows == (n))                                                     \
    multiply_rows(tile, (n) <= TILE_ROWS ? (n) : 1, kind)
    WITH_ROWS(1);
    WITH_ROWS(2);
    WITH_ROWS(3);
    WITH_ROWS(4);
    WITH_ROWS(5);
    WITH_ROWS(6);
    WITH_ROWS(7);
    WITH_ROWS(8);
}

ALWAYS_INLINE double spin(size_t rounds, enum tile_kind kind)
{
    static const volatile float ordinary = 0.3f; /* as a float, as bf16 and as bytes */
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
        pack_rows(to, to_step, scales, a, rows, depth, its_kind);                                  \
    }                                                                                              \
    static void table##_pack_panels(cell *to, size_t panel_step, struct view b, size_t depth,      \
                                    size_t cols)                                                   \
    {                                                                                              \
        if (!is_bytes(its_kind))                                                                   \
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
