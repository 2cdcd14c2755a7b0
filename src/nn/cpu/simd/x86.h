/* A tile's step on x86, at either width. It takes every register, and given intrinsics, compilers
 * reorder it and spill. */
#pragma once

#include "nn/cpu/simd/vector.h"

ALWAYS_INLINE floats load_panel(const cell *b)
{
    floats x;
    __asm__ volatile("vmovups %1, %0" : "=v"(x) : "m"(*(const stored_floats *)b));
    return x;
}

ALWAYS_INLINE floats load_panel_half(const cell *b, size_t half)
{
    static const uint32_t high[LINE_CELLS]
        __attribute__((aligned(64))) = { [0 ... LINE_CELLS - 1] = 0xffff0000 };
    floats x = load_panel(b);
    if (half)
        __asm__ volatile("vandps %1, %0, %0" : "+v"(x) : "m"(*(const stored_floats *)high));
    else
        __asm__ volatile("vpslld $16, %0, %0" : "+v"(x));
    return x;
}

ALWAYS_INLINE floats load_factor(const cell *a)
{
    floats x;
    __asm__ volatile("vbroadcastss %1, %0" : "=v"(x) : "m"(*a));
    return x;
}

/* Neighbouring products of bytes are summed in 16 bits, then those of the two cells, and then the
 * two halves of each cell in 32 bits. */
ALWAYS_INLINE floats add_narrow_bytes(floats sum, const floats a[2], const floats b[2])
{
    static const uint32_t ones[LINE_CELLS]
        __attribute__((aligned(64))) = { [0 ... LINE_CELLS - 1] = 0x00010001 };
    floats first, second;
    __asm__ volatile("vpmaddubsw %[b0], %[a0], %[first]\n"
                     "vpmaddubsw %[b1], %[a1], %[second]\n"
                     "vpaddw %[second], %[first], %[first]\n"
                     "vpmaddwd %[ones], %[first], %[first]\n"
                     "vpaddd %[first], %[sum], %[sum]"
                     : [sum] "+v"(sum), [first] "=&v"(first), [second] "=&v"(second)
                     : [a0] "v"(a[0]), [a1] "v"(a[1]), [b0] "v"(b[0]), [b1] "v"(b[1]),
                       [ones] "m"(*(const stored_floats *)ones));
    return sum;
}

ALWAYS_INLINE floats add_shorts(floats sum, floats a, floats b)
{
    floats pairs;
    __asm__ volatile("vpmaddwd %[b], %[a], %[pairs]\n"
                     "vpaddd %[pairs], %[sum], %[sum]"
                     : [sum] "+v"(sum), [pairs] "=&v"(pairs)
                     : [a] "v"(a), [b] "v"(b));
    return sum;
}

#define ACCUMULATE(instruction)                                                                    \
    __asm__ volatile(instruction " %2, %1, %0" : "+v"(sum) : "v"(a[0]), "v"(b[0]))

ALWAYS_INLINE floats add_products(floats sum, const floats a[2], const floats b[2],
                                  enum tile_kind kind)
{
    if (kind == NARROW_BYTES)
        return add_narrow_bytes(sum, a, b);
    if (kind == SHORTS)
        return add_shorts(sum, a[0], b[0]);
    if (kind == BYTES)
        ACCUMULATE(VNNI_INSTRUCTION);
    if (kind == HALVES)
        ACCUMULATE("vdpbf16ps");
    if (kind == FLOATS || kind == WIDE_HALVES)
        ACCUMULATE("vfmadd231ps");
    return sum;
}
