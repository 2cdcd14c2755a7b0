/* The kernels whose C is the same for every instruction set. Each kernels_*.c defines exponential()
 * and normal_cdf() and then includes this, so that the loops are vectorised for its target. */
#pragma once

#include "nn/cpu/kernels.h"

#include <math.h>

static inline float exponential(float x);
static inline float normal_cdf(float x);

#define FOR_LANES(j, n) _Pragma("omp simd") for (size_t(j) = 0; (j) < (n); (j)++)

static inline void gelu(float *y, const float *x, size_t n)
{
    FOR_LANES (i, n)
        y[i] = x[i] * normal_cdf(x[i]);
}

/* dx = dy * (Phi(x) + x * phi(x)) */
static inline void gelu_backward(float *dx, const float *dy, const float *x, size_t n)
{
    FOR_LANES (i, n) {
        const float density = INVERSE_ROOT_2PI * exponential(-0.5f * x[i] * x[i]);
        dx[i] = dy[i] * (normal_cdf(x[i]) + x[i] * density);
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

static inline float dot(const float *a, const float *b, size_t n)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

static inline float norm(float *y, float *x, const float *residual, const struct norm *layer)
{
    const size_t dim = layer->dim;
    const float *scale = layer->scale.value, *shift = layer->shift.value;
    if (residual) {
        FOR_LANES (i, dim)
            x[i] += residual[i];
    }
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < dim; i++)
        sum += x[i];
    const float mean = sum / (float)dim;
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
    float sum_g = 0, sum_gz = 0;
#pragma omp simd reduction(+ : sum_g, sum_gz)
    for (size_t i = 0; i < dim; i++) {
        sum_g += dy[i] * scale[i];
        sum_gz += dy[i] * scale[i] * z[i];
    }
    const float mean_g = sum_g / (float)dim, mean_gz = sum_gz / (float)dim;
    FOR_LANES (i, dim)
        dx[i] = rstd * (dy[i] * scale[i] - mean_g - z[i] * mean_gz);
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
    float largest = x[0], sum = 0;
    for (size_t i = 1; i < n; i++)
        largest = x[i] > largest ? x[i] : largest;
    FOR_LANES (i, n)
        x[i] = exponential(x[i] - largest);
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++)
        sum += x[i];
    const float inverse = 1.0f / sum;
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
    enum { WIDTH = 8 };
    for (float *first = x; first < x + used; first += WIDTH) {
        const float *end = first + rows * QUERY_BLOCK;
        float largest[WIDTH], sums[WIDTH] = { 0 };
        FOR_LANES (j, WIDTH)
            largest[j] = first[j];
        for (const float *row = first; row < end; row += QUERY_BLOCK)
            FOR_LANES (j, WIDTH)
                largest[j] = row[j] > largest[j] ? row[j] : largest[j];
        for (float *row = first; row < end; row += QUERY_BLOCK)
            FOR_LANES (j, WIDTH)
                sums[j] += row[j] = exponential(row[j] - largest[j]);
        FOR_LANES (j, WIDTH)
            sums[j] = 1.0f / sums[j];
        for (float *row = first; row < end; row += QUERY_BLOCK)
            FOR_LANES (j, WIDTH)
                row[j] *= sums[j];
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
    FOR_LANES (i, n)
        dots[i] = exponential(kernel.sharpness * (dots[i] - 1.0f)) *
                  (kernel.col_classes[i] == row_class ? 1.0f : kernel.mismatch);
}

static inline void adamw(float *w, float *g, float *m, float *v, struct adamw_factors f, size_t n)
{
    FOR_LANES (i, n)
        adamw_update(w + i, g + i, m + i, v + i, &f);
}

#define COMMON_KERNELS                                                                             \
    .gelu = gelu, .gelu_backward = gelu_backward, .dropout = drop, .norm = norm,                   \
    .norm_backward = norm_backward, .column_sums = column_sums, .softmax = softmax,                \
    .softmax_backward = softmax_backward, .block_softmax = block_softmax,                          \
    .block_softmax_backward = block_softmax_backward, .block_dropout = block_dropout,              \
    .kernel_row = kernel_row, .dot = dot, .adamw = adamw
