/* The encoder's embeddings, norms and dropout. */
#include "nn/cuda/parallel.cuh"

void add_column_sums(const struct device *dev, float *totals, const float *x, size_t rows,
                     size_t cols)
{
    sum_columns<float>(
        dev, rows, cols, [=] __device__(float *sums, size_t at) { sums[0] += x[at]; },
        [=] __device__(size_t j, const float *sums) { totals[j] += sums[0]; });
}

void cuda_embed_forward(const struct device *dev, float *y, const struct embeddings *tables,
                        const struct batch *batch)
{
    const struct embeddings e = *tables;
    const struct batch b = *batch;
    for_each_warp(dev, b.n_sentences * b.longest, [=] __device__(size_t slot) {
        const struct range tokens = b.sentences[slot / b.longest];
        const size_t position = slot % b.longest, t = tokens.first + position;
        if (t >= tokens.end)
            return;
        const float *word = e.words.value + b.ids[t] * e.dim;
        const float *place = e.positions.value + (e.first_position + position) * e.dim;
        FOR_LANE (j, e.dim)
            y[t * e.dim + j] = word[j] + (e.types.value ? e.types.value[j] : 0.0f) + place[j];
    });
}

/* A word's first token gathers the gradients of all its tokens, in order, so that no two threads
 * add to one number. A warp looks through the ids 32 at a time, for its own 32 columns. */
__global__ static void exner_word_gradient(float *grad, const float *dy, struct batch batch,
                                           size_t dim)
{
    const size_t token = blockIdx.x, j = (size_t)blockIdx.y * BLOCK_THREADS + threadIdx.x;
    const uint32_t id = batch.ids[token];
    float sum = 0;
    for (size_t first = 0; first < batch.n_tokens; first += WARP) {
        const bool same = first + lane() < batch.n_tokens && batch.ids[first + lane()] == id;
        for (unsigned hits = __ballot_sync(ALL_LANES, same); hits; hits &= hits - 1) {
            const size_t other = first + (size_t)__ffs((int)hits) - 1;
            if (other < token)
                return;
            sum += j < dim ? dy[other * dim + j] : 0.0f;
        }
    }
    if (j < dim)
        grad[id * dim + j] += sum;
}

void cuda_embed_backward(const struct device *dev, const float *dy, const struct embeddings *tables,
                         const struct batch *batch)
{
    const struct batch b = *batch;
    const size_t dim = tables->dim;
    float *d_positions = tables->positions.grad + tables->first_position * dim;
    if (tables->words.grad)
        launch(dev, exner_word_gradient, dim3((unsigned)b.n_tokens, blocks_for(dim, BLOCK_THREADS)),
               BLOCK_THREADS, tables->words.grad, dy, b, dim);
    for_each_cell(dev, b.longest, dim, [=] __device__(size_t position, size_t j) {
        float sum = 0;
        for (size_t s = 0; s < b.n_sentences; s++)
            if (position < range_size(b.sentences[s]))
                sum += dy[(b.sentences[s].first + position) * dim + j];
        d_positions[position * dim + j] += sum;
    });
    if (tables->types.grad)
        add_column_sums(dev, tables->types.grad, dy, b.n_tokens, dim);
}

void bias_norm_forward(const struct device *dev, float *y, struct norm_input input,
                       const float *bias, struct norm layer, size_t rows)
{
    for_each_warp(dev, rows, [=] __device__(size_t r) {
        const size_t dim = layer.dim, at = r * dim;
        float *x = input.x + at, sum = 0, squares = 0;
        FOR_LANE (j, dim) {
            const float kept =
                (x[j] + (bias ? bias[j] : 0.0f)) * keep_factor(input.dropout, at + j);
            sum += x[j] = kept + (input.residual ? input.residual[at + j] : 0.0f);
        }
        const float mean = warp_sum(sum) / (float)dim;
        FOR_LANE (j, dim)
            squares += (x[j] - mean) * (x[j] - mean);
        const float rstd = 1.0f / sqrtf(warp_sum(squares) / (float)dim + layer.epsilon);
        FOR_LANE (j, dim) {
            const float z = x[j] = (x[j] - mean) * rstd;
            y[at + j] = z * layer.scale.value[j] + layer.shift.value[j];
        }
        if (lane() == 0)
            input.rstd[r] = rstd;
    });
}

void cuda_norm_forward(const struct device *dev, float *y, struct norm_input input,
                       const struct norm *layer, size_t rows)
{
    bias_norm_forward(dev, y, input, NULL, *layer, rows);
}

/* With g = dy * scale and z standardised: d sum = rstd * (g - mean(g) - z * mean(g * z)). */
void cuda_norm_backward(const struct device *dev, float *dx, float *d_residual, const float *dy,
                        const float *z, const float *rstd, const struct norm *layer,
                        struct dropout dropout, size_t rows)
{
    const struct tensor scale = layer->scale, shift = layer->shift;
    const size_t dim = layer->dim;
    sum_columns<float>(
        dev, rows, dim,
        [=] __device__(float *sums, size_t at) {
            sums[0] += dy[at] * z[at];
            sums[1] += dy[at];
        },
        [=] __device__(size_t j, const float *sums) {
            scale.grad[j] += sums[0];
            shift.grad[j] += sums[1];
        });
    for_each_warp(dev, rows, [=] __device__(size_t r) {
        const size_t at = r * dim;
        float sum_g = 0, sum_gz = 0;
        FOR_LANE (j, dim) {
            const float g = dy[at + j] * scale.value[j];
            sum_g += g;
            sum_gz += g * z[at + j];
        }
        const float mean_g = warp_sum(sum_g) / (float)dim, mean_gz = warp_sum(sum_gz) / (float)dim;
        FOR_LANE (j, dim) {
            const float d_sum =
                rstd[r] * (dy[at + j] * scale.value[j] - mean_g - z[at + j] * mean_gz);
            d_residual[at + j] = d_sum;
            dx[at + j] = d_sum * keep_factor(dropout, at + j);
        }
    });
}

void cuda_dropout(const struct device *dev, float *x, struct dropout dropout, size_t n)
{
    if (dropout.rate > 0)
        for_each(dev, n, [=] __device__(size_t i) { x[i] *= keep_factor(dropout, i); });
}
