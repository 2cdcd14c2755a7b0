/* Which of the examples' marks an entity came from. docs/methods.md says what each scorer credits.
 */
#include "infer/method.h"

#include <math.h>

/* Among the marks of this type. Uses up the weights. */
static struct explanation take_largest(struct inquiry *q, const struct support_set *supports,
                                       size_t type)
{
    struct explanation explanation = { 0 };
    double total = q->name_weight;
    for (size_t mark = 0; mark < q->n_marks; mark++)
        total += q->weights[mark] =
            supports_span(supports, q->marks[mark]).type == type ? fmax(q->weights[mark], 0) : 0;
    explanation.name_share = q->name_weight > 0 ? (float)(q->name_weight / total) : 0;
    while (explanation.count < min_size(MAX_CREDITS, q->n_marks)) {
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

bool explain_tagging(struct tagging *tagging, const struct scorer *scorer,
                     const struct encoding *query, struct error *err)
{
    for (size_t i = 0; i < query->n_matches; i++)
        if (!list_push(&tagging->matches, query->matches[i], err))
            return false;
    const struct span_list *found = &tagging->found;
    if (found->count == 0 || !scorer->method->weigh)
        return true;
    struct inquiry q = { query, .n_marks = supports_count_marks(scorer->supports),
                         .memory.dev = scorer->dev };
    q.marks = supports_list_marks(scorer->supports, &q.arena, err);
    q.weights = arena_alloc(&q.arena, q.n_marks, sizeof *q.weights, err);
    q.room = arena_alloc(&q.arena, q.n_marks, sizeof *q.room, err);
    const bool ready = !err->failed && list_reserve(&tagging->reasons, found->count, err);
    for (size_t i = 0; ready && i < found->count && !err->failed; i++) {
        for (size_t mark = 0; mark < q.n_marks; mark++)
            q.weights[mark] = 0;
        q.name_weight = 0;
        scorer->method->weigh(scorer, &q, found->items[i], err);
        tagging->reasons.items[tagging->reasons.count++] =
            take_largest(&q, scorer->supports, found->items[i].type);
    }
    device_arena_free(&q.memory);
    arena_free(&q.arena);
    return !err->failed;
}
