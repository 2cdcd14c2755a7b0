/* What a backend needs to fill the op table of nn/device.h, and the formulas that all share. */
#pragma once

#include "nn/device.h"

#include <math.h>

/* Every entry that a backend must have, by kind. */
/* clang-format off */
#define DEVICE_OPS(X) \
    /* the backend's main file */ \
    X(peak_gflops) \
    /* memory */ \
    X(alloc) X(release) X(upload) X(fetch) X(wait) X(zero) \
    /* linear */ \
    X(packed_size) X(pack) X(linear_forward) X(linear_backward) X(linear_norm_forward) \
    X(linear_norm_backward) X(linear_gelu_forward) X(linear_gelu_backward) \
    X(linear_attention_forward) X(linear_attention_backward) \
    /* layers */ \
    X(from_floats) X(to_floats) X(finish_sums) X(embed_forward) X(embed_backward) \
    X(norm_forward) X(norm_backward) X(dropout) \
    /* blocks */ \
    X(paired_dots_forward) X(paired_dots_backward) X(solve_blocks) \
    /* algebra */ \
    X(gemm) X(add_gram) X(scale) X(add) X(multiply) X(scale_rows) X(add_diagonal) \
    X(keep_blocks) X(cholesky) X(cholesky_invert) X(triangular_solve) \
    /* features */ \
    X(pool_forward) X(pool_backward) X(unit_forward) X(unit_backward) X(moments) \
    X(standardise_forward) X(standardise_backward) X(context_forward) X(context_backward) \
    X(kernel) \
    /* scoring */ \
    X(top_mean) X(top_softmax) X(weighted_sums) \
    /* losses */ \
    X(span_loss) X(neighbor_loss) X(tag_loss) \
    /* sequence */ \
    X(lstm_forward) X(lstm_backward) X(gate_forward) X(gate_backward) X(crf_loss) \
    /* optimizer */ \
    X(sum_squares) X(adamw)
/* clang-format on */

/* The type of the function that an entry points to. */
#define OP_TYPE(entry) __typeof__(*((struct device *)0)->entry)

/* Added to a squared length, and to a column's variance, before the root. */
#define UNIT_EPSILON 1e-12f
#define VARIANCE_EPSILON 1e-5

#define INVERSE_ROOT_2PI 0.3989422804f

/* Dropout zeroes an element whose bits are below this. */
NN_INLINE uint32_t dropout_threshold(struct dropout dropout)
{
    return (uint32_t)(dropout.rate * 0x1p32f);
}

/* MPNet's classes: half for keys after the query, and half for the rest. Of each half, 8 are exact,
 * and the others each start at sqrt(2) times the distance of the one before. */
NN_INLINE unsigned distance_class(unsigned query, unsigned key)
{
    const unsigned half = NN_DISTANCES / 2, exact = half / 2;
    const unsigned distance = key > query ? key - query : query - key;
    unsigned found = distance < exact ? distance : exact;
    for (unsigned square = 2 * exact * exact; found + 1 < half && square <= distance * distance;
         square *= 2)
        found++;
    return key > query ? half + found : found;
}

/* Side 0 of a word's context is the left one, and grows from a sentence's first word; side 1 grows
 * from its last. */
NN_INLINE size_t context_word(struct range words, size_t side, size_t distance)
{
    return side == 0 ? words.first + distance : words.end - 1 - distance;
}

/* Where that side of a word lies in the features. */
NN_INLINE size_t context_side(size_t word, size_t side, size_t dim)
{
    return (3 * word + 1 + side) * dim;
}

/* Eq. 12-13 at one position: log(1 + e^x) - target * x. Replaces x by the gradient. */
NN_INLINE float sigmoid_loss_at(float *x, float target)
{
    const float loss = fmaxf(*x, 0) + log1pf(expf(-fabsf(*x))) - target * *x;
    *x = 1.0f / (1.0f + expf(-*x)) - target;
    return loss;
}

/* What is the same for every weight in one AdamW step. */
struct adamw_factors {
    float grad_scale, beta1, beta2, keep, step_size, inverse_root_c2, epsilon;
};

/* With c = 1 - beta^step:  w = w (1 - lr * decay) - lr / c1 * m / (sqrt(v / c2) + epsilon) */
static inline struct adamw_factors adamw_factors_of(struct adamw settings)
{
    const double c1 = 1 - pow(settings.beta1, (double)settings.step);
    const double c2 = 1 - pow(settings.beta2, (double)settings.step);
    const struct adamw_factors factors = {
        .grad_scale = 1.0f,
        .beta1 = settings.beta1,
        .beta2 = settings.beta2,
        .keep = 1.0f - settings.lr * settings.weight_decay,
        .step_size = (float)(settings.lr / c1),
        .inverse_root_c2 = (float)(1 / sqrt(c2)),
        .epsilon = settings.epsilon,
    };
    return factors;
}

NN_INLINE float clip_scale(float clip, float grad_squares)
{
    const float room = clip / (sqrtf(grad_squares) + 1e-6f);
    return clip > 0 && room < 1 ? room : 1.0f;
}

NN_INLINE void adamw_update(float *w, float *g, float *m, float *v, const struct adamw_factors *f)
{
    const float grad = *g * f->grad_scale;
    const float first = f->beta1 * *m + (1.0f - f->beta1) * grad;
    const float second = f->beta2 * *v + (1.0f - f->beta2) * grad * grad;
    *w = *w * f->keep - f->step_size * first / (sqrtf(second) * f->inverse_root_c2 + f->epsilon);
    /* The moments of a rare word decay into denormal numbers, which are slow. */
    *m = fabsf(first) < 1e-30f ? 0.0f : first;
    *v = second < 1e-36f ? 0.0f : second;
    *g = 0;
}
