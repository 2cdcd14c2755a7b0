/* The encoder's embeddings, norms and elementwise ops. */
#include "nn/cpu/ops.h"

struct sums_job {
    const struct cpu_kernels *kernels;
    float *sums;
    const float *a, *b;
    size_t rows, cols, width;
};

static void sum_columns(const void *job, size_t block)
{
    const struct sums_job *j = job;
    const size_t col = block * j->width;
    j->kernels->column_sums(j->sums + col, j->a + col, j->b ? j->b + col : NULL, j->rows,
                            min_size(j->width, j->cols - col), j->cols);
}

/* One wide block for each thread, so that it reads long runs. */
void cpu_add_column_sums(const struct device *dev, float *sums, const float *a, const float *b,
                         size_t rows, size_t cols)
{
    const size_t width = count_parts(cols, COLUMN_BLOCK * threads_count()) * COLUMN_BLOCK;
    parallel_for(count_parts(cols, width), 1, sum_columns,
                 &(struct sums_job){ kernels_of(dev), sums, a, b, rows, cols, width });
}

void cpu_finish_sums(const struct device *dev)
{
    (void)dev;
}

void cpu_from_floats(const struct device *dev, void *y, const float *x, size_t n)
{
    cpu_scale(dev, y, x, 1, n);
}

void cpu_to_floats(const struct device *dev, float *y, const void *x, size_t n)
{
    cpu_scale(dev, y, x, 1, n);
}

struct embed_job {
    const struct embeddings *tables;
    const struct batch *batch;
    float *y;
    const float *dy;
};

static void embed_sentence(const void *job, size_t sentence)
{
    const struct embed_job *j = job;
    const struct embeddings *tables = j->tables;
    const struct range tokens = j->batch->sentences[sentence];
    const size_t dim = tables->dim;
    for (size_t t = tokens.first; t < tokens.end; t++) {
        const float *own = tables->words.value + j->batch->ids[t] * dim;
        const float *position =
            tables->positions.value + (tables->first_position + t - tokens.first) * dim;
        const float *type = tables->types.value;
        for (size_t i = 0; i < dim; i++)
            j->y[t * dim + i] = own[i] + (type ? type[i] : 0.0f) + position[i];
    }
}

void cpu_embed_forward(const struct device *dev, void *y, const struct embeddings *tables,
                       const struct batch *batch)
{
    (void)dev;
    parallel_for(batch->n_sentences, 1, embed_sentence,
                 &(struct embed_job){ tables, batch, .y = y });
}

static void add_row(float *y, const float *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] += x[i];
}

static void embed_columns_backward(const void *job, size_t block)
{
    const struct embed_job *j = job;
    const struct embeddings *tables = j->tables;
    const size_t dim = tables->dim, col = block * COLUMN_BLOCK, n = block_width(dim, block);
    for (size_t s = 0; s < j->batch->n_sentences; s++) {
        const struct range tokens = j->batch->sentences[s];
        for (size_t t = tokens.first; t < tokens.end; t++) {
            const float *row = j->dy + t * dim + col;
            const size_t position = tables->first_position + t - tokens.first;
            add_row(tables->positions.grad + position * dim + col, row, n);
            if (tables->words.grad)
                add_row(tables->words.grad + j->batch->ids[t] * dim + col, row, n);
        }
    }
}

void cpu_embed_backward(const struct device *dev, const void *dy, const struct embeddings *tables,
                        const struct batch *batch)
{
    for_column_blocks(tables->dim, embed_columns_backward,
                      &(struct embed_job){ tables, batch, .dy = dy });
    if (tables->types.grad)
        cpu_add_column_sums(dev, tables->types.grad, dy, NULL, batch->n_tokens, tables->dim);
}

struct norm_job {
    const struct cpu_kernels *kernels;
    float *y;
    struct norm_input input;
    const struct norm *layer;
};

static void norm_row(const void *job, size_t row)
{
    const struct norm_job *j = job;
    const struct norm_input *input = &j->input;
    const size_t at = row * j->layer->dim;
    float *x = (float *)input->x + at;
    const float *residual = input->residual;
    if (input->dropout.rate > 0)
        j->kernels->dropout(x, x, dropout_of_row(input->dropout, row), at, j->layer->dim);
    const float rstd = j->kernels->norm(j->y + at, x, residual ? residual + at : NULL, j->layer);
    if (input->rstd)
        input->rstd[row] = rstd;
}

void cpu_norm_forward(const struct device *dev, void *y, struct norm_input input,
                      const struct norm *layer, size_t rows)
{
    for_rows(rows, layer->dim, norm_row, &(struct norm_job){ kernels_of(dev), y, input, layer });
}

struct norm_backward_job {
    const struct cpu_kernels *kernels;
    float *dx, *d;
    struct norm_input input;
    const struct norm *layer;
};

static void norm_row_backward(const void *job, size_t row)
{
    const struct norm_backward_job *j = job;
    const size_t dim = j->layer->dim, at = row * dim;
    const float *standardised = j->input.x;
    float *d = j->d + at;
    j->kernels->norm_backward(d, d, standardised + at, j->input.rstd[row], j->layer);
    j->kernels->dropout(j->dx + at, d, dropout_of_row(j->input.dropout, row), at, dim);
}

void cpu_norm_backward(const struct device *dev, void *dx, void *d, struct norm_input input,
                       const struct norm *layer, size_t rows)
{
    cpu_add_column_sums(dev, layer->scale.grad, d, input.x, rows, layer->dim);
    cpu_add_column_sums(dev, layer->shift.grad, d, NULL, rows, layer->dim);
    for_rows(rows, layer->dim, norm_row_backward,
             &(struct norm_backward_job){ kernels_of(dev), dx, d, input, layer });
}

struct gelu_job {
    const struct cpu_kernels *kernels;
    float *d;
    const float *u;
    size_t n;
};

static void gelu_chunk_backward(const void *job, size_t chunk)
{
    const struct gelu_job *j = job;
    const size_t at = chunk * CHUNK;
    j->kernels->gelu_backward(j->d + at, j->d + at, j->u + at, chunk_size(j->n, chunk));
}

void cpu_gelu_backward(const struct device *dev, float *d, const float *u, size_t n)
{
    for_chunks(n, gelu_chunk_backward, &(struct gelu_job){ kernels_of(dev), d, u, n });
}

struct dropout_job {
    const struct cpu_kernels *kernels;
    float *x;
    struct dropout dropout;
    size_t cols;
};

static void drop_row(const void *job, size_t row)
{
    const struct dropout_job *j = job;
    const size_t at = row * j->cols;
    j->kernels->dropout(j->x + at, j->x + at, dropout_of_row(j->dropout, row), at, j->cols);
}

void cpu_dropout(const struct device *dev, void *x, struct dropout dropout, size_t rows,
                 size_t cols)
{
    if (dropout.rate != 0)
        for_rows(rows, cols, drop_row, &(struct dropout_job){ kernels_of(dev), x, dropout, cols });
}
