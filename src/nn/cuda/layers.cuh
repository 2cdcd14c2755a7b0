/* What follows a product in the ops of linear.cu. Each takes that product without its bias, and
 * adds the bias as it reads. */
#pragma once

#include "nn/cuda/backend.cuh"

/* The ops `norm_*`, with a bias [dim] that may be NULL. Backward adds to its gradient. */
void norm_forward(const struct device *dev, void *y, struct norm_input input, const float *bias,
                  struct norm layer, size_t rows);
void norm_backward(const struct device *dev, void *dx, void *d, struct norm_input input,
                   float *d_bias, struct norm layer, size_t rows);

void attention_forward(const struct device *dev, void *y, const void *qkv, const float *bias,
                       const struct batch *batch, struct attention shape);
void attention_backward(const struct device *dev, void *d_qkv, const void *dy, const void *y,
                        const void *qkv, const float *bias, const struct batch *batch,
                        struct attention shape);
