#include "train/validation.h"

#include "base/random.h"
#include "engine/evaluate.h"

#define DRAWS 2

static bool add_sentence(struct validation *validation, struct corpus *part,
                         const struct sentence *sentence, const struct names *types,
                         struct error *err)
{
    return corpus_add(part, sentence, err) &&
           spans_retype((struct span *)part->items[part->count - 1].spans, sentence->n_spans, types,
                        &validation->types, err);
}

bool validation_load(struct validation *validation, struct digests *digests,
                     const struct named_data *data, const struct supervision *supervision,
                     const struct train_settings *settings, struct error *err)
{
    const struct corpus *all = &data->dataset.corpus;
    const struct names *types = &data->dataset.types;
    const bool draws = !is_supervised(settings);
    struct arena scratch = { 0 };
    size_t *order = arena_alloc(&scratch, all->count, sizeof *order, err);
    if (order && names_copy(&validation->types, &supervision->head.labels, err) &&
        names_copy(&validation->types, types, err) &&
        digests_add_corpus(digests, "dev", all, types, err)) {
        const size_t n_test = min_size(settings->dev_limit, draws ? all->count / 2 : all->count);
        struct rng rng = rng_stream(0, RNG_DRAW, 0); /* not the seed: runs are then comparable */
        rng_order(&rng, order, all->count, n_test);
        for (size_t i = 0; i < all->count && !err->failed; i++)
            add_sentence(validation, i < n_test ? &validation->test : &validation->pool,
                         &all->items[order[i]], types, err);
    }
    arena_free(&scratch);
    if (!draws && !corpus_count_spans(&validation->test))
        error_set(err, ERROR_INPUT, "%s: the sentences to tag hold no entity; raise --dev-limit",
                  data->name);
    if (draws && (!corpus_count_spans(&validation->pool) || !corpus_count_spans(&validation->test)))
        error_set(err, ERROR_INPUT,
                  "%s: too few entities for both examples and queries; give a larger dev file",
                  data->name);
    return !err->failed;
}

static bool keep_f1(void *f1, const struct score_row *row, struct error *err)
{
    (void)err;
    *(double *)f1 = tally_summary(row->tallies, row->draws, row->types->count, NOT_FOUND).mean.f1;
    return true;
}

bool validation_f1(double *f1, const struct validation *validation, const struct model *model,
                   const struct supervision *supervision, const struct train_settings *settings,
                   struct error *err)
{
    const struct approach approach = { objectives[settings->objective].scorer,
                                       model->bert.config.n_layers };
    const struct evaluation evaluation = {
        .plan = { model, &supervision->head, &supervision->gazetteer, approach, scorer_defaults() },
        .approaches = &approach,
        .n_approaches = 1,
        .pool = &validation->pool,
        .test = &validation->test,
        .types = &validation->types,
        .protocol = { .shots = { { settings->dev_shots }, 1 },
                      .draws = DRAWS,
                      .labels = settings->dev_labels },
        .hooks = { .on_row = keep_f1, .context = f1 },
    };
    struct encoder encoder;
    const bool ok =
        encoder_init(&encoder, &model->bert, (struct taps){ { approach.layer }, 1 }, err) &&
        evaluate(&evaluation, &encoder, err);
    encoder_free(&encoder);
    return ok;
}

void validation_free(struct validation *validation)
{
    corpus_free(&validation->pool);
    corpus_free(&validation->test);
    names_free(&validation->types);
}
