/* The encoder's embeddings and dropout, and the way into and out of its activations. */
#include "nn/cuda/sums.cuh"

template <typename To, typename From>
static void convert(const struct device *dev, To *y, const From *x, size_t n)
{
    for_each_eight(dev, 1, n, [=] __device__(size_t, size_t at) {
        store8(y + at, load8(x + at, n - at), n - at);
    });
}

void cuda_from_floats(const struct device *dev, void *y, const float *x, size_t n)
{
    device_is_narrow(dev) ? convert(dev, (bf16 *)y, x, n) : convert(dev, (float *)y, x, n);
}

void cuda_to_floats(const struct device *dev, float *y, const void *x, size_t n)
{
    device_is_narrow(dev) ? convert(dev, y, (const bf16 *)x, n)
                          : convert(dev, y, (const float *)x, n);
}

template <typename T>
static void embed(const struct device *dev, void *y, struct embeddings e, struct batch b)
{
    for_each_warp(dev, b.n_sentences * b.longest, [=] __device__(size_t slot) {
        const struct range tokens = b.sentences[slot / b.longest];
        const size_t position = slot % b.longest, t = tokens.first + position;
        if (t >= tokens.end)
            return;
        FOR_LANE_EIGHTS (j, e.dim) {
            eight sum = load8(e.words.value + b.ids[t] * e.dim + j, e.dim - j);
            sum += load8_if(e.types.value, j, e.dim - j);
            sum += load8(e.positions.value + (e.first_position + position) * e.dim + j, e.dim - j);
            store8((T *)y + t * e.dim + j, sum, e.dim - j);
        }
    });
}

void cuda_embed_forward(const struct device *dev, void *y, const struct embeddings *tables,
                        const struct batch *batch)
{
    IN_FORM(embed, dev, y, *tables, *batch);
}

/* A word's first token gathers the gradients of all its tokens, in order, so that no two threads
 * add to one number. A warp looks through the ids 32 at a time, for its own 256 columns. */
template <typename T>
__global__ static void exner_word_gradient(float *grad, const T *dy, struct batch batch, size_t dim)
{
    const size_t token = blockIdx.x, j = 8 * ((size_t)blockIdx.y * WARP + lane());
    const uint32_t id = batch.ids[token];
    eight sum = {};
    for (size_t first = 0; first < batch.n_tokens; first += WARP) {
        const bool same = first + lane() < batch.n_tokens && batch.ids[first + lane()] == id;
        for (unsigned hits = __ballot_sync(ALL_LANES, same); hits; hits &= hits - 1) {
            const size_t other = first + (size_t)__ffs((int)hits) - 1;
            if (other < token)
                return;
            if (j < dim)
                sum += load8(dy + other * dim + j, dim - j);
        }
    }
    if (j < dim)
        store8(grad + id * dim + j, sum += load8(grad + id * dim + j, dim - j), dim - j);
}

template <typename T>
static void embed_backward(const struct device *dev, const void *gradient, struct embeddings e,
                           struct batch b)
{
    const T *dy = (const T *)gradient;
    const size_t dim = e.dim;
    float *d_positions = e.positions.grad + e.first_position * dim;
    if (e.words.grad)
        launch(dev, exner_word_gradient<T>,
               dim3((unsigned)b.n_tokens, blocks_for(dim, (size_t)8 * WARP)), WARP, e.words.grad,
               dy, b, dim);
    for_each_cell(dev, b.longest, dim, [=] __device__(size_t position, size_t j) {
        float sum = 0;
        for (size_t s = 0; s < b.n_sentences; s++)
            if (position < range_size(b.sentences[s]))
                sum += (float)dy[(b.sentences[s].first + position) * dim + j];
        d_positions[position * dim + j] += sum;
    });
    if (e.types.grad)
        add_column_sums<T>(dev, e.types.grad, dy, b.n_tokens, dim);
}

void cuda_embed_backward(const struct device *dev, const void *dy, const struct embeddings *tables,
                         const struct batch *batch)
{
    IN_FORM(embed_backward, dev, dy, *tables, *batch);
}

template <typename T>
static void drop(const struct device *dev, void *x, struct dropout dropout, size_t rows,
                 size_t cols)
{
    for_each_eight(dev, rows, cols, [=] __device__(size_t row, size_t j) {
        const size_t at = row * cols + j;
        const eight values = load8((T *)x + at, cols - j);
        store8((T *)x + at, dropped(values, dropout_of_row(dropout, row), at), cols - j);
    });
}

void cuda_dropout(const struct device *dev, void *x, struct dropout dropout, size_t rows,
                  size_t cols)
{
    if (dropout.rate > 0)
        IN_FORM(drop, dev, x, dropout, rows, cols);
}
