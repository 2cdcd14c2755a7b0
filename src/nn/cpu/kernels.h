/* The inner loops of the CPU ops, on one thread. There is one table for each instruction set. */
#pragma once

#include "nn/ops.h"

#define QUERY_BLOCK ((size_t)32)
#define SOLVE_BLOCK ((size_t)32)

/* A strided matrix: element (i, j) is at[i * row_step + j * col_step]. */
struct view {
    const float *at;
    size_t row_step, col_step;
};

static inline struct view rows_of(const float *at, size_t row_step)
{
    return (struct view){ at, row_step, 1 };
}

static inline struct view transpose_of(const float *at, size_t row_step)
{
    return (struct view){ at, 1, row_step };
}

/* The part that starts at element (i, j). */
static inline struct view view_from(struct view x, size_t i, size_t j)
{
    x.at += i * x.row_step + j * x.col_step;
    return x;
}

/* c [m, n] = scale * a [m, k] b [k, n], or += if `add`. Rows of c are c_step apart. */
struct small_gemm {
    size_t m, n, k, c_step;
    struct view a, b;
    float scale;
    bool add;
};

struct cpu_kernels {
    const char *name;
    void (*gelu)(float *y, const float *x, size_t rows, size_t cols, size_t row_step);
    void (*gelu_backward)(float *dx, const float *dy, const float *x, size_t n);
    /* x[0] is element `first` of the mask. y may be x. */
    void (*dropout)(float *y, const float *x, struct dropout dropout, size_t first, size_t n);
    /* One row of the norm op. Returns its rstd. */
    float (*norm)(float *y, float *x, const float *residual, const struct norm *layer);
    void (*norm_backward)(float *dx, const float *dy, const float *standardised, float rstd,
                          const struct norm *layer);
    /* sums[j] += the sum over i of a[i, j], times b[i, j] unless b is NULL. */
    void (*column_sums)(float *sums, const float *a, const float *b, size_t rows, size_t cols,
                        size_t row_step);
    /* In place. Returns the log of the sum of exp(x). */
    float (*softmax)(float *x, size_t n);
    /* Turns the gradient of the probabilities p into that of their logits. */
    void (*softmax_backward)(float *gradient, const float *p, size_t n);
    /* The same down the columns of [rows, QUERY_BLOCK], of which the first `used` matter. */
    void (*block_softmax)(float *x, size_t rows, size_t used);
    void (*block_softmax_backward)(float *gradient, const float *p, size_t rows);
    /* x[i, j] is element first + i + j * col_step of the mask. */
    void (*block_dropout)(float *x, size_t rows, struct dropout dropout, size_t first,
                          size_t col_step);
    void (*kernel_row)(float *dots, struct kernel kernel, uint32_t row_class, size_t n);
    float (*dot)(const float *a, const float *b, size_t n);
    void (*adamw)(float *w, float *g, float *m, float *v, struct adamw_factors f, size_t n);
    /* For one attention head, where packing costs more than its arithmetic. */
    void (*small_gemm)(float *c, struct small_gemm g);
    /* to [cols, rows] = from [rows, cols]^T */
    void (*transpose)(float *to, size_t to_step, const float *from, size_t from_step, size_t rows,
                      size_t cols);
    /* x [n, SOLVE_BLOCK] = T^-1 x, for a lower or upper triangle T [n, n]. */
    void (*substitute)(float x[][SOLVE_BLOCK], struct view triangle, size_t n, bool upper);
};

extern const struct cpu_kernels portable_kernels;
#if defined(__x86_64__)
extern const struct cpu_kernels avx2_kernels, avx512_kernels;
#elif defined(__aarch64__)
extern const struct cpu_kernels neon_kernels;
#endif
