/* Neighbor tagging (Wiseman and Stratos 2019), the paper's baseline: a word's first piece takes a
 * softmax over its dot products with all example words, and copies the tag with the most mass. */
#include "data/tags.h"
#include "infer/first_pieces.h"

#include <math.h>

/* On the device. The example words are sorted by tag. */
struct neighbor {
    size_t n_words;
    float *vectors;        /* [n_words, dim] */
    struct range *all;     /* one group: every word */
    struct range *by_tag;  /* a group for each tag */
    float *ones;           /* [n_words] */
    uint32_t *row_of_ones; /* [BLOCK_WORDS], all 0 */
};

static bool prepare(struct scorer *scorer, struct error *err)
{
    struct neighbor *state = scorer->state = arena_alloc(&scorer->arena, 1, sizeof *state, err);
    if (!state)
        return false;
    struct arena scratch = { 0 };
    const uint32_t *tags = supports_tags(scorer->supports, &state->n_words, &scratch, err);
    const size_t n = state->n_words, n_tags = tag_count(scorer->supports->n_types);
    float *ones = arena_alloc(&scratch, n, sizeof *ones, err);
    struct range *by_tag = arena_alloc(&scratch, n_tags, sizeof *by_tag, err);
    const float *vectors = first_pieces_sorted(by_tag, n_tags, tags, n, scorer, &scratch, err);
    for (size_t i = 0; ones && i < n; i++)
        ones[i] = 1.0f;

    struct device_arena *memory = &scorer->memory;
    state->vectors = device_copy(memory, vectors, n * scorer->dim, sizeof *vectors, err);
    state->all = device_copy(memory, &(struct range){ 0, (uint32_t)n }, 1, sizeof *by_tag, err);
    state->by_tag = device_copy(memory, by_tag, n_tags, sizeof *by_tag, err);
    state->ones = device_copy(memory, ones, n, sizeof *ones, err);
    state->row_of_ones = device_alloc(memory, BLOCK_WORDS, sizeof *state->row_of_ones, err);
    arena_free(&scratch);
    return !err->failed;
}

/* The scores are [n_words, n_tags]: each tag's share of a query word's softmax. */
static bool score(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct neighbor *state = scorer->state;
    const struct device *dev = scorer->dev;
    const size_t n = batch->n_words, m = state->n_words, dim = scorer->dim;
    const size_t n_tags = tag_count(scorer->supports->n_types);
    const float *vectors = batch_first_pieces(scorer, batch, err);
    float *dots = device_floats(&batch->memory, min_size(n, BLOCK_WORDS) * m, err);
    float *masses = device_floats(&batch->memory, n * n_tags, err);
    for (size_t first = 0; first < n && !err->failed; first += BLOCK_WORDS) {
        const size_t count = min_size(BLOCK_WORDS, n - first);
        dots_forward(dev, dots, vectors + first * dim, state->vectors, count, m, dim);
        dev->top_softmax(dev, dots, (struct grouped){ count, m, 1, state->all }, SIZE_MAX, 1.0f);
        dev->weighted_sums(dev, masses + first * n_tags, dots, state->ones, state->row_of_ones,
                           (struct grouped){ count, m, n_tags, state->by_tag });
    }
    return batch_fetch(batch, masses, n * n_tags, err);
}

static bool decode(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const size_t n_tags = tag_count(scorer->supports->n_types);
    uint32_t *tags = arena_alloc(&batch->arena, batch->n_words, sizeof *tags, err);
    float *shares = arena_alloc(&batch->arena, batch->n_words, sizeof *shares, err);
    const float *masses = batch->scores;
    if (!tags || !shares)
        return false;
    for (size_t word = 0; word < batch->n_words; word++, masses += n_tags) {
        for (uint32_t tag = 0; tag < n_tags; tag++)
            if (masses[tag] > masses[tags[word]])
                tags[word] = tag;
        shares[word] = masses[tags[word]];
    }
    return batch_take_tags(batch, tags, shares, err);
}

/* The log of the sum of exp(dot product) over a mark's words. */
static double log_mass(const struct scorer *scorer, const float *vector, struct mention mark)
{
    const struct encoding *example = &scorer->supports->encodings[mark.sentence];
    const struct span span = supports_span(scorer->supports, mark);
    double total = -INFINITY;
    for (size_t word = span.first; word < span.end; word++) {
        const double x = dot_in_double(vector, first_piece(scorer, example, word), scorer->dim);
        total = fmax(total, x) + log1p(exp(-fabs(total - x)));
    }
    return total;
}

/* Each word's softmax, among the marks of the entity's type. */
static void weigh(const struct scorer *scorer, struct inquiry *q, struct span entity,
                  struct error *err)
{
    (void)err;
    float *masses = q->room;
    for (size_t word = entity.first; word < entity.end; word++) {
        const float *vector = first_piece(scorer, q->query, word);
        double top = -INFINITY, sum = 0;
        for (size_t mark = 0; mark < q->n_marks; mark++) {
            const bool fits = supports_span(scorer->supports, q->marks[mark]).type == entity.type;
            masses[mark] = fits ? (float)log_mass(scorer, vector, q->marks[mark]) : -INFINITY;
            top = fmax(top, masses[mark]);
        }
        for (size_t mark = 0; mark < q->n_marks; mark++)
            sum += exp(masses[mark] - top);
        for (size_t mark = 0; mark < q->n_marks; mark++)
            q->weights[mark] += exp(masses[mark] - top) / sum;
    }
}

const struct method neighbor_method = {
    .prepare = prepare, .score = score, .decode = decode, .weigh = weigh
};
