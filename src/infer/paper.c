/* The paper's scorers. Each starts from the dot products of a query's tokens with the <e> and </e>
 * of every support (Eq. 5-6); they differ in how one type's supports are joined. */
#include "infer/methods.h"
#include "infer/span_decode.h"

#include <string.h>

struct paper {
    size_t n_supports;
    struct range *host_types, *types; /* the supports of each type */
    float *markers;                   /* device, [2, n_supports, dim]: every <e>, then every </e> */
    float *sums;                      /* device, [n_supports, dim], of length 1 */
};

/* parts: [SUPPORT_PARTS, n_supports, dim], by type. */
static void gather_supports(float *parts, const struct scorer *scorer, const struct bank *bank,
                            const struct examples *examples)
{
    const struct paper *paper = scorer->state;
    const size_t dim = scorer->dim, n = paper->n_supports;
    for (uint32_t type = 0, at = 0; type < scorer->n_types; paper->host_types[type++].end = at) {
        paper->host_types[type].first = at;
        for (size_t i = 0; i < examples->count; i++)
            for (size_t s = 0; s < examples->items[i].n_spans; s++) {
                const struct span span = examples->items[i].spans[s];
                if (span.type != type)
                    continue;
                for (enum support_part part = 0; part < SUPPORT_PARTS; part++)
                    memcpy(parts + (part * n + at) * dim,
                           bank_support(bank, examples->items[i].index, span, scorer->tap, part),
                           dim * sizeof *parts);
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

bool paper_prepare(struct scorer *scorer, struct bank *bank, const struct examples *examples,
                   struct error *err)
{
    struct paper *paper = scorer->state = arena_alloc(&scorer->arena, 1, sizeof *paper, err);
    if (!paper || !bank_encode_supports(bank, examples, err))
        return false;
    paper->n_supports = examples_count_marks(examples);
    const size_t size = paper->n_supports * scorer->dim;
    struct arena scratch = { 0 };
    float *parts = arena_alloc(&scratch, SUPPORT_PARTS * size, sizeof *parts, err);
    paper->host_types = arena_alloc(&scorer->arena, scorer->n_types, sizeof *paper->types, err);
    if (!err->failed) {
        struct device_arena *memory = &scorer->memory;
        gather_supports(parts, scorer, bank, examples);
        paper->types =
            device_copy(memory, paper->host_types, scorer->n_types, sizeof *paper->types, err);
        paper->markers = device_copy(memory, parts, 2 * size, sizeof *parts, err);
        paper->sums = device_copy(memory, parts + SUPPORT_SUM * size, size, sizeof *parts, err);
        make_unit(paper->sums, paper->n_supports, scorer->dim, memory, err);
    }
    arena_free(&scratch);
    return !err->failed;
}

/* Each query weighs a type's supports by the cosines of their sentences (Eq. 11): all of them for
 * Eq. 17-18, and the K nearest for Eq. 19-20. */
static void join_softly(float *scores, const float *dots, struct grouped shape, const float *states,
                        const struct scorer *scorer, struct query_group *group, struct error *err)
{
    const struct paper *paper = scorer->state;
    const struct device *dev = scorer->dev;
    const size_t count = group->count, dim = scorer->dim;
    struct range *tokens = arena_alloc(&group->arena, count, sizeof *tokens, err);
    uint32_t *owners = arena_alloc(&group->arena, shape.rows, sizeof *owners, err);
    for (uint32_t i = 0, at = 0; i < count && !err->failed; at = tokens[i++].end) {
        tokens[i] = (struct range){ at, at + (uint32_t)group->queries[i].tokens.n_ids };
        for (size_t row = 2 * at; row < 2 * tokens[i].end; row++)
            owners[row] = i;
    }
    const struct range *sentences = device_copy(&group->memory, tokens, count, sizeof *tokens, err);
    const uint32_t *weight_rows =
        device_copy(&group->memory, owners, shape.rows, sizeof *owners, err);
    float *wholes = device_floats(&group->memory, count * dim, err);
    float *weights = device_floats(&group->memory, count * shape.cols, err);
    if (err->failed)
        return;

    dev->pool_forward(dev, wholes, states, sentences, count, dim);
    make_unit(wholes, count, dim, &group->memory, err);
    dots_forward(dev, weights, wholes, paper->sums, count, shape.cols, dim);
    dev->top_softmax(dev, weights,
                     (struct grouped){ count, shape.cols, shape.n_groups, shape.groups },
                     scorer->kind == SCORER_SOFT ? SIZE_MAX : scorer->settings.top_k,
                     (float)scorer->settings.temperature);
    dev->weighted_sums(dev, scores, dots, weights, weight_rows, shape);
}

/* Host scores [n_tokens, 2, n_types] from dots [n_tokens, 2, n_supports]. A type with no support
 * scores 0 everywhere, so nothing beats its [CLS].
 *
 * `hard` is Eq. 15-16 over K: the mean of the K largest. A type with fewer supports is then on one
 * scale with the rest, and that scale is the one of training. */
static const float *join_supports(const float *dots, const float *states,
                                  const struct scorer *scorer, struct query_group *group,
                                  struct error *err)
{
    const struct paper *paper = scorer->state;
    const struct grouped shape = { 2 * group->n_tokens, paper->n_supports, scorer->n_types,
                                   paper->types };
    float *scores = device_floats(&group->memory, shape.rows * shape.n_groups, err);
    if (scores && scorer->kind == SCORER_HARD)
        scorer->dev->top_mean(scorer->dev, scores, dots, shape, scorer->settings.top_k);
    else if (scores)
        join_softly(scores, dots, shape, states, scorer, group, err);
    return group_download(group, scores, shape.rows * shape.n_groups, err);
}

static bool vote(struct span_list *found, struct span *ballots, const float *dots,
                 const struct tokens *tokens, const struct scorer *scorer, struct error *err)
{
    const struct paper *paper = scorer->state;
    const size_t n = paper->n_supports;
    for (size_t j = 0; j < n; j++)
        ballots[j] = span_best((struct edge_scores){ dots + j, dots + n + j, 2 * n }, tokens);
    for (size_t type = 0; type < scorer->n_types; type++) {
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

bool paper_tag(const struct scorer *scorer, struct query_group *group, struct error *err)
{
    const struct paper *paper = scorer->state;
    const size_t n = paper->n_supports;
    const float *states = group_states(scorer, group, err);
    float *dots = device_floats(&group->memory, group->n_tokens * 2 * n, err);
    struct span *ballots = arena_alloc(&group->arena, n, sizeof *ballots, err);
    if (err->failed)
        return false;
    dots_forward(scorer->dev, dots, states, paper->markers, group->n_tokens, 2 * n, scorer->dim);

    const bool voting = scorer->kind == SCORER_VOTE;
    const float *scores = voting ? group_download(group, dots, group->n_tokens * 2 * n, err)
                                 : join_supports(dots, states, scorer, group, err);
    bool ok = scores != NULL;
    for (size_t i = 0; ok && i < group->count; i++) {
        const struct tokens *tokens = &group->queries[i].tokens;
        ok = voting ? vote(&group->found[i], ballots, scores, tokens, scorer, err)
                    : span_decode(&group->found[i], scores, scorer->n_types, tokens, err);
        scores += tokens->n_ids * 2 * (voting ? n : scorer->n_types);
    }
    return ok;
}
