/* Gradients between GPUs. This is compiled and linked in CI, and has not run on any GPU. */
#pragma once

#include "nn/ranks.h"

/* The GPU becomes the calling thread's own. A failure of either may leave the rank cut off. */
bool nccl_connect(struct ranks *ranks, const struct device *dev, struct error *err);
bool nccl_sum(struct ranks *ranks, const struct device *dev, float *x, size_t n, struct error *err);
void nccl_close(struct ranks *ranks);
