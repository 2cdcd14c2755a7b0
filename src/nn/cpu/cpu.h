/* The CPU backend: OpenBLAS for large products, OpenMP across rows, SIMD along them. */
#pragma once

#include "nn/device.h"

/* The fastest kernels that this processor runs. */
const struct device *cpu_device(void);
/* Plain C and libm: the reference, and the fallback. */
const struct device *cpu_portable_device(void);

/* 0 leaves OpenMP's choice: OMP_NUM_THREADS, or else every core. */
void cpu_set_threads(size_t threads);

struct cpu_facts {
    size_t threads;
    const char *kernels, *blas;
    const char *warning; /* why it may be slower than it should be, or NULL */
};

struct cpu_facts cpu_describe(void);
