/* The encoder's embeddings, norms and elementwise ops. */
#include "nn/cpu/ops.h"

#include <omp.h>

void cpu_add_column_sums(const struct device *dev, float *sums, const float *a, const float *b,
                         size_t rows, size_t cols)
{
    /* One wide block for each thread, so that it reads long runs. */
    const size_t width =
        count_parts(cols, COLUMN_BLOCK * (size_t)omp_get_max_threads()) * COLUMN_BLOCK;
#pragma omp parallel for
    for (size_t j = 0; j < cols; j += width)
        kernels_of(dev)->column_sums(sums + j, a + j, b ? b + j : NULL, rows,
                                     min_size(width, cols - j), cols);
}

void cpu_embed_forward(const struct device *dev, float *y, const struct embeddings *tables,
                       const struct batch *batch)
{
    (void)dev;
    const size_t dim = tables->dim;
#pragma omp parallel for
    for (size_t s = 0; s < batch->n_sentences; s++) {
        const struct range tokens = batch->sentences[s];
        for (size_t t = tokens.first; t < tokens.end; t++) {
            const float *word = tables->words.value + batch->ids[t] * dim;
            const float *position = tables->positions.value + (t - tokens.first) * dim;
            for (size_t j = 0; j < dim; j++)
                y[t * dim + j] = word[j] + tables->types.value[j] + position[j];
        }
    }
}

static void add_row(float *y, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] += x[i];
}

void cpu_embed_backward(const struct device *dev, const float *dy, const struct embeddings *tables,
                        const struct batch *batch)
{
    const size_t dim = tables->dim;
#pragma omp parallel for
    for (size_t j = 0; j < dim; j += COLUMN_BLOCK)
        for (size_t s = 0; s < batch->n_sentences; s++) {
            const struct range tokens = batch->sentences[s];
            const size_t n = min_size(COLUMN_BLOCK, dim - j);
            for (size_t t = tokens.first; t < tokens.end; t++) {
                const float *row = dy + t * dim + j;
                add_row(tables->positions.grad + (t - tokens.first) * dim + j, row, n);
                if (tables->words.grad)
                    add_row(tables->words.grad + batch->ids[t] * dim + j, row, n);
            }
        }
    cpu_add_column_sums(dev, tables->types.grad, dy, NULL, batch->n_tokens, dim);
}

void cpu_norm_forward(const struct device *dev, float *y, struct norm_input input,
                      const struct norm *layer, size_t rows)
{
    const struct cpu_kernels *kernels = kernels_of(dev);
#pragma omp parallel for
    for (size_t i = 0; i < rows; i++) {
        const size_t at = i * layer->dim;
        float *x = input.x + at;
        if (input.dropout.rate > 0)
            kernels->dropout(x, x, input.dropout, at, layer->dim);
        input.rstd[i] =
            kernels->norm(y + at, x, input.residual ? input.residual + at : NULL, layer);
    }
}

void cpu_norm_backward(const struct device *dev, float *dx, float *d_residual, const float *dy,
                       const float *standardised, const float *rstd, const struct norm *layer,
                       struct dropout dropout, size_t rows)
{
    const struct cpu_kernels *kernels = kernels_of(dev);
    cpu_add_column_sums(dev, layer->scale.grad, dy, standardised, rows, layer->dim);
    cpu_add_column_sums(dev, layer->shift.grad, dy, NULL, rows, layer->dim);
#pragma omp parallel for
    for (size_t i = 0; i < rows; i++) {
        const size_t at = i * layer->dim;
        kernels->norm_backward(d_residual + at, dy + at, standardised + at, rstd[i], layer);
        kernels->dropout(dx + at, d_residual + at, dropout, at, layer->dim);
    }
}

void cpu_gelu_backward(const struct device *dev, float *du, const float *dy, const float *u,
                       size_t n)
{
#pragma omp parallel for
    for (size_t at = 0; at < n; at += CHUNK)
        kernels_of(dev)->gelu_backward(du + at, dy + at, u + at, min_size(CHUNK, n - at));
}

void cpu_dropout(const struct device *dev, float *x, struct dropout dropout, size_t n)
{
    if (dropout.rate == 0)
        return;
#pragma omp parallel for
    for (size_t at = 0; at < n; at += CHUNK)
        kernels_of(dev)->dropout(x + at, x + at, dropout, at, min_size(CHUNK, n - at));
}
