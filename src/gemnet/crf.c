#include "gemnet/crf.h"

#include "data/tags.h"
#include "nn/sequence.h"

void crf_forbid(float *moves, size_t n_tags)
{
    for (size_t to = 0; to < n_tags; to++)
        for (size_t from = 0; tag_is_inside(to) && from <= n_tags; from++)
            if (from != to && from != tag_begin(tag_type(to)))
                moves[to * (n_tags + 1) + from] = -INFINITY;
}

/* Tables are [n_words + 1, n_tags + 1]: a last word, the edge, has only the last tag. */
struct lattice {
    const float *scores, *moves;
    size_t n_words, n_tags, width;
    float *forward;   /* as in the op, but each row less its largest */
    float *marginals; /* the probability of each tag */
};

static const float *moves_to(const struct lattice *l, size_t tag)
{
    return l->moves + tag * l->width;
}

/* The tag to come from, for the best path to this one. */
static size_t best_source(const struct lattice *l, const float *before, size_t tag)
{
    const float *moves = moves_to(l, tag);
    size_t best = 0;
    for (size_t from = 1; from < l->n_tags; from++)
        if (before[from] + moves[from] > before[best] + moves[best])
            best = from;
    return best;
}

/* Joins the ways into each tag by their best, or by their sum. */
static void run_forward(const struct lattice *l, bool best_only)
{
    for (size_t word = 0; word < l->n_words; word++) {
        float *row = l->forward + word * l->width, top = -INFINITY;
        for (size_t tag = 0; tag < l->n_tags; tag++) {
            const float *moves = moves_to(l, tag);
            float arrival = moves[l->n_tags];
            if (word > 0 && best_only) {
                const size_t from = best_source(l, row - l->width, tag);
                arrival = (row - l->width)[from] + moves[from];
            } else if (word > 0) {
                arrival = crf_arrival(row - l->width, moves, l->n_tags);
            }
            row[tag] = arrival + l->scores[word * l->n_tags + tag];
            top = fmaxf(top, row[tag]);
        }
        for (size_t tag = 0; tag < l->n_tags; tag++)
            row[tag] -= top;
    }
}

/* Adds to earlier[from] the probability `mass` of tag `to` at word + 1, in the shares in which it
 * came from each tag at `word`. */
static void pass_back(const struct lattice *l, float *earlier, size_t word, size_t to, float mass)
{
    const float *before = l->forward + word * l->width, *moves = moves_to(l, to);
    const float arrival = mass > 0 ? crf_arrival(before, moves, l->n_tags) : 0;
    for (size_t from = 0; mass > 0 && from < l->n_tags; from++)
        earlier[from] += mass * crf_share(before[from], moves[from], arrival);
}

static void run_backward(const struct lattice *l)
{
    l->marginals[l->n_words * l->width + l->n_tags] = 1;
    for (size_t word = l->n_words; word-- > 0;) {
        float *row = l->marginals + word * l->width, sum = 0;
        for (size_t to = 0; to < l->width; to++)
            pass_back(l, row, word, to, row[l->width + to]);
        for (size_t tag = 0; tag < l->n_tags; tag++)
            sum += row[tag];
        for (size_t tag = 0; tag < l->n_tags; tag++) /* or rounding adds up along a long line */
            row[tag] /= sum;
    }
}

/* The share of tag `to` at word + 1 that came from tag `from`. */
static float share_from(const struct lattice *l, size_t word, size_t from, size_t to)
{
    const float *before = l->forward + word * l->width, *moves = moves_to(l, to);
    return crf_share(before[from], moves[from], crf_arrival(before, moves, l->n_tags));
}

/* Back from whatever does not continue the span, along its own tags. */
static float span_probability(const struct lattice *l, struct span span, const uint32_t *tags)
{
    float probability = 0;
    for (size_t next = 0; next < l->width; next++)
        if (next != tag_inside(span.type))
            probability += l->marginals[span.end * l->width + next] *
                           share_from(l, span.end - 1, tags[span.end - 1], next);
    for (size_t word = span.first; word + 1 < span.end; word++)
        probability *= share_from(l, word, tags[word], tags[word + 1]);
    return fminf(probability, 1);
}

bool crf_decode(struct span_list *found, const float *scores, const float *moves, size_t n_words,
                size_t n_tags, struct error *err)
{
    struct arena arena = { 0 };
    struct lattice l = { scores, moves, n_words, n_tags, .width = n_tags + 1 };
    l.forward = arena_alloc(&arena, (n_words + 1) * l.width, sizeof *l.forward, err);
    l.marginals = arena_alloc(&arena, (n_words + 1) * l.width, sizeof *l.marginals, err);
    uint32_t *tags = arena_alloc(&arena, n_words + 1, sizeof *tags, err);
    found->count = 0;
    if (!err->failed) {
        run_forward(&l, true);
        tags[n_words] = (uint32_t)n_tags;
        for (size_t word = n_words; word-- > 0;)
            tags[word] = (uint32_t)best_source(&l, l.forward + word * l.width, tags[word + 1]);
    }
    if (!err->failed && tags_to_spans(found, tags, n_words, false, err) && found->count > 0) {
        run_forward(&l, false);
        run_backward(&l);
        for (size_t i = 0; i < found->count; i++)
            found->items[i].score = span_probability(&l, found->items[i], tags);
    }
    arena_free(&arena);
    return !err->failed;
}
