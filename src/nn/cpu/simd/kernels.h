/* The loops of nn/cpu/kernels.h, whose C is the same for every instruction set. Whoever includes
 * this has defined exponential() and normal_tail(), which is Phi(-t) for t from 0 to TAIL_END. Both
 * work in place on a bundle. KERNELS() makes the table. */
#pragma once

#include "nn/cpu/simd/small_gemm.h"

#include <math.h>

#define FOR_LANES(j, n) _Pragma("omp simd") for (size_t(j) = 0; (j) < (n); (j)++)

#define TAIL_END 6.0f /* where the tail is 1e-9 */

/* Up to a bundle of the n floats at x, from `at` on. */
ALWAYS_INLINE void load_bundle(bundle to, const float *x, size_t at, size_t n)
{
    FOR_BUNDLE (v)
        to[v] = load_some(x + at + v * LANES, left_of(n, at + v * LANES));
}

ALWAYS_INLINE void store_bundle(float *y, const bundle x, size_t at, size_t n)
{
    FOR_BUNDLE (v)
        store_some(y + at + v * LANES, x[v], left_of(n, at + v * LANES));
}

ALWAYS_INLINE floats tail_distance(floats x)
{
    return lesser(all_lanes(TAIL_END), (floats)((cells)x & 0x7fffffff));
}

/* x Phi(x) = max(x, 0) - |x| Phi(-|x|), for a vector from each of some rows. */
ALWAYS_INLINE void gelu_rows(float *y, const float *x, size_t rows, size_t count, size_t row_step)
{
    bundle u, t, tail;
    FOR_BUNDLE (v) {
        u[v] = v < rows ? load_some(x + v * row_step, count) : (floats){ 0 };
        tail[v] = t[v] = tail_distance(u[v]);
    }
    normal_tail(tail);
    FOR_BUNDLE (v)
        if (v < rows)
            store_some(y + v * row_step, greater((floats){ 0 }, u[v]) - t[v] * tail[v], count);
}

static inline void gelu(float *y, const float *x, size_t rows, size_t cols, size_t row_step)
{
    for (size_t row = 0; row < rows; row += BUNDLE)
        for (size_t col = 0, at = row * row_step; col < cols; col += LANES, at += LANES) {
            if (row + BUNDLE <= rows && col + LANES <= cols)
                gelu_rows(y + at, x + at, BUNDLE, LANES, row_step);
            else
                gelu_rows(y + at, x + at, rows - row, cols - col, row_step);
        }
}

/* dx = dy * (Phi(x) + x * phi(x)) */
static inline void gelu_backward(float *dx, const float *dy, const float *x, size_t n)
{
    for (size_t at = 0; at < n; at += BUNDLE * LANES) {
        bundle u, tail, density, d;
        load_bundle(u, x, at, n);
        FOR_BUNDLE (v)
            tail[v] = tail_distance(u[v]), density[v] = -0.5f * u[v] * u[v];
        normal_tail(tail);
        exponential(density);
        load_bundle(d, dy, at, n);
        FOR_BUNDLE (v) { /* Phi(x) = 1/2 + (1/2 - tail), with the sign of x on the bracket */
            const floats offset = (floats)((cells)(0.5f - tail[v]) ^ ((cells)u[v] & 0x80000000));
            d[v] *= 0.5f + offset + u[v] * INVERSE_ROOT_2PI * density[v];
        }
        store_bundle(dx, d, at, n);
    }
}

/* x = exp(factor * (x - shift)) */
static inline void exponentiate(float *x, float shift, float factor, size_t n)
{
    for (size_t at = 0; at < n; at += BUNDLE * LANES) {
        bundle e;
        load_bundle(e, x, at, n);
        FOR_BUNDLE (v)
            e[v] = factor * (e[v] - shift);
        exponential(e);
        store_bundle(x, e, at, n);
    }
}

static inline void drop(float *y, const float *x, struct dropout dropout, size_t first, size_t n)
{
    const uint32_t threshold = dropout_threshold(dropout);
    const float scale = 1.0f / (1.0f - dropout.rate);
    FOR_LANES (i, n) {
        const uint32_t bits = dropout_bits(dropout.key, (uint32_t)first + (uint32_t)i);
        y[i] = x[i] * (bits < threshold ? 0.0f : scale);
    }
}

