/* From hidden states to what the scorers compare: means, lengths, context and the kernel. */
#include "nn/cpu/ops.h"

#include <math.h>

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
        const float factor = 1.0f / sqrtf(kernels_of(dev)->dot(row, row, dim) + UNIT_EPSILON);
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

void cpu_moments(const struct device *dev, float *moments, const float *x, size_t rows, size_t dim)
{
    (void)dev;
#pragma omp parallel for
    for (size_t first = 0; first < dim; first += COLUMN_BLOCK) {
        const size_t n = min_size(COLUMN_BLOCK, dim - first);
        double sums[COLUMN_BLOCK] = { 0 }, squares[COLUMN_BLOCK] = { 0 };
        for (size_t r = 0; r < rows; r++)
            for (size_t j = 0; j < n; j++) {
                const double value = x[r * dim + first + j];
                sums[j] += value;
                squares[j] += value * value;
            }
        for (size_t j = 0; j < n; j++) {
            const double mean = sums[j] / (double)rows;
            moments[first + j] = (float)mean;
            moments[dim + first + j] =
                (float)(1 / sqrt(squares[j] / (double)rows - mean * mean + VARIANCE_EPSILON));
        }
    }
}

void cpu_standardise_forward(const struct device *dev, float *x, const float *moments, size_t rows,
                             size_t dim)
{
    (void)dev;
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++)
        for (size_t j = 0; j < dim; j++)
            x[r * dim + j] = (x[r * dim + j] - moments[j]) * moments[dim + j];
}

/* LayerNorm's backward, down the columns: dx = (dz - mean(dz) - z * mean(dz * z)) / deviation. */
void cpu_standardise_backward(const struct device *dev, float *gradient, const float *z,
                              const float *moments, size_t rows, size_t dim)
{
#pragma omp parallel for
    for (size_t first = 0; first < dim; first += COLUMN_BLOCK) {
        const size_t n = min_size(COLUMN_BLOCK, dim - first);
        float sums[COLUMN_BLOCK] = { 0 }, products[COLUMN_BLOCK] = { 0 };
        kernels_of(dev)->column_sums(sums, gradient + first, NULL, rows, n, dim);
        kernels_of(dev)->column_sums(products, gradient + first, z + first, rows, n, dim);
        for (size_t r = 0; r < rows; r++)
            for (size_t j = 0, at = r * dim + first; j < n; j++, at++)
                gradient[at] = (gradient[at] - (sums[j] + z[at] * products[j]) / (float)rows) *
                               moments[dim + first + j];
    }
}

/* sum[word] = v[the word before] + decay * sum[the word before] */
static void side_forward(const struct device *dev, float *x, float *inverse, const float *v,
                         struct context shape, struct range words, size_t side)
{
    const size_t dim = shape.dim;
    for (size_t i = 0; i < words.end - words.first; i++) {
        float *sum = x + context_side(context_word(words, side, i), side, dim);
        const size_t before = context_word(words, side, i - 1); /* unused at the edge */
        for (size_t j = 0; j < dim; j++)
            sum[j] =
                i ? v[before * dim + j] + shape.decay * x[context_side(before, side, dim) + j] : 0;
    }
    for (size_t word = words.first; word < words.end; word++) {
        float *sum = x + context_side(word, side, dim);
        const float factor = 1.0f / sqrtf(kernels_of(dev)->dot(sum, sum, dim) + UNIT_EPSILON);
        for (size_t j = 0; j < dim; j++)
            sum[j] *= factor * shape.side_weight;
        inverse[2 * word + side] = factor;
    }
}

static void side_backward(const struct device *dev, float *dv, float *dx, const float *x,
                          const float *inverse, struct context shape, struct range words,
                          size_t side)
{
    const size_t dim = shape.dim, length = words.end - words.first;
    const float weight = shape.side_weight;
    for (size_t i = length; i-- > 1;) {
        const size_t word = context_word(words, side, i), before = context_word(words, side, i - 1);
        const float *y = x + context_side(word, side, dim);
        float *d_sum = dx + context_side(word, side, dim);
        const float *d_next =
            i + 1 < length ? dx + context_side(context_word(words, side, i + 1), side, dim) : NULL;
        const float along = kernels_of(dev)->dot(d_sum, y, dim) / (weight * weight);
        for (size_t j = 0; j < dim; j++) {
            d_sum[j] = (d_sum[j] - y[j] * along) * weight * inverse[2 * word + side] +
                       (d_next ? shape.decay * d_next[j] : 0);
            dv[before * dim + j] += d_sum[j];
        }
    }
}

void cpu_context_forward(const struct device *dev, float *x, float *inverse, const float *v,
                         struct context shape)
{
#pragma omp parallel for
    for (size_t s = 0; s < shape.n_sentences; s++) {
        const struct range words = shape.sentences[s];
        for (size_t word = words.first; word < words.end; word++)
            for (size_t j = 0; j < shape.dim; j++)
                x[3 * word * shape.dim + j] = shape.own_weight * v[word * shape.dim + j];
        for (size_t side = 0; side < 2; side++)
            side_forward(dev, x, inverse, v, shape, words, side);
    }
}

void cpu_context_backward(const struct device *dev, float *dv, float *dx, const float *x,
                          const float *inverse, struct context shape)
{
#pragma omp parallel for
    for (size_t s = 0; s < shape.n_sentences; s++) {
        const struct range words = shape.sentences[s];
        for (size_t word = words.first; word < words.end; word++)
            for (size_t j = 0; j < shape.dim; j++)
                dv[word * shape.dim + j] = shape.own_weight * dx[3 * word * shape.dim + j];
        for (size_t side = 0; side < 2; side++)
            side_backward(dev, dv, dx, x, inverse, shape, words, side);
    }
}

void cpu_kernel(const struct device *dev, float *dots, struct kernel kernel, size_t rows,
                size_t cols)
{
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++)
        kernels_of(dev)->kernel_row(dots + r * cols, kernel, kernel.row_classes[r], cols);
}
