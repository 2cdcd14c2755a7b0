/* What the op cases are written with. */
#pragma once

#include "op_cases.h"

struct result {
    float *values;
    size_t n;
};

/* One run of a case. Its random inputs are the same on every device. */
struct trial {
    const struct device *dev;
    struct device_arena memory;
    struct rng rng;
    struct result results[32];
    size_t n_results;
};

#define OP(name, ...) t->dev->name(t->dev, __VA_ARGS__)
#define OP_ALONE(name) t->dev->name(t->dev)

void *copy_in(struct trial *t, const void *host, size_t count, size_t size);
float *host_floats(struct trial *t, size_t n, double reach);
/* From -1 to 1. Outputs start so too, which shows one that is added to and should not be. */
float *floats(struct trial *t, size_t n);
float *wide_floats(struct trial *t, size_t n, double reach);
/* From -1 to 1 too, in the form of the device's activations. */
void *activations(struct trial *t, size_t n);
uint32_t *indices(struct trial *t, size_t n, size_t bound);
struct tensor tensor(struct trial *t, size_t n);
struct batch batch_of(struct trial *t, const size_t *lengths, size_t count);
/* Makes x one of the results, and returns the host's copy. */
float *keep(struct trial *t, const float *x, size_t n);
void keep_activations(struct trial *t, const void *x, size_t n);
