/* The formulas of the LSTM cell, the gate and the CRF, one element at a time. A backend adds the
 * loops. */
#pragma once

#include "nn/device.h"

#include <math.h>

NN_INLINE float sigmoid(float x)
{
    return 1.0f / (1.0f + expf(-x));
}

/* libm's own tanh is several times slower. */
NN_INLINE float squash(float x)
{
    return 2.0f * sigmoid(2.0f * x) - 1.0f;
}

/* One unit, whose four gates lie `size` apart. Returns h. */
NN_INLINE float lstm_unit_forward(float *c, float *gates, float c_before, size_t size)
{
    const float i = gates[0] = sigmoid(gates[0]);
    const float f = gates[size] = sigmoid(gates[size]);
    const float g = gates[2 * size] = squash(gates[2 * size]);
    const float o = gates[3 * size] = sigmoid(gates[3 * size]);
    *c = f * c_before + i * g;
    return o * squash(*c);
}

NN_INLINE void lstm_unit_backward(float *gates, float *dc, float dh, float c, float c_before,
                                  size_t size)
{
    const float i = gates[0], f = gates[size], g = gates[2 * size], o = gates[3 * size];
    const float shown = squash(c), d = *dc + dh * o * (1 - shown * shown);
    gates[0] = d * g * i * (1 - i);
    gates[size] = d * c_before * f * (1 - f);
    gates[2 * size] = d * i * (1 - g * g);
    gates[3 * size] = dh * shown * o * (1 - o);
    *dc = d * f;
}

/* One element, whose two inputs lie `dim` apart. */
NN_INLINE float gate_unit_forward(float *w, const float *both, size_t dim)
{
    *w = sigmoid(*w);
    return *w * both[0] + (1 - *w) * both[dim];
}

NN_INLINE void gate_unit_backward(float *d_both, float *w, float dy, const float *both, size_t dim)
{
    d_both[0] = *w * dy;
    d_both[dim] = (1 - *w) * dy;
    *w *= (1 - *w) * dy * (both[0] - both[dim]);
}

/* The log of the sum over i of exp(before[i] + moves[i]): all the ways into one tag. */
NN_INLINE float crf_arrival(const float *before, const float *moves, size_t n_tags)
{
    float top = -INFINITY, sum = 0;
    for (size_t i = 0; i < n_tags; i++)
        top = before[i] + moves[i] > top ? before[i] + moves[i] : top;
    for (size_t i = 0; i < n_tags; i++)
        sum += before[i] + moves[i] == -INFINITY ? 0.0f : expf(before[i] + moves[i] - top);
    return top + logf(sum);
}

/* The share of an arrival that came by one move. */
NN_INLINE float crf_share(float before, float move, float arrival)
{
    return before + move == -INFINITY ? 0.0f : expf(before + move - arrival);
}

NN_INLINE const float *crf_moves_to(const struct crf *crf, size_t tag)
{
    return crf->moves.value + tag * (crf->n_tags + 1);
}

/* forward[word, tag] = the log of the weight of all paths up to there, over that of the right path
 * up to there. So the numbers stay small, and the last of them is the loss. */
NN_INLINE void crf_forward_at(const struct crf *crf, const float *scores, struct range words,
                              size_t word, size_t tag)
{
    const size_t n = crf->n_tags, right = crf->tags[word], at = word * n + tag;
    const bool opens = word == words.first;
    const float right_step =
        crf_moves_to(crf, right)[opens ? n : crf->tags[word - 1]] + scores[word * n + right];
    crf->arrival[at] = opens
                           ? crf_moves_to(crf, tag)[n]
                           : crf_arrival(crf->forward + (word - 1) * n, crf_moves_to(crf, tag), n);
    crf->forward[at] = crf->arrival[at] + scores[at] - right_step;
}

NN_INLINE float crf_total(const struct crf *crf, struct range words)
{
    const size_t n = crf->n_tags;
    return crf_arrival(crf->forward + (words.end - 1) * n, crf_moves_to(crf, n), n);
}

NN_INLINE float crf_sentence_loss(const struct crf *crf, struct range words, float total)
{
    return crf->weight * (total - crf_moves_to(crf, crf->n_tags)[crf->tags[words.end - 1]]);
}

/* The probability of a tag at a word, from those at the next word: each passes its own back in the
 * shares in which it arrived. */
NN_INLINE float crf_marginal_at(const struct crf *crf, const float *marginals, struct range words,
                                size_t word, size_t tag, float total)
{
    const size_t n = crf->n_tags;
    const float here = crf->forward[word * n + tag];
    if (word + 1 == words.end)
        return crf_share(here, crf_moves_to(crf, n)[tag], total);
    float sum = 0;
    for (size_t to = 0, at = (word + 1) * n; to < n; to++, at++)
        sum += marginals[at] * crf_share(here, crf_moves_to(crf, to)[tag], crf->arrival[at]);
    return sum;
}

/* The gradient of a word's score: how often its tag is expected, less how often it is right. */
NN_INLINE float crf_surplus(const struct crf *crf, const float *marginals, size_t word, size_t tag)
{
    return marginals[word * crf->n_tags + tag] - (crf->tags[word] == tag ? 1.0f : 0.0f);
}

/* The same for a move, over every sentence. */
NN_INLINE float crf_move_surplus(const struct crf *crf, const float *marginals, size_t to,
                                 size_t from)
{
    const size_t n = crf->n_tags;
    const float move = crf_moves_to(crf, to)[from];
    float sum = 0;
    for (size_t s = 0; s < crf->n_sentences && move > -INFINITY && (to < n || from < n); s++) {
        const struct range words = crf->sentences[s];
        if (from == n)
            sum += crf_surplus(crf, marginals, words.first, to);
        else if (to == n)
            sum += crf_surplus(crf, marginals, words.end - 1, from);
        for (size_t word = words.first + 1; word < words.end && to < n && from < n; word++) {
            const float share =
                crf_share(crf->forward[(word - 1) * n + from], move, crf->arrival[word * n + to]);
            const bool right = crf->tags[word] == to && crf->tags[word - 1] == from;
            sum += marginals[word * n + to] * share - (right ? 1.0f : 0.0f);
        }
    }
    return sum;
}
