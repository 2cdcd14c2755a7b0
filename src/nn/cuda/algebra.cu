/* Linear algebra. cuBLAS is column-major, so it sees each of our matrices as its transpose: our
 * lower triangle is its upper one, and our right side its left. */
#include "nn/cuda/parallel.cuh"

static const float zero = 0.0f, one = 1.0f, minus_one = -1.0f;

static cublasOperation_t operation(bool transposed)
{
    return transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* c^T = op(b)^T op(a)^T */
void gemm_in(const struct device *dev, gemm_form form, void *c, const void *a, const void *b,
             struct gemm shape)
{
    const int m = (int)shape.m, n = (int)shape.n, k = (int)shape.k;
    if (m > 0 && n > 0 && is_working(dev))
        check(dev,
              cublasGemmEx(state_of(dev)->blas, operation(shape.transpose_b),
                           operation(shape.transpose_a), n, m, k, shape.negated ? &minus_one : &one,
                           b, form.operands, shape.transpose_b ? k : n, a, form.operands,
                           shape.transpose_a ? m : k, shape.add ? &one : &zero, c, form.result, n,
                           form.compute, CUBLAS_GEMM_DEFAULT));
}

void cuda_gemm(const struct device *dev, float *c, const float *a, const float *b,
               struct gemm shape)
{
    gemm_in(dev, { CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F }, c, a, b, shape);
}

/* The lower triangle of g [n, n] += factor * z^T z for z [k, n]; or, if `by_rows`, factor * z z^T
 * for z [n, k]. Rows of both are `step` apart. */
static void add_square(const struct device *dev, float *g, const float *z, float factor, size_t n,
                       size_t k, size_t step, bool by_rows)
{
    if (n > 0 && is_working(dev))
        check(dev, cublasSsyrk(state_of(dev)->blas, CUBLAS_FILL_MODE_UPPER, operation(by_rows),
                               (int)n, (int)k, &factor, z, (int)step, &one, g, (int)step));
}

void cuda_add_gram(const struct device *dev, float *g, const float *z, size_t rows, size_t n)
{
    add_square(dev, g, z, 1.0f, n, rows, n, false);
}

/* The op `triangular_solve`, with rows of both matrices `step` apart. */
static void solve(const struct device *dev, float *b, const float *l, size_t rows, size_t n,
                  size_t step, bool transposed)
{
    if (rows > 0 && is_working(dev))
        check(dev, cublasStrsm(state_of(dev)->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER,
                               operation(transposed), CUBLAS_DIAG_NON_UNIT, (int)n, (int)rows, &one,
                               l, (int)step, b, (int)step));
}

void cuda_triangular_solve(const struct device *dev, float *b, const float *l, size_t rows,
                           size_t n, bool transposed)
{
    solve(dev, b, l, rows, n, n, transposed);
}

/* Cholesky of up to 32 rows, a column at a time, with a lane for each row. */
__global__ static void exner_small_cholesky(float *a, unsigned n, size_t step)
{
    __shared__ float l[WARP][WARP + 1];
    const unsigned row = lane();
    for (unsigned col = 0; col < n; col++) {
        const bool mine = row >= col && row < n;
        float rest = mine ? a[row * step + col] : 0.0f;
        for (unsigned k = 0; mine && k < col; k++)
            rest -= l[row][k] * l[col][k];
        const float pivot = __shfl_sync(ALL_LANES, rest, (int)col);
        if (mine)
            a[row * step + col] = l[row][col] = pivot > 0 ? rest / sqrtf(pivot) : NAN;
        __syncthreads();
    }
}

/* By blocks, where cuSOLVER would bring three more large libraries:
 * L11 = chol(A11);  L21 = A21 L11^-T;  then the same on A22 - L21 L21^T. */
void cuda_cholesky(const struct device *dev, float *a, size_t n)
{
    for (size_t first = 0; first < n; first += WARP) {
        const size_t size = min_size(WARP, n - first), rest = n - first - size;
        float *corner = a + first * (n + 1);
        launch(dev, exner_small_cholesky, 1, WARP, corner, (unsigned)size, n);
        if (rest == 0)
            break;
        float *below = corner + size * n;
        solve(dev, below, corner, rest, size, n, true);
        add_square(dev, below + size, below, -1.0f, rest, size, n, true);
    }
}

/* A^-1 = I L^-T L^-1 */
void cuda_cholesky_invert(const struct device *dev, float *l, size_t n)
{
    float *factor = (float *)allocate(dev, n * n * sizeof *l, &state_of(dev)->failure);
    for_each_cell(dev, n, n, [=] __device__(size_t i, size_t j) {
        factor[i * n + j] = l[i * n + j];
        l[i * n + j] = i == j ? 1.0f : 0.0f;
    });
    solve(dev, l, factor, n, n, n, true);
    solve(dev, l, factor, n, n, n, false);
    cuda_release(dev, factor);
}

void cuda_scale(const struct device *dev, float *y, const float *x, float factor, size_t n)
{
    for_each(dev, n, [=] __device__(size_t i) { y[i] = factor * x[i]; });
}

void cuda_add(const struct device *dev, float *y, const float *x, float factor, size_t n)
{
    for_each(dev, n, [=] __device__(size_t i) { y[i] += factor * x[i]; });
}

void cuda_multiply(const struct device *dev, float *y, const float *x, float factor, size_t n)
{
    for_each(dev, n, [=] __device__(size_t i) { y[i] *= factor * x[i]; });
}

void cuda_scale_rows(const struct device *dev, float *x, const float *factors, size_t rows,
                     size_t cols)
{
    for_each_cell(dev, rows, cols,
                  [=] __device__(size_t r, size_t j) { x[r * cols + j] *= factors[r]; });
}

void cuda_add_diagonal(const struct device *dev, float *a, const float *values, float constant,
                       size_t n)
{
    for_each(dev, n, [=] __device__(size_t i) { a[i * n + i] += values ? values[i] : constant; });
}

void cuda_keep_blocks(const struct device *dev, float *a, const struct range *blocks,
                      size_t n_blocks, size_t n)
{
    for_each_cell(dev, n_blocks, n, [=] __device__(size_t b, size_t j) {
        const struct range block = blocks[b];
        for (size_t i = block.first; i < block.end && (j < block.first || j >= block.end); i++)
            a[i * n + j] = 0;
    });
}
