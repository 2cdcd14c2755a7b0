#include "infer/fewshot.h"

#include "base/random.h"

#include <stdlib.h>
#include <string.h>

/* Sets drawn[first_span[sentence] + span] for each mention drawn. A type's stream depends on its
 * name, not its number, so joining another pool leaves its draw alone. */
static bool draw_mentions(bool *drawn, const size_t *first_span, const struct corpus *pool,
                          const struct names *types, struct draw draw, struct arena *scratch,
                          struct error *err)
{
    struct mention_index index;
    size_t *order = arena_alloc(scratch, first_span[pool->count], sizeof *order, err);
    if (!mention_index_build(&index, pool, types->count, scratch, err))
        return false;
    for (size_t type = 0; type < types->count; type++) {
        const size_t count = index.starts[type + 1] - index.starts[type];
        const char *name = types->items[type];
        struct rng rng =
            rng_stream(draw.seed, RNG_DRAW, hash_bytes(draw.number, name, strlen(name)));
        for (size_t i = 0; i < count; i++)
            order[i] = index.starts[type] + i;
        rng_sample(&rng, order, count, draw.shots);
        for (size_t i = 0; i < min_size(draw.shots, count); i++)
            drawn[first_span[index.items[order[i]].sentence] + index.items[order[i]].span] = true;
    }
    return true;
}

bool fewshot_draw(struct examples *examples, const struct corpus *pool, const struct names *types,
                  struct draw draw, struct arena *arena, struct error *err)
{
    const size_t n_spans = corpus_count_spans(pool);
    const size_t most = min_size(n_spans, draw.shots * types->count);
    struct arena scratch = { 0 };
    size_t *first_span = arena_alloc(&scratch, pool->count + 1, sizeof *first_span, err);
    bool *drawn = arena_alloc(&scratch, n_spans, sizeof *drawn, err);
    struct span *kept = arena_alloc(arena, most, sizeof *kept, err);
    *examples = (struct examples){ .n_types = types->count, .labels = draw.labels };
    examples->items = arena_alloc(arena, most, sizeof *examples->items, err);

    for (size_t i = 0; !err->failed && i < pool->count; i++)
        first_span[i + 1] = first_span[i] + pool->items[i].n_spans;
    const bool ok =
        !err->failed && draw_mentions(drawn, first_span, pool, types, draw, &scratch, err);
    for (size_t i = 0; ok && i < pool->count; i++) {
        const struct sentence *sentence = &pool->items[i];
        struct example example = { i, kept, 0 };
        for (size_t s = 0; s < sentence->n_spans; s++)
            if (drawn[first_span[i] + s])
                kept[example.n_spans++] = sentence->spans[s];
        kept += example.n_spans;
        if (example.n_spans > 0)
            examples->items[examples->count++] =
                draw.labels == LABELS_MENTION
                    ? example
                    : (struct example){ i, sentence->spans, sentence->n_spans };
    }
    arena_free(&scratch);
    return ok;
}

bool fewshot_init(struct fewshot *fewshot, const struct model *model, struct taps taps,
                  const struct corpus *pool, const struct sentence *test, size_t n_test,
                  struct progress progress, struct error *err)
{
    *fewshot = (struct fewshot){ .test = test, .n_test = n_test };
    fewshot->found = arena_alloc(&fewshot->arena, n_test, sizeof *fewshot->found, err);
    if (!encoder_init(&fewshot->encoder, &model->bert, taps, err) ||
        !bank_init(&fewshot->bank, model, &fewshot->encoder, pool, err))
        return false;
    fewshot->encoder.progress = progress;
    fewshot->queries = encoder_run_sentences(&fewshot->encoder, &model->tokenizer, test, n_test,
                                             &fewshot->arena, err);
    fewshot->encoder.progress = (struct progress){ 0 };
    return fewshot->queries != NULL;
}

bool fewshot_score(struct fewshot *fewshot, struct tally *by_type, enum scorer_kind kind,
                   const struct scorer_settings *settings, const struct examples *examples,
                   struct error *err)
{
    struct scorer scorer = { 0 };
    const bool ok = model_check_files(fewshot->bank.model, err) &&
                    scorer_init(&scorer, kind, settings, &fewshot->bank, examples, err) &&
                    scorer_tag(&scorer, fewshot->found, fewshot->queries, fewshot->n_test, err);
    scorer_free(&scorer);
    for (size_t i = 0; ok && i < fewshot->n_test; i++)
        tally_sentence(by_type, fewshot->test[i].spans, fewshot->test[i].n_spans,
                       fewshot->found[i].items, fewshot->found[i].count);
    return ok;
}

void fewshot_free(struct fewshot *fewshot)
{
    for (size_t i = 0; fewshot->found && i < fewshot->n_test; i++)
        free(fewshot->found[i].items);
    bank_free(&fewshot->bank);
    encoder_free(&fewshot->encoder);
    arena_free(&fewshot->arena);
}
