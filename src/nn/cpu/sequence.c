/* What a tagger adds to the encoder: the LSTM cell, the gate and the CRF. */
#include "nn/sequence.h"

#include "nn/cpu/ops.h"

void cpu_lstm_forward(const struct device *dev, float *h, float *c, float *gates,
                      const float *c_before, size_t rows, size_t size)
{
    (void)dev;
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++)
        for (size_t j = 0, at = r * size; j < size; j++, at++)
            h[at] = lstm_unit_forward(c + at, gates + 4 * r * size + j,
                                      c_before ? c_before[at] : 0.0f, size);
}

void cpu_lstm_backward(const struct device *dev, float *gates, float *dc, const float *dh,
                       const float *c, const float *c_before, size_t rows, size_t size)
{
    (void)dev;
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++)
        for (size_t j = 0, at = r * size; j < size; j++, at++)
            lstm_unit_backward(gates + 4 * r * size + j, dc + at, dh[at], c[at],
                               c_before ? c_before[at] : 0.0f, size);
}

void cpu_gate_forward(const struct device *dev, float *y, float *w, const float *both, size_t rows,
                      size_t dim)
{
    (void)dev;
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++)
        for (size_t at = r * dim; at < (r + 1) * dim; at++)
            y[at] = gate_unit_forward(w + at, both + r * dim + at, dim);
}

void cpu_gate_backward(const struct device *dev, float *d_both, float *w, const float *dy,
                       const float *both, size_t rows, size_t dim)
{
    (void)dev;
#pragma omp parallel for
    for (size_t r = 0; r < rows; r++)
        for (size_t at = r * dim; at < (r + 1) * dim; at++)
            gate_unit_backward(d_both + r * dim + at, w + at, dy[at], both + r * dim + at, dim);
}

/* Replaces a sentence's scores by the probability of each tag at each word. Returns its loss. */
static float crf_sentence(float *scores, const struct crf *crf, struct range words)
{
    const size_t n = crf->n_tags;
    for (size_t word = words.first; word < words.end; word++)
        for (size_t tag = 0; tag < n; tag++)
            crf_forward_at(crf, scores, words, word, tag);
    const float total = crf_total(crf, words);
    for (size_t word = words.end; word-- > words.first;)
        for (size_t tag = 0; tag < n; tag++)
            scores[word * n + tag] = crf_marginal_at(crf, scores, words, word, tag, total);
    return crf_sentence_loss(crf, words, total);
}

void cpu_crf_loss(const struct device *dev, float *losses, float *scores, const struct crf *crf)
{
    (void)dev;
    const size_t n = crf->n_tags;
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (size_t s = 0; s < crf->n_sentences; s++)
            losses[s] = crf_sentence(scores, crf, crf->sentences[s]);
#pragma omp for
        for (size_t i = 0; i < (n + 1) * (n + 1); i++)
            crf->moves.grad[i] +=
                crf->weight * crf_move_surplus(crf, scores, i / (n + 1), i % (n + 1));
#pragma omp for
        for (size_t i = 0; i < crf->n_words * n; i++)
            scores[i] = crf->weight * crf_surplus(crf, scores, i / n, i % n);
    }
}
