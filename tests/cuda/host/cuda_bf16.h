#pragma once

#include <bit>
#include <cstdint>

struct __nv_bfloat16 {
    uint16_t bits;

    __nv_bfloat16() = default;

    /* To the nearest, and of two the even one. A NaN stays one. */
    explicit __nv_bfloat16(float value)
    {
        const uint32_t wide = std::bit_cast<uint32_t>(value);
        const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
        bits = (uint16_t)(is_nan ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16);
    }

    explicit operator float() const
    {
        return std::bit_cast<float>((uint32_t)bits << 16);
    }
};
