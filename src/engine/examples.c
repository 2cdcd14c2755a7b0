#include "engine/examples.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void example_release(struct example *example)
{
    if (atomic_fetch_sub(&example->holders, 1) == 1)
        arena_free(&example->arena);
}

static struct example *new_example(struct examples *examples, const struct sentence *from,
                                   const struct names *types, struct error *err)
{
    struct arena arena = { 0 };
    struct example *example = arena_alloc(&arena, 1, sizeof *example, err);
    struct span *spans = arena_copy(&arena, from->spans, from->n_spans, sizeof *spans, err);
    struct sentence sentence = *from;
    sentence.spans = spans;
    sentence.text = arena_string(&arena, from->text, strlen(from->text), err);
    sentence.words = arena_copy(&arena, from->words, from->n_words, sizeof *from->words, err);
    if (from->file)
        sentence.file = arena_string(&arena, from->file, strlen(from->file), err);
    if (!example || !spans_retype(spans, from->n_spans, types, &examples->labels, err)) {
        arena_free(&arena);
        return NULL;
    }
    *example = (struct example){ .sentence = sentence,
                                 .spans = spans,
                                 .encoded_words = sentence.words,
                                 .holders = 1,
                                 .arena = arena };
    return example;
}

uint64_t examples_add(struct examples *examples, const struct corpus *corpus,
                      const struct names *types, struct error *err)
{
    const size_t before = examples->count;
    const uint64_t first = examples->last_id + 1;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): a list of pointers */
    if (!list_reserve(examples, before + corpus->count, err) ||
        !names_copy(&examples->labels, types, err))
        return 0;
    for (size_t i = 0; i < corpus->count; i++) {
        struct example *example = new_example(examples, &corpus->items[i], types, err);
        if (!example) {
            examples_take_back(examples, before);
            return 0;
        }
        example->id = ++examples->last_id;
        examples->items[examples->count++] = example;
    }
    return first;
}

/* Where the example is; NULL if there is none. */
static struct example **find(const struct examples *examples, uint64_t id, struct error *err)
{
    for (size_t i = 0; i < examples->count; i++)
        if (examples->items[i]->id == id)
            return &examples->items[i];
    error_set(err, ERROR_NOT_FOUND,
              "no example has the id %" PRIu64
              "; give one that was added to this tagger, and not yet removed",
              id);
    return NULL;
}

bool examples_replace(struct examples *examples, uint64_t id, const struct sentence *sentence,
                      const struct names *types, struct error *err)
{
    struct example **place = find(examples, id, err);
    struct example *example = place ? new_example(examples, sentence, types, err) : NULL;
    if (!example)
        return false;
    example->id = id;
    example_release(*place);
    *place = example;
    return true;
}

bool examples_remove(struct examples *examples, uint64_t id, struct error *err)
{
    struct example **place = find(examples, id, err);
    if (!place)
        return false;
    example_release(*place);
    for (examples->count--; place < examples->items + examples->count; place++)
        place[0] = place[1];
    return true;
}

/* The example with that id if it is this sentence, held once more; else NULL. The search starts at
 * *next, where it mostly is. */
static struct example *hold_same(const struct examples *examples, uint64_t id, size_t *next,
                                 const struct sentence *sentence, const struct names *types)
{
    for (size_t i = 0; i < examples->count; i++) {
        const size_t at = (*next + i) % examples->count;
        struct example *example = examples->items[at];
        if (example->id != id)
            continue;
        *next = at + 1;
        if (!sentences_are_equal(&example->sentence, &examples->labels, sentence, types))
            return NULL;
        example->sentence.line = sentence->line;
        atomic_fetch_add(&example->holders, 1);
        return example;
    }
    return NULL;
}

bool examples_assign(struct examples *examples, const struct dataset *dataset, const uint64_t *ids,
                     uint64_t first_id, struct error *err)
{
    size_t n_fixed = 0;
    while (n_fixed < examples->count && examples->items[n_fixed]->id < first_id)
        n_fixed++;
    const size_t count = dataset->corpus.count;
    struct example **fresh = calloc(count + 1, sizeof(struct example *));
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): a list of pointers */
    if (!fresh || !list_reserve(examples, n_fixed + count, err))
        error_out_of_memory(err);
    size_t n_made = 0;
    for (size_t next = n_fixed; fresh && n_made < count && !err->failed;) {
        const struct sentence *sentence = &dataset->corpus.items[n_made];
        struct example *example =
            hold_same(examples, ids[n_made], &next, sentence, &dataset->types);
        if (!example && (example = new_example(examples, sentence, &dataset->types, err)))
            example->id = ids[n_made];
        if (example)
            fresh[n_made++] = example;
    }
    while (!err->failed && examples->count > n_fixed)
        example_release(examples->items[--examples->count]);
    for (size_t i = 0; i < n_made; i++)
        if (err->failed) {
            example_release(fresh[i]);
        } else {
            examples->items[examples->count++] = fresh[i];
            examples->last_id = ids[i] > examples->last_id ? ids[i] : examples->last_id;
        }
    free(fresh);
    return !err->failed;
}

bool examples_remove_type(struct examples *examples, const char *label, struct error *err)
{
    const size_t type = names_find(&examples->labels, label, strlen(label));
    size_t removed = 0;
    for (size_t i = 0; i < examples->count; i++) {
        struct example *example = examples->items[i];
        size_t kept = 0;
        for (size_t s = 0; s < example->sentence.n_spans; s++)
            if (example->spans[s].type != type)
                example->spans[kept++] = example->spans[s];
        removed += example->sentence.n_spans - kept;
        example->sentence.n_spans = kept;
    }
    return removed > 0 ||
           error_set(err, ERROR_NOT_FOUND,
                     "no example has the type '%.256s'; check its spelling and case", label);
}

void examples_take_back(struct examples *examples, size_t count)
{
    for (; examples->count > count; examples->last_id--)
        example_release(examples->items[--examples->count]);
}

void examples_free(struct examples *examples)
{
    examples_take_back(examples, 0);
    free(examples->items);
    names_free(&examples->labels);
}
