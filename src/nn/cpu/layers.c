/* The encoder's layers, attention aside. */
#include "nn/cpu/ops.h"

#include <string.h>

static void add_column_sums(const struct device *dev, float *sums, const float *a, const float *b,
                            size_t rows, size_t cols)
{
#pragma omp parallel for
    for (size_t j = 0; j < cols; j += COLUMN_BLOCK)
        kernels_of(dev)->column_sums(sums + j, a + j, b ? b + j : NULL, rows,
                                     min_size(COLUMN_BLOCK, cols - j), cols);
}

void cpu_linear_forward(const struct device *dev, float *y, const float *x,
                        const struct linear *layer, size_t rows)
{
#pragma omp parallel for
    for (size_t i = 0; i < rows; i++)
        memcpy(y + i * layer->out, layer->bias.value, layer->out * sizeof *y);
    cpu_gemm(dev, y, x, layer->weight.value,
             (struct gemm){ rows, layer->out, layer->in, .transpose_b = true, .add = true });
}

/* d weight += dy^T x;  d bias += dy's column sums;  dx = dy weight */
void cpu_linear_backward(const struct device *dev, float *dx, const float *dy, const float *x,
                         const struct linear *layer, size_t rows, bool add_to_dx)
{
    add_column_sums(dev, layer->bias.grad, dy, NULL, rows, layer->out);
    cpu_gemm(dev, layer->weight.grad, dy, x,
             (struct gemm){ layer->out, layer->in, rows, .transpose_a = true, .add = true });
    cpu_gemm(dev, dx, dy, layer->weight.value,
             (struct gemm){ rows, layer->in, layer->out, .add = add_to_dx });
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
    add_column_sums(dev, tables->types.grad, dy, NULL, batch->n_tokens, dim);
}

void cpu_norm_forward(const struct device *dev, float *y, float *x, float *rstd,
                      const float *residual, const struct norm *layer, struct dropout dropout,
                      size_t rows)
{
    const struct cpu_kernels *kernels = kernels_of(dev);
#pragma omp parallel for
    for (size_t i = 0; i < rows; i++) {
        const size_t at = i * layer->dim;
        if (dropout.rate > 0)
            kernels->dropout(x + at, x + at, dropout, at, layer->dim);
        rstd[i] = kernels->norm(y + at, x + at, residual ? residual + at : NULL, layer);
    }
}

void cpu_norm_backward(const struct device *dev, float *dx, float *d_residual, const float *dy,
                       const float *standardised, const float *rstd, const struct norm *layer,
                       struct dropout dropout, size_t rows)
{
    const struct cpu_kernels *kernels = kernels_of(dev);
    add_column_sums(dev, layer->scale.grad, dy, standardised, rows, layer->dim);
    add_column_sums(dev, layer->shift.grad, dy, NULL, rows, layer->dim);
#pragma omp parallel for
    for (size_t i = 0; i < rows; i++) {
        const size_t at = i * layer->dim;
        kernels->norm_backward(d_residual + at, dy + at, standardised + at, rstd[i], layer);
        kernels->dropout(dx + at, d_residual + at, dropout, at, layer->dim);
    }
}

void cpu_gelu_forward(const struct device *dev, float *y, const float *x, size_t n)
{
#pragma omp parallel for
    for (size_t at = 0; at < n; at += CHUNK)
        kernels_of(dev)->gelu(y + at, x + at, min_size(CHUNK, n - at));
}

void cpu_gelu_backward(const struct device *dev, float *dx, const float *dy, const float *x,
                       size_t n)
{
#pragma omp parallel for
    for (size_t at = 0; at < n; at += CHUNK)
        kernels_of(dev)->gelu_backward(dx + at, dy + at, x + at, min_size(CHUNK, n - at));
}

void cpu_dropout(const struct device *dev, float *x, struct dropout dropout, size_t n)
{
    if (dropout.rate == 0)
        return;
#pragma omp parallel for
    for (size_t at = 0; at < n; at += CHUNK)
        kernels_of(dev)->dropout(x + at, x + at, dropout, at, min_size(CHUNK, n - at));
}
