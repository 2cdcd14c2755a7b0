#include "infer/fit_words.h"

#include <math.h>

#define SIDE_SHARE 0.35f /* of each side in a dot product, where the word itself has 1 */
#define DECAY 0.5f
#define OTHER_SHAPE 0.75f

struct context fit_context(const struct range *sentences, size_t n_sentences, size_t dim)
{
    const float own = 1.0f / sqrtf(1.0f + 2.0f * SIDE_SHARE); /* for features of length 1 */
    return (struct context){ n_sentences, dim, sentences, own, own * sqrtf(SIDE_SHARE), DECAY };
}

void fit_kernel(const struct device *dev, float *k, struct fit_words a, struct fit_words b)
{
    dots_forward(dev, k, a.features, b.features, a.count, b.count, a.width);
    dev->kernel(dev, k, (struct kernel){ FIT_SHARPNESS, OTHER_SHAPE, a.shapes, b.shapes }, a.count,
                b.count);
}

/* vectors [words, dim] = the mean of each word's pieces. It goes a sentence at a time, so that many
 * examples need no second copy of their states. */
static bool pool_words(float *vectors, uint32_t *shapes, struct fit_input input,
                       struct device_arena *scratch, struct error *err)
{
    const struct device *dev = scratch->dev;
    size_t longest = 0;
    for (size_t i = 0; i < input.count; i++)
        longest = max_size(longest, input.sentences[i].tokens.n_ids);
    float *states = device_floats(scratch, longest * input.dim, err);
    struct range *pieces = device_alloc(scratch, longest, sizeof *pieces, err);
    for (size_t i = 0, at = 0; i < input.count && !err->failed; i++) {
        const struct tokens *tokens = &input.sentences[i].tokens;
        dev->upload(dev, states, input.sentences[i].states[input.tap],
                    tokens->n_ids * input.dim * sizeof *states);
        dev->upload(dev, pieces, tokens->words, tokens->n_words * sizeof *pieces);
        dev->upload(dev, shapes + at, tokens->shapes, tokens->n_words * sizeof *shapes);
        dev->pool_forward(dev, vectors + at * input.dim, states, pieces, tokens->n_words,
                          input.dim);
        at += tokens->n_words;
    }
    return !err->failed;
}

bool fit_words_build(struct fit_words *words, struct fit_input input, struct device_arena *memory,
                     struct error *err)
{
    const struct device *dev = memory->dev;
    struct arena arena = { 0 };
    struct device_arena scratch = { .dev = dev };
    const size_t dim = input.dim;
    size_t n = 0;
    struct range *ranges = arena_alloc(&arena, input.count, sizeof *ranges, err);
    for (size_t i = 0; ranges && i < input.count; n = ranges[i++].end)
        ranges[i] =
            (struct range){ (uint32_t)n, (uint32_t)(n + input.sentences[i].tokens.n_words) };
    const struct range *sentences = device_copy(&scratch, ranges, input.count, sizeof *ranges, err);
    float *vectors = device_floats(&scratch, n * dim, err);
    float *unused_lengths = device_floats(&scratch, 2 * n, err);
    *words = (struct fit_words){ .count = n, .width = 3 * dim };
    words->features = device_floats(memory, n * words->width, err);
    words->shapes = device_alloc(memory, n, sizeof *words->shapes, err);

    if (pool_words(vectors, words->shapes, input, &scratch, err)) {
        if (input.set_moments)
            dev->moments(dev, input.moments, vectors, n, dim);
        dev->standardise_forward(dev, vectors, input.moments, n, dim);
        dev->unit_forward(dev, vectors, unused_lengths, n, dim);
        dev->context_forward(dev, words->features, unused_lengths, vectors,
                             fit_context(sentences, input.count, dim));
    }
    device_arena_free(&scratch);
    arena_free(&arena);
    return !err->failed;
}
