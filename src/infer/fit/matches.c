#include "infer/fit/matches.h"

#include "base/random.h"
#include "text/gazetteer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WEIGHT 0.4f /* of a direction, where the word's own vector has 1 */

enum { FIRST_WORD, MIDDLE_WORD, LAST_WORD, FIRST_TYPE };

static void add_direction(float *vector, size_t dim, size_t feature, float weight)
{
    struct rng rng = rng_stream(0, RNG_MATCHES, feature);
    for (size_t j = 0; j < dim;)
        for (uint64_t bits = rng_next(&rng), end = min_size(j + 64, dim); j < end; bits >>= 1)
            vector[j++] += bits & 1 ? weight : -weight;
}

/* One name, which has `count` types. The vectors are those of its words. */
static void add_name(float *vectors, size_t dim, const struct span *matches, size_t count)
{
    const size_t first = matches->first, last = matches->end - 1;
    for (size_t word = first; word <= last; word++) {
        float *vector = vectors + (word - first) * dim;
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

/* The outermost names of some sentences, as what to add to each of their words. */
struct directions {
    size_t dim;
    struct float_list vectors;
    struct LIST(struct range) words; /* the one that each vector is for */
};

/* Its first word is that one among all. */
static bool add_sentence(struct directions *d, const struct encoding *sentence, size_t word,
                         struct error *err)
{
    const struct span *matches = sentence->matches;
    const size_t dim = d->dim;
    for (size_t first = 0, end = 0; first < sentence->n_matches; first = end) {
        const struct span name = matches[first];
        while (end < sentence->n_matches && matches[end].first == name.first &&
               matches[end].end == name.end)
            end++;
        if (name.score != MATCH_OUTERMOST)
            continue;
        /* Names may overlap, and they come in order. */
        const size_t met = d->words.count > 0 ? d->words.items[d->words.count - 1].end : 0;
        for (size_t w = max_size(met, word + name.first); w < word + name.end; w++) {
            if (!list_reserve(&d->vectors, d->vectors.count + dim, err) ||
                !list_push(&d->words, range_at(w), err))
                return false;
            memset(d->vectors.items + d->vectors.count, 0, dim * sizeof(float));
            d->vectors.count += dim;
        }
        const size_t back = max_size(met, word + name.end) - (word + name.first);
        if (d->vectors.items)
            add_name(d->vectors.items + d->vectors.count - back * dim, dim, matches + first,
                     end - first);
    }
    return true;
}

bool fit_add_matches(float *vectors, const struct encoding *sentences, size_t count, size_t dim,
                     const struct device *dev, struct error *err)
{
    struct directions d = { .dim = dim };
    for (size_t i = 0, word = 0; i < count && add_sentence(&d, &sentences[i], word, err); i++)
        word += sentences[i].tokens.n_words;
    struct device_arena memory = { .dev = dev };
    const size_t n = d.words.count;
    if (n > 0) {
        const float *added = device_copy(&memory, d.vectors.items, n * dim, sizeof *added, err);
        const struct range *words = device_copy(&memory, d.words.items, n, sizeof *words, err);
        if (words)
            dev->pool_backward(dev, vectors, added, words, n, dim);
    }
    device_arena_free(&memory);
    free(d.vectors.items);
    free(d.words.items);
    return !err->failed;
}
