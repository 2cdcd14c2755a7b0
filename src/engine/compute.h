/* Where to compute, as the command line and the library both let a user say. */
#pragma once

#include "base/options.h"
#include "bert/family.h"
#include "nn/device.h"

enum { DEVICE_CPU, DEVICE_CUDA };
enum { PRECISION_AUTO = PRECISION_INT8 + 1 }; /* only a choice: a device has one of the others */

struct compute {
    size_t device, precision, threads;
    size_t named_gpu;  /* N + 1 for cuda:N, and else 0 */
    size_t local_rank; /* each on a machine takes the GPU after that of the one before */
    bool training;
    bool is_command; /* and not the library, inside another program */
};

extern const char *const precision_names[];
extern const struct option_spec compute_options[];

/* On failure: NULL. */
const struct device *compute_open(struct compute compute, struct error *err);
/* Once the model is known: `dev`, unless `auto` took a precision that would cost this family F1. */
const struct device *compute_suit(struct compute compute, const struct device *dev,
                                  const struct family *family);
/* `dev` may be NULL. */
void compute_close(const struct device *dev);
