/* What an instruction set adds to the matrix product of product.c: the tile, which holds a few rows
 * of the result in registers, and the routines that lay out its operands.
 *
 * Operands come in cells of 32 bits. A cell holds one float, two bf16, two shorts or four bytes
 * that follow each other in the sum. A row of a is a run of cells. b is cut into panels
 * [depth, width], in which each column is a run of cells going down. A step of the tile takes one
 * cell of each row of a, times one row of a panel. */
#pragma once

#include "nn/cpu/kernels.h"

typedef uint32_t __attribute__((may_alias)) cell;

enum tile_kind {
    FLOATS,
    HALVES,       /* bf16 times bf16 */
    WIDE_HALVES,  /* with no instruction for that: floats times bf16, which is widened in registers
                   */
    SHORTS,       /* 16-bit integers: see simd/shorts.h */
    BYTES,        /* unsigned times signed: see int8.h */
    SIGNED_BYTES, /* signed times signed */
    NARROW_BYTES, /* unsigned times signed, through 16-bit sums, and two cells at a time */
};

static inline bool is_integers(enum tile_kind kind)
{
    return kind >= SHORTS;
}

static inline bool is_bytes(enum tile_kind kind)
{
    return kind >= BYTES;
}

/* How many values a cell of a holds, and one of b. */
static inline size_t per_a_cell(enum tile_kind kind)
{
    return is_bytes(kind) ? 4 : kind == HALVES || kind == SHORTS ? 2 : 1;
}

static inline size_t per_b_cell(enum tile_kind kind)
{
    return kind == WIDE_HALVES ? 2 : per_a_cell(kind);
}

/* The rows of floats that a panel starts with. Integers have each column's scale, and bytes then
 * its sum(scale * w) too: see int8.h. */
static inline size_t head_rows(enum tile_kind kind)
{
    return is_bytes(kind) ? 2 : is_integers(kind) ? 1 : 0;
}

/* Packed operands are padded with zeros to multiples of this, in cells and in rows of a. It is a
 * cache line, and the widest vector. */
#define LINE_CELLS ((size_t)16)
#define PACKING_ROWS ((size_t)64) /* of a, at most, that pack_rows() takes */

static inline size_t whole_lines(size_t n)
{
    return count_parts(n, LINE_CELLS) * LINE_CELLS;
}

/* A row of integers q stands for low + step * q. */
struct row_scale {
    float low, step;
};

/* Memory that a tile fetches into cache while it multiplies. It goes `step` bytes on for each three
 * cache lines of b. */
struct lookahead {
    const char *at;
    size_t step;
};

/* c [rows, cols] = scale * a b + bias + addend, where b is one panel. */
struct tile {
    size_t rows, cols, steps;
    const cell *a, *b;
    size_t a_step;
    const struct row_scale *row_scales; /* for integers */
    float scale;                        /* for the rest */
    float *c;
    const float *bias, *addend; /* either may be NULL */
    size_t c_step;
    struct lookahead ahead;
};

struct tiles {
    const char *name;
    enum tile_kind kind;
    size_t rows, width; /* of a whole tile */
    size_t block_bytes; /* of b, that leave room to spare in the L2 cache */
    void (*multiply)(const struct tile *tile);
    /* a [rows, depth] to rows of cells. */
    void (*pack_rows)(cell *to, size_t to_step, struct row_scale *scales, struct view a,
                      size_t rows, size_t depth);
    /* b [depth, cols] to panels. Weights become bytes in int8.c instead. */
    void (*pack_panels)(cell *to, size_t panel_step, struct view b, size_t depth, size_t cols);
    /* Its arithmetic on registers alone. Returns how many operations that was. */
    double (*spin)(size_t rounds);
};

extern const struct tiles portable_fp32, portable_bf16, portable_int16, portable_int8;
#if defined(__x86_64__)
extern const struct tiles avx2_fp32, avx2_bf16, avx2_int16, avx2_int8, avx_vnni_int8;
extern const struct tiles avx512_fp32, avx512_bf16, avx512_int8, avx512_vnni_int8,
    avx512_native_bf16;
#elif defined(__aarch64__)
extern const struct tiles neon_fp32, neon_bf16, neon_dot_int8;
#endif
