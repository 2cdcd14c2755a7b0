/* What the CUDA ops share: the stream, the first failure, scratch memory and kernel launches.
 *
 * The kernels use no atomics, so their sums have a fixed order. They also use no CUB, WMMA or PTX,
 * so that tests/cuda/host can compile and run them without a GPU. Their names start with
 * exner_, by which scripts/gpu-check tells them from cuBLAS's. */
#pragma once

#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <math.h>

extern "C" {
#include "nn/cuda/cuda.h"
#include "nn/ops.h"
}

#define DECLARE_CUDA_OP(name) OP_TYPE(name) cuda_##name;
DEVICE_OPS(DECLARE_CUDA_OP)
DECLARE_CUDA_OP(replay)
DECLARE_CUDA_OP(forget)

constexpr unsigned MAX_HEAD_SIZE = 64, MAX_OPEN_SUMS = 12, MAX_FETCHES = 1024;
constexpr double MIB = 1 << 20;

#define MAKE_ROOM                                                                                  \
    "stop other programs on it (see nvidia-smi), or use a smaller model, shorter sentences or "    \
    "fewer of them"

enum scratch_slot : unsigned {
    OWN_SLOT,         /* an op's */
    SLICES_SLOT,      /* of sum_columns() */
    FIRST_PARTS_SLOT, /* and one for each open sum */
    N_SCRATCH_SLOTS = FIRST_PARTS_SLOT + MAX_OPEN_SUMS
};

/* totals [cols] += the sum of parts [n_parts, cols]. See sums.cuh. */
struct open_sum {
    float *totals;
    const float *parts;
    size_t n_parts, cols;
};

struct open_sums {
    open_sum at[MAX_OPEN_SUMS];
};

/* One half of the pinned memory fills while the device empties the other. */
struct uploads {
    char *pinned;
    size_t half, used;
    cudaEvent_t emptied[2];
};

struct fetch {
    void *to_host;
    uint64_t position; /* in the rings, counting every lap */
    size_t bytes;
    cudaEvent_t arrived;
};

/* Bytes go to a ring on the device, then to the same place in a pinned ring, and then land. */
struct fetches {
    char *held, *pinned;
    cudaStream_t stream;
    cudaEvent_t is_held;
    fetch at[MAX_FETCHES];
    uint64_t count, n_landed, position;
};

struct cuda_state {
    struct device device, for_encoder;
    char description[320];
    struct error failure; /* once set, ops do nothing and every wait reports it */

    /* The driver's calls, which need no link to it. */
    CUresult (*get_context)(CUcontext *);
    CUresult (*set_context)(CUcontext);
    CUcontext context;

    cudaStream_t stream;
    cublasHandle_t blas;
    void *blas_room;
    cudaMemPool_t pool;
    struct {
        void *memory;
        size_t bytes;
    } scratch[N_SCRATCH_SLOTS];
    size_t scratch_moves;
    open_sums sums;
    unsigned n_sums;
    uploads up;
    fetches down;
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
/* Each gives err a failure, and returns false; the second only if the device has one. */
bool pass_on(const struct error *failure, struct error *err);
bool report(const struct device *dev, struct error *err);

/* Once there is a stream. Call memory_close() whatever this returns. */
bool memory_open(const struct device *dev, int gpu);
void memory_close(const struct device *dev);

/* Not zeroed. It is ordered in the stream, so neither it nor a release waits for the device. NULL
 * if the device has failed, or is full: then `no_room` says so. */
void *allocate(const struct device *dev, size_t bytes, struct error *no_room);
/* Room for one op's own use, which grows and never shrinks. NULL once the device has failed. */
void *scratch_bytes(const struct device *dev, unsigned slot, size_t bytes);

template <typename T> T *scratch(const struct device *dev, unsigned slot, size_t count)
{
    return (T *)scratch_bytes(dev, slot, count * sizeof(T));
}

struct gemm_form {
    cudaDataType operands, result;
    cublasComputeType_t compute;
};

/* The op `gemm`, in that form. */
void gemm_in(const struct device *dev, gemm_form form, void *c, const void *a, const void *b,
             struct gemm shape);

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
