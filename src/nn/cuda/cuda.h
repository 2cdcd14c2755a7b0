/* The CUDA backend: cuBLAS for products and our own kernels for the rest. A
 * build without CUDA=1 has absent.c in its place. */
#pragma once

#include "nn/device.h"

extern const bool cuda_is_built;

/* One of the GPUs that CUDA_VISIBLE_DEVICES shows. */
struct gpu_choice {
    size_t index;
    bool wraps; /* around their number, since a scheduler may show each rank only its own */
    /* No other code of this process uses it. Only then are graphs recorded: another thread's wait
     * for the whole device would fail meanwhile, and spoil the recording. */
    bool is_private;
};

#define FIRST_GPU ((struct gpu_choice){ 0, false, true })

/* For any thread, but one at a time. Each call leaves that thread's current GPU as it was, and
 * memory comes from a pool of its own. On failure: NULL, and err says what to do. */
const struct device *cuda_open(struct gpu_choice choice, enum precision precision,
                               struct error *err);
/* Makes it this thread's current GPU for good, for NCCL. */
void cuda_make_current(const struct device *dev);
/* Its cudaStream_t, for NCCL. */
void *cuda_stream(const struct device *dev);
/* Such as "NVIDIA H100 (sm_90, 79 GiB)". */
const char *cuda_describe(const struct device *dev);
/* After all its memory is released. It gives that back to the driver. */
void cuda_close(const struct device *dev);
