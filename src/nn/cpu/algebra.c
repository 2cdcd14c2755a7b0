/* Products, means and lengths. */
#include "nn/cpu/ops.h"

#include <cblas.h>
#include <math.h>

void cpu_gemm(const struct device *dev, float *c, const float *a, const float *b, struct gemm shape)
{
    (void)dev;
    const int m = (int)shape.m, n = (int)shape.n, k = (int)shape.k;
    if (m > 0 && n > 0)
        cblas_sgemm(CblasRowMajor, shape.transpose_a ? CblasTrans : CblasNoTrans,
                    shape.transpose_b ? CblasTrans : CblasNoTrans, m, n, k, 1.0f, a,
                    shape.transpose_a ? m : k, b, shape.transpose_b ? k : n,
                    shape.add ? 1.0f : 0.0f, c, n);
}

void cpu_scale(const struct device *dev, float *y, const float *x, float factor, size_t n)
{
    (void)dev;
#pragma omp parallel for simd
    for (size_t i = 0; i < n; i++)
        y[i] = factor * x[i];
}

void cpu_pool_forward(const struct device *dev, float *y, const float *x,
                      const struct range *ranges, size_t rows, size_t dim)
{
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++) {
        const size_t count = ranges[r].end - ranges[r].first;
        float *mean = y + r * dim;
        for (size_t j = 0; j < dim; j++)
            mean[j] = 0;
        kernels_of(dev)->column_sums(mean, x + ranges[r].first * dim, NULL, count, dim, dim);
        for (size_t j = 0; j < dim; j++)
            mean[j] /= (float)count;
    }
}

void cpu_pool_backward(const struct device *dev, float *dx, const float *dy,
                       const struct range *ranges, size_t rows, size_t dim)
{
    (void)dev;
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++) {
        const float share = 1.0f / (float)(ranges[r].end - ranges[r].first);
        for (size_t i = ranges[r].first; i < ranges[r].end; i++)
            for (size_t j = 0; j < dim; j++)
                dx[i * dim + j] += share * dy[r * dim + j];
    }
}

void cpu_unit_forward(const struct device *dev, float *x, float *inverse, size_t rows, size_t dim)
{
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++) {
        float *row = x + r * dim;
        const float factor = 1.0f / sqrtf(kernels_of(dev)->dot(row, row, dim) + 1e-12f);
        for (size_t j = 0; j < dim; j++)
            row[j] *= factor;
        inverse[r] = factor;
    }
}

/* dx = (dy - y (y . dy)) / |x| */
void cpu_unit_backward(const struct device *dev, float *gradient, const float *y,
                       const float *inverse, size_t rows, size_t dim)
{
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++) {
        float *row = gradient + r * dim;
        const float along = kernels_of(dev)->dot(row, y + r * dim, dim);
        for (size_t j = 0; j < dim; j++)
            row[j] = (row[j] - y[r * dim + j] * along) * inverse[r];
    }
}
