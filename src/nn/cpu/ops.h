/* The CPU's entries of the op table. nn/device.h says what each does. */
#pragma once

#include "nn/cpu/kernels.h"

#define CPU_OP(name) __typeof__(*((struct device *)0)->name) cpu_##name

/* layers.c */
CPU_OP(linear_forward);
CPU_OP(linear_backward);
CPU_OP(embed_forward);
CPU_OP(embed_backward);
CPU_OP(norm_forward);
CPU_OP(norm_backward);
CPU_OP(gelu_forward);
CPU_OP(gelu_backward);
CPU_OP(dropout);

/* attention.c */
CPU_OP(attention_forward);
CPU_OP(attention_backward);

/* algebra.c */
CPU_OP(gemm);
CPU_OP(scale);
CPU_OP(pool_forward);
CPU_OP(pool_backward);
CPU_OP(unit_forward);
CPU_OP(unit_backward);

/* losses.c */
CPU_OP(span_loss);
CPU_OP(neighbor_loss);

/* optimizer.c */
CPU_OP(sum_squares);
CPU_OP(adamw);

/* Elementwise work is dealt to threads in chunks of this many floats. */
#define CHUNK ((size_t)4096)
