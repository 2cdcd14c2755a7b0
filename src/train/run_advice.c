#include "train/run_advice.h"

#define FEWEST_SENTENCES 1000 /* that a few-shot objective gains from */
#define FEWEST_STEPS 100      /* in which a new head learns */
#define A_TAGGER BY_FRONT_END("`exner tag --examples`", "a tagger as its examples")

static void advise_on_source(const struct source *source, struct adviser adviser)
{
    if (source->usable_types.count > 0 && 2 * source->usable_types.count <= source->types.count)
        advise(adviser,
               "%s: training draws only %zu of its %zu types; mark more of the others, or lower "
               "--min-mentions",
               source->path, source->usable_types.count, source->types.count);
}

static void advise_on_recipe(const struct trainer *trainer, struct adviser adviser)
{
    const struct train_settings *settings = trainer->settings;
    size_t n_sentences = 0;
    for (size_t i = 0; i < trainer->n_sources; i++)
        n_sentences += trainer->sources[i].n_read;
    if (!is_supervised(settings) && n_sentences < FEWEST_SENTENCES)
        advise(adviser,
               "%zu sentences are too few to improve an encoder; give them to " A_TAGGER
               ", which uses them all with no training",
               n_sentences);
    if (is_supervised(settings) && settings->epochs > 0 && settings->steps < FEWEST_STEPS)
        advise(adviser,
               "%zu sentences make only %zu steps, too few for a head to learn; give them "
               "to " A_TAGGER ", which needs no training, or raise --epochs to %zu",
               n_sentences, settings->steps,
               count_parts(FEWEST_STEPS * settings->epochs, settings->steps));
    if (model_knows_names(&trainer->model) && !teaches_names(settings) && !is_supervised(settings))
        advise(
            adviser,
            "this objective makes %s forget the names of types; give --objective=%s to keep them",
            settings->model, "names+fit");
}

void advise_on_run(const struct trainer *trainer, struct adviser adviser)
{
    for (size_t i = 0; i < trainer->n_sources; i++)
        advise_on_source(&trainer->sources[i], adviser);
    if (trainer->state.step == 0)
        advise_on_recipe(trainer, adviser);
}
