#include "train/trainer.h"

#include <math.h>
#include <stdlib.h>

static bool add_gazetteer_digest(struct trainer *trainer, struct error *err)
{
    const struct option_files *files = &trainer->settings->gazetteers;
    const struct digest matches = { "gazetteer",
                                    files->count == 1 ? files->items[0] : "(all together)",
                                    trainer->supervision.gazetteer.n_entries,
                                    supervision_hash(0, &trainer->supervision) };
    return list_push(&trainer->digests, matches, err);
}

static bool load_supervision(struct trainer *trainer, struct error *err)
{
    struct train_settings *settings = trainer->settings;
    if (!supervision_load(&trainer->supervision, trainer->sources, &trainer->model, settings, err))
        return false;
    if (trainer->hooks.on_head && !trainer->resuming)
        trainer->hooks.on_head(&trainer->supervision, trainer->sources, &trainer->model);
    trainer->digests.all = supervision_hash(trainer->digests.all, &trainer->supervision);
    if (settings->epochs > 0)
        settings->steps = (settings->epochs * episodes_per_epoch(trainer->sources, settings) - 1) /
                              settings->episodes +
                          1;
    return !objectives[settings->objective].reads_gazetteer || add_gazetteer_digest(trainer, err);
}

static bool load_data(struct trainer *trainer, const struct training_data *data, struct error *err)
{
    const struct train_settings *settings = trainer->settings;
    trainer->sources =
        arena_alloc(&trainer->arena, data->train.count, sizeof *trainer->sources, err);
    trainer->validations =
        arena_alloc(&trainer->arena, data->dev.count, sizeof *trainer->validations, err);
    for (size_t i = 0; i < data->train.count && !err->failed; i++) {
        struct source *source = &trainer->sources[trainer->n_sources++];
        if (source_load(source, &data->train.items[i], &trainer->model, settings, err) &&
            trainer->hooks.on_source)
            trainer->hooks.on_source(source);
        trainer->digests.all = corpus_hash(trainer->digests.all, &source->corpus);
        for (size_t file = 0; file < source->digests.count; file++)
            if (!list_push(&trainer->digests, source->digests.items[file], err))
                break;
    }
    if (is_supervised(settings) && !err->failed)
        load_supervision(trainer, err);
    for (size_t i = 0; i < data->dev.count && !err->failed; i++) {
        struct validation *dev = &trainer->validations[trainer->n_validations++];
        validation_load(dev, &trainer->digests, &data->dev.items[i], &trainer->supervision,
                        settings, err);
        trainer->digests.all =
            corpus_hash(corpus_hash(trainer->digests.all, &dev->pool), &dev->test);
    }
    return !err->failed;
}

static bool has_anchor(const struct train_settings *settings)
{
    return objectives[settings->objective].solves && settings->anchor > 0;
}

static size_t depth_to_train(const struct trainer *trainer)
{
    const struct train_settings *settings = trainer->settings;
    if (trainer->resuming)
        return trainer->model.trained_layers;
    return approach_for(&trainer->model, objectives[settings->objective].scorer, settings->layer)
        .layer;
}

/* A new adapter, or else the model's own, which goes on learning. */
static bool load_adapter(struct trainer *trainer, struct error *err)
{
    const struct model *model = &trainer->model;
    const size_t rank = trainer->settings->rank, depth = model->bert.config.n_layers;
    const size_t own_rank = model->checkpoint.header.rank;
    struct adapter *adapter = &trainer->adapter;
    if (model_is_adapter(model) && (rank != own_rank || depth != model->trained_layers))
        return error_set(err, ERROR_SETTING,
                         "%s is an adapter, which keeps its shape as it learns; give --rank=%zu "
                         "and --layer=%zu, or --rank=0 to train the whole encoder",
                         model->name, own_rank, model->trained_layers);
    return adapter_init(adapter, &model->bert, depth, rank, model->bert.dev, err) &&
           (model_is_adapter(model)
                ? checkpoint_read_weights(&model->checkpoint, &adapter->params, err)
                : adapter_randomize(adapter, trainer->settings->seed, err)) &&
           adapter_start_training(adapter, err);
}

static bool load_weights(struct trainer *trainer, const struct device *dev, struct error *err)
{
    const struct train_settings *settings = trainer->settings;
    struct model *model = &trainer->model;
    const size_t depth = depth_to_train(trainer);
    model->unmerged = settings->rank > 0;
    if (!model_load(model, dev, depth, WEIGHTS_PLAIN, err) ||
        !params_start_training(&model->bert.params, err))
        return false;
    if (settings->freeze_words || settings->rank > 0 || teaches_names(settings))
        params_freeze_first(
            &model->bert.params); /* no adapter holds them; names are made of them */
    if (settings->rank > 0 && !load_adapter(trainer, err))
        return false;
    if (!teaches_names(settings) || model->name_head.layer != depth) {
        params_free(&model->name_head.params); /* it would not suit the new weights */
        model->name_head = (struct name_head){ 0 };
    }
    if (is_supervised(settings))
        return supervision_start(&trainer->supervision, model, settings->seed, err);
    if (teaches_names(settings) && !source_names_load(trainer->sources, trainer->n_sources, model,
                                                      &trainer->digests, settings, err))
        return false;
    if (!has_anchor(settings))
        return true;
    if (!model_open(&trainer->anchor, settings->model, trainer->hooks.progress, err) ||
        !model_load(&trainer->anchor, dev, depth, WEIGHTS_PLAIN, err))
        return false;
    const struct params *weights = &trainer->anchor.bert.params;
    const struct digest anchor = { "model", settings->model, weights->size,
                                   params_hash(0, weights, err) };
    trainer->digests.all = params_hash(trainer->digests.all, weights, err);
    return list_push(&trainer->digests, anchor, err) && !err->failed;
}

