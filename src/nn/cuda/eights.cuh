/* Kernels that only stream through memory take eight numbers at a time, in loads and stores of 16
 * bytes. They compute in fp32, whether those numbers are floats or bf16. */
#pragma once

#include "nn/cuda/parallel.cuh"

#include <cuda_bf16.h>
#include <string.h>

using bf16 = __nv_bfloat16;

/* Calls function<T>(dev, ...), where T is the type of the device's activations. */
#define IN_FORM(function, dev, ...)                                                                \
    (device_is_narrow(dev) ? function<bf16>(dev, __VA_ARGS__) : function<float>(dev, __VA_ARGS__))

#define FOR_EIGHT(i) _Pragma("unroll") for (unsigned i = 0; i < 8; i++)
/* As FOR_LANE, in steps of eight. */
#define FOR_LANE_EIGHTS(i, n) for (size_t i = (size_t)8 * lane(); i < (n); i += (size_t)8 * WARP)

struct eight {
    float at[8];

    __device__ eight &operator+=(const eight &other)
    {
        FOR_EIGHT (i)
            at[i] += other.at[i];
        return *this;
    }
};

template <typename T> __device__ inline bool is_whole(const T *x, size_t count)
{
    return count >= 8 && (uintptr_t)x % sizeof(uint4) == 0;
}

/* x[0, 8), with zeros from x[count] on. */
template <typename T> __device__ inline eight load8(const T *x, size_t count)
{
    eight values;
    if (is_whole(x, count)) {
        uint4 words[8 * sizeof(T) / sizeof(uint4)];
        T items[8];
        for (unsigned i = 0; i < sizeof words / sizeof *words; i++)
            words[i] = ((const uint4 *)x)[i];
        memcpy((void *)items, words, sizeof items);
        FOR_EIGHT (i)
            values.at[i] = (float)items[i];
    } else {
        FOR_EIGHT (i)
            values.at[i] = i < count ? (float)x[i] : 0.0f;
    }
    return values;
}

/* The same from x + first, or zeros if x is NULL. */
template <typename T> __device__ inline eight load8_if(const T *x, size_t first, size_t count)
{
    return x ? load8(x + first, count) : eight{};
}

/* Leaves x[count] and on alone. */
template <typename T> __device__ inline void store8(T *x, const eight &values, size_t count)
{
    if (is_whole(x, count)) {
        uint4 words[8 * sizeof(T) / sizeof(uint4)];
        T items[8];
        FOR_EIGHT (i)
            items[i] = (T)values.at[i];
        memcpy(words, (const void *)items, sizeof items);
        for (unsigned i = 0; i < sizeof words / sizeof *words; i++)
            ((uint4 *)x)[i] = words[i];
    } else {
        FOR_EIGHT (i)
            if (i < count)
                x[i] = (T)values.at[i];
    }
}

/* Of elements [first, first + 8), with the key of their row. */
__device__ inline eight dropped(eight values, struct dropout dropout, size_t first)
{
    FOR_EIGHT (i)
        values.at[i] *= keep_factor(dropout, first + i);
    return values;
}

template <typename Work> __global__ void exner_eight(unsigned n, unsigned row_eights, Work work)
{
    const unsigned i = blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (i < n)
        work(i / row_eights, (size_t)8 * (i % row_eights));
}

/* work(row, col) for every eighth column, on a thread each. */
template <typename Work>
void for_each_eight(const struct device *dev, size_t rows, size_t cols, Work work)
{
    const unsigned row_eights = blocks_for(cols, 8), n = (unsigned)rows * row_eights;
    launch(dev, exner_eight<Work>, blocks_for(n, BLOCK_THREADS), BLOCK_THREADS, n, row_eights,
           work);
}
