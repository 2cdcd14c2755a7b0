/* Vectors of four, in plain C with GNU C's vector types. */
#pragma once

#define LANES ((size_t)4)

#include "nn/cpu/simd/vector.h"

#include <math.h>

ALWAYS_INLINE floats load_part(const float *from, size_t count)
{
    float x[LANES] = { 0 };
    memcpy(x, from, count * sizeof *from);
    return load(x);
}

ALWAYS_INLINE void store_part(float *to, floats x, size_t count)
{
    memcpy(to, (floats[]){ x }, count * sizeof *to);
}

ALWAYS_INLINE floats lesser(floats a, floats b)
{
    return (floats)(((a < b) & (ints)a) | (~(a < b) & (ints)b));
}

ALWAYS_INLINE floats greater(floats a, floats b)
{
    return -lesser(-a, -b);
}

ALWAYS_INLINE floats swap_lanes(floats x, int distance)
{
    return (floats){ x[distance], x[1 ^ distance], x[2 ^ distance], x[3 ^ distance] };
}

ALWAYS_INLINE void transpose(floats square[LANES])
{
    const floats a = square[0], b = square[1], c = square[2], d = square[3];
    UNROLLED (size_t i = 0; i < LANES; i++)
        square[i] = (floats){ a[i], b[i], c[i], d[i] };
}

/* Adding 2^23 leaves the rounded number in the low bits. */
ALWAYS_INLINE cells round_to_bytes(const floats x[4])
{
    floats by_byte[4] = { x[0], x[1], x[2], x[3] };
    transpose(by_byte);
    cells bytes = { 0 };
    UNROLLED (uint32_t i = 0; i < 4; i++)
        bytes |= ((cells)(by_byte[i] + 0x1p23f) & 0xff) << 8 * i;
    return bytes;
}

ALWAYS_INLINE floats load_panel(const cell *b)
{
    return load((const float *)b);
}

ALWAYS_INLINE floats load_panel_half(const cell *b, size_t half)
{
    return (floats)(half ? (cells)load_panel(b) & 0xffff0000 : (cells)load_panel(b) << 16);
}
