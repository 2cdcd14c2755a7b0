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
    if (dropout.rate == 0)
        return 1.0f;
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

/* Up to two sums down rows [first, end) of a block's 32 columns: add(sums, index) for each element,
 * and then finish(col, sums). A lane has a column, and COLUMN_WARPS warps share out its rows. */
template <typename T, typename Add, typename Finish>
__device__ void sum_strip(size_t first, size_t end, size_t cols, Add add, Finish finish)
{
    __shared__ T parts[COLUMN_WARPS][2][WARP];
    const size_t col = (size_t)blockIdx.x * WARP + lane();
    T sums[2] = { 0, 0 };
    for (size_t row = first + warp(); row < end && col < cols; row += COLUMN_WARPS)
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

template <typename T, typename Add, typename Finish>
__global__ void __launch_bounds__(COLUMN_WARPS *WARP)
    exner_column(size_t rows, size_t n_slices, size_t cols, Add add, Finish finish)
{
    sum_strip<T>(rows * blockIdx.y / n_slices, rows * (blockIdx.y + 1) / n_slices, cols, add,
                 finish);
}

/* As sum_strip(), for all of [rows, cols]. A tall matrix is summed in slices first. */
template <typename T, typename Add, typename Finish>
void sum_columns(const struct device *dev, size_t rows, size_t cols, Add add, Finish finish)
{
    const unsigned strips = blocks_for(cols, WARP), threads = COLUMN_WARPS * WARP;
    const size_t n_slices = min_size(rows / 256, 128), one = 1;
    if (n_slices < 2) {
        launch(dev, exner_column<T, Add, Finish>, strips, threads, rows, one, cols, add, finish);
        return;
    }
    T *slices = scratch<T>(dev, SLICES_SLOT, 2 * n_slices * cols);
    auto keep = [=] __device__(size_t col, const T *sums) {
        slices[2 * (blockIdx.y * cols + col)] = sums[0];
        slices[2 * (blockIdx.y * cols + col) + 1] = sums[1];
    };
    auto add_kept = [=] __device__(T * sums, size_t at) {
        sums[0] += slices[2 * at];
        sums[1] += slices[2 * at + 1];
    };
    launch(dev, exner_column<T, Add, decltype(keep)>, dim3(strips, (unsigned)n_slices), threads,
           rows, n_slices, cols, add, keep);
    launch(dev, exner_column<T, decltype(add_kept), Finish>, strips, threads, n_slices, one, cols,
           add_kept, finish);
}
