#include "infer/first_pieces.h"

#include "data/tags.h"

#include <math.h>
#include <string.h>

/* A counting sort: each group starts out empty, at its place, and grows. */
float *first_pieces_sorted(struct range *groups, size_t n_classes, const uint32_t *classes,
                           size_t n_words, const struct scorer *scorer, struct arena *arena,
                           struct error *err)
{
    float *vectors = arena_alloc(arena, n_words * scorer->dim, sizeof *vectors, err);
    if (err->failed)
        return NULL;
    for (size_t i = 0; i < n_words; i++)
        groups[classes[i]].end++;
    for (uint32_t c = 0, at = 0; c < n_classes; c++) {
        const uint32_t count = groups[c].end;
        groups[c] = (struct range){ at, at };
        at += count;
    }
    for (size_t i = 0; i < scorer->supports->count; i++) {
        const struct encoding *encoding = &scorer->supports->encodings[i];
        for (size_t word = 0; word < encoding->tokens.n_words; word++)
            memcpy(vectors + groups[*classes++].end++ * scorer->dim,
                   first_piece(scorer, encoding, word), scorer->dim * sizeof *vectors);
    }
    return vectors;
}

float *batch_first_pieces(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const size_t n = batch->n_words;
    struct range *rows = arena_alloc(&batch->arena, n, sizeof *rows, err), *row = rows;
    for (size_t i = 0, first = 0; rows && i < batch->count;
         first += batch->queries[i++].tokens.n_ids)
        for (size_t word = 0; word < batch->queries[i].tokens.n_words; word++)
            *row++ = range_at(first + batch->queries[i].tokens.words[word].first);
    const struct range *pieces = device_copy(&batch->memory, rows, n, sizeof *rows, err);
    const float *states = batch_states(scorer, batch, err);
    float *vectors = device_floats(&batch->memory, n * scorer->dim, err);
    if (err->failed)
        return NULL;
    scorer->dev->pool_forward(scorer->dev, vectors, states, pieces, n, scorer->dim);
    return vectors;
}

bool batch_take_tags(struct query_batch *batch, const uint32_t *tags, const float *shares,
                     struct error *err)
{
    for (size_t i = 0, at = 0; i < batch->count; at += batch->queries[i++].tokens.n_words) {
        struct span_list *found = &batch->taggings[i].found;
        if (!tags_to_spans(found, tags + at, batch->queries[i].tokens.n_words, false, err))
            return false;
        for (size_t s = 0; s < found->count; s++)
            for (size_t word = found->items[s].first; word < found->items[s].end; word++)
                found->items[s].score = fminf(found->items[s].score, shares[at + word]);
    }
    return true;
}
