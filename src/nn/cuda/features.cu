/* From hidden states to what the scorers compare: means, lengths, context and the kernel. */
#include "nn/cuda/parallel.cuh"

void cuda_pool_forward(const struct device *dev, float *y, const float *x,
                       const struct range *ranges, size_t rows, size_t dim)
{
    for_each_cell(dev, rows, dim, [=] __device__(size_t r, size_t j) {
        const struct range range = ranges[r];
        float sum = 0;
        for (size_t i = range.first; i < range.end; i++)
            sum += x[i * dim + j];
        y[r * dim + j] = sum / (float)range_size(range);
    });
}

void cuda_pool_backward(const struct device *dev, float *dx, const float *dy,
                        const struct range *ranges, size_t rows, size_t dim)
{
    for_each_cell(dev, rows, dim, [=] __device__(size_t r, size_t j) {
        const struct range range = ranges[r];
        const float share = dy[r * dim + j] / (float)range_size(range);
        for (size_t i = range.first; i < range.end; i++)
            dx[i * dim + j] += share;
    });
}

/* Scales x [dim] to this length, and keeps 1 / the length that it had. */
__device__ static void set_length(float *x, float *inverse, float length, size_t dim)
{
    const float factor = 1.0f / sqrtf(warp_dot(x, x, dim) + UNIT_EPSILON);
    FOR_LANE (j, dim)
        x[j] *= factor * length;
    if (lane() == 0)
        *inverse = factor;
}

/* dx = (dy - y (y . dy) / length^2) * length / |x| */
__device__ static void set_length_backward(float *gradient, const float *y, float inverse,
                                           float length, size_t dim)
{
    const float along = warp_dot(gradient, y, dim) / (length * length);
    FOR_LANE (j, dim)
        gradient[j] = (gradient[j] - y[j] * along) * length * inverse;
}

void cuda_unit_forward(const struct device *dev, float *x, float *inverse, size_t rows, size_t dim)
{
    for_each_warp(dev, rows,
                  [=] __device__(size_t r) { set_length(x + r * dim, inverse + r, 1, dim); });
}

void cuda_unit_backward(const struct device *dev, float *gradient, const float *y,
                        const float *inverse, size_t rows, size_t dim)
{
    for_each_warp(dev, rows, [=] __device__(size_t r) {
        set_length_backward(gradient + r * dim, y + r * dim, inverse[r], 1, dim);
    });
}

void cuda_moments(const struct device *dev, float *moments, const float *x, size_t rows, size_t dim)
{
    sum_columns<double>(
        dev, rows, dim,
        [=] __device__(double *sums, size_t at) {
            sums[0] += x[at];
            sums[1] += (double)x[at] * x[at];
        },
        [=] __device__(size_t j, const double *sums) {
            const double mean = sums[0] / (double)rows;
            moments[j] = (float)mean;
            moments[dim + j] =
                (float)(1 / sqrt(sums[1] / (double)rows - mean * mean + VARIANCE_EPSILON));
        });
}

void cuda_standardise_forward(const struct device *dev, float *x, const float *moments, size_t rows,
                              size_t dim)
{
    for_each_cell(dev, rows, dim, [=] __device__(size_t r, size_t j) {
        x[r * dim + j] = (x[r * dim + j] - moments[j]) * moments[dim + j];
    });
}

/* dx = (dz - mean(dz) - z * mean(dz * z)) / deviation */
void cuda_standardise_backward(const struct device *dev, float *gradient, const float *z,
                               const float *moments, size_t rows, size_t dim)
{
    float *means = scratch<float>(dev, OWN_SLOT, 2 * dim);
    sum_columns<float>(
        dev, rows, dim,
        [=] __device__(float *sums, size_t at) {
            sums[0] += gradient[at];
            sums[1] += gradient[at] * z[at];
        },
        [=] __device__(size_t j, const float *sums) {
            means[j] = sums[0] / (float)rows;
            means[dim + j] = sums[1] / (float)rows;
        });
    for_each_cell(dev, rows, dim, [=] __device__(size_t r, size_t j) {
        const size_t at = r * dim + j;
        gradient[at] = (gradient[at] - means[j] - z[at] * means[dim + j]) * moments[dim + j];
    });
}

/* A warp for each side of each sentence: sum[word] = v[the word before] + decay * sum[that word] */
void cuda_context_forward(const struct device *dev, float *x, float *inverse, const float *v,
                          struct context shape)
{
    for_each_warp(dev, 2 * shape.n_sentences, [=] __device__(size_t task) {
        const struct range words = shape.sentences[task / 2];
        const size_t side = task % 2, dim = shape.dim;
        FOR_LANE (j, dim) {
            float sum = 0;
            for (size_t i = 0; i < range_size(words); i++) {
                const size_t word = context_word(words, side, i);
                x[context_side(word, side, dim) + j] = sum;
                sum = v[word * dim + j] + shape.decay * sum;
                if (side == 0)
                    x[3 * word * dim + j] = shape.own_weight * v[word * dim + j];
            }
        }
        for (size_t word = words.first; word < words.end; word++)
            set_length(x + context_side(word, side, dim), inverse + 2 * word + side,
                       shape.side_weight, dim);
    });
}

/* Both sides add to dv, so one warp has the whole sentence. */
void cuda_context_backward(const struct device *dev, float *dv, float *dx, const float *x,
                           const float *inverse, struct context shape)
{
    for_each_warp(dev, shape.n_sentences, [=] __device__(size_t s) {
        const struct range words = shape.sentences[s];
        const size_t dim = shape.dim;
        for (size_t word = words.first; word < words.end; word++) {
            FOR_LANE (j, dim)
                dv[word * dim + j] = shape.own_weight * dx[3 * word * dim + j];
            for (size_t side = 0; side < 2; side++) {
                const size_t at = context_side(word, side, dim);
                set_length_backward(dx + at, x + at, inverse[2 * word + side], shape.side_weight,
                                    dim);
            }
        }
        for (size_t side = 0; side < 2; side++)
            FOR_LANE (j, dim) {
                float d_sum = 0;
                for (size_t i = range_size(words); i-- > 1;) {
                    d_sum = dx[context_side(context_word(words, side, i), side, dim) + j] +
                            shape.decay * d_sum;
                    dv[context_word(words, side, i - 1) * dim + j] += d_sum;
                }
            }
    });
}

void cuda_kernel(const struct device *dev, float *dots, struct kernel kernel, size_t rows,
                 size_t cols)
{
    for_each_cell(dev, rows, cols, [=] __device__(size_t r, size_t j) {
        dots[r * cols + j] =
            expf(kernel.sharpness * (dots[r * cols + j] - 1.0f)) *
            (kernel.row_classes[r] == kernel.col_classes[j] ? 1.0f : kernel.mismatch);
    });
}
