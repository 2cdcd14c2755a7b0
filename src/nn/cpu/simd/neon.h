/* NEON's 32 registers of four: 24 sums, 4 vectors of b and 1 of a. Its multiplications take their
 * factor from one lane, so a cell of a is only loaded, and not spread. */
#pragma once

#define TILE_ROWS 6
#define TILE_VECTORS 4
#define BLOCK_BYTES (200 << 10)

#include "nn/cpu/simd/width128.h"

ALWAYS_INLINE floats load_factor(const cell *a)
{
    floats x;
    __asm__ volatile("ldr %s0, %1" : "=w"(x) : "m"(*a));
    return x;
}

ALWAYS_INLINE floats add_products(floats sum, const floats a[2], const floats b[2],
                                  enum tile_kind kind)
{
    if (kind == SIGNED_BYTES)
        __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sum) : "w"(b[0]), "w"(a[0]));
    if (kind == FLOATS || kind == WIDE_HALVES)
        __asm__ volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sum) : "w"(b[0]), "w"(a[0]));
    return sum;
}
