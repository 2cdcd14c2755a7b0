/* The CPU's entries of the op table. nn/device.h says what each does. */
#pragma once

#include "nn/cpu/product.h"

#define DECLARE_CPU_OP(name) OP_TYPE(name) cpu_##name;
DEVICE_OPS(DECLARE_CPU_OP)

/* sums[j] += the sum over i of a[i, j], times b[i, j] unless b is NULL. */
void cpu_add_column_sums(const struct device *dev, float *sums, const float *a, const float *b,
                         size_t rows, size_t cols);

/* Elementwise work is dealt to threads in chunks of this many floats. */
#define CHUNK ((size_t)4096)
/* Sums across rows go to threads by column, in blocks of this many. Each then runs in row order,
 * and gives the same bits every time. */
#define COLUMN_BLOCK ((size_t)64)
