/* Products of plain matrices, and elementwise arithmetic. */
#include "nn/cpu/ops.h"

#include <string.h>

void cpu_gemm_on(const struct device *dev, const struct tiles *tiles, float *c, const float *a,
                 const float *b, struct gemm shape)
{
    product_run(
        kernels_of(dev), tiles,
        (struct product){ shape.m, shape.n, shape.k,
                          shape.transpose_a ? transpose_of(a, shape.m) : rows_of(a, shape.k),
                          shape.transpose_b ? transpose_of(b, shape.k) : rows_of(b, shape.n),
                          .negated = shape.negated, .addend = shape.add ? c : NULL, .c = c,
                          .c_step = shape.n });
}

void cpu_gemm(const struct device *dev, float *c, const float *a, const float *b, struct gemm shape)
{
    cpu_gemm_on(dev, state_of(dev)->exact, c, a, b, shape);
}

struct elementwise {
    enum { SCALE, ADD, MULTIPLY } op;
    float *y;
    const float *x;
    float factor;
    size_t n;
};

static void run_chunk(const void *job, size_t chunk)
{
    const struct elementwise j = *(const struct elementwise *)job;
    const size_t first = chunk * CHUNK, end = first + chunk_size(j.n, chunk);
#pragma omp simd
    for (size_t i = first; i < end; i++) {
        const float x = j.factor * j.x[i];
        j.y[i] = j.op == SCALE ? x : j.op == ADD ? j.y[i] + x : j.y[i] * x;
    }
}

void cpu_scale(const struct device *dev, float *y, const float *x, float factor, size_t n)
{
    (void)dev;
    for_chunks(n, run_chunk, &(struct elementwise){ SCALE, y, x, factor, n });
}

void cpu_add(const struct device *dev, float *y, const float *x, float factor, size_t n)
{
    (void)dev;
    for_chunks(n, run_chunk, &(struct elementwise){ ADD, y, x, factor, n });
}

void cpu_multiply(const struct device *dev, float *y, const float *x, float factor, size_t n)
{
    (void)dev;
    for_chunks(n, run_chunk, &(struct elementwise){ MULTIPLY, y, x, factor, n });
}

struct rows_job {
    float *x;
    const float *factors;
    size_t cols;
};

static void scale_row(const void *job, size_t row)
{
    const struct rows_job *j = job;
    for (size_t at = row * j->cols; at < (row + 1) * j->cols; at++)
        j->x[at] *= j->factors[row];
}

void cpu_scale_rows(const struct device *dev, float *x, const float *factors, size_t rows,
                    size_t cols)
{
    (void)dev;
    for_rows(rows, cols, scale_row, &(struct rows_job){ x, factors, cols });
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
