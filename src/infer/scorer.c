#include "gemnet/head.h"
#include "infer/method.h"

#include <stdlib.h>
#include <string.h>

#define MAX_BATCH_TOKENS ((size_t)4096) /* each is compared with every example at once */

const char *const scorer_names[] = { "fit",        "hard",     "soft",  "topk-soft",
                                     "vote",       "neighbor", "proto", "nnshot",
                                     "structshot", "head",     NULL };

#define FIELD(name) offsetof(struct scorer_settings, name)

/* clang-format off */
const struct option_spec scorer_options[] = {
    { "threshold", OPTION_REAL, FIELD(threshold),
      .help = "least score; by default 0.3 for fit, else 0; TYPE=X for one type",
      .max = 1, .unset = -1, .named = FIELD(type_thresholds) },
    { "top-k", OPTION_COUNT, FIELD(top_k), "5",
      "hard, topk-soft: supports that count", .min = 1, .max = NN_MAX_SUPPORTS },
    { "temperature", OPTION_REAL, FIELD(temperature), "1",
      "soft, topk-soft: T of the attention", .max = 1000 },
    { "tau", OPTION_REAL, FIELD(tau), "0.05",
      "structshot: how much its moves between tags count", .max = 10 },
    { "exact-limit", OPTION_COUNT, FIELD(exact_limit), "8192",
      "fit: most example words to solve exactly", .max = 32768 },
    { "centres", OPTION_COUNT, FIELD(centres), "3072",
      "fit: example words that stand for more", .min = 1, .max = 32768 },
    { "types", OPTION_TEXT, FIELD(types),
      .help = "fit: types to find by their names, even with no example", .placeholder = "A,B" },
    { "no-names", OPTION_SWITCH, FIELD(no_names), .help = "fit: take nothing from the names of types" },
    { "no-tuning", OPTION_SWITCH, FIELD(no_tuning),
      .help = "fit: a fixed sharpness and cost of O, whatever the examples" },
    { "seed", OPTION_COUNT, FIELD(seed), "1", "of every random choice", .max = UINT32_MAX },
    { 0 },
};
/* clang-format on */

struct scorer_settings scorer_defaults(void)
{
    struct scorer_settings settings = { 0 };
    options_add(&(struct options){ 0 }, scorer_options, &settings);
    return settings;
}

void taggings_free(struct tagging *taggings, size_t count)
{
    for (size_t i = 0; taggings && i < count; i++) {
        free(taggings[i].words.items);
        free(taggings[i].found.items);
        free(taggings[i].gate.items);
        free(taggings[i].reasons.items);
        free(taggings[i].matches.items);
    }
}

static const struct names *types_of(const struct scorer *scorer)
{
    return scorer->kind == SCORER_HEAD ? &scorer->head->labels : scorer->supports->types;
}

bool thresholds_check(const struct named_real *thresholds, const struct names *types,
                      struct error *err)
{
    for (const struct named_real *t = thresholds; t; t = t->next)
        if (!t->is_suggested && names_find(types, t->name, strlen(t->name)) == NOT_FOUND)
            return error_set(err, ERROR_SETTING, "--threshold: there is no type '%s'; %s%s",
                             t->name, types->count ? "choose from " : "add examples of it",
                             names_join((char[NAMES_JOINED_SIZE]){ 0 }, types));
    return true;
}

double scorer_threshold(const struct scorer *scorer, size_t type)
{
    const struct scorer_settings *settings = &scorer->settings;
    const struct named_real *own =
        settings->type_thresholds
            ? named_real_find(settings->type_thresholds, types_of(scorer)->items[type])
            : NULL;
    if (own)
        return own->value;
    return settings->threshold < 0 ? scorer->method->threshold : settings->threshold;
}

static void drop_weak(struct span_list *found, const struct scorer *scorer)
{
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].score >= scorer_threshold(scorer, found->items[i].type))
            found->items[kept++] = found->items[i];
    found->count = kept;
}

static struct query_batch next_batch(const struct scorer *scorer, struct tagging *taggings,
                                     const struct encoding *queries, size_t count)
{
    const size_t limit = min_size(scorer->dev->batch_tokens, MAX_BATCH_TOKENS);
    struct query_batch batch = { queries, taggings, .memory.dev = scorer->dev };
    for (; batch.count < count && batch.n_tokens < limit; batch.count++) {
        batch.n_tokens += queries[batch.count].tokens.n_ids;
        batch.n_words += queries[batch.count].tokens.n_words;
    }
    return batch;
}

static void score_batch(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    if (batch->n_words > 0 && scorer->method->score)
        scorer->method->score(scorer, batch, err);
    batch->fetch = device_last_fetch(scorer->dev);
    device_arena_free(&batch->memory);
}

/* Frees the batch, even after a failure. */
static void decode_batch(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    if (scorer->dev->wait(scorer->dev, batch->fetch, err) && !err->failed && batch->n_words > 0)
        scorer->method->decode(scorer, batch, err);
    arena_free(&batch->arena);
    device_arena_free(&batch->memory);
    for (size_t i = 0; i < batch->count && !err->failed; i++) {
        drop_weak(&batch->taggings[i].found, scorer);
        if (scorer->settings.explain)
            explain_tagging(&batch->taggings[i], scorer, &batch->queries[i], err);
    }
}

bool scorer_tag(const struct scorer *scorer, struct tagging *taggings,
                const struct encoding *queries, size_t count, struct error *err)
{
    thresholds_check(scorer->settings.type_thresholds, types_of(scorer), err);
    for (size_t next = 0; next < count && !err->failed;) {
        struct query_batch batch =
            next_batch(scorer, taggings + next, queries + next, count - next);
        score_batch(scorer, &batch, err);
        decode_batch(scorer, &batch, err);
        next += batch.count;
    }
    return !err->failed;
}

bool scoring_start(struct scoring *s, struct error *err)
{
    const struct scorer *scorer = s->scorer;
    thresholds_check(scorer->settings.type_thresholds, types_of(scorer), err);
    for (size_t next = 0; next < s->count && !err->failed;) {
        const struct query_batch batch =
            next_batch(scorer, s->taggings + next, s->queries + next, s->count - next);
        if (list_push(&s->batches, batch, err))
            score_batch(scorer, &s->batches.items[s->batches.count - 1], err);
        next += batch.count;
    }
    return !err->failed;
}

bool scoring_finish(struct scoring *s, struct error *err)
{
    for (size_t i = 0; i < s->batches.count; i++)
        decode_batch(s->scorer, &s->batches.items[i], err);
    free(s->batches.items);
    return !err->failed;
}

void scorer_free(struct scorer *scorer)
{
    if (scorer->state && scorer->method->release)
        scorer->method->release(scorer);
    arena_free(&scorer->arena);
    device_arena_free(&scorer->memory);
}

const float *batch_states(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    return encodings_on_device(batch->queries, batch->count, scorer->tap, scorer->dim,
                               &batch->memory, err);
}

bool batch_fetch(struct query_batch *batch, const float *from, size_t n, struct error *err)
{
    const struct device *dev = batch->memory.dev;
    batch->scores = err->failed ? NULL : arena_alloc(&batch->arena, n, sizeof *from, err);
    if (batch->scores)
        dev->fetch(dev, batch->scores, from, n * sizeof *from);
    return batch->scores != NULL;
}
