/* Matrix products, with what is fused into them.
 *
 * Our kernels take the right-hand matrix in narrow panels, each contiguous, and hold a few
 * rows by one panel of the result in registers. An element's sum runs in one order whatever the
 * threads or the rows around it, so a sentence gets the same bits in any batch. k is never 0. */
#pragma once

#include "nn/cpu/kernels.h"

static inline size_t count_parts(size_t n, size_t part)
{
    return (n + part - 1) / part;
}

/* Where part i starts, when n things are cut into parts that differ by one at most. */
static inline size_t part_start(size_t n, size_t parts, size_t i)
{
    return i * (n / parts) + min_size(i, n % parts);
}

/* c [m, n] = a [m, k] b [k, n] + bias [n] + addend [m, n]. Then, if asked, activated = gelu(c). */
struct product {
    size_t m, n, k;
    const float *a, *b;
    bool transpose_a, transpose_b; /* as in struct gemm */
    const void *packed;            /* unless NULL, in place of b */
    const float *bias, *addend;    /* either may be NULL; addend may be c */
    float *c, *activated;          /* activated may be NULL, or c */
};

/* A part of a product, for one thread. */
struct share {
    size_t first_row, end_row, first_col, end_col;
};

/* A part takes about (panels + per_row) * (rows + per_panel): rows and panels each cost something
 * to get ready, which threads that have the same ones pay again. */
struct share_costs {
    size_t panel_width, per_row, per_panel;
};

typedef void share_fn(const struct cpu_kernels *kernels, const struct product *p,
                      struct share share);

/* Cuts a product into shares that start at panels' edges, and runs them on all threads. */
void product_run_shares(const struct cpu_kernels *kernels, const struct product *p,
                        struct share_costs costs, share_fn *run_share);

/* One way to multiply. */
struct multiplier {
    const char *name;
    /* The bytes of a packed weight [out, in], and how some of its rows get there. NULL if it takes
     * only plain ones. */
    size_t (*packed_size)(size_t out, size_t in);
    void (*pack)(const struct linear *layer, const float *weight_rows, struct range rows);
    void (*run)(const struct cpu_kernels *kernels, const struct product *p);
};

extern const struct multiplier multiplier_blas, multiplier_int8_portable;
#ifdef __x86_64__
extern const struct multiplier multiplier_avx2, multiplier_int8_avx2;
#endif

/* What a CPU device's `state` points to. */
struct cpu_state {
    const struct cpu_kernels *kernels;
    const struct multiplier *plain, *packed; /* for each form of weight */
};

static inline const struct cpu_state *state_of(const struct device *dev)
{
    return dev->state;
}

static inline const struct cpu_kernels *kernels_of(const struct device *dev)
{
    return state_of(dev)->kernels;
}
