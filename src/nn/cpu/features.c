/* From hidden states to what the scorers compare: means, lengths, context and the kernel. */
#include "nn/cpu/ops.h"

#include <math.h>

struct pool_job {
    const struct device *dev;
    float *to;
    const float *from;
    const struct range *ranges;
    size_t dim;
};

static void pool_row(const void *job, size_t r)
{
    const struct pool_job *j = job;
    const size_t dim = j->dim, count = range_size(j->ranges[r]);
    float *mean = j->to + r * dim;
    for (size_t i = 0; i < dim; i++)
        mean[i] = 0;
    kernels_of(j->dev)->column_sums(mean, j->from + j->ranges[r].first * dim, NULL, count, dim,
                                    dim);
    for (size_t i = 0; i < dim; i++)
        mean[i] /= (float)count;
}

void cpu_pool_forward(const struct device *dev, float *y, const float *x,
                      const struct range *ranges, size_t rows, size_t dim)
{
    for_rows(rows, dim, pool_row, &(struct pool_job){ dev, y, x, ranges, dim });
}

static void pool_row_backward(const void *job, size_t r)
{
    const struct pool_job *j = job;
    const float share = 1.0f / (float)range_size(j->ranges[r]);
    for (size_t row = j->ranges[r].first; row < j->ranges[r].end; row++)
        for (size_t i = 0; i < j->dim; i++)
            j->to[row * j->dim + i] += share * j->from[r * j->dim + i];
}

void cpu_pool_backward(const struct device *dev, float *dx, const float *dy,
                       const struct range *ranges, size_t rows, size_t dim)
{
    for_rows(rows, dim, pool_row_backward, &(struct pool_job){ dev, dx, dy, ranges, dim });
}

/* Of the ops that rescale x [rows, dim] by its rows' lengths or its columns' moments. */
struct rescale_job {
    const struct device *dev;
    size_t rows, dim;
    float *x, *new_factors;        /* what is written; in backward, x is the gradient */
    const float *values, *factors; /* what is only read */
};

static void unit_row(const void *job, size_t r)
{
    const struct rescale_job *j = job;
    float *row = j->x + r * j->dim;
    const float factor = 1.0f / sqrtf(kernels_of(j->dev)->dot(row, row, j->dim) + UNIT_EPSILON);
    for (size_t i = 0; i < j->dim; i++)
        row[i] *= factor;
    j->new_factors[r] = factor;
}

void cpu_unit_forward(const struct device *dev, float *x, float *inverse, size_t rows, size_t dim)
{
    for_rows(rows, dim, unit_row,
             &(struct rescale_job){ dev, rows, dim, x, .new_factors = inverse });
}

/* dx = (dy - y (y . dy)) / |x| */
static void unit_row_backward(const void *job, size_t r)
{
    const struct rescale_job *j = job;
    float *row = j->x + r * j->dim;
    const float *y = j->values + r * j->dim, along = kernels_of(j->dev)->dot(row, y, j->dim);
    for (size_t i = 0; i < j->dim; i++)
        row[i] = (row[i] - y[i] * along) * j->factors[r];
}

void cpu_unit_backward(const struct device *dev, float *gradient, const float *y,
                       const float *inverse, size_t rows, size_t dim)
{
    for_rows(rows, dim, unit_row_backward,
             &(struct rescale_job){ dev, rows, dim, gradient, .values = y, .factors = inverse });
}

static void column_moments(const void *job, size_t block)
{
    const struct rescale_job *j = job;
    const size_t first = block * COLUMN_BLOCK, n = block_width(j->dim, block);
    double sums[COLUMN_BLOCK] = { 0 }, squares[COLUMN_BLOCK] = { 0 };
    for (size_t r = 0; r < j->rows; r++)
        for (size_t i = 0; i < n; i++) {
            const double value = j->values[r * j->dim + first + i];
            sums[i] += value;
            squares[i] += value * value;
        }
    for (size_t i = 0; i < n; i++) {
        const double mean = sums[i] / (double)j->rows;
        j->new_factors[first + i] = (float)mean;
        j->new_factors[j->dim + first + i] =
            (float)(1 / sqrt(squares[i] / (double)j->rows - mean * mean + VARIANCE_EPSILON));
    }
}

void cpu_moments(const struct device *dev, float *moments, const float *x, size_t rows, size_t dim)
{
    for_column_blocks(dim, column_moments,
                      &(struct rescale_job){ dev, rows, dim, .new_factors = moments, .values = x });
}

