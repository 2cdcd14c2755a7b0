/* What the fp32 and int8 products share on AVX2. */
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

enum { LANES = 8, CACHE_LINE = 64 };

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
