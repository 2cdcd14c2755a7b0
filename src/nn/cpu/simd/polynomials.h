/* The exponential and the normal distribution, with no branch or call.
 *
 * Each is a long chain of steps that wait on each other. So they work on a bundle of vectors, a
 * step at a time, and the processor always has another chain to get on with. */
#pragma once

#include "nn/cpu/simd/vector.h"

/* x = c[0] + x (c[1] + x (...)) */
ALWAYS_INLINE void polynomial(bundle x, const float *c, size_t degree)
{
    bundle sum;
    FOR_BUNDLE (v)
        sum[v] = all_lanes(c[degree]);
    UNROLLED (size_t i = 1; i <= degree; i++)
        FOR_BUNDLE (v)
            sum[v] = sum[v] * x[v] + c[degree - i];
    FOR_BUNDLE (v)
        x[v] = sum[v];
}

/* 2^x = 2^n 2^r with |r| <= 1/2, and a minimax polynomial for 2^r: relative error below 3e-7, for x
 * from -125 to 127. */
ALWAYS_INLINE void power_of_two(bundle x)
{
    const float rounder = 0x1.8p23f + 127; /* adding it leaves the exponent in the low bits */
    bundle n;
    FOR_BUNDLE (v) {
        n[v] = x[v] + rounder;
        x[v] -= n[v] - rounder;
    }
    polynomial(x,
               (const float[]){ 1.0f, 0.693146967f, 0.240221196f, 0.0555071328f, 0.00967554671f,
                                0.00132764874f },
               5);
    FOR_BUNDLE (v)
        x[v] *= (floats)((cells)n[v] << 23);
}

/* The lower bound keeps what is built on it clear of denormal numbers. */
ALWAYS_INLINE void exponential(bundle x)
{
    FOR_BUNDLE (v)
        x[v] = lesser(all_lanes(88), greater(all_lanes(-80), x[v])) * (float)M_LOG2E;
    power_of_two(x);
}

/* A minimax polynomial for its log2: absolute error below 3e-7. */
ALWAYS_INLINE void normal_tail(bundle t)
{
    polynomial(t,
               (const float[]){ -0.999999547f, -1.15112885f, -0.459014054f, -0.0530703158f,
                                0.00785379474f, -0.000699159748f, 2.50333729e-05f },
               6);
    power_of_two(t);
}
