/* The shapes that most kernels have, and sums across a warp. */
#pragma once

#include "nn/cuda/backend.cuh"

constexpr unsigned WARP = 32, ALL_LANES = 0xffffffff;
constexpr unsigned BLOCK_THREADS = 256, BLOCK_WARPS = 4, COLUMN_WARPS = 32;

__device__ inline unsigned lane()
{
    return threadIdx.x % WARP;
}

__device__ inline unsigned warp()
{
    return threadIdx.x / WARP;
}

/* Every lane gets the same bits. */
__device__ inline float warp_sum(float value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

__device__ inline float warp_max(float value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

/* A warp's loop over [0, n). A lane meets the same elements in each such loop, so it may read what
 * it wrote in an earlier one with no barrier. */
#define FOR_LANE(i, n) for (size_t i = lane(); i < (n); i += WARP)

__device__ inline float warp_dot(const float *a, const float *b, size_t n)
{
    float sum = 0;
    FOR_LANE (i, n)
        sum += a[i] * b[i];
    return warp_sum(sum);
}

/* In place. Returns the log of the sum of exp(x). */
__device__ inline float warp_softmax(float *x, size_t n)
{
    float largest = -INFINITY, sum = 0;
    FOR_LANE (i, n)
        largest = fmaxf(largest, x[i]);
    largest = warp_max(largest);
    FOR_LANE (i, n)
        sum += x[i] = expf(x[i] - largest);
    sum = warp_sum(sum);
    FOR_LANE (i, n)
        x[i] /= sum;
    return largest + logf(sum);
}

/* What dropout multiplies an element by. */
__device__ inline float keep_factor(struct dropout dropout, size_t index)
{
    const bool dropped = dropout_bits(dropout.key, (uint32_t)index) < dropout_threshold(dropout);
    return dropped ? 0.0f : 1.0f / (1.0f - dropout.rate);
}

template <typename Work> __global__ void exner_each(size_t n, Work work)
{
    const size_t i = (size_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (i < n)
        work(i);
}

/* work(i), on a thread each. */
template <typename Work> void for_each(const struct device *dev, size_t n, Work work)
{
    launch(dev, exner_each<Work>, blocks_for(n, BLOCK_THREADS), BLOCK_THREADS, n, work);
}

template <typename Work> __global__ void exner_cell(size_t cols, Work work)
{
    const size_t col = (size_t)blockIdx.y * BLOCK_THREADS + threadIdx.x;
    if (col < cols)
        work(blockIdx.x, col);
}

/* work(row, col), on a thread each. */
template <typename Work>
void for_each_cell(const struct device *dev, size_t rows, size_t cols, Work work)
{
    const dim3 grid((unsigned)rows, blocks_for(cols, BLOCK_THREADS));
    launch(dev, exner_cell<Work>, grid, BLOCK_THREADS, cols, work);
}

template <typename Work> __global__ void exner_warp(size_t n, Work work)
{
    const size_t i = (size_t)blockIdx.x * BLOCK_WARPS + warp();
    if (i < n)
        work(i);
}

/* work(i), on all the lanes of a warp each. */
template <typename Work> void for_each_warp(const struct device *dev, size_t n, Work work)
{
    launch(dev, exner_warp<Work>, blocks_for(n, BLOCK_WARPS), BLOCK_WARPS * WARP, n, work);
}

/* A lane has a column, and the warps share out its rows. */
template <typename T, typename Add, typename Finish>
__global__ void __launch_bounds__(COLUMN_WARPS *WARP)
    exner_column(size_t rows, size_t cols, Add add, Finish finish)
{
    __shared__ T parts[COLUMN_WARPS][2][WARP];
    const size_t col = (size_t)blockIdx.x * WARP + lane();
    T sums[2] = { 0, 0 };
    for (size_t row = warp(); row < rows && col < cols; row += COLUMN_WARPS)
        add(sums, row * cols + col);
    for (unsigned i = 0; i < 2; i++)
        parts[warp()][i][lane()] = sums[i];
    __syncthreads();
    if (warp() > 0 || col >= cols)
        return;
    for (unsigned other = 1; other < COLUMN_WARPS; other++)
        for (unsigned i = 0; i < 2; i++)
            sums[i] += parts[other][i][lane()];
    finish(col, sums);
}

/* Up to two sums down each column of [rows, cols]: add(sums, index) for each element, and then
 * finish(col, sums). */
template <typename T, typename Add, typename Finish>
void sum_columns(const struct device *dev, size_t rows, size_t cols, Add add, Finish finish)
{
    launch(dev, exner_column<T, Add, Finish>, blocks_for(cols, WARP), COLUMN_WARPS * WARP, rows,
           cols, add, finish);
}

/* From layers.cu. totals[col] += the sum of x's column. */
void add_column_sums(const struct device *dev, float *totals, const float *x, size_t rows,
                     size_t cols);
/* The op `norm_forward`, with bias [dim] added to x first unless it is NULL. */
void bias_norm_forward(const struct device *dev, float *y, struct norm_input input,
                       const float *bias, struct norm layer, size_t rows);
