/* Linear algebra. */
#include "nn/cpu/ops.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* LAPACK, which is column-major: its upper triangle is our lower one. The last argument is the
 * length of the string, which Fortran passes. */
void spotrf_(const char *triangle, const int *n, float *a, const int *step, int *info, size_t one);
void spotri_(const char *triangle, const int *n, float *a, const int *step, int *info, size_t one);

void cpu_gemm(const struct device *dev, float *c, const float *a, const float *b, struct gemm shape)
{
    const struct product p = {
        shape.m, shape.n,           shape.k,           a,
        b,       shape.transpose_a, shape.transpose_b, .addend = shape.add ? c : NULL,
        .c = c
    };
    if (p.m > 0 && p.n > 0)
        state_of(dev)->plain->run(kernels_of(dev), &p);
}

void cpu_add_gram(const struct device *dev, float *g, const float *z, size_t rows, size_t n)
{
    (void)dev;
    cblas_ssyrk(CblasRowMajor, CblasLower, CblasTrans, (int)n, (int)rows, 1.0f, z, (int)n, 1.0f, g,
                (int)n);
}

void cpu_scale(const struct device *dev, float *y, const float *x, float factor, size_t n)
{
    (void)dev;
#pragma omp parallel for simd
    for (size_t i = 0; i < n; i++)
        y[i] = factor * x[i];
}

void cpu_add(const struct device *dev, float *y, const float *x, float factor, size_t n)
{
    (void)dev;
#pragma omp parallel for simd
    for (size_t i = 0; i < n; i++)
        y[i] += factor * x[i];
}

void cpu_multiply(const struct device *dev, float *y, const float *x, float factor, size_t n)
{
    (void)dev;
#pragma omp parallel for simd
    for (size_t i = 0; i < n; i++)
        y[i] *= factor * x[i];
}

void cpu_scale_rows(const struct device *dev, float *x, const float *factors, size_t rows,
                    size_t cols)
{
    (void)dev;
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++)
        for (size_t j = 0; j < cols; j++)
            x[r * cols + j] *= factors[r];
}

void cpu_add_diagonal(const struct device *dev, float *a, const float *values, float constant,
                      size_t n)
{
    (void)dev;
    for (size_t i = 0; i < n; i++)
        a[i * n + i] += values ? values[i] : constant;
}

void cpu_keep_blocks(const struct device *dev, float *a, const struct range *blocks,
                     size_t n_blocks, size_t n)
{
    (void)dev;
    for (const struct range *block = blocks; block < blocks + n_blocks; block++)
        for (size_t i = block->first; i < block->end; i++) {
            memset(a + i * n, 0, block->first * sizeof *a);
            memset(a + i * n + block->end, 0, (n - block->end) * sizeof *a);
        }
}

void cpu_cholesky(const struct device *dev, float *a, size_t n)
{
    const int size = (int)n;
    int info;
    spotrf_("U", &size, a, &size, &info, 1);
    if (info != 0)
        cpu_scale(dev, a, a, NAN, n * n);
}

void cpu_cholesky_invert(const struct device *dev, float *l, size_t n)
{
    (void)dev;
    const int size = (int)n;
    int info; /* of no use: a factor's diagonal is never 0 */
    spotri_("U", &size, l, &size, &info, 1);
#pragma omp parallel for schedule(dynamic)
    for (size_t first = 0; first < n; first += COLUMN_BLOCK)
        for (size_t i = first + 1; i < n; i++)
            for (size_t j = first; j < min_size(first + COLUMN_BLOCK, i); j++)
                l[j * n + i] = l[i * n + j];
}

void cpu_triangular_solve(const struct device *dev, float *b, const float *l, size_t rows, size_t n,
                          bool transposed)
{
    (void)dev;
    cblas_strsm(CblasRowMajor, CblasRight, CblasLower, transposed ? CblasTrans : CblasNoTrans,
                CblasNonUnit, (int)rows, (int)n, 1.0f, l, (int)n, b, (int)n);
}
