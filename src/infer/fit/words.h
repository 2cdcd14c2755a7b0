/* Words as `fit` compares them, on the device. The scorer and the objective share all of this. */
#pragma once

#include "bert/encoder.h"

#define FIT_RIDGE 0.1f
#define FIT_SHARPNESS 1.5f

struct fit_words {
    size_t count, width;
    float *features; /* [count, width], where width is three times the encoder's */
    uint32_t *shapes;
};

static inline struct fit_words fit_words_slice(struct fit_words words, size_t first, size_t count)
{
    return (struct fit_words){ count, words.width, words.features + first * words.width,
                               words.shapes + first };
}

/* The shape for the context ops, with fit's weights. */
struct context fit_context(const struct range *sentences, size_t n_sentences, size_t dim);

/* k [a.count, b.count]: how alike each pair of words is, from 0 to 1. */
void fit_kernel(const struct device *dev, float *k, struct fit_words a, struct fit_words b);

/* Where words come from, and the scale that they are put on. */
struct fit_input {
    const struct encoding *sentences;
    size_t count, tap, dim;
    float *moments;        /* device, [2, dim] */
    size_t n_moment_words; /* unless 0, they are set from that many of the first words */
};

/* vectors [words, dim] = the mean of each word's pieces. `shapes` may be NULL. */
bool fit_pool_words(float *vectors, uint32_t *shapes, struct fit_input input,
                    const struct device *dev, struct error *err);
/* Room for that many words, in `memory`. */
bool fit_words_alloc(struct fit_words *words, size_t count, size_t dim, struct device_arena *memory,
                     struct error *err);
/* Writes the words of those sentences, end to end. */
bool fit_words_fill(struct fit_words words, struct fit_input input, const struct device *dev,
                    struct error *err);
/* Both at once. */
bool fit_words_build(struct fit_words *words, struct fit_input input, struct device_arena *memory,
                     struct error *err);
