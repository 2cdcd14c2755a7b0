/* The field's baselines, which give each word an IO class by squared distances.
 *   proto       to the mean of the class's example words (Snell et al. 2017, Fritzler et al. 2019)
 *   nnshot      to the nearest of them, with all vectors at length 1 (Yang and Katiyar 2020)
 *   structshot  the same, and then the best path through io_chain.h */
#include "data/tags.h"
#include "infer/first_pieces.h"
#include "infer/io_chain.h"

#include <math.h>

/* Class 0 is O, and class c is types[c - 1]. Only types with a mark have one. */
struct nearest {
    size_t *types, n_types;
    size_t n_points;
    float *points;          /* device [n_points, dim]: the example words by class, or the means */
    struct range *by_class; /* device */
    /* -|x - p|^2 = 2 x . p - |p|^2 - |x|^2, and the last term is the same for every class. Each
     * class has its |p|^2 here, or infinity if it has no word. */
    float *offsets;
    struct io_chain chain;
};

/* Replaces the first rows by the groups' means, and the groups by those rows. */
static void take_means(float *vectors, struct range *groups, struct nearest *state, size_t dim)
{
    state->n_points = 0;
    for (size_t c = 0; c <= state->n_types; c++) {
        const struct range words = groups[c];
        if (range_size(words) == 0)
            continue;
        float *mean = vectors + state->n_points * dim;
        for (size_t j = 0; j < dim; j++) {
            double sum = 0;
            for (size_t word = words.first; word < words.end; word++)
                sum += vectors[word * dim + j];
            mean[j] = (float)(sum / range_size(words));
        }
        groups[c] = range_at(state->n_points++);
        state->offsets[c] = (float)dot_in_double(mean, mean, dim);
    }
}

static void scale_to_length_1(float *vectors, size_t rows, size_t dim, struct device_arena *memory,
                              struct error *err)
{
    float *inverse_lengths = device_floats(memory, rows, err);
    if (!err->failed)
        memory->dev->unit_forward(memory->dev, vectors, inverse_lengths, rows, dim);
}

/* The class of each example word. On failure: NULL. */
static uint32_t *number_classes(struct nearest *state, struct scorer *scorer, struct arena *scratch,
                                struct error *err)
{
    const struct support_set *supports = scorer->supports;
    state->types = arena_alloc(&scorer->arena, supports->n_types, sizeof *state->types, err);
    uint32_t *tags = supports_tags(supports, &state->n_points, scratch, err);
    for (size_t i = 0; !err->failed && i < state->n_points; i++)
        if (tags[i] != TAG_OUTSIDE)
            tags[i] =
                1 + (uint32_t)number_in_order(state->types, &state->n_types, tag_type(tags[i]));
    return err->failed ? NULL : tags;
}

static bool prepare(struct scorer *scorer, struct error *err)
{
    struct nearest *state = scorer->state = arena_alloc(&scorer->arena, 1, sizeof *state, err);
    if (!state)
        return false;
    struct arena scratch = { 0 };
    const uint32_t *classes = number_classes(state, scorer, &scratch, err);
    const size_t n_classes = 1 + state->n_types, dim = scorer->dim;
    state->offsets = arena_alloc(&scorer->arena, n_classes, sizeof *state->offsets, err);
    struct range *groups = arena_alloc(&scratch, n_classes, sizeof *groups, err);
    float *vectors =
        first_pieces_sorted(groups, n_classes, classes, state->n_points, scorer, &scratch, err);
    if (vectors && range_size(groups[0]) == 0)
        state->offsets[0] = INFINITY;
    if (vectors && scorer->kind == SCORER_PROTO)
        take_means(vectors, groups, state, dim);

    struct device_arena *memory = &scorer->memory;
    state->points = device_copy(memory, vectors, state->n_points * dim, sizeof *vectors, err);
    state->by_class = device_copy(memory, groups, n_classes, sizeof *groups, err);
    if (scorer->kind != SCORER_PROTO)
        scale_to_length_1(state->points, state->n_points, dim, memory, err);
    const struct io_counts *source = scorer->settings.source;
    state->chain =
        io_chain_of(source ? source : &ontonotes_counts, state->n_types, scorer->settings.tau);
    arena_free(&scratch);
    return !err->failed;
}

