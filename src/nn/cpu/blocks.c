/* Many small products or solves in one op. */
#include "nn/cpu/ops.h"

#include <string.h>

void cpu_paired_dots_forward(const struct device *dev, float *dots, const float *a, const float *b,
                             struct pairings pairings, size_t dim)
{
    for (const struct pairing *p = pairings.items; p < pairings.items + pairings.count; p++)
        dots_forward(dev, dots + p->at, a + p->a.first * dim, b + p->b.first * dim,
                     range_size(p->a), range_size(p->b), dim);
}

void cpu_paired_dots_backward(const struct device *dev, float *da, float *db, const float *d_dots,
                              const float *a, const float *b, struct pairings pairings, size_t dim)
{
    for (const struct pairing *p = pairings.items; p < pairings.items + pairings.count; p++) {
        const size_t in_a = p->a.first * dim, in_b = p->b.first * dim;
        dots_backward(dev, da + in_a, db + in_b, d_dots + p->at, a + in_a, b + in_b,
                      range_size(p->a), range_size(p->b), dim);
    }
}

/* x [n, cols] = m^-1 x, by Gauss-Jordan elimination: a definite matrix needs no pivoting. */
static void eliminate(float *x, float *m, size_t n, size_t cols)
{
    for (size_t pivot = 0; pivot < n; pivot++)
        for (size_t row = 0; row < n; row++) {
            if (row == pivot)
                continue;
            const float factor = m[row * n + pivot] / m[pivot * n + pivot];
            for (size_t j = pivot + 1; j < n; j++)
                m[row * n + j] -= factor * m[pivot * n + j];
            for (size_t j = 0; j < cols; j++)
                x[row * cols + j] -= factor * x[pivot * cols + j];
        }
    for (size_t i = 0; i < n * cols; i++)
        x[i] /= m[i / cols * (n + 1)];
}

struct solve_job {
    float *x;
    const float *squares, *shift;
    const struct pairing *blocks;
    size_t step, cols;
};

static void solve_block(const void *job, size_t index)
{
    const struct solve_job *j = job;
    const struct pairing block = j->blocks[index];
    const size_t n = range_size(block.a), step = j->step ? j->step : n;
    float m[NN_MAX_BLOCK * NN_MAX_BLOCK];
    for (size_t row = 0; row < n; row++) {
        memcpy(m + row * n, j->squares + block.at + row * step, n * sizeof *m);
        m[row * (n + 1)] += j->shift ? j->shift[block.a.first + row] : 0;
    }
    eliminate(j->x + block.a.first * j->cols, m, n, j->cols);
}

void cpu_solve_blocks(const struct device *dev, float *x, const float *squares, size_t step,
                      const float *shift, struct pairings blocks, size_t rows, size_t cols)
{
    (void)dev, (void)rows;
    parallel_for(blocks.count, 1, solve_block,
                 &(struct solve_job){ x, squares, shift, blocks.items, step, cols });
}
