#include "train/validation.h"

#include "base/random.h"
#include "gemnet/tagger.h"

#define DRAWS 2

bool validation_load(struct validation *validation, struct digests *digests, const char *path,
                     const struct supervision *supervision, const struct train_settings *settings,
                     struct error *err)
{
    struct corpus all = { 0 };
    struct arena scratch = { 0 };
    validation->supervision = supervision;
    if (supervision)
        names_copy(&validation->types, &supervision->head.labels, err);
    corpus_read_labelled(&all, &validation->types, &path, 1, &settings->reading, 0, err);
    size_t *order = arena_alloc(&scratch, all.count, sizeof *order, err);
    if (!err->failed && digests_add_corpus(digests, "dev", &all, &validation->types, err)) {
        const size_t n_test =
            min_size(settings->dev_limit, supervision ? all.count : all.count / 2);
        struct rng rng = rng_stream(0, RNG_DRAW, 0); /* not the seed: runs are then comparable */
        rng_order(&rng, order, all.count, n_test);
        for (size_t i = 0; i < all.count && !err->failed; i++)
            corpus_add(i < n_test ? &validation->test : &validation->pool, &all.items[order[i]],
                       err);
    }
    if (supervision && !corpus_count_spans(&validation->test))
        error_set(err, ERROR_INPUT, "%s: the sentences to tag hold no entity; raise --dev-limit",
                  path);
    if ((!supervision && !corpus_count_spans(&validation->pool)) ||
        !corpus_count_spans(&validation->test))
        error_set(err, ERROR_INPUT,
                  "%s: too few entities for both examples and queries; give a larger dev file",
                  path);
    arena_free(&scratch);
    corpus_free(&all);
    return !err->failed;
}

static bool tagger_f1(double *f1, const struct validation *validation, const struct model *model,
                      struct error *err)
{
    const struct corpus *test = &validation->test;
    const struct supervision *supervision = validation->supervision;
    struct arena scratch = { 0 };
    struct tagger tagger = { 0 };
    struct tally *tallies = arena_alloc(&scratch, validation->types.count, sizeof *tallies, err);
    struct tagging *taggings = arena_alloc(&scratch, test->count, sizeof *taggings, err);
    if (tagger_init(&tagger, model, &supervision->head, &supervision->gazetteer, err) &&
        tagger_tag(&tagger, taggings, test->items, test->count, (struct progress){ 0 }, err)) {
        taggings_tally(tallies, taggings, test);
        *f1 = tally_scores(tally_sum(tallies, validation->types.count)).f1;
    }
    taggings_free(taggings, test->count);
    tagger_free(&tagger);
    arena_free(&scratch);
    return !err->failed;
}

bool validation_f1(double *f1, const struct validation *validation, const struct model *model,
                   const struct train_settings *settings, struct error *err)
{
    if (validation->supervision)
        return tagger_f1(f1, validation, model, err);
    const enum scorer_kind kind = scorer_for(objective_names[settings->objective]);
    struct scorer_settings scoring = scorer_defaults();
    scoring.layer = model->bert.config.n_layers;
    struct taps taps = { 0 };
    taps_add(&taps, scoring.layer);

    const size_t n_types = validation->types.count;
    struct fewshot fewshot = { 0 };
    struct arena scratch = { 0 };
    struct tally *tallies = arena_alloc(&scratch, DRAWS * n_types, sizeof *tallies, err);
    bool ok =
        tallies && fewshot_init(&fewshot, model, taps, &validation->pool, validation->test.items,
                                validation->test.count, (struct progress){ 0 }, err);
    for (size_t i = 0; ok && i < DRAWS; i++) {
        const struct draw draw = { settings->dev_shots, (enum labels)settings->dev_labels, 0, i };
        struct examples examples;
        ok = fewshot_draw(&examples, &validation->pool, &validation->types, draw, &scratch, err) &&
             fewshot_score(&fewshot, tallies + i * n_types, kind, &scoring, &examples, err);
    }
    if (ok)
        *f1 = tally_summary(tallies, DRAWS, n_types, NOT_FOUND).mean.f1;
    fewshot_free(&fewshot);
    arena_free(&scratch);
    return ok;
}

void validation_free(struct validation *validation)
{
    corpus_free(&validation->pool);
    corpus_free(&validation->test);
    names_free(&validation->types);
}
