/* What a head adds to the encoder: the LSTM cell, the gate and the CRF. */
#include "nn/cuda/parallel.cuh"

extern "C" {
#include "nn/sequence.h"
}

void cuda_lstm_forward(const struct device *dev, float *h, float *c, float *gates,
                       const float *c_before, size_t rows, size_t size)
{
    for_each_cell(dev, rows, size, [=] __device__(size_t r, size_t j) {
        const size_t at = r * size + j;
        h[at] =
            lstm_unit_forward(c + at, gates + 4 * r * size + j, c_before ? c_before[at] : 0, size);
    });
}

void cuda_lstm_backward(const struct device *dev, float *gates, float *dc, const float *dh,
                        const float *c, const float *c_before, size_t rows, size_t size)
{
    for_each_cell(dev, rows, size, [=] __device__(size_t r, size_t j) {
        const size_t at = r * size + j;
        lstm_unit_backward(gates + 4 * r * size + j, dc + at, dh[at], c[at],
                           c_before ? c_before[at] : 0, size);
    });
}

void cuda_gate_forward(const struct device *dev, float *y, float *w, const float *both, size_t rows,
                       size_t dim)
{
    for_each_cell(dev, rows, dim, [=] __device__(size_t r, size_t j) {
        const size_t at = r * dim + j;
        y[at] = gate_unit_forward(w + at, both + r * dim + at, dim);
    });
}

void cuda_gate_backward(const struct device *dev, float *d_both, float *w, const float *dy,
                        const float *both, size_t rows, size_t dim)
{
    for_each_cell(dev, rows, dim, [=] __device__(size_t r, size_t j) {
        const size_t at = r * dim + j;
        gate_unit_backward(d_both + r * dim + at, w + at, dy[at], both + r * dim + at, dim);
    });
}

/* A block has a sentence, and its lanes the tags. Replaces the scores by the probability of each
 * tag at each word. */
__global__ static void exner_crf(float *losses, float *scores, struct crf crf)
{
    const struct range words = crf.sentences[blockIdx.x];
    const size_t n = crf.n_tags;
    for (size_t word = words.first; word < words.end; word++) {
        FOR_LANE (tag, n)
            crf_forward_at(&crf, scores, words, word, tag);
        __syncthreads();
    }
    const float total = crf_total(&crf, words);
    for (size_t word = words.end; word-- > words.first;) {
        FOR_LANE (tag, n)
            scores[word * n + tag] = crf_marginal_at(&crf, scores, words, word, tag, total);
        __syncthreads();
    }
    if (lane() == 0)
        losses[blockIdx.x] = crf_sentence_loss(&crf, words, total);
}

void cuda_crf_loss(const struct device *dev, float *losses, float *scores, const struct crf *shape)
{
    const struct crf crf = *shape;
    const size_t n = crf.n_tags;
    launch(dev, exner_crf, (unsigned)crf.n_sentences, WARP, losses, scores, crf);
    for_each_cell(dev, n + 1, n + 1, [=] __device__(size_t to, size_t from) {
        crf.moves.grad[to * (n + 1) + from] +=
            crf.weight * crf_move_surplus(&crf, scores, to, from);
    });
    for_each_cell(dev, crf.n_words, n, [=] __device__(size_t word, size_t tag) {
        scores[word * n + tag] = crf.weight * crf_surplus(&crf, scores, word, tag);
    });
}
