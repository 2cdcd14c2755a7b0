/* The CPU's entries of the op table. nn/device.h says what each does.
 *
 * An op that threads share is two functions: one for a row or another item, and the entry, which
 * gathers its arguments in a job and hands both to parallel_for(). */
#pragma once

#include "base/threads.h"
#include "nn/cpu/product.h"

#define DECLARE_CPU_OP(name) OP_TYPE(name) cpu_##name;
DEVICE_OPS(DECLARE_CPU_OP)

/* What a CPU device's `state` points to. */
struct cpu_state {
    const struct cpu_kernels *kernels;
    const struct tiles *exact;          /* fp32, for all but linear layers */
    const struct tiles *plain, *packed; /* for each form of their weights */
};

static inline const struct cpu_state *state_of(const struct device *dev)
{
    return dev->state;
}

static inline const struct cpu_kernels *kernels_of(const struct device *dev)
{
    return state_of(dev)->kernels;
}

/* sums[j] += the sum over i of a[i, j], times b[i, j] unless b is NULL. */
void cpu_add_column_sums(const struct device *dev, float *sums, const float *a, const float *b,
                         size_t rows, size_t cols);
/* What follows the linear layer in the ops `linear_attention_*`, with its result in qkv. */
void cpu_attention_forward(const struct device *dev, float *y, const float *qkv,
                           const struct batch *batch, struct attention shape);
void cpu_attention_backward(const struct device *dev, float *d_qkv, const float *dy,
                            const float *qkv, const struct batch *batch, struct attention shape);
/* d *= gelu'(u) */
void cpu_gelu_backward(const struct device *dev, float *d, const float *u, size_t n);
/* The op `gemm`, on these tiles. */
void cpu_gemm_on(const struct device *dev, const struct tiles *tiles, float *c, const float *a,
                 const float *b, struct gemm shape);

/* Elementwise work is dealt to threads in chunks of this many floats. */
#define CHUNK ((size_t)4096)
/* Sums across rows go to threads by column, in blocks of this many. Each then runs in row order,
 * and gives the same bits every time. */
#define COLUMN_BLOCK ((size_t)64)

/* The floats in one chunk of n, and in one block of columns. */
static inline size_t chunk_size(size_t n, size_t chunk)
{
    return min_size(CHUNK, n - chunk * CHUNK);
}

static inline size_t block_width(size_t cols, size_t block)
{
    return min_size(COLUMN_BLOCK, cols - block * COLUMN_BLOCK);
}

static inline void for_chunks(size_t n, item_fn *run, const void *job)
{
    parallel_for(count_parts(n, CHUNK), 4, run, job);
}

static inline void for_column_blocks(size_t cols, item_fn *run, const void *job)
{
    parallel_for(count_parts(cols, COLUMN_BLOCK), 1, run, job);
}

/* `size` is about how many floats a row's work touches. */
static inline void for_rows(size_t rows, size_t size, item_fn *run, const void *job)
{
    parallel_for(rows, CHUNK / (size + 1) + 1, run, job);
}
