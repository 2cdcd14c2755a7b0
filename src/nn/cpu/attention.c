/* Attention over packed sentences. A task is one head of one sentence. It takes its queries in
 * blocks, so that the probabilities stay on the stack and in cache. */
#include "nn/cpu/ops.h"

#include <math.h>

#define BLOCK ((size_t)32) /* queries */

struct head {
    const struct cpu_kernels *kernels;
    struct attention shape;
    size_t index, first_token, length;
    size_t dim;     /* the row step of y; that of qkv is three times it */
    size_t q, k, v; /* where the head starts in qkv */
    size_t y;       /* and in y */
    float scale;
};

static struct head head_of(const struct device *dev, const struct batch *batch,
                           struct attention shape, size_t task)
{
    const struct range tokens = batch->sentences[task / shape.n_heads];
    const size_t index = task % shape.n_heads, dim = shape.n_heads * shape.head_size;
    const size_t q = 3 * dim * tokens.first + index * shape.head_size;
    return (struct head){
        .kernels = kernels_of(dev),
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

static struct view rows_of(const float *at, size_t row_step)
{
    return (struct view){ at, row_step, 1 };
}

static struct view transpose_of(const float *at, size_t row_step)
{
    return (struct view){ at, 1, row_step };
}

/* p [n, length] = softmax(scale * Q K^T), for the n queries from `first`. */
static void probabilities(float *p, const struct head *h, const float *qkv, size_t first, size_t n)
{
    const size_t step = 3 * h->dim;
    h->kernels->small_gemm(p,
                           (struct small_gemm){ n, h->length, h->shape.head_size, h->length,
                                                rows_of(qkv + h->q + first * step, step),
                                                transpose_of(qkv + h->k, step), h->scale, false });
    for (size_t i = 0; i < n; i++)
        h->kernels->softmax(p + i * h->length, h->length);
}

/* Applies the dropout mask of those queries to x [n, length]. */
static void drop(float *x, const struct head *h, size_t first, size_t n)
{
    for (size_t i = 0; i < n && h->shape.dropout.rate > 0; i++, x += h->length) {
        const size_t row = (h->first_token + first + i) * h->shape.n_heads + h->index;
        h->kernels->dropout(x, x, h->shape.dropout, row * NN_MAX_SENTENCE, h->length);
    }
}

static void head_forward(float *y, const float *qkv, const struct head *h)
{
    float p[BLOCK * NN_MAX_SENTENCE];
    for (size_t first = 0; first < h->length; first += BLOCK) {
        const size_t n = min_size(BLOCK, h->length - first);
        probabilities(p, h, qkv, first, n);
        drop(p, h, first, n);
        h->kernels->small_gemm(y + h->y + first * h->dim,
                               (struct small_gemm){ n, h->shape.head_size, h->length, h->dim,
                                                    rows_of(p, h->length),
                                                    rows_of(qkv + h->v, 3 * h->dim), 1.0f, false });
    }
}

static void head_backward(float *d_qkv, const float *dy, const float *qkv, const struct head *h)
{
    void (*const multiply)(float *, struct small_gemm) = h->kernels->small_gemm;
    const size_t length = h->length, size = h->shape.head_size, step = 3 * h->dim;
    float p[BLOCK * NN_MAX_SENTENCE], ds[BLOCK * NN_MAX_SENTENCE];
    for (size_t first = 0; first < length; first += BLOCK) {
        const size_t n = min_size(BLOCK, length - first), q = h->q + first * step;
        const struct view d_out = rows_of(dy + h->y + first * h->dim, h->dim);
        const bool add = first > 0; /* every block of queries adds to dK and dV */
        probabilities(p, h, qkv, first, n);

        /* dP = dropout(dy V^T), then through the softmax to dS */
        multiply(ds, (struct small_gemm){ n, length, size, length, d_out,
                                          transpose_of(qkv + h->v, step), 1.0f, false });
        drop(ds, h, first, n);
        for (size_t i = 0; i < n; i++)
            h->kernels->softmax_backward(ds + i * length, p + i * length, length);

        /* dV = dropout(P)^T dy;  dQ = scale * dS K;  dK = scale * dS^T Q */
        drop(p, h, first, n);
        multiply(d_qkv + h->v, (struct small_gemm){ length, size, n, step, transpose_of(p, length),
                                                    d_out, 1.0f, add });
        multiply(d_qkv + q, (struct small_gemm){ n, size, length, step, rows_of(ds, length),
                                                 rows_of(qkv + h->k, step), h->scale, false });
        multiply(d_qkv + h->k, (struct small_gemm){ length, size, n, step, transpose_of(ds, length),
                                                    rows_of(qkv + q, step), h->scale, add });
    }
}

void cpu_attention_forward(const struct device *dev, float *y, const float *qkv,
                           const struct batch *batch, struct attention shape)
{
#pragma omp parallel for schedule(guided)
    for (size_t task = 0; task < batch->n_sentences * shape.n_heads; task++) {
        const struct head head = head_of(dev, batch, shape, task);
        head_forward(y, qkv, &head);
    }
}

void cpu_attention_backward(const struct device *dev, float *d_qkv, const float *dy,
                            const float *qkv, const struct batch *batch, struct attention shape)
{
#pragma omp parallel for schedule(guided)
    for (size_t task = 0; task < batch->n_sentences * shape.n_heads; task++) {
        const struct head head = head_of(dev, batch, shape, task);
        head_backward(d_qkv, dy, qkv, &head);
    }
}
