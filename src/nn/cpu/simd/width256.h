/* AVX2's 16 registers of eight: 12 sums, 3 vectors of b and 1 of a. */
#pragma once

#define LANES ((size_t)8)
#ifndef TILE_ROWS
#define TILE_ROWS 4
#define TILE_VECTORS 3
#define BLOCK_BYTES (144 << 10)
#endif
#define VNNI_INSTRUCTION "%{vex%} vpdpbusd" /* AVX-VNNI's encoding, and not AVX-512's */

#include "nn/cpu/simd/x86.h"

#include <immintrin.h>

#define LANE_NUMBERS ((ints){ 0, 1, 2, 3, 4, 5, 6, 7 })

ALWAYS_INLINE floats load_part(const float *from, size_t count)
{
    return _mm256_maskload_ps(from, (__m256i)(LANE_NUMBERS < (int)count));
}

ALWAYS_INLINE void store_part(float *to, floats x, size_t count)
{
    _mm256_maskstore_ps(to, (__m256i)(LANE_NUMBERS < (int)count), x);
}

ALWAYS_INLINE floats lesser(floats a, floats b)
{
    return _mm256_min_ps(a, b);
}

ALWAYS_INLINE floats greater(floats a, floats b)
{
    return _mm256_max_ps(a, b);
}

ALWAYS_INLINE floats swap_lanes(floats x, int distance)
{
    return _mm256_permutevar8x32_ps(x, (__m256i)(LANE_NUMBERS ^ distance));
}

/* The two quarters off the diagonal change places, and each quarter is transposed. */
ALWAYS_INLINE void transpose(floats square[LANES])
{
    floats r[LANES];
    UNROLLED (size_t i = 0; i < 4; i++) {
        r[i] = _mm256_permute2f128_ps(square[i], square[i + 4], 0x20);
        r[i + 4] = _mm256_permute2f128_ps(square[i], square[i + 4], 0x31);
    }
    UNROLLED (size_t i = 0; i < LANES; i += 4) {
        const floats low[] = { _mm256_unpacklo_ps(r[i], r[i + 2]),
                               _mm256_unpacklo_ps(r[i + 1], r[i + 3]) };
        const floats high[] = { _mm256_unpackhi_ps(r[i], r[i + 2]),
                                _mm256_unpackhi_ps(r[i + 1], r[i + 3]) };
        square[i] = _mm256_unpacklo_ps(low[0], low[1]);
        square[i + 1] = _mm256_unpackhi_ps(low[0], low[1]);
        square[i + 2] = _mm256_unpacklo_ps(high[0], high[1]);
        square[i + 3] = _mm256_unpackhi_ps(high[0], high[1]);
    }
}

/* The packs work within halves of a register. */
ALWAYS_INLINE cells round_to_bytes(const floats x[4])
{
    const __m256i bytes =
        _mm256_packus_epi16(_mm256_packs_epi32(_mm256_cvtps_epi32(x[0]), _mm256_cvtps_epi32(x[1])),
                            _mm256_packs_epi32(_mm256_cvtps_epi32(x[2]), _mm256_cvtps_epi32(x[3])));
    return (cells)_mm256_permutevar8x32_epi32(bytes, (__m256i)(ints){ 0, 4, 1, 5, 2, 6, 3, 7 });
}
