/* Attention over packed sentences. A task is one head of one sentence. It takes its queries in
 * blocks, so that the probabilities stay on the stack and in cache. They are held transposed, as
 * [keys, QUERY_BLOCK]: a query is then a lane, and a softmax needs no sums across lanes. */
#include "nn/cpu/ops.h"

#include <string.h>

struct attention_job {
    const struct device *dev;
    const struct batch *batch;
    struct attention shape;
    const float *qkv, *dy;
    float *y, *d_qkv;
};

struct head {
    const struct cpu_kernels *kernels;
    struct attention shape;
    size_t index, first_token, length;
    size_t dim;     /* the row step of y; that of qkv is three times it */
    size_t q, k, v; /* where the head starts in qkv */
    size_t y;       /* and in y */
    float scale;
};

static struct head head_of(const struct attention_job *job, size_t task)
{
    struct attention shape = job->shape;
    const struct range tokens = job->batch->sentences[task / shape.n_heads];
    shape.dropout = dropout_of_row(shape.dropout, tokens.first);
    const size_t index = task % shape.n_heads, dim = shape.n_heads * shape.head_size;
    const size_t q = 3 * dim * tokens.first + index * shape.head_size;
    return (struct head){
        .kernels = kernels_of(job->dev),
        .shape = shape,
        .index = index,
        .first_token = tokens.first,
        .length = tokens.end - tokens.first,
        .dim = dim,
        .q = q,
        .k = q + dim,
        .v = q + 2 * dim,
        .y = dim * tokens.first + index * shape.head_size,
        .scale = 1.0f / sqrtf((float)shape.head_size),
    };
}

/* x = scale * keys queries^T, for n queries, and 0 in the spare lanes. */
static void against_keys(float *x, const struct head *h, const float *keys, struct view queries,
                         size_t n, float scale)
{
    if (n < QUERY_BLOCK)
        memset(x, 0, h->length * QUERY_BLOCK * sizeof *x);
    h->kernels->small_gemm(x,
                           (struct small_gemm){ h->length, n, h->shape.head_size, QUERY_BLOCK,
                                                rows_of(keys, 3 * h->dim), queries, scale, false });
}

#define MAX_DIAGONALS (NN_MAX_SENTENCE + QUERY_BLOCK)

/* A distance is the same along each diagonal of a block. This one meets lane 0 at that key. */
static size_t diagonal_at(const struct head *h, size_t key)
{
    return h->length - 1 - key;
}

/* Where each diagonal's weight lies in the bias, for the queries from `first`. */
static void find_weights(uint32_t *weights, const struct head *h, size_t first)
{
    for (size_t i = 0; i < h->length + QUERY_BLOCK; i++)
        weights[i] = (uint32_t)(distance_class((unsigned)(first + i), (unsigned)h->length - 1) *
                                    h->shape.n_heads +
                                h->index);
}

static void add_bias(float *logits, const struct head *h, size_t first)
{
    uint32_t weights[MAX_DIAGONALS];
    float biases[MAX_DIAGONALS];
    find_weights(weights, h, first);
    for (size_t i = 0; i < h->length + QUERY_BLOCK; i++)
        biases[i] = h->shape.bias.value[weights[i]];
    for (size_t key = 0; key < h->length; key++)
        for (size_t lane = 0; lane < QUERY_BLOCK; lane++)
            logits[key * QUERY_BLOCK + lane] += biases[diagonal_at(h, key) + lane];
}

/* Adds each of n queries' part of the bias's gradient to its row of the room. */
static void add_bias_backward(const float *d_logits, const struct head *h, size_t first, size_t n)
{
    const size_t step = NN_DISTANCES * h->shape.n_heads;
    float *rows = h->shape.bias_room + (h->first_token + first) * step;
    uint32_t weights[MAX_DIAGONALS];
    find_weights(weights, h, first);
    for (size_t key = 0; key < h->length; key++)
        for (size_t lane = 0; lane < n; lane++)
            rows[lane * step + weights[diagonal_at(h, key) + lane]] +=
                d_logits[key * QUERY_BLOCK + lane];
}

/* p = softmax(scale * Q K^T + bias)^T, for the n queries from `first`. */
static void probabilities(float *p, const struct head *h, const float *qkv, size_t first, size_t n)
{
    const size_t step = 3 * h->dim;
    against_keys(p, h, qkv + h->k, transpose_of(qkv + h->q + first * step, step), n, h->scale);
    if (h->shape.bias.value)
        add_bias(p, h, first);
    h->kernels->block_softmax(p, h->length, n);
}

/* Applies the dropout mask of those queries. */
static void drop(float *x, const struct head *h, size_t first)
{
    const size_t n_heads = h->shape.n_heads, row = (h->first_token + first) * n_heads + h->index;
    if (h->shape.dropout.rate > 0)
        h->kernels->block_dropout(x, h->length, h->shape.dropout, row * NN_MAX_SENTENCE,
                                  n_heads * NN_MAX_SENTENCE);
}

