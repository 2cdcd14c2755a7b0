/* What a head adds to the encoder: the LSTM cell, the gate and the CRF. */
#include "nn/sequence.h"

#include "nn/cpu/ops.h"

#define CALL_COST 16 /* of a unit's calls into libm, as for_rows() counts */

struct lstm_job {
    size_t size;
    float *gates;
    const float *c_before;
    float *h, *new_c; /* forward */
    float *dc;        /* backward */
    const float *dh, *c;
};

static void lstm_row(const void *job, size_t r)
{
    const struct lstm_job *j = job;
    for (size_t i = 0, at = r * j->size; i < j->size; i++, at++)
        j->h[at] = lstm_unit_forward(j->new_c + at, j->gates + 4 * r * j->size + i,
                                     j->c_before ? j->c_before[at] : 0.0f, j->size);
}

void cpu_lstm_forward(const struct device *dev, float *h, float *c, float *gates,
                      const float *c_before, size_t rows, size_t size)
{
    (void)dev;
    for_rows(rows, CALL_COST * size, lstm_row,
             &(struct lstm_job){ size, gates, c_before, .h = h, .new_c = c });
}

static void lstm_row_backward(const void *job, size_t r)
{
    const struct lstm_job *j = job;
    for (size_t i = 0, at = r * j->size; i < j->size; i++, at++)
        lstm_unit_backward(j->gates + 4 * r * j->size + i, j->dc + at, j->dh[at], j->c[at],
                           j->c_before ? j->c_before[at] : 0.0f, j->size);
}

void cpu_lstm_backward(const struct device *dev, float *gates, float *dc, const float *dh,
                       const float *c, const float *c_before, size_t rows, size_t size)
{
    (void)dev;
    for_rows(rows, CALL_COST * size, lstm_row_backward,
             &(struct lstm_job){ size, gates, c_before, .dc = dc, .dh = dh, .c = c });
}

struct gate_job {
    size_t dim;
    float *w;
    const float *both;
    float *y, *d_both;
    const float *dy;
};

static void gate_row(const void *job, size_t r)
{
    const struct gate_job *j = job;
    for (size_t at = r * j->dim; at < (r + 1) * j->dim; at++)
        j->y[at] = gate_unit_forward(j->w + at, j->both + r * j->dim + at, j->dim);
}

void cpu_gate_forward(const struct device *dev, float *y, float *w, const float *both, size_t rows,
                      size_t dim)
{
    (void)dev;
    for_rows(rows, dim, gate_row, &(struct gate_job){ dim, w, both, .y = y });
}

static void gate_row_backward(const void *job, size_t r)
{
    const struct gate_job *j = job;
    for (size_t at = r * j->dim; at < (r + 1) * j->dim; at++)
        gate_unit_backward(j->d_both + r * j->dim + at, j->w + at, j->dy[at],
                           j->both + r * j->dim + at, j->dim);
}

void cpu_gate_backward(const struct device *dev, float *d_both, float *w, const float *dy,
                       const float *both, size_t rows, size_t dim)
{
    (void)dev;
    for_rows(rows, dim, gate_row_backward,
             &(struct gate_job){ dim, w, both, .d_both = d_both, .dy = dy });
}

struct crf_job {
    float *losses, *scores;
    const struct crf *crf;
};

/* Replaces a sentence's scores by the probability of each tag at each word. */
static void crf_sentence(const void *job, size_t sentence)
{
    const struct crf_job *j = job;
    const struct crf *crf = j->crf;
    const struct range words = crf->sentences[sentence];
    const size_t n = crf->n_tags;
    for (size_t w = words.first; w < words.end; w++)
        for (size_t tag = 0; tag < n; tag++)
            crf_forward_at(crf, j->scores, words, w, tag);
    const float total = crf_total(crf, words);
    for (size_t w = words.end; w-- > words.first;)
        for (size_t tag = 0; tag < n; tag++)
            j->scores[w * n + tag] = crf_marginal_at(crf, j->scores, words, w, tag, total);
    j->losses[sentence] = crf_sentence_loss(crf, words, total);
}

static void crf_move_gradient(const void *job, size_t move)
{
    const struct crf_job *j = job;
    const size_t n = j->crf->n_tags + 1;
    j->crf->moves.grad[move] +=
        j->crf->weight * crf_move_surplus(j->crf, j->scores, move / n, move % n);
}

static void crf_word_gradient(const void *job, size_t w)
{
    const struct crf_job *j = job;
    for (size_t tag = 0; tag < j->crf->n_tags; tag++)
        j->scores[w * j->crf->n_tags + tag] =
            j->crf->weight * crf_surplus(j->crf, j->scores, w, tag);
}

void cpu_crf_loss(const struct device *dev, float *losses, float *scores, const struct crf *crf)
{
    (void)dev;
    const struct crf_job job = { losses, scores, crf };
    parallel_for(crf->n_sentences, 1, crf_sentence, &job);
    for_rows((crf->n_tags + 1) * (crf->n_tags + 1), crf->n_words, crf_move_gradient, &job);
    for_rows(crf->n_words, crf->n_tags, crf_word_gradient, &job);
}
