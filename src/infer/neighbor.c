/* Neighbor tagging (Wiseman and Stratos 2019), the paper's baseline: a word's first piece takes a
 * softmax over its dot products with all example words, and copies the tag with the most mass. */
#include "data/tags.h"
#include "infer/methods.h"

#include <math.h>
#include <string.h>

#define BLOCK_WORDS ((size_t)256)

struct neighbor {
    size_t n_words;
    uint32_t *tags;
    float *vectors; /* device, [n_words, dim] */
};

/* Returns the row after the last one written. */
static float *copy_first_pieces(float *rows, const struct encoding *encoding,
                                const struct scorer *scorer)
{
    for (size_t i = 0; i < encoding->tokens.n_words; i++, rows += scorer->dim)
        memcpy(rows, encoding->states[scorer->tap] + encoding->tokens.words[i].first * scorer->dim,
               scorer->dim * sizeof *rows);
    return rows;
}

bool neighbor_prepare(struct scorer *scorer, struct bank *bank, const struct examples *examples,
                      struct error *err)
{
    struct neighbor *state = scorer->state = arena_alloc(&scorer->arena, 1, sizeof *state, err);
    if (!state || !bank_encode_sentences(bank, examples, err))
        return false;
    state->tags = examples_tags(examples, bank->corpus, &state->n_words, &scorer->arena, err);
    struct arena scratch = { 0 };
    const size_t size = state->n_words * scorer->dim;
    float *vectors = arena_alloc(&scratch, size, sizeof *vectors, err), *row = vectors;
    for (size_t i = 0; vectors && i < examples->count; i++)
        row = copy_first_pieces(row, &bank->plain[examples->items[i].index], scorer);
    state->vectors = device_copy(&scorer->memory, vectors, size, sizeof *vectors, err);
    arena_free(&scratch);
    return !err->failed;
}

/* Returns the winning tag's share of the mass. */
static float choose_tag(uint32_t *tag, float *mass, size_t n_tags, const float *dots,
                        const struct neighbor *state)
{
    float largest = dots[0], sum = 0;
    for (size_t j = 1; j < state->n_words; j++)
        largest = dots[j] > largest ? dots[j] : largest;
    memset(mass, 0, n_tags * sizeof *mass);
    for (size_t j = 0; j < state->n_words; j++)
        if (dots[j] > largest - 30) /* the rest are lost in rounding */
            mass[state->tags[j]] += expf(dots[j] - largest);
    *tag = TAG_OUTSIDE;
    for (uint32_t t = 0; t < n_tags; t++) {
        sum += mass[t];
        *tag = mass[t] > mass[*tag] ? t : *tag;
    }
    return mass[*tag] / sum;
}

bool neighbor_tag(const struct scorer *scorer, struct query_group *group, struct error *err)
{
    const struct neighbor *state = scorer->state;
    const size_t n = group->n_words, n_tags = tag_count(scorer->n_types);
    struct arena *arena = &group->arena;
    float *vectors = arena_alloc(arena, n * scorer->dim, sizeof *vectors, err), *row = vectors;
    float *dots = arena_alloc(arena, min_size(n, BLOCK_WORDS) * state->n_words, sizeof *dots, err);
    float *mass = arena_alloc(arena, BLOCK_WORDS * n_tags, sizeof *mass, err);
    float *shares = arena_alloc(arena, n, sizeof *shares, err);
    uint32_t *tags = arena_alloc(arena, n, sizeof *tags, err);
    if (err->failed)
        return false;
    for (size_t i = 0; i < group->count; i++)
        row = copy_first_pieces(row, &group->queries[i], scorer);

    for (size_t first = 0; first < n; first += BLOCK_WORDS) {
        const size_t count = min_size(BLOCK_WORDS, n - first);
        if (!scorer_dots(scorer, dots, vectors + first * scorer->dim, count, state->vectors,
                         state->n_words, err))
            return false;
#pragma omp parallel for
        for (size_t i = 0; i < count; i++)
            shares[first + i] = choose_tag(&tags[first + i], mass + i * n_tags, n_tags,
                                           dots + i * state->n_words, state);
    }

    /* An entity scores the least share among its words. */
    for (size_t i = 0, at = 0; i < group->count; at += group->queries[i++].tokens.n_words) {
        struct span_list *found = &group->found[i];
        if (!tags_to_spans(found, tags + at, group->queries[i].tokens.n_words, false, err))
            return false;
        for (size_t s = 0; s < found->count; s++)
            for (size_t word = found->items[s].first; word < found->items[s].end; word++)
                found->items[s].score = fminf(found->items[s].score, shares[at + word]);
    }
    return true;
}