/* A head's rows lie far apart, where the processor would not fetch them in time by itself. Past
 * the first rows, there is enough arithmetic to hide the wait. */
static void fetch_rows(const float *x, size_t step, const struct head *h)
{
    for (size_t i = 0; i < min_size(h->length, 2 * QUERY_BLOCK); i++)
        for (size_t j = 0; j < h->shape.head_size; j += LINE_CELLS)
            __builtin_prefetch(x + i * step + j, 0, 2);
}

static void fetch_head(const float *qkv, const struct head *h)
{
    fetch_rows(qkv + h->q, 3 * h->dim, h);
    fetch_rows(qkv + h->k, 3 * h->dim, h);
    fetch_rows(qkv + h->v, 3 * h->dim, h);
}

static void head_forward(float *y, const float *qkv, const struct head *h)
{
    _Alignas(64) float p[NN_MAX_SENTENCE * QUERY_BLOCK];
    for (size_t first = 0; first < h->length; first += QUERY_BLOCK) {
        const size_t n = min_size(QUERY_BLOCK, h->length - first);
        probabilities(p, h, qkv, first, n);
        drop(p, h, first);
        h->kernels->small_gemm(y + h->y + first * h->dim,
                               (struct small_gemm){ n, h->shape.head_size, h->length, h->dim,
                                                    transpose_of(p, QUERY_BLOCK),
                                                    rows_of(qkv + h->v, 3 * h->dim), 1.0f, false });
    }
}

static void head_backward(float *d_qkv, const float *dy, const float *qkv, const struct head *h)
{
    void (*const multiply)(float *, struct small_gemm) = h->kernels->small_gemm;
    const size_t length = h->length, size = h->shape.head_size, step = 3 * h->dim;
    _Alignas(64) float p[NN_MAX_SENTENCE * QUERY_BLOCK], ds[NN_MAX_SENTENCE * QUERY_BLOCK];
    for (size_t first = 0; first < length; first += QUERY_BLOCK) {
        const size_t n = min_size(QUERY_BLOCK, length - first), q = h->q + first * step;
        const float *d_out = dy + h->y + first * h->dim;
        const bool add = first > 0; /* every block of queries adds to dK and dV */
        probabilities(p, h, qkv, first, n);

        /* dP = dropout(dy V^T), then through the softmax to dS */
        against_keys(ds, h, qkv + h->v, transpose_of(d_out, h->dim), n, 1.0f);
        drop(ds, h, first);
        h->kernels->block_softmax_backward(ds, p, length);
        if (h->shape.bias.grad)
            add_bias_backward(ds, h, first, n);

        /* dV = dropout(P)^T dy;  dQ = scale * dS K;  dK = scale * dS^T Q */
        drop(p, h, first);
        multiply(d_qkv + h->v, (struct small_gemm){ length, size, n, step, rows_of(p, QUERY_BLOCK),
                                                    rows_of(d_out, h->dim), 1.0f, add });
        multiply(d_qkv + q,
                 (struct small_gemm){ n, size, length, step, transpose_of(ds, QUERY_BLOCK),
                                      rows_of(qkv + h->k, step), h->scale, false });
        multiply(d_qkv + h->k, (struct small_gemm){ length, size, n, step, rows_of(ds, QUERY_BLOCK),
                                                    rows_of(qkv + q, step), h->scale, add });
    }
}

static void task_forward(const void *job, size_t task)
{
    const struct attention_job *j = job;
    const struct head head = head_of(j, task);
    fetch_head(j->qkv, &head);
    head_forward(j->y, j->qkv, &head);
}

void cpu_attention_forward(const struct device *dev, float *y, const float *qkv,
                           const struct batch *batch, struct attention shape)
{
    parallel_for(batch->n_sentences * shape.n_heads, 1, task_forward,
                 &(struct attention_job){ dev, batch, shape, qkv, .y = y });
}

static void task_backward(const void *job, size_t task)
{
    const struct attention_job *j = job;
    const struct head head = head_of(j, task);
    fetch_head(j->qkv, &head);
    fetch_rows(j->dy + head.y, head.dim, &head);
    fetch_head(j->d_qkv, &head);
    head_backward(j->d_qkv, j->dy, j->qkv, &head);
}

void cpu_attention_backward(const struct device *dev, float *d_qkv, const float *dy,
                            const float *qkv, const struct batch *batch, struct attention shape)
{
    const size_t n_biases = NN_DISTANCES * shape.n_heads;
    if (shape.bias.grad)
        memset(shape.bias_room, 0, batch->n_tokens * n_biases * sizeof(float));
    parallel_for(batch->n_sentences * shape.n_heads, 1, task_backward,
                 &(struct attention_job){ dev, batch, shape, qkv, dy, .d_qkv = d_qkv });
    if (shape.bias.grad)
        cpu_add_column_sums(dev, shape.bias.grad, shape.bias_room, NULL, batch->n_tokens, n_biases);
}
