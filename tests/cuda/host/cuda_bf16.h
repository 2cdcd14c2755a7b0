#pragma once

#include <bit>
#include <cstdint>

struct __nv_bfloat16 {
    uint16_t bits;
};

/* To the nearest, and of two the even one. A NaN stays one. */
inline __nv_bfloat16 __float2bfloat16(float value)
{
    const uint32_t bits = std::bit_cast<uint32_t>(value);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return { (uint16_t)(is_nan ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16) };
}

inline float __bfloat162float(__nv_bfloat16 value)
{
    return std::bit_cast<float>((uint32_t)value.bits << 16);
}
