#include "infer/fit/words.h"

#include "infer/fit/matches.h"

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

static void pool_batch(float *vectors, uint32_t *shapes, struct fit_input batch, size_t n_tokens,
                       const struct device *dev, struct error *err)
{
    struct arena arena = { 0 };
    struct device_arena scratch = { .dev = dev };
    struct range *pieces = arena_alloc(&arena, n_tokens, sizeof *pieces, err);
    uint32_t *host_shapes = arena_alloc(&arena, n_tokens, sizeof *host_shapes, err), row = 0;
    size_t n = 0;
    for (size_t i = 0; i < batch.count && !err->failed; i++) {
        const struct tokens *tokens = &batch.sentences[i].tokens;
        for (size_t w = 0; w < tokens->n_words; w++, n++) {
            pieces[n] = (struct range){ row + tokens->words[w].first, row + tokens->words[w].end };
            host_shapes[n] = tokens->shapes[w];
        }
        row += (uint32_t)tokens->n_ids;
    }
    const float *states =
        encodings_on_device(batch.sentences, batch.count, batch.tap, batch.dim, &scratch, err);
    const struct range *words = device_copy(&scratch, pieces, n, sizeof *pieces, err);
    if (!err->failed) {
        if (shapes)
            dev->upload(dev, shapes, host_shapes, n * sizeof *shapes);
        dev->pool_forward(dev, vectors, states, words, n, batch.dim);
    }
    device_arena_free(&scratch);
    arena_free(&arena);
}

/* In batches, so that many examples need no second copy of their states. */
bool fit_pool_words(float *vectors, uint32_t *shapes, struct fit_input input,
                    const struct device *dev, struct error *err)
{
    for (size_t next = 0, word = 0; next < input.count && !err->failed;) {
        struct fit_input batch = { input.sentences + next, 0, .tap = input.tap, .dim = input.dim };
        size_t n_tokens = 0, n_words = 0;
        for (; next < input.count && n_tokens < dev->batch_tokens; next++, batch.count++) {
            n_tokens += input.sentences[next].tokens.n_ids;
            n_words += input.sentences[next].tokens.n_words;
        }
        pool_batch(vectors + word * input.dim, shapes ? shapes + word : NULL, batch, n_tokens, dev,
                   err);
        word += n_words;
    }
    return !err->failed;
}

bool fit_words_alloc(struct fit_words *words, size_t count, size_t dim, struct device_arena *memory,
                     struct error *err)
{
    *words = (struct fit_words){ .count = count, .width = 3 * dim };
    words->features = device_floats(memory, count * words->width, err);
    words->shapes = device_alloc(memory, count, sizeof *words->shapes, err);
    return !err->failed;
}

bool fit_words_fill(struct fit_words words, struct fit_input input, const struct device *dev,
                    struct error *err)
{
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

    if (fit_pool_words(vectors, words.shapes, input, dev, err)) {
        if (input.n_moment_words > 0)
            dev->moments(dev, input.moments, vectors, min_size(n, input.n_moment_words), dim);
        dev->standardise_forward(dev, vectors, input.moments, n, dim);
        fit_add_matches(vectors, input.sentences, input.count, dim, dev, err);
        dev->unit_forward(dev, vectors, unused_lengths, n, dim);
        dev->context_forward(dev, words.features, unused_lengths, vectors,
                             fit_context(sentences, input.count, dim));
    }
    device_arena_free(&scratch);
    arena_free(&arena);
    return !err->failed;
}

bool fit_words_build(struct fit_words *words, struct fit_input input, struct device_arena *memory,
                     struct error *err)
{
    return fit_words_alloc(words, encodings_count_words(input.sentences, input.count), input.dim,
                           memory, err) &&
           fit_words_fill(*words, input, memory->dev, err);
}
