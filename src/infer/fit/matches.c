#include "infer/fit/matches.h"

#include "base/random.h"
#include "text/gazetteer.h"

#include <math.h>

#define WEIGHT 0.4f /* of a direction, where the word's own vector has 1 */

enum { FIRST_WORD, MIDDLE_WORD, LAST_WORD, FIRST_TYPE };

static void add_direction(float *vector, size_t dim, size_t feature, float weight)
{
    struct rng rng = rng_stream(0, RNG_MATCHES, feature);
    for (size_t j = 0; j < dim;)
        for (uint64_t bits = rng_next(&rng), end = min_size(j + 64, dim); j < end; bits >>= 1)
            vector[j++] += bits & 1 ? weight : -weight;
}

/* One name, which has `count` types. */
static void add_name(float *vectors, size_t dim, const struct span *matches, size_t count)
{
    const size_t first = matches->first, last = matches->end - 1;
    for (size_t word = first; word <= last; word++) {
        float *vector = vectors + word * dim;
        for (size_t i = 0; i < count; i++)
            add_direction(vector, dim, FIRST_TYPE + matches[i].type, WEIGHT / sqrtf((float)count));
        if (last > first)
            add_direction(vector, dim,
                          word == first  ? FIRST_WORD
                          : word == last ? LAST_WORD
                                         : MIDDLE_WORD,
                          WEIGHT);
    }
}

static void add_sentence(float *vectors, size_t dim, const struct encoding *sentence)
{
    const struct span *matches = sentence->matches;
    for (size_t first = 0, end = 0; first < sentence->n_matches; first = end) {
        while (end < sentence->n_matches && matches[end].first == matches[first].first &&
               matches[end].end == matches[first].end)
            end++;
        if (matches[first].score == MATCH_OUTERMOST)
            add_name(vectors, dim, matches + first, end - first);
    }
}

bool fit_add_matches(float *vectors, const struct encoding *sentences, size_t count, size_t dim,
                     const struct device *dev, struct error *err)
{
    size_t n_words = 0, n_matches = 0;
    for (size_t i = 0; i < count; i++) {
        n_words += sentences[i].tokens.n_words;
        n_matches += sentences[i].n_matches;
    }
    if (n_matches == 0)
        return true;
    struct arena arena = { 0 };
    struct device_arena memory = { .dev = dev };
    float *host = arena_alloc(&arena, n_words * dim, sizeof *host, err);
    for (size_t i = 0, word = 0; host && i < count; word += sentences[i++].tokens.n_words)
        add_sentence(host + word * dim, dim, &sentences[i]);
    const float *directions = device_copy(&memory, host, n_words * dim, sizeof *host, err);
    if (directions)
        dev->add(dev, vectors, directions, 1, n_words * dim);
    device_arena_free(&memory);
    arena_free(&arena);
    return !err->failed;
}