/* The sum of a[i], times b[i] unless b is NULL. Four sums run at once, to hide their latency. */
ALWAYS_INLINE float sum_of(const float *a, const float *b, size_t n)
{
    floats sums[4] = { 0 };
    size_t i = 0;
    while (i + 4 * LANES <= n)
        UNROLLED (size_t v = 0; v < 4; v++, i += LANES)
            sums[v] += b ? load(a + i) * load(b + i) : load(a + i);
    for (; i < n; i += LANES)
        sums[0] += load_some(a + i, n - i) * (b ? load_some(b + i, n - i) : all_lanes(1));
    return sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static inline __attribute__((nonnull)) float dot(const float *a, const float *b, size_t n)
{
    return sum_of(a, b, n);
}

static inline float norm(float *y, float *x, const float *residual, const struct norm *layer)
{
    const size_t dim = layer->dim;
    const float *scale = layer->scale.value, *shift = layer->shift.value;
    if (residual) {
        FOR_LANES (i, dim)
            x[i] += residual[i];
    }
    const float mean = sum_of(x, NULL, dim) / (float)dim;
    FOR_LANES (i, dim)
        x[i] -= mean;
    const float rstd = 1.0f / sqrtf(dot(x, x, dim) / (float)dim + layer->epsilon);
    FOR_LANES (i, dim) {
        x[i] *= rstd;
        y[i] = x[i] * scale[i] + shift[i];
    }
    return rstd;
}

/* With g = dy * scale and z standardised: dx = rstd * (g - mean(g) - z * mean(g * z)). */
static inline void norm_backward(float *dx, const float *dy, const float *z, float rstd,
                                 const struct norm *layer)
{
    const size_t dim = layer->dim;
    const float *scale = layer->scale.value;
    FOR_LANES (i, dim)
        dx[i] = dy[i] * scale[i];
    const float mean_g = sum_of(dx, NULL, dim) / (float)dim, mean_gz = dot(dx, z, dim) / (float)dim;
    FOR_LANES (i, dim)
        dx[i] = rstd * (dx[i] - mean_g - z[i] * mean_gz);
}

static inline void column_sums(float *sums, const float *a, const float *b, size_t rows,
                               size_t cols, size_t row_step)
{
    for (size_t at = 0; at < rows * row_step; at += row_step) {
        if (b) {
            FOR_LANES (j, cols)
                sums[j] += a[at + j] * b[at + j];
        } else {
            FOR_LANES (j, cols)
                sums[j] += a[at + j];
        }
    }
}

static inline float softmax(float *x, size_t n)
{
    float largest = x[0];
    for (size_t i = 1; i < n; i++)
        largest = x[i] > largest ? x[i] : largest;
    exponentiate(x, largest, 1, n);
    const float sum = sum_of(x, NULL, n), inverse = 1.0f / sum;
    FOR_LANES (i, n)
        x[i] *= inverse;
    return largest + logf(sum);
}

/* d logit[i] = p[i] * (dp[i] - the sum of p * dp) */
static inline void softmax_backward(float *gradient, const float *p, size_t n)
{
    const float mean = dot(gradient, p, n);
    FOR_LANES (i, n)
        gradient[i] = p[i] * (gradient[i] - mean);
}

static inline void block_softmax(float *x, size_t rows, size_t used)
{
    for (float *first = x; first < x + used; first += LANES) {
        floats largest = load(first), sum = { 0 };
        for (size_t i = 1; i < rows; i++)
            largest = greater(load(first + i * QUERY_BLOCK), largest);
        for (size_t i = 0; i < rows; i += BUNDLE) {
            bundle e;
            FOR_BUNDLE (v)
                e[v] = load(first + min_size(i + v, rows - 1) * QUERY_BLOCK) - largest;
            exponential(e);
            FOR_BUNDLE (v)
                if (i + v < rows)
                    store(first + (i + v) * QUERY_BLOCK, e[v]), sum += e[v];
        }
        const floats inverse = 1.0f / sum;
        for (size_t i = 0; i < rows; i++)
            store(first + i * QUERY_BLOCK, load(first + i * QUERY_BLOCK) * inverse);
    }
}

static inline void block_softmax_backward(float *gradient, const float *p, size_t rows)
{
    float means[QUERY_BLOCK] = { 0 };
    column_sums(means, gradient, p, rows, QUERY_BLOCK, QUERY_BLOCK);
    for (size_t at = 0; at < rows * QUERY_BLOCK; at += QUERY_BLOCK)
        FOR_LANES (j, QUERY_BLOCK)
            gradient[at + j] = p[at + j] * (gradient[at + j] - means[j]);
}

static inline void block_dropout(float *x, size_t rows, struct dropout dropout, size_t first,
                                 size_t col_step)
{
    const uint32_t threshold = dropout_threshold(dropout);
    const float scale = 1.0f / (1.0f - dropout.rate);
    uint32_t starts[QUERY_BLOCK];
    FOR_LANES (j, QUERY_BLOCK)
        starts[j] = (uint32_t)(first + j * col_step);
    for (uint32_t i = 0; i < rows; i++, x += QUERY_BLOCK)
        FOR_LANES (j, QUERY_BLOCK)
            x[j] *= dropout_bits(dropout.key, starts[j] + i) < threshold ? 0.0f : scale;
}

static inline void kernel_row(float *dots, struct kernel kernel, uint32_t row_class, size_t n)
{
    exponentiate(dots, 1, kernel.sharpness, n);
    FOR_LANES (i, n)
        dots[i] *= kernel.col_classes[i] == row_class ? 1.0f : kernel.mismatch;
}

static inline void adamw(float *w, float *g, float *m, float *v, struct adamw_factors f, size_t n)
{
    FOR_LANES (i, n)
        adamw_update(w + i, g + i, m + i, v + i, &f);
}

static void copy_transposed(float *to, size_t to_step, const float *from, size_t from_step,
                            size_t rows, size_t cols)
{
    for (size_t row = 0; row < rows; row += LANES)
        for (size_t col = 0; col < cols; col += LANES) {
            floats square[LANES];
            load_square(square, from + col, from_step, row, rows, cols - col);
            transpose(square);
            UNROLLED (size_t i = 0; i < LANES; i++)
                if (col + i < cols)
                    store_some(to + (col + i) * to_step + row, square[i], rows - row);
        }
}

/* Each of x's rows in turn, less what the solved ones account for. */
static void substitute(float x[][SOLVE_BLOCK], struct view triangle, size_t n, bool upper)
{
    for (size_t done = 0; done < n; done++) {
        const size_t i = upper ? n - 1 - done : done;
        floats rest[SOLVE_BLOCK / LANES];
        UNROLLED (size_t v = 0; v < COUNT(rest); v++)
            rest[v] = load(x[i] + v * LANES);
        for (size_t turn = 0; turn < done; turn++) {
            const size_t j = upper ? n - 1 - turn : turn;
            UNROLLED (size_t v = 0; v < COUNT(rest); v++)
                rest[v] -= load(x[j] + v * LANES) * *view_from(triangle, i, j).at;
        }
        const float inverse = 1 / *view_from(triangle, i, i).at;
        UNROLLED (size_t v = 0; v < COUNT(rest); v++)
            store(x[i] + v * LANES, rest[v] * inverse);
    }
}

#define KERNELS(table, its_name)                                                                   \
    const struct cpu_kernels table = {                                                             \
        .name = (its_name),                                                                        \
        .gelu = gelu,                                                                              \
        .gelu_backward = gelu_backward,                                                            \
        .dropout = drop,                                                                           \
        .norm = norm,                                                                              \
        .norm_backward = norm_backward,                                                            \
        .column_sums = column_sums,                                                                \
        .softmax = softmax,                                                                        \
        .softmax_backward = softmax_backward,                                                      \
        .block_softmax = block_softmax,                                                            \
        .block_softmax_backward = block_softmax_backward,                                          \
        .block_dropout = block_dropout,                                                            \
        .kernel_row = kernel_row,                                                                  \
        .dot = dot,                                                                                \
        .adamw = adamw,                                                                            \
        .small_gemm = small_gemm,                                                                  \
        .transpose = copy_transposed,                                                              \
        .substitute = substitute,                                                                  \
    }