/* The scores are [n_words, n_classes]: the largest x . p in each class. */
static bool score(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct nearest *state = scorer->state;
    const struct device *dev = scorer->dev;
    const size_t n = batch->n_words, m = state->n_points, dim = scorer->dim;
    const size_t n_classes = 1 + state->n_types;
    float *vectors = batch_first_pieces(scorer, batch, err);
    float *dots = device_floats(&batch->memory, min_size(n, BLOCK_WORDS) * m, err);
    float *best = device_floats(&batch->memory, n * n_classes, err);
    if (scorer->kind != SCORER_PROTO)
        scale_to_length_1(vectors, n, dim, &batch->memory, err);
    for (size_t first = 0; first < n && !err->failed; first += BLOCK_WORDS) {
        const size_t count = min_size(BLOCK_WORDS, n - first);
        dots_forward(dev, dots, vectors + first * dim, state->points, count, m, dim);
        dev->top_mean(dev, best + first * n_classes, dots,
                      (struct grouped){ count, m, n_classes, state->by_class }, 1);
    }
    return batch_fetch(batch, best, n * n_classes, err);
}

/* Turns one word's dots into the log of a softmax over minus the distances. Gives the likeliest. */
static uint32_t score_word(float *row, const struct nearest *state)
{
    uint32_t best = 0;
    for (uint32_t c = 0; c <= state->n_types; c++) {
        row[c] = 2 * row[c] - state->offsets[c];
        best = row[c] > row[best] ? c : best;
    }
    const float top = row[best];
    float sum = 0;
    for (size_t c = 0; c <= state->n_types; c++)
        sum += expf(row[c] - top);
    for (size_t c = 0; c <= state->n_types; c++)
        row[c] = row[c] - top - logf(sum);
    return best;
}

static bool decode(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct nearest *state = scorer->state;
    const size_t n_classes = 1 + state->n_types;
    uint32_t *tags = arena_alloc(&batch->arena, batch->n_words, sizeof *tags, err);
    float *shares = arena_alloc(&batch->arena, batch->n_words, sizeof *shares, err);
    float *scores = batch->scores;
    if (!tags || !shares)
        return false;
    for (size_t word = 0; word < batch->n_words; word++)
        tags[word] = score_word(scores + word * n_classes, state);
    for (size_t i = 0, at = 0; scorer->kind == SCORER_STRUCTSHOT && i < batch->count;
         at += batch->queries[i++].tokens.n_words)
        if (!io_chain_decode(tags + at, &state->chain, scores + at * n_classes,
                             batch->queries[i].tokens.n_words, err))
            return false;
    for (size_t word = 0; word < batch->n_words; word++) {
        shares[word] = expf(scores[word * n_classes + tags[word]]);
        tags[word] = tags[word] == 0 ? TAG_OUTSIDE : tag_inside(state->types[tags[word] - 1]);
    }
    return batch_take_tags(batch, tags, shares, err);
}

static double squared_distance(const struct scorer *scorer, const float *a, const float *b)
{
    const size_t dim = scorer->dim;
    const double aa = dot_in_double(a, a, dim), bb = dot_in_double(b, b, dim),
                 ab = dot_in_double(a, b, dim);
    return scorer->kind == SCORER_PROTO ? aa + bb - 2 * ab : 2 - 2 * ab / sqrt(aa * bb);
}

/* Each word speaks for the mark of the entity's type that holds its nearest word. */
static void weigh(const struct scorer *scorer, struct inquiry *q, struct span entity,
                  struct error *err)
{
    (void)err;
    for (size_t word = entity.first; word < entity.end; word++) {
        const float *vector = first_piece(scorer, q->query, word);
        double least = INFINITY;
        size_t nearest = 0;
        for (size_t mark = 0; mark < q->n_marks; mark++) {
            const struct encoding *example = &scorer->supports->encodings[q->marks[mark].sentence];
            const struct span span = supports_span(scorer->supports, q->marks[mark]);
            for (size_t other = span.first; span.type == entity.type && other < span.end; other++) {
                const double distance =
                    squared_distance(scorer, vector, first_piece(scorer, example, other));
                nearest = distance < least ? mark : nearest;
                least = fmin(least, distance);
            }
        }
        q->weights[nearest]++;
    }
}

const struct method nearest_method = {
    .prepare = prepare, .score = score, .decode = decode, .weigh = weigh
};
