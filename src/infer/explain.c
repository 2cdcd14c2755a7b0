#include "infer/explain.h"

#include "infer/fit.h"

#include <math.h>

struct inquiry {
    const struct scorer *scorer;
    const struct bank *bank;
    const struct examples *examples;
    const struct encoding *query;
    struct mention *marks; /* all, in the examples' order */
    size_t n_marks;
    double *weights; /* [n_marks], for the entity at hand */

    struct fit_words words; /* fit: the query's */
    float *scores;          /* fit: [n_marks] */
};

static struct span span_of(const struct inquiry *q, size_t mark)
{
    return q->examples->items[q->marks[mark].sentence].spans[q->marks[mark].span];
}

static size_t sentence_of(const struct inquiry *q, size_t mark)
{
    return q->examples->items[q->marks[mark].sentence].index;
}

static double dot(const float *a, const float *b, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static const float *state_at(const struct inquiry *q, const struct encoding *sentence, size_t token)
{
    return sentence->states[q->scorer->tap] + token * q->scorer->dim;
}

/* Scores are linear in the targets, so each mark's part in them is exact. */
static void weigh_for_fit(struct inquiry *q, struct span entity, struct error *err)
{
    const struct fit *fit = q->scorer->state;
    for (size_t word = entity.first; word < entity.end; word++)
        if (ridge_predict(q->scores, &fit->marks, fit_words_slice(q->words, word, 1),
                          q->scorer->dev, err))
            for (size_t mark = 0; mark < q->n_marks; mark++)
                q->weights[mark] += q->scores[mark];
}

/* The entity's start plus end against one support, less those of [CLS]. */
static void weigh_for_paper(struct inquiry *q, struct span entity)
{
    const struct range *words = q->query->tokens.words;
    const size_t edges[] = {
        [SUPPORT_OPEN] = words[entity.first].first, [SUPPORT_CLOSE] = words[entity.end - 1].end - 1
    };
    for (size_t mark = 0; mark < q->n_marks; mark++)
        for (enum support_part side = SUPPORT_OPEN; side <= SUPPORT_CLOSE; side++) {
            const float *marker =
                bank_support(q->bank, sentence_of(q, mark), span_of(q, mark), q->scorer->tap, side);
            q->weights[mark] += dot(state_at(q, q->query, edges[side]), marker, q->scorer->dim) -
                                dot(state_at(q, q->query, 0), marker, q->scorer->dim);
        }
}

/* The log of the sum of exp(dot product) over a mark's words. */
static double log_mass(const struct inquiry *q, const float *vector, size_t mark)
{
    const struct encoding *example = &q->bank->plain[sentence_of(q, mark)];
    double total = -INFINITY;
    for (size_t word = span_of(q, mark).first; word < span_of(q, mark).end; word++) {
        const double x =
            dot(vector, state_at(q, example, example->tokens.words[word].first), q->scorer->dim);
        total = fmax(total, x) + log1p(exp(-fabs(total - x)));
    }
    return total;
}

/* Each word's softmax, among the marks of the entity's type. */
static void weigh_for_neighbor(struct inquiry *q, struct span entity)
{
    for (size_t word = entity.first; word < entity.end; word++) {
        const float *vector = state_at(q, q->query, q->query->tokens.words[word].first);
        double top = -INFINITY, sum = 0;
        for (size_t mark = 0; mark < q->n_marks; mark++) {
            const bool fits = span_of(q, mark).type == entity.type;
            top = fmax(top, q->scores[mark] = fits ? (float)log_mass(q, vector, mark) : -INFINITY);
        }
        for (size_t mark = 0; mark < q->n_marks; mark++)
            sum += exp(q->scores[mark] - top);
        for (size_t mark = 0; mark < q->n_marks; mark++)
            q->weights[mark] += exp(q->scores[mark] - top) / sum;
    }
}

/* Uses up the weights. */
static struct explanation take_largest(struct inquiry *q, size_t type)
{
    struct explanation explanation = { 0 };
    double total = 0;
    for (size_t mark = 0; mark < q->n_marks; mark++)
        total += q->weights[mark] = span_of(q, mark).type == type ? fmax(q->weights[mark], 0) : 0;
    while (explanation.count < MAX_CREDITS) {
        size_t best = 0;
        for (size_t mark = 0; mark < q->n_marks; mark++)
            best = q->weights[mark] > q->weights[best] ? mark : best;
        if (!(q->weights[best] > 0))
            break;
        explanation.items[explanation.count++] =
            (struct credit){ q->marks[best], (float)(q->weights[best] / total) };
        q->weights[best] = 0;
    }
    return explanation;
}

bool scorer_explain(const struct scorer *scorer, struct explanation *explanations,
                    const struct bank *bank, const struct examples *examples,
                    const struct encoding *query, const struct span_list *found, struct error *err)
{
    if (found->count == 0)
        return true;
    struct arena arena = { 0 };
    struct device_arena memory = { .dev = scorer->dev };
    struct inquiry q = { scorer, bank, examples, query, .n_marks = examples_count_marks(examples) };
    q.marks = arena_alloc(&arena, q.n_marks, sizeof *q.marks, err);
    q.weights = arena_alloc(&arena, q.n_marks, sizeof *q.weights, err);
    q.scores = arena_alloc(&arena, q.n_marks, sizeof *q.scores, err);
    for (size_t i = 0, mark = 0; q.marks && i < examples->count; i++)
        for (size_t s = 0; s < examples->items[i].n_spans; s++)
            q.marks[mark++] = (struct mention){ i, s };
    if (scorer->kind == SCORER_FIT)
        fit_query_words(&q.words, scorer, query, 1, &memory, err);

    for (size_t i = 0; q.marks && i < found->count && !err->failed; i++) {
        for (size_t mark = 0; mark < q.n_marks; mark++)
            q.weights[mark] = 0;
        if (scorer->kind == SCORER_FIT)
            weigh_for_fit(&q, found->items[i], err);
        else if (scorer->kind == SCORER_NEIGHBOR)
            weigh_for_neighbor(&q, found->items[i]);
        else
            weigh_for_paper(&q, found->items[i]);
        explanations[i] = take_largest(&q, found->items[i].type);
    }
    device_arena_free(&memory);
    arena_free(&arena);
    return !err->failed;
}
