/* The CPU backend: OpenMP across rows, SIMD along them, and OpenBLAS where it beats our products.
 */
#pragma once

#include "nn/device.h"

/* A processor that runs one level runs those before it. */
enum cpu_level {
    CPU_PORTABLE, /* plain C, libm and OpenBLAS: the reference, and the fallback */
    CPU_AVX2,
    CPU_AVX512, /* as AVX2, but OpenBLAS has wider fp32 products than ours */
};

enum cpu_level cpu_best_level(void);
/* In fp32 or int8. */
const struct device *cpu_device_at(enum cpu_level level, enum precision precision);
/* The fastest in fp32. */
const struct device *cpu_device(void);

/* 0 leaves OpenMP's choice: OMP_NUM_THREADS, or else every core. */
void cpu_set_threads(size_t threads);

struct cpu_facts {
    size_t threads;
    const char *kernels, *products, *blas;
    const char *warning; /* why it may be slower than it should be, or NULL */
};

struct cpu_facts cpu_describe(void);
