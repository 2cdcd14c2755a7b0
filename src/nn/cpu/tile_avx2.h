/* What the products share on AVX2. */
#pragma once

#include "nn/cpu/product.h"

#include <immintrin.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#define UNROLLED _Pragma("GCC unroll 8") for

/* Calls function(..., rows) with a constant from 1 to 4, so that its sums stay in registers. */
#define FOR_TILE_ROWS(rows, function, ...)                                                         \
    ((rows) == 4   ? function(__VA_ARGS__, 4)                                                      \
     : (rows) == 3 ? function(__VA_ARGS__, 3)                                                      \
     : (rows) == 2 ? function(__VA_ARGS__, 2)                                                      \
                   : function(__VA_ARGS__, 1))

enum { LANES = 8, CACHE_LINE = 64, TILE_ROWS = 4, PANEL = 3 * LANES /* columns, in fp32 */ };

/* sums[i] += *a[i] times a row of b. At full size, 12 sums, 3 of b and 1 of a fill the 16
 * registers, and given intrinsics, compilers reorder these and spill. */
ALWAYS_INLINE void add_outer_product(__m256 sums[TILE_ROWS][PANEL / LANES],
                                     const float *a[TILE_ROWS], const float *b, size_t rows,
                                     size_t vectors)
{
    __m256 row[PANEL / LANES], factor;
    UNROLLED (size_t v = 0; v < vectors; v++)
        __asm__ volatile("vmovups %1, %0" : "=x"(row[v]) : "m"(*(const __m256_u *)(b + v * LANES)));
    UNROLLED (size_t i = 0; i < rows; i++) {
        __asm__ volatile("vbroadcastss %1, %0" : "=x"(factor) : "m"(*a[i]));
        UNROLLED (size_t v = 0; v < vectors; v++)
            __asm__ volatile("vfmadd231ps %2, %1, %0"
                             : "+x"(sums[i][v])
                             : "x"(factor), "x"(row[v]));
    }
}

/* to [4, 8] = from [8, 4]^T */
ALWAYS_INLINE void transpose_8x4(float *to, size_t to_step, const float *from, size_t from_step)
{
    __m256 r[4];
    for (size_t i = 0; i < 4; i++)
        r[i] = _mm256_loadu2_m128(from + (i + 4) * from_step, from + i * from_step);
    const __m256 low01 = _mm256_unpacklo_ps(r[0], r[1]), high01 = _mm256_unpackhi_ps(r[0], r[1]);
    const __m256 low23 = _mm256_unpacklo_ps(r[2], r[3]), high23 = _mm256_unpackhi_ps(r[2], r[3]);
    _mm256_storeu_ps(to, _mm256_shuffle_ps(low01, low23, 0x44));
    _mm256_storeu_ps(to + to_step, _mm256_shuffle_ps(low01, low23, 0xee));
    _mm256_storeu_ps(to + 2 * to_step, _mm256_shuffle_ps(high01, high23, 0x44));
    _mm256_storeu_ps(to + 3 * to_step, _mm256_shuffle_ps(high01, high23, 0xee));
}

/* to [depth, PANEL] gets, as its first columns, the rows of from [count, depth]. */
static inline void transpose_into_panel(float *to, const float *from, size_t from_step,
                                        size_t count, size_t depth)
{
    /* The last eight rows may overlap those before. */
    const size_t whole_depth = count >= 8 ? depth / 4 * 4 : 0;
    for (size_t next = 0; next < count; next += 8)
        for (size_t k = 0, i = min_size(next, count - 8); k < whole_depth; k += 4)
            transpose_8x4(to + k * PANEL + i, PANEL, from + i * from_step + k, from_step);
    for (size_t i = 0; i < count; i++)
        for (size_t k = whole_depth; k < depth; k++)
            to[k * PANEL + i] = from[i * from_step + k];
}

/* Where one tile of the result goes, from its first element. Rows are `step` apart. */
struct tile_output {
    float *c;
    const float *bias, *addend;
    size_t step, cols;
};

static inline struct tile_output tile_output_at(const struct product *p, size_t row, size_t col,
                                                size_t width)
{
    const size_t at = row * p->n + col;
    return (struct tile_output){ p->c + at, p->bias ? p->bias + col : NULL,
                                 p->addend ? p->addend + at : NULL, p->n,
                                 min_size(width, p->n - col) };
}

/* Stores one vector of one row of a tile. */
ALWAYS_INLINE void tile_store(const struct tile_output *out, size_t row, size_t vector, __m256 sums)
{
    const size_t col = vector * LANES, at = row * out->step + col;
    if (__builtin_expect(col + LANES <= out->cols, true)) {
        if (out->bias)
            sums += _mm256_loadu_ps(out->bias + col);
        if (out->addend)
            sums += _mm256_loadu_ps(out->addend + at);
        _mm256_storeu_ps(out->c + at, sums);
        return;
    }
    const __m256i real = _mm256_cmpgt_epi32(_mm256_set1_epi32((int)out->cols - (int)col),
                                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    if (out->bias)
        sums += _mm256_maskload_ps(out->bias + col, real);
    if (out->addend)
        sums += _mm256_maskload_ps(out->addend + at, real);
    _mm256_maskstore_ps(out->c + at, real, sums);
}

/* Memory that a tile fetches into cache while it multiplies, `step` bytes on at each turn. */
struct lookahead {
    const char *at;
    size_t step;
};

ALWAYS_INLINE void look_ahead(struct lookahead *ahead)
{
    _mm_prefetch(ahead->at, _MM_HINT_T1);
    ahead->at += ahead->step;
}

/* The GELU of some finished rows, while they are in cache. */
static inline void activate(const struct cpu_kernels *kernels, const struct product *p,
                            struct share part)
{
    const size_t col = part.first_col, cols = part.end_col - col;
    for (size_t row = part.first_row; p->activated && row < part.end_row; row++)
        kernels->gelu(p->activated + row * p->n + col, p->c + row * p->n + col, cols);
}
