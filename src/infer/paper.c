/* The paper's scorers. Each starts from the dot products of a query's tokens with the <e> and </e>
 * of every support (Eq. 5-6); they differ in how one type's supports are joined. */
#include "infer/methods.h"
#include "infer/span_decode.h"

#include <assert.h>
#include <math.h>
#include <string.h>

struct paper {
    size_t n_supports;
    size_t *starts; /* the supports of type t are starts[t] ... starts[t + 1] */
    float *markers; /* device, [2, n_supports, dim]: every <e>, then every </e> */
    float *sums;    /* device, [n_supports, dim], of length 1 */
};

static void make_unit(float *vector, size_t dim)
{
    float squares = 1e-12f;
    for (size_t j = 0; j < dim; j++)
        squares += vector[j] * vector[j];
    for (size_t j = 0; j < dim; j++)
        vector[j] /= sqrtf(squares);
}

/* parts: [SUPPORT_PARTS, n_supports, dim], by type. */
static void gather_supports(float *parts, const struct scorer *scorer, const struct bank *bank,
                            const struct examples *examples)
{
    const struct paper *paper = scorer->state;
    const size_t dim = scorer->dim, n = paper->n_supports;
    for (size_t type = 0, at = 0; type < scorer->n_types; paper->starts[++type] = at)
        for (size_t i = 0; i < examples->count; i++)
            for (size_t s = 0; s < examples->items[i].n_spans; s++) {
                const struct span span = examples->items[i].spans[s];
                if (span.type != type)
                    continue;
                for (enum support_part part = 0; part < SUPPORT_PARTS; part++)
                    memcpy(parts + (part * n + at) * dim,
                           bank_support(bank, examples->items[i].index, span, scorer->tap, part),
                           dim * sizeof *parts);
                make_unit(parts + (SUPPORT_SUM * n + at++) * dim, dim);
            }
}

bool paper_prepare(struct scorer *scorer, struct bank *bank, const struct examples *examples,
                   struct error *err)
{
    struct paper *paper = scorer->state = arena_alloc(&scorer->arena, 1, sizeof *paper, err);
    if (!paper || !bank_encode_supports(bank, examples, err))
        return false;
    for (size_t i = 0; i < examples->count; i++)
        paper->n_supports += examples->items[i].n_spans;
    const size_t size = paper->n_supports * scorer->dim;
    struct arena scratch = { 0 };
    float *parts = arena_alloc(&scratch, SUPPORT_PARTS * size, sizeof *parts, err);
    paper->starts = arena_alloc(&scorer->arena, scorer->n_types + 1, sizeof *paper->starts, err);
    if (!err->failed) {
        gather_supports(parts, scorer, bank, examples);
        paper->markers = device_copy(&scorer->memory, parts, 2 * size, sizeof *parts, err);
        paper->sums =
            device_copy(&scorer->memory, parts + SUPPORT_SUM * size, size, sizeof *parts, err);
    }
    arena_free(&scratch);
    return !err->failed;
}

/* Puts the indices of the k largest of x [n] in top, largest first. Returns how many there are. */
static size_t find_top(size_t *top, size_t k, const float *x, size_t n)
{
    assert(k > 0);
    size_t count = 0;
    for (size_t i = 0; i < n; i++) {
        if (count == k && x[i] <= x[top[k - 1]])
            continue;
        size_t at = count < k ? count++ : k - 1;
        for (; at > 0 && x[top[at - 1]] < x[i]; at--)
            top[at] = top[at - 1];
        top[at] = i;
    }
    return count;
}

/* Eq. 15-16 over K: the mean of the K largest. A type with fewer supports is then on one scale with
 * the rest, and that scale is the one of training. */
static float hard_attention(const float *dots, size_t n, size_t k)
{
    size_t top[NN_MAX_SUPPORTS];
    const size_t count = find_top(top, k, dots, n);
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += dots[top[i]];
    return count ? sum / (float)count : 0.0f;
}

/* Turns one type's cosines into weights (Eq. 11): of all supports for Eq. 17-18, and of the K
 * nearest for Eq. 19-20. */
