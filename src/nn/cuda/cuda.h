/* The CUDA backend: cuBLAS for products and our own kernels for the rest, all in one stream. A
 * build without CUDA=1 has absent.c in its place. */
#pragma once

#include "nn/device.h"

extern const bool cuda_is_built;

/* One of the GPUs that CUDA_VISIBLE_DEVICES shows, for one host thread. `index` wraps around, since
 * a scheduler may show each rank only its own. On failure: NULL, and err says what to do. */
const struct device *cuda_open(size_t index, enum precision precision, struct error *err);
/* Its cudaStream_t, for NCCL. */
void *cuda_stream(const struct device *dev);
/* Such as "NVIDIA H100 (sm_90, 79 GiB)". */
const char *cuda_describe(const struct device *dev);
/* After all its memory is released. */
void cuda_close(const struct device *dev);
