#include "infer/fit/audit.h"

#include "data/cuts.h"
#include "infer/fit/fit.h"

#include <stdlib.h>

/* Most example words are O, so a rare name scores as O even if it is marked rightly; and people
 * differ on edges. Those two doubts count for less than the others. */
#define NO_ENTITY_WEIGHT 0.5
#define EDGES_WEIGHT 0.3

const char *const doubt_names[] = { "type", "edges", "unmarked", "no entity" };

/* One example, and what the others make of it. */
struct hearing {
    const struct fit *fit;
    const struct sentence *example;
    const struct encoding *encoding;
    const float *scores; /* [n_words, columns] */
    struct span_list found;
    struct suspect worst;
};

/* The mean over a span's words of the score for a type at any place; for NOT_FOUND, that of O. */
static double support_for(const struct hearing *h, struct span words, size_t type)
{
    const struct fit *fit = h->fit;
    size_t own = 0;
    while (own < fit->rules.n_types && fit->types[own] != type)
        own++;
    double sum = 0;
    for (size_t word = words.first; word < words.end; word++) {
        const float *row = h->scores + word * fit->model.n_columns;
        for (enum place place = 0; place < N_PLACES && type != NOT_FOUND; place++)
            sum += row[chain_column(own, place)];
        sum += type == NOT_FOUND ? row[0] : 0;
    }
    return sum / (double)(words.end - words.first);
}

static void consider(struct hearing *h, enum doubt doubt, struct span marked, struct span suggested,
                     double margin)
{
    if (margin > h->worst.margin)
        h->worst = (struct suspect){ h->worst.example, doubt, marked, suggested, margin };
}

/* Among spans that run left to right and do not overlap. */
static const struct span *first_overlap(const struct span *spans, size_t count, struct span span)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (spans[middle].end <= span.first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && spans_overlap(spans[low], span) ? &spans[low] : NULL;
}

static void doubt_mark(struct hearing *h, struct span mark)
{
    const double own = support_for(h, mark, mark.type);
    for (size_t i = 0; i < h->fit->rules.n_types; i++) {
        const struct span other = { mark.first, mark.end, .type = h->fit->types[i] };
        if (other.type != mark.type)
            consider(h, DOUBT_TYPE, mark, other, support_for(h, mark, other.type) - own);
    }
    const struct span *found = first_overlap(h->found.items, h->found.count, mark);
    if (!found)
        consider(h, DOUBT_NO_ENTITY, mark, (struct span){ 0 },
                 NO_ENTITY_WEIGHT *
                     (support_for(h, mark, NOT_FOUND) - own - h->fit->rules.outside_cost));
    else if (found->type == mark.type && (found->first != mark.first || found->end != mark.end))
        consider(h, DOUBT_EDGES, mark, *found, EDGES_WEIGHT * found->score);
}

/* With LABELS_MENTION an entity that touches no mark is no mistake, and is dropped from `found`. */
static void doubt_unmarked(struct hearing *h, enum labels labels)
{
    size_t kept = 0;
    for (size_t i = 0; i < h->found.count; i++) {
        const struct span span = h->found.items[i];
        const bool unmarked = !first_overlap(h->example->spans, h->example->n_spans, span);
        if (unmarked && labels == LABELS_MENTION)
            continue;
        if (unmarked)
            consider(h, DOUBT_UNMARKED, (struct span){ 0 }, span,
                     support_for(h, span, span.type) - support_for(h, span, NOT_FOUND));
        h->found.items[kept++] = span;
    }
    h->found.count = kept;
}

static bool is_matched(const void *hearing, const char *text, struct word bytes, struct error *err)
{
    (void)text, (void)err;
    const struct hearing *h = hearing;
    for (size_t i = 0; i < h->encoding->n_matches; i++) {
        const struct word match = span_bytes(h->example->words, h->encoding->matches[i]);
        if (match.start == bytes.start && match.end == bytes.end)
            return true;
    }
    return false;
}

/* A raw example was cut at its own marks, which no tagging would know. So what was found grows to
 * the words that the other examples would have cut. */
static bool widen_found(struct hearing *h, struct cuts *cuts, struct error *err)
{
    const struct sentence *example = h->example;
    struct word_list words = { 0 };
    const bool ok =
        cuts_weigh(cuts, example, -1, err) &&
        cutter_split((struct cutter){ cuts, is_matched, h }, &words, example->text, err) &&
        cuts_weigh(cuts, example, 1, err);
    for (size_t i = 0; ok && i < h->found.count; i++) {
        const struct span wide =
            span_move(h->found.items[i], example->words, words.items, words.count);
        if (wide.first < wide.end)
            h->found.items[i] = span_move(wide, words.items, example->words, example->n_words);
    }
    spans_drop_overlaps(&h->found);
    free(words.items);
    return ok;
}

static int worst_first(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    if (a->margin != b->margin)
        return a->margin > b->margin ? -1 : 1;
    return (a->example > b->example) - (a->example < b->example);
}

bool audit_examples(struct audit *audit, const struct scorer *scorer, struct error *err)
{
    const struct fit *fit = scorer->state;
    const struct support_set *supports = scorer->supports;
    struct hearing h = { fit, .scores = fit->left_out };
    struct cuts cuts = { 0 };
    cuts_learn(&cuts, supports->sentences, supports->count, err);
    audit->tallies = arena_alloc(&audit->arena, supports->n_types, sizeof *audit->tallies, err);
    for (size_t i = 0; i < supports->count && !err->failed; i++) {
        h.example = &supports->sentences[i];
        h.encoding = &supports->encodings[i];
        h.worst = (struct suspect){ .example = i };
        const size_t n_words = h.example->n_words;
        const size_t n_scores = n_words * fit->model.n_columns;
        float *copy = arena_copy(&audit->arena, h.scores, n_scores, sizeof *copy, err);
        if (!copy || !fit_decode(&h.found, &(double){ 0 }, scorer, copy, n_words, err))
            break;
        doubt_unmarked(&h, supports->labels);
        for (size_t s = 0; s < h.example->n_spans; s++)
            doubt_mark(&h, h.example->spans[s]);
        if (h.example->is_raw && !widen_found(&h, &cuts, err))
            break;
        tally_sentence(audit->tallies, h.example->spans, h.example->n_spans, h.found.items,
                       h.found.count);
        if (h.worst.margin > 0 && !list_push(&audit->suspects, h.worst, err))
            break;
        h.scores += n_scores;
    }
    if (audit->suspects.count > 1)
        qsort(audit->suspects.items, audit->suspects.count, sizeof(struct suspect), worst_first);
    free(h.found.items);
    cuts_free(&cuts);
    return !err->failed;
}

void audit_free(struct audit *audit)
{
    free(audit->suspects.items);
    arena_free(&audit->arena);
}