static void soft_attention(float *weights, size_t n, const struct scorer *scorer)
{
    size_t top[NN_MAX_SUPPORTS];
    const size_t count = find_top(top, scorer->settings.top_k, weights, n);
    if (count == 0)
        return;
    const size_t last = top[count - 1];
    const float nearest = weights[top[0]], cut = weights[last];
    float sum = 0;
    for (size_t j = 0; j < n; j++) {
        const bool used =
            scorer->kind == SCORER_SOFT || weights[j] > cut || (weights[j] == cut && j <= last);
        weights[j] = used ? expf((float)scorer->settings.temperature * (weights[j] - nearest)) : 0;
        sum += weights[j];
    }
    for (size_t j = 0; j < n; j++)
        weights[j] /= sum;
}

static float weighted_sum(const float *x, const float *weights, size_t n)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t j = 0; j < n; j++)
        sum += weights[j] * x[j];
    return sum;
}

/* scores [n_ids, 2, n_types] from dots [n_ids, 2, n_supports]. A type with no support scores 0
 * everywhere, so nothing beats its [CLS]. */
static void join_supports(float *scores, const float *dots, float *cosines, size_t n_ids,
                          const struct scorer *scorer)
{
    const struct paper *paper = scorer->state;
    const size_t *starts = paper->starts;
    for (size_t type = 0; scorer->kind != SCORER_HARD && type < scorer->n_types; type++)
        soft_attention(cosines + starts[type], starts[type + 1] - starts[type], scorer);
#pragma omp parallel for
    for (size_t row = 0; row < 2 * n_ids; row++)
        for (size_t type = 0; type < scorer->n_types; type++) {
            const float *own = dots + row * paper->n_supports + starts[type];
            const size_t n = starts[type + 1] - starts[type];
            scores[row * scorer->n_types + type] =
                scorer->kind == SCORER_HARD ? hard_attention(own, n, scorer->settings.top_k)
                                            : weighted_sum(own, cosines + starts[type], n);
        }
}

static bool vote(struct span_list *found, struct span *ballots, const float *dots,
                 const struct tokens *tokens, const struct scorer *scorer, struct error *err)
{
    const struct paper *paper = scorer->state;
    const size_t n = paper->n_supports;
    for (size_t j = 0; j < n; j++)
        ballots[j] = span_best((struct edge_scores){ dots + j, dots + n + j, 2 * n }, tokens);
    for (size_t type = 0; type < scorer->n_types; type++) {
        const size_t first = paper->starts[type];
        struct span span = span_vote(&(struct span_list){
            .items = ballots + first, .count = paper->starts[type + 1] - first });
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
    const size_t dim = scorer->dim, n = paper->n_supports;
    struct arena *arena = &group->arena;
    float *states = arena_alloc(arena, group->n_tokens * dim, sizeof *states, err);
    float *sums = arena_alloc(arena, group->count * dim, sizeof *sums, err);
    float *dots = arena_alloc(arena, group->n_tokens * 2 * n, sizeof *dots, err);
    float *cosines = arena_alloc(arena, group->count * n, sizeof *cosines, err);
    float *scores = arena_alloc(arena, group->n_tokens * 2 * scorer->n_types, sizeof *scores, err);
    struct span *ballots = arena_alloc(arena, n, sizeof *ballots, err);
    if (err->failed)
        return false;

    for (size_t i = 0, at = 0; i < group->count; at += group->queries[i++].tokens.n_ids) {
        const size_t n_ids = group->queries[i].tokens.n_ids;
        memcpy(states + at * dim, group->queries[i].states[scorer->tap],
               n_ids * dim * sizeof *sums);
        sum_rows(sums + i * dim, states + at * dim, n_ids, dim);
        make_unit(sums + i * dim, dim);
    }
    bool ok = scorer_dots(scorer, dots, states, group->n_tokens, paper->markers, 2 * n, err) &&
              scorer_dots(scorer, cosines, sums, group->count, paper->sums, n, err);

    for (size_t i = 0; ok && i < group->count; i++) {
        const struct tokens *tokens = &group->queries[i].tokens;
        if (scorer->kind == SCORER_VOTE) {
            ok = vote(&group->found[i], ballots, dots, tokens, scorer, err);
        } else {
            join_supports(scores, dots, cosines + i * n, tokens->n_ids, scorer);
            ok = span_decode(&group->found[i], scores, scorer->n_types, tokens, err);
        }
        dots += tokens->n_ids * 2 * n;
    }
    return ok;
}
