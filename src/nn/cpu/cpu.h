/* The CPU backend: threads across rows, and SIMD along them. */
#pragma once

#include "nn/device.h"

/* A level is a set of instructions, with the kernels that use them. */
struct cpu_level {
    const char *name;
    bool (*runs_here)(void);
    struct device fp32, bf16, int16, int8;
    enum precision fastest_inference, fastest_training; /* of those that keep F1 */
};

/* From the plainest to the widest, and then one with no name. Some may not run here. */
extern const struct cpu_level cpu_levels[];

/* The one that EXNER_CPU names, or else the fastest that runs here. On failure: NULL. */
const struct cpu_level *cpu_choose_level(struct error *err);
/* In fp32, bf16, int16 or int8. */
const struct device *cpu_device_at(const struct cpu_level *level, enum precision precision);
/* The chosen level in fp32, or the plainest if EXNER_CPU is wrong. */
const struct device *cpu_device(void);

/* The instruction sets that a device's products use, and its other kernels. */
const char *cpu_products_name(const struct device *dev);
const char *cpu_kernels_name(const struct device *dev);
