/* The CPU's entries of the op table. nn/device.h says what each does. */
#pragma once

#include "nn/cpu/kernels.h"

/* clang-format off */
#define CPU_OPS(X) \
    /* layers.c */ \
    X(linear_forward) X(linear_backward) X(embed_forward) X(embed_backward) X(norm_forward) \
    X(norm_backward) X(gelu_forward) X(gelu_backward) X(dropout) \
    /* attention.c */ \
    X(attention_forward) X(attention_backward) \
    /* algebra.c */ \
    X(gemm) X(add_gram) X(scale) X(add) X(multiply) X(scale_rows) X(add_diagonal) \
    X(keep_blocks) X(cholesky) X(cholesky_invert) X(triangular_solve) \
    /* features.c */ \
    X(pool_forward) X(pool_backward) X(unit_forward) X(unit_backward) X(moments) \
    X(standardise_forward) X(standardise_backward) X(context_forward) X(context_backward) \
    X(kernel) \
    /* losses.c */ \
    X(span_loss) X(neighbor_loss) X(tag_loss) \
    /* optimizer.c */ \
    X(sum_squares) X(adamw)
/* clang-format on */

/* Declares cpu_NAME with the type of the table's entry. */
#define DECLARE_OP(name) __typeof__(*((struct device *)0)->name) cpu_##name;
CPU_OPS(DECLARE_OP)

/* Elementwise work is dealt to threads in chunks of this many floats. */
#define CHUNK ((size_t)4096)
/* Sums across rows go to threads by column, in blocks of this many. Each then runs in row order,
 * and gives the same bits every time. */
#define COLUMN_BLOCK ((size_t)64)
