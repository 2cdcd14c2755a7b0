/* The paper's scorers. Each starts from the dot products of a query's tokens with the <e> and </e>
 * of every support (Eq. 5-6); they differ in how one type's supports are joined. */
#include "infer/method.h"
#include "infer/span_decode.h"

#include <string.h>

struct paper {
    size_t n_supports;
    struct range *host_types, *types; /* the supports of each type */
    float *markers;                   /* device, [2, n_supports, dim]: every <e>, then every </e> */
    float *sums;                      /* device, [n_supports, dim], of length 1 */
};

/* parts: [MARKER_PARTS, n_supports, dim], by type. */
static void gather_supports(float *parts, const struct scorer *scorer, const struct mention *marks)
{
    const struct paper *paper = scorer->state;
    const struct support_set *supports = scorer->supports;
    const size_t dim = scorer->dim, n = paper->n_supports;
    for (uint32_t type = 0, at = 0; type < supports->n_types; paper->host_types[type++].end = at) {
        paper->host_types[type].first = at;
        for (const struct mention *mark = marks; mark < marks + n; mark++) {
            if (supports_span(supports, *mark).type != type)
                continue;
            const float *markers = supports_markers(supports, *mark, scorer->tap, dim);
            for (enum marker_part part = 0; part < MARKER_PARTS; part++)
                memcpy(parts + (part * n + at) * dim, markers + part * dim, dim * sizeof *parts);
            at++;
        }
    }
}

static void make_unit(float *rows, size_t n, size_t dim, struct device_arena *memory,
                      struct error *err)
{
    float *unused_lengths = device_floats(memory, n, err);
    if (!err->failed)
        memory->dev->unit_forward(memory->dev, rows, unused_lengths, n, dim);
}

static bool prepare(struct scorer *scorer, struct error *err)
{
    struct paper *paper = scorer->state = arena_alloc(&scorer->arena, 1, sizeof *paper, err);
    if (!paper)
        return false;
    paper->n_supports = supports_count_marks(scorer->supports);
    const size_t size = paper->n_supports * scorer->dim;
    struct arena scratch = { 0 };
    const struct mention *marks = supports_list_marks(scorer->supports, &scratch, err);
    float *parts = arena_alloc(&scratch, MARKER_PARTS * size, sizeof *parts, err);
    paper->host_types =
        arena_alloc(&scorer->arena, scorer->supports->n_types, sizeof *paper->types, err);
    if (!err->failed) {
        struct device_arena *memory = &scorer->memory;
        gather_supports(parts, scorer, marks);
        paper->types = device_copy(memory, paper->host_types, scorer->supports->n_types,
                                   sizeof *paper->types, err);
        paper->markers = device_copy(memory, parts, 2 * size, sizeof *parts, err);
        paper->sums = device_copy(memory, parts + MARKER_SUM * size, size, sizeof *parts, err);
        make_unit(paper->sums, paper->n_supports, scorer->dim, memory, err);
    }
    arena_free(&scratch);
    return !err->failed;
}

/* Each query weighs a type's supports by the cosines of their sentences (Eq. 11): all of them for
 * Eq. 17-18, and the K nearest for Eq. 19-20. */
static void join_softly(float *scores, const float *dots, struct grouped shape, const float *states,
                        const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct paper *paper = scorer->state;
    const struct device *dev = scorer->dev;
    const size_t count = batch->count, dim = scorer->dim;
    struct range *tokens = arena_alloc(&batch->arena, count, sizeof *tokens, err);
    uint32_t *owners = arena_alloc(&batch->arena, shape.rows, sizeof *owners, err);
    for (uint32_t i = 0, at = 0; i < count && !err->failed; at = tokens[i++].end) {
        tokens[i] = (struct range){ at, at + (uint32_t)batch->queries[i].tokens.n_ids };
        for (size_t row = 2 * at; row < 2 * tokens[i].end; row++)
            owners[row] = i;
    }
    const struct range *sentences = device_copy(&batch->memory, tokens, count, sizeof *tokens, err);
    const uint32_t *weight_rows =
        device_copy(&batch->memory, owners, shape.rows, sizeof *owners, err);
    float *wholes = device_floats(&batch->memory, count * dim, err);
    float *weights = device_floats(&batch->memory, count * shape.cols, err);
    if (err->failed)
        return;

    dev->pool_forward(dev, wholes, states, sentences, count, dim);
    make_unit(wholes, count, dim, &batch->memory, err);
    dots_forward(dev, weights, wholes, paper->sums, count, shape.cols, dim);
    dev->top_softmax(dev, weights,
                     (struct grouped){ count, shape.cols, shape.n_groups, shape.groups },
                     scorer->kind == SCORER_SOFT ? SIZE_MAX : scorer->settings.top_k,
                     (float)scorer->settings.temperature);
    dev->weighted_sums(dev, scores, dots, weights, weight_rows, shape);
}