static void standardise_row(const void *job, size_t r)
{
    const struct rescale_job *j = job;
    float *row = j->x + r * j->dim;
    for (size_t i = 0; i < j->dim; i++)
        row[i] = (row[i] - j->factors[i]) * j->factors[j->dim + i];
}

void cpu_standardise_forward(const struct device *dev, float *x, const float *moments, size_t rows,
                             size_t dim)
{
    for_rows(rows, dim, standardise_row,
             &(struct rescale_job){ dev, rows, dim, x, .factors = moments });
}

/* LayerNorm's backward, down the columns: dx = (dz - mean(dz) - z * mean(dz * z)) / deviation. */
static void standardise_columns_backward(const void *job, size_t block)
{
    const struct rescale_job *j = job;
    const size_t rows = j->rows, dim = j->dim, first = block * COLUMN_BLOCK;
    const size_t n = block_width(dim, block);
    float sums[COLUMN_BLOCK] = { 0 }, products[COLUMN_BLOCK] = { 0 }, *gradient = j->x + first;
    const float *z = j->values + first, *inverse = j->factors + dim + first;
    kernels_of(j->dev)->column_sums(sums, gradient, NULL, rows, n, dim);
    kernels_of(j->dev)->column_sums(products, gradient, z, rows, n, dim);
    for (size_t r = 0; r < rows; r++)
        for (size_t i = 0, at = r * dim; i < n; i++, at++)
            gradient[at] =
                (gradient[at] - (sums[i] + z[at] * products[i]) / (float)rows) * inverse[i];
}

void cpu_standardise_backward(const struct device *dev, float *gradient, const float *z,
                              const float *moments, size_t rows, size_t dim)
{
    for_column_blocks(
        dim, standardise_columns_backward,
        &(struct rescale_job){ dev, rows, dim, gradient, .values = z, .factors = moments });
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

struct context_job {
    const struct device *dev;
    float *x, *inverse;
    const float *v;
    struct context shape;
};

static void sentence_context(const void *job, size_t sentence)
{
    const struct context_job *j = job;
    const struct context shape = j->shape;
    const struct range words = shape.sentences[sentence];
    for (size_t w = words.first; w < words.end; w++)
        for (size_t i = 0; i < shape.dim; i++)
            j->x[3 * w * shape.dim + i] = shape.own_weight * j->v[w * shape.dim + i];
    for (size_t side = 0; side < 2; side++)
        side_forward(j->dev, j->x, j->inverse, j->v, shape, words, side);
}

void cpu_context_forward(const struct device *dev, float *x, float *inverse, const float *v,
                         struct context shape)
{
    parallel_for(shape.n_sentences, 1, sentence_context,
                 &(struct context_job){ dev, x, inverse, v, shape });
}

struct context_backward_job {
    const struct device *dev;
    float *dv, *dx;
    const float *x, *inverse;
    struct context shape;
};

static void sentence_context_backward(const void *job, size_t sentence)
{
    const struct context_backward_job *j = job;
    const struct context shape = j->shape;
    const struct range words = shape.sentences[sentence];
    for (size_t w = words.first; w < words.end; w++)
        for (size_t i = 0; i < shape.dim; i++)
            j->dv[w * shape.dim + i] = shape.own_weight * j->dx[3 * w * shape.dim + i];
    for (size_t side = 0; side < 2; side++)
        side_backward(j->dev, j->dv, j->dx, j->x, j->inverse, shape, words, side);
}

void cpu_context_backward(const struct device *dev, float *dv, float *dx, const float *x,
                          const float *inverse, struct context shape)
{
    parallel_for(shape.n_sentences, 1, sentence_context_backward,
                 &(struct context_backward_job){ dev, dv, dx, x, inverse, shape });
}

struct kernel_job {
    const struct device *dev;
    float *dots;
    struct kernel kernel;
    size_t cols;
};

static void kernel_row(const void *job, size_t r)
{
    const struct kernel_job *j = job;
    kernels_of(j->dev)->kernel_row(j->dots + r * j->cols, j->kernel, j->kernel.row_classes[r],
                                   j->cols);
}

void cpu_kernel(const struct device *dev, float *dots, struct kernel kernel, size_t rows,
                size_t cols)
{
    for_rows(rows, cols, kernel_row, &(struct kernel_job){ dev, dots, kernel, cols });
}
