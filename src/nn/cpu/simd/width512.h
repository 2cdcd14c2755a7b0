/* AVX-512's 32 registers of sixteen: 24 sums, 3 vectors of b and 1 of a. */
#pragma once

#define LANES ((size_t)16)
#define TILE_ROWS 8
#define TILE_VECTORS 3
#define BLOCK_BYTES (300 << 10)
#define VNNI_INSTRUCTION "vpdpbusd"

#include "nn/cpu/simd/x86.h"

#include <immintrin.h>

#define LANE_NUMBERS ((ints){ 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 })

ALWAYS_INLINE floats load_part(const float *from, size_t count)
{
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
}

ALWAYS_INLINE void store_part(float *to, floats x, size_t count)
{
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), x);
}

ALWAYS_INLINE floats lesser(floats a, floats b)
{
    return _mm512_min_ps(a, b);
}

ALWAYS_INLINE floats greater(floats a, floats b)
{
    return _mm512_max_ps(a, b);
}

ALWAYS_INLINE floats swap_lanes(floats x, int distance)
{
    return _mm512_permutexvar_ps((__m512i)(LANE_NUMBERS ^ distance), x);
}

/* Four perfect shuffles. Each moves a bit of a lane's number into that of its row, and one back. */
ALWAYS_INLINE void transpose(floats square[LANES])
{
    const ints zip = LANE_NUMBERS / 2 + LANE_NUMBERS % 2 * 16;
    UNROLLED (size_t round = 0; round < 4; round++) {
        floats zipped[LANES];
        UNROLLED (size_t i = 0; i < LANES; i++)
            zipped[i] = _mm512_permutex2var_ps(square[i / 2], (__m512i)(i % 2 ? zip + 8 : zip),
                                               square[i / 2 + 8]);
        UNROLLED (size_t i = 0; i < LANES; i++)
            square[i] = zipped[i];
    }
}

/* The packs work within quarters of a register. */
ALWAYS_INLINE cells round_to_bytes(const floats x[4])
{
    const __m512i bytes =
        _mm512_packus_epi16(_mm512_packs_epi32(_mm512_cvtps_epi32(x[0]), _mm512_cvtps_epi32(x[1])),
                            _mm512_packs_epi32(_mm512_cvtps_epi32(x[2]), _mm512_cvtps_epi32(x[3])));
    return (cells)_mm512_permutexvar_epi32((__m512i)(LANE_NUMBERS % 4 * 4 + LANE_NUMBERS / 4),
                                           bytes);
}
