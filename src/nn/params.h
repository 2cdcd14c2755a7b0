/* Weights, gradients and AdamW's two moments: four flat buffers with one layout, and named views.
 */
#pragma once

#include "nn/device.h"

struct param {
    const char *name;
    size_t rows, cols;         /* a vector has rows = 0 */
    size_t offset;             /* in each buffer, in floats */
    struct tensor *tensor;     /* kept pointing at the view; NULL if it continues the one before */
    struct linear *rounded_in; /* NULL, or its `packed` is kept pointing at the view in `rounded` */

    /* In inference a view may be in no buffer. */
    struct linear *packed_in; /* it lives as rows of this layer's packed weight, from first_row */
    size_t first_row;
    bool borrowed; /* whoever loads it points its tensor at the values */
};

static inline size_t param_size(const struct param *param)
{
    return max_size(param->rows, 1) * param->cols;
}

/* Start from { .memory.dev = dev }. */
struct params {
    struct param *items;
    size_t count, capacity;
    size_t size;      /* of each buffer, in floats */
    size_t n_decayed; /* matrices come first and decay; biases and norms follow and do not */
    size_t n_frozen;  /* floats at the start that training leaves alone */
    float *values;
    uint16_t *rounded; /* the matrices again in bf16, if a layer multiplies by that; else NULL */
    float *grads, *m, *v, *grad_squares; /* NULL until params_start_training() */
    struct device_arena memory;
};

/* Declares a view. With no `tensor` it directly follows the last view of its kind, matrix or
 * vector: that is how Q, K and V keep their own names and are still one GEMM. */
bool params_add(struct params *params, struct param param, struct error *err);
/* Lays out the declared views and allocates their values, zeroed. */
bool params_allocate(struct params *params, struct error *err);
/* Host room for any one view. */
float *params_staging(const struct params *params, struct arena *arena, struct error *err);
/* Gives a view its values, from the host. */
void params_set(const struct params *params, const struct param *param, const float *values);
/* After `values` has changed in any other way than that or params_step(). */
void params_round(const struct params *params);
bool params_start_training(struct params *params, struct error *err);
/* After that: stops training the first view. Its gradient becomes NULL. */
void params_freeze_first(struct params *params);
/* Clips, takes one AdamW step and zeroes the gradients. */
void params_step(struct params *params, struct adamw settings);
/* The gradient's length before clipping, in the last step. Waits for the device. */
float params_grad_norm(const struct params *params, struct error *err);
/* Folds the weights into a running hash. */
uint64_t params_hash(uint64_t hash, const struct params *params, struct error *err);
void params_free(struct params *params);
