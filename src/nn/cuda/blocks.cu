/* Many small products or solves, in one launch each. */
#include "nn/cuda/parallel.cuh"

/* A warp has a row of a. */
void cuda_paired_dots_forward(const struct device *dev, float *dots, const float *a, const float *b,
                              struct pairings pairings, size_t dim)
{
    for_each_warp(dev, pairings.count * pairings.longest, [=] __device__(size_t task) {
        const struct pairing p = pairings.items[task / pairings.longest];
        const size_t i = task % pairings.longest, n = range_size(p.b);
        for (size_t j = 0; i < range_size(p.a) && j < n; j++) {
            const float dot = warp_dot(a + (p.a.first + i) * dim, b + (p.b.first + j) * dim, dim);
            if (lane() == 0)
                dots[p.at + i * n + j] = dot;
        }
    });
}

/* The sum over some rows of x of x[row, col] times weights that lie `step` apart. */
__device__ static float weigh_rows(const float *x, struct range rows, size_t col, size_t dim,
                                   const float *weights, size_t step)
{
    float sum = 0;
    for (size_t k = 0; k < range_size(rows); k++)
        sum += weights[k * step] * x[(rows.first + k) * dim + col];
    return sum;
}

void cuda_paired_dots_backward(const struct device *dev, float *da, float *db, const float *d_dots,
                               const float *a, const float *b, struct pairings pairings, size_t dim)
{
    const size_t rows = pairings.count * pairings.longest;
    for_each_cell(dev, rows, dim, [=] __device__(size_t task, size_t col) {
        const struct pairing p = pairings.items[task / pairings.longest];
        const size_t i = task % pairings.longest, n = range_size(p.b);
        if (i < range_size(p.a))
            da[(p.a.first + i) * dim + col] =
                weigh_rows(b, p.b, col, dim, d_dots + p.at + i * n, 1);
        if (i < n)
            db[(p.b.first + i) * dim + col] = weigh_rows(a, p.a, col, dim, d_dots + p.at + i, n);
    });
}

/* Gauss-Jordan elimination of [M + diag(shift), x], with a thread for each column. At each pivot,
 * all read its column and none writes there. */
__global__ static void exner_solve_blocks(float *all_x, float *room, const float *squares,
                                          size_t step, const float *shift, struct pairings blocks,
                                          size_t cols)
{
    const struct pairing block = blocks.items[blockIdx.x];
    const size_t first = block.a.first, n = range_size(block.a);
    float *x = all_x + first * cols, *m = room + first * blocks.longest;
    for (size_t i = threadIdx.x; i < n * n; i += BLOCK_THREADS)
        m[i] = squares[block.at + i / n * (step ? step : n) + i % n] +
               (shift && i / n == i % n ? shift[first + i / n] : 0.0f);
    for (size_t pivot = 0; pivot < n; pivot++) {
        __syncthreads();
        for (size_t j = pivot + 1 + threadIdx.x; j < n + cols; j += BLOCK_THREADS) {
            float *own = j < n ? m + j : x + (j - n);
            const size_t own_step = j < n ? n : cols;
            const float top = own[pivot * own_step] / m[pivot * n + pivot];
            for (size_t row = 0; row < n; row++)
                own[row * own_step] =
                    row == pivot ? top : own[row * own_step] - m[row * n + pivot] * top;
        }
    }
}

void cuda_solve_blocks(const struct device *dev, float *x, const float *squares, size_t step,
                       const float *shift, struct pairings blocks, size_t rows, size_t cols)
{
    float *room = scratch<float>(dev, OWN_SLOT, rows * blocks.longest);
    launch(dev, exner_solve_blocks, (unsigned)blocks.count, BLOCK_THREADS, x, room, squares, step,
           shift, blocks, cols);
}