struct params *trainer_weights(struct trainer *trainer)
{
    return trainer->settings->rank > 0 ? &trainer->adapter.params : &trainer->model.bert.params;
}

struct params *trainer_head(struct trainer *trainer)
{
    if (is_supervised(trainer->settings))
        return &trainer->supervision.head.params;
    return teaches_names(trainer->settings) ? &trainer->model.name_head.params : NULL;
}

/* A fresh state, or else the checkpoint's. */
static bool load_state(struct trainer *trainer, struct error *err)
{
    const struct checkpoint *checkpoint = &trainer->model.checkpoint;
    const struct params *head = trainer_head(trainer);
    trainer->state = (struct checkpoint_header){
        .version =
            trainer->supervision.head.first_piece || trainer->supervision.head.lacks_crf ? 2 : 1,
        .objective = objective_names[trainer->settings->objective],
        .recipe = recipe_text(trainer->settings, &trainer->digests, &trainer->arena, err),
        .best_f1 = -1,
        .head = is_supervised(trainer->settings) ? head_description(&trainer->supervision.head, err)
                : head                           ? NAME_HEAD_DESCRIPTION
                                                 : NULL,
        .head_params = head,
        .rank = trainer->settings->rank,
    };
    if (err->failed)
        return false;
    if (!trainer->resuming)
        return true;
    trainer->state.step = checkpoint->header.step;
    trainer->state.best_f1 = checkpoint->header.best_f1;
    return recipe_check(checkpoint->header.recipe, trainer->settings, &trainer->digests,
                        checkpoint->path, err) &&
           checkpoint_read_optimizer(checkpoint, trainer_weights(trainer), err) &&
           (!head || checkpoint_read_optimizer(checkpoint, head, err));
}

/* Episodes are known in advance, so the buffers get just the size of the largest. */
static bool allocate_steps(struct trainer *trainer, struct error *err)
{
    const struct train_settings *settings = trainer->settings;
    const size_t n_episodes = settings->steps * settings->episodes;
    if (n_episodes > EPISODE_LIMIT)
        return error_set(err, ERROR_SETTING,
                         "%s: the run has %zu episodes or batches, and the limit is %d; give fewer "
                         "--steps, --epochs or --episodes",
                         trainer->name, n_episodes, EPISODE_LIMIT);
    if (!episode_init(&trainer->episode, trainer->sources, trainer->n_sources, settings,
                      &trainer->arena, err))
        return false;
    struct episode_limits limits = { 0 };
    for (size_t number = 1; number <= n_episodes; number++) {
        episode_draw(&trainer->episode, trainer->sources, trainer->n_sources, settings, number);
        episode_limits_include(&limits, &trainer->episode);
    }
    const struct objective common = {
        settings,
        &trainer->model,
        trainer->model.bert.dev,
        limits,
        .supervision = is_supervised(settings) ? &trainer->supervision : NULL,
    };
    return group_init(&trainer->group, &common, has_anchor(settings) ? &trainer->anchor.bert : NULL,
                      count_parts(settings->episodes, trainer->ranks->count), err);
}

bool trainer_open(struct trainer *trainer, const char *checkpoint, struct error *err)
{
    trainer->resuming = checkpoint != NULL;
    return model_open(&trainer->model, checkpoint ? checkpoint : trainer->settings->model,
                      trainer->hooks.progress, err) &&
           model_fetch(&trainer->model, err);
}

bool trainer_load(struct trainer *trainer, const struct training_data *data,
                  const struct device *dev, struct error *err)
{
    return load_data(trainer, data, err) && load_weights(trainer, dev, err) &&
           load_state(trainer, err) && allocate_steps(trainer, err);
}

bool trainer_dev_f1(const struct trainer *trainer, double *f1, struct error *err)
{
    *f1 = 0;
    for (size_t i = 0; i < trainer->n_validations; i++) {
        double own;
        if (!validation_f1(&own, &trainer->validations[i], &trainer->model, &trainer->supervision,
                           trainer->settings, err))
            return error_prefix(err, "%s: step %zu", trainer->name, trainer->state.step);
        *f1 += own / (double)trainer->n_validations;
    }
    return true;
}

bool trainer_validate(struct trainer *trainer, struct step_report *report, struct error *err)
{
    if (!trainer_dev_f1(trainer, &report->dev_f1, err))
        return false;
    report->best = report->dev_f1 > trainer->state.best_f1;
    trainer->state.best_f1 = fmax(trainer->state.best_f1, report->dev_f1);
    return true;
}

bool trainer_save(const struct trainer *trainer, const char *path, bool with_optimizer,
                  struct error *err)
{
    const struct model *model = &trainer->model;
    return trainer->settings->rank > 0
               ? model_save_adapter(model, &trainer->adapter.params, path, trainer->state,
                                    with_optimizer, err)
               : model_save(model, path, trainer->state, with_optimizer, err);
}

void trainer_free(struct trainer *trainer)
{
    group_free(&trainer->group);
    for (size_t i = 0; i < trainer->n_sources; i++)
        source_free(&trainer->sources[i]);
    for (size_t i = 0; i < trainer->n_validations; i++)
        validation_free(&trainer->validations[i]);
    supervision_free(&trainer->supervision);
    adapter_free(&trainer->adapter);
    model_free(&trainer->model);
    model_free(&trainer->anchor);
    free(trainer->digests.items);
    arena_free(&trainer->arena);
}