/* Fetches scores [n_tokens, 2, n_types] from dots [n_tokens, 2, n_supports]. A type with no support
 * scores 0 everywhere, so nothing beats its [CLS].
 *
 * `hard` is Eq. 15-16 over K: the mean of the K largest. A type with fewer supports is then on one
 * scale with the rest, and that scale is the one of training. */
static bool join_supports(const float *dots, const float *states, const struct scorer *scorer,
                          struct query_batch *batch, struct error *err)
{
    const struct paper *paper = scorer->state;
    const struct grouped shape = { 2 * batch->n_tokens, paper->n_supports,
                                   scorer->supports->n_types, paper->types };
    float *scores = device_floats(&batch->memory, shape.rows * shape.n_groups, err);
    if (scores && scorer->kind == SCORER_HARD)
        scorer->dev->top_mean(scorer->dev, scores, dots, shape, scorer->settings.top_k);
    else if (scores)
        join_softly(scores, dots, shape, states, scorer, batch, err);
    return batch_fetch(batch, scores, shape.rows * shape.n_groups, err);
}

static bool vote(struct span_list *found, struct span *ballots, const float *dots,
                 const struct tokens *tokens, const struct scorer *scorer, struct error *err)
{
    const struct paper *paper = scorer->state;
    const size_t n = paper->n_supports;
    for (size_t j = 0; j < n; j++)
        ballots[j] = span_best((struct edge_scores){ dots + j, dots + n + j, 2 * n }, tokens);
    for (size_t type = 0; type < scorer->supports->n_types; type++) {
        const struct range own = paper->host_types[type];
        struct span span = span_vote(
            &(struct span_list){ .items = ballots + own.first, .count = range_size(own) });
        span.type = type;
        if (span.end > span.first && !list_push(found, span, err))
            return false;
    }
    spans_sort(found);
    return true;
}

static bool score(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct paper *paper = scorer->state;
    const size_t n = paper->n_supports;
    const float *states = batch_states(scorer, batch, err);
    float *dots = device_floats(&batch->memory, batch->n_tokens * 2 * n, err);
    if (err->failed)
        return false;
    dots_forward(scorer->dev, dots, states, paper->markers, batch->n_tokens, 2 * n, scorer->dim);
    return scorer->kind == SCORER_VOTE ? batch_fetch(batch, dots, batch->n_tokens * 2 * n, err)
                                       : join_supports(dots, states, scorer, batch, err);
}

static bool decode(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct paper *paper = scorer->state;
    const size_t n = paper->n_supports;
    const bool voting = scorer->kind == SCORER_VOTE;
    const float *scores = batch->scores;
    struct span *ballots = arena_alloc(&batch->arena, n, sizeof *ballots, err);
    bool ok = ballots != NULL;
    for (size_t i = 0; ok && i < batch->count; i++) {
        const struct tokens *tokens = &batch->queries[i].tokens;
        ok = voting ? vote(&batch->taggings[i].found, ballots, scores, tokens, scorer, err)
                    : span_decode(&batch->taggings[i].found, scores, scorer->supports->n_types,
                                  tokens, err);
        scores += tokens->n_ids * 2 * (voting ? n : scorer->supports->n_types);
    }
    return ok;
}

/* The entity's start plus end against one support, less those of [CLS]. */
static void weigh(const struct scorer *scorer, struct inquiry *q, struct span entity,
                  struct error *err)
{
    (void)err;
    const struct range *words = q->query->tokens.words;
    const size_t dim = scorer->dim;
    const size_t edges[] = {
        [MARKER_OPEN] = words[entity.first].first, [MARKER_CLOSE] = words[entity.end - 1].end - 1
    };
    for (size_t mark = 0; mark < q->n_marks; mark++)
        for (enum marker_part side = MARKER_OPEN; side <= MARKER_CLOSE; side++) {
            const float *marker =
                supports_markers(scorer->supports, q->marks[mark], scorer->tap, dim) + side * dim;
            q->weights[mark] +=
                dot_in_double(state_at(scorer, q->query, edges[side]), marker, dim) -
                dot_in_double(state_at(scorer, q->query, 0), marker, dim);
        }
}

const struct method paper_method = {
    .reads_markers = true, .prepare = prepare, .score = score, .decode = decode, .weigh = weigh
};
