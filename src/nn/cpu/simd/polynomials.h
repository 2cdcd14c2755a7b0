/* The exponential and the normal distribution with no branch or call, so that loops vectorise. */
#pragma once

#include <math.h>
#include <stdint.h>

/* 2^y = 2^n 2^r with |r| <= 1/2, and a minimax polynomial for 2^r: relative error below 3e-7, for y
 * from -125 to 127. */
static inline float power_of_two(float y)
{
    const float rounder = 0x1.8p23f + 127; /* adding it leaves the exponent in the low bits */
    union {
        float value;
        uint32_t bits;
    } power = { y + rounder };
    const float r = y - (power.value - rounder);
    const float high = 0.0555071328f + r * (0.00967554671f + r * 0.00132764874f);
    power.bits <<= 23;
    return power.value * (1.0f + r * (0.693146967f + r * (0.240221196f + r * high)));
}

static inline float exponential(float x)
{
    x = x < -80.0f ? -80.0f : x; /* keeps what is built on it clear of denormal numbers */
    x = x > 88.0f ? 88.0f : x;
    return power_of_two(x * (float)M_LOG2E);
}

/* A minimax polynomial for log2 of the tail, which past 6 is 1e-9: absolute error below 3e-7. */
static inline float normal_cdf(float x)
{
    const float t = fabsf(x) < 6.0f ? fabsf(x) : 6.0f;
    const float high = 0.00785379474f + t * (-0.000699159748f + t * 2.50333729e-05f);
    const float low = -0.459014054f + t * (-0.0530703158f + t * high);
    const float tail = power_of_two(-0.999999547f + t * (-1.15112885f + t * low));
    return x < 0 ? tail : 1.0f - tail;
}
