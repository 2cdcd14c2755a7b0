/* A vector of LANES cells, and what the files in this folder are written with.
 *
 * Each .c file here is one instruction set, and the Makefile compiles it for that set. It includes
 * the header of its vector width, which sets the sizes and defines the functions that are declared
 * below. Then it includes the loops that are written once: tile.h, and perhaps kernels.h. */
#pragma once

#include "nn/cpu/tiles.h"

#include <math.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16") for
/* Keeps a running pointer one. Compilers would work out every row's address early, and spill. */
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

#define PANEL (TILE_VECTORS * LANES) /* the most columns of a tile */

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t cells __attribute__((vector_size(4 * LANES)));
typedef float stored_floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

/* Vectors that go through a long formula together: see polynomials.h. */
#define BUNDLE 4
#define FOR_BUNDLE(v) UNROLLED (size_t(v) = 0; (v) < BUNDLE; (v)++)
typedef floats bundle[BUNDLE];

/* Of fewer than LANES. A load has zeros in the rest. */
ALWAYS_INLINE floats load_part(const float *from, size_t count);
ALWAYS_INLINE void store_part(float *to, floats x, size_t count);
/* b, if either is a NaN. */
ALWAYS_INLINE floats lesser(floats a, floats b);
ALWAYS_INLINE floats greater(floats a, floats b);
/* Lane i gets lane i ^ distance. */
ALWAYS_INLINE floats swap_lanes(floats x, int distance);
ALWAYS_INLINE void transpose(floats square[LANES]);
/* Four vectors of numbers from 0 to 255, rounded and in order. */
ALWAYS_INLINE cells round_to_bytes(const floats x[4]);

/* What a tile's step is made of: a vector of b; half 0 or 1 of each of its cells, as a float; a
 * cell of a, as add_products() takes it; and sum + a b. */
ALWAYS_INLINE floats load_panel(const cell *b);
ALWAYS_INLINE floats load_panel_half(const cell *b, size_t half);
ALWAYS_INLINE floats load_factor(const cell *a);
ALWAYS_INLINE floats add_products(floats sum, const floats a[2], const floats b[2],
                                  enum tile_kind kind);

/* How many of n things there are from `at` on. */
ALWAYS_INLINE size_t left_of(size_t n, size_t at)
{
    return at < n ? n - at : 0;
}

ALWAYS_INLINE floats load(const float *from)
{
    return *(const stored_floats *)from;
}

ALWAYS_INLINE void store(void *to, floats x)
{
    *(stored_floats *)to = x;
}

/* Up to `count` of them. */
ALWAYS_INLINE floats load_some(const float *from, size_t count)
{
    return __builtin_expect(count >= LANES, true) ? load(from) : load_part(from, count);
}

ALWAYS_INLINE void store_some(void *to, floats x, size_t count)
{
    if (__builtin_expect(count >= LANES, true))
        store(to, x);
    else
        store_part(to, x, count);
}

ALWAYS_INLINE floats all_lanes(float x)
{
    return x - (floats){ 0 };
}

ALWAYS_INLINE float sum_of_lanes(floats x)
{
    UNROLLED (int distance = LANES / 2; distance > 0; distance /= 2)
        x += swap_lanes(x, distance);
    return x[0];
}

ALWAYS_INLINE float least_lane(floats x)
{
    UNROLLED (int distance = LANES / 2; distance > 0; distance /= 2)
        x = lesser(x, swap_lanes(x, distance));
    return x[0];
}
