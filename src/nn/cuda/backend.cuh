/* What the CUDA ops share: the stream, the first failure, scratch memory and kernel launches.
 *
 * The kernels use no atomics, so their sums have a fixed order. They also use no CUB, WMMA or PTX,
 * so that tests/cuda/host can compile and run them without a GPU. Their names start with
 * exner_, by which scripts/gpu-check tells them from cuBLAS's. */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <math.h>

extern "C" {
#include "nn/cuda/cuda.h"
#include "nn/ops.h"
}

#define DECLARE_CUDA_OP(name) OP_TYPE(name) cuda_##name;
DEVICE_OPS(DECLARE_CUDA_OP)

constexpr unsigned SCRATCH_SLOTS = 3, MAX_HEAD_SIZE = 64;

struct cuda_state {
    struct device device;
    char description[320];
    cudaStream_t stream;
    cublasHandle_t blas;
    struct error failure; /* once set, ops do nothing and every download reports it */

    struct {
        void *memory;
        size_t bytes;
    } scratch[SCRATCH_SLOTS];

    /* Pinned memory for uploads. One half fills while the device empties the other. */
    char *staging;
    size_t half, staged;
    cudaEvent_t emptied[2];
};

inline cuda_state *state_of(const struct device *dev)
{
    return (cuda_state *)dev->state;
}

inline bool is_working(const struct device *dev)
{
    return !state_of(dev)->failure.failed;
}

/* Each records a failure, and returns whether the device still works. */
bool check(const struct device *dev, cudaError_t status);
bool check(const struct device *dev, cublasStatus_t status);

/* Not zeroed. It is ordered in the stream, so neither it nor a release waits for the device. NULL
 * if the device has failed, or is full: then `no_room` says so. */
void *allocate(const struct device *dev, size_t bytes, struct error *no_room);
/* Room for one op's own use, which grows and never shrinks. NULL once the device has failed. */
void *scratch_bytes(const struct device *dev, unsigned slot, size_t bytes);

template <typename T> T *scratch(const struct device *dev, unsigned slot, size_t count)
{
    return (T *)scratch_bytes(dev, slot, count * sizeof(T));
}

/* The op `gemm`, with a and b in bf16 if that is the precision. */
void gemm_in(const struct device *dev, enum precision precision, float *c, const void *a,
             const void *b, struct gemm shape);

inline unsigned blocks_for(size_t n, size_t per_block)
{
    return (unsigned)((n + per_block - 1) / per_block);
}

template <typename... Parameters, typename... Arguments>
void launch(const struct device *dev, void (*kernel)(Parameters...), dim3 grid, unsigned threads,
            Arguments... arguments)
{
    cudaLaunchConfig_t config = {};
    config.gridDim = grid;
    config.blockDim = dim3(threads);
    config.stream = state_of(dev)->stream;
    if (grid.x > 0 && grid.y > 0 && is_working(dev))
        check(dev, cudaLaunchKernelEx(&config, kernel, arguments...));
}
