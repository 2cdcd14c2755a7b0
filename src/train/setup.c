/* All that comes before a run's first step. */
#include "base/random.h"
#include "base/version.h"
#include "train/run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool add_gazetteer_digest(struct run *run, struct error *err)
{
    const struct option_files *files = &run->settings->gazetteers;
    const struct digest matches = { "gazetteer",
                                    files->count == 1 ? files->items[0] : "(all together)",
                                    run->supervision->gazetteer.n_entries,
                                    supervision_hash(0, run->supervision) };
    return list_push(&run->digests, matches, err);
}

static bool load_supervision(struct run *run, struct error *err)
{
    struct train_settings *settings = run->settings;
    run->supervision = arena_alloc(&run->arena, 1, sizeof *run->supervision, err);
    if (!run->supervision ||
        !supervision_load(run->supervision, run->sources, &run->model, settings, err))
        return false;
    if (run->hooks->on_head && !run->folder.resuming)
        run->hooks->on_head(run->supervision, run->sources, &run->model);
    run->digests.all = supervision_hash(run->digests.all, run->supervision);
    if (settings->epochs > 0)
        settings->steps = (settings->epochs * episodes_per_epoch(run->sources, settings) - 1) /
                              settings->episodes +
                          1;
    return settings->objective != OBJECTIVE_GEMNET || add_gazetteer_digest(run, err);
}

static bool load_data(struct run *run, struct error *err)
{
    const struct train_settings *settings = run->settings;
    const size_t joined = is_supervised(settings) ? settings->train.count : 1;
    run->sources = arena_alloc(&run->arena, settings->train.count, sizeof *run->sources, err);
    run->validations = arena_alloc(&run->arena, settings->dev.count, sizeof *run->validations, err);
    for (size_t i = 0; i < settings->train.count && !err->failed; i += joined) {
        struct source *source = &run->sources[run->n_sources++];
        if (source_load(source, settings->train.items + i, joined, &run->model, settings, err) &&
            run->hooks->on_source)
            run->hooks->on_source(source);
        run->digests.all = corpus_hash(run->digests.all, &source->corpus);
        for (size_t file = 0; file < source->digests.count; file++)
            if (!list_push(&run->digests, source->digests.items[file], err))
                break;
    }
    if (is_supervised(settings) && !err->failed)
        load_supervision(run, err);
    for (size_t i = 0; i < settings->dev.count && !err->failed; i++) {
        struct validation *dev = &run->validations[i];
        validation_load(dev, &run->digests, settings->dev.items[i], run->supervision, settings,
                        err);
        run->digests.all = corpus_hash(corpus_hash(run->digests.all, &dev->pool), &dev->test);
    }
    return !err->failed;
}

static bool has_anchor(const struct train_settings *settings)
{
    return settings->objective == OBJECTIVE_FIT && settings->anchor > 0;
}

static size_t depth_to_train(const struct run *run)
{
    const struct train_settings *settings = run->settings;
    if (run->folder.resuming || (is_supervised(settings) && settings->layer == 0))
        return run->model.config.n_layers;
    const struct scorer_settings wanted = { .layer = settings->layer };
    return scorer_layer(scorer_for(objective_names[settings->objective]), &wanted, &run->model);
}

static bool load_weights(struct run *run, const struct device *dev, struct error *err)
{
    const struct train_settings *settings = run->settings;
    struct model *model = &run->model;
    const size_t depth = depth_to_train(run);
    if (!model_load(model, dev, depth, WEIGHTS_PLAIN, err) ||
        !params_start_training(&model->bert.params, err))
        return false;
    if (settings->freeze_words)
        params_freeze_first(&model->bert.params);
    if (run->supervision)
        return supervision_start(run->supervision, model, settings->seed, err);
    if (!has_anchor(settings))
        return true;
    if (!model_open(&run->anchor, settings->model, run->hooks->progress, err) ||
        !model_load(&run->anchor, dev, depth, WEIGHTS_PLAIN, err))
        return false;
    const struct params *weights = &run->anchor.bert.params;
    const struct digest anchor = { "model", settings->model, weights->size,
                                   params_hash(0, weights, err) };
    run->digests.all = params_hash(run->digests.all, weights, err);
    return list_push(&run->digests, anchor, err) && !err->failed;
}

/* best.h5 may be of a later step than last.h5, or all there is. It must be beaten to be replaced.
 */
static bool respect_best(struct run *run, struct error *err)
{
    struct checkpoint best = { 0 };
    if (path_exists(run->folder.best) && checkpoint_open(&best, run->folder.best, err) &&
        recipe_check(best.header.recipe, run->settings, &run->digests, best.path, err))
        run->state.best_f1 = fmax(run->state.best_f1, best.header.best_f1);
    checkpoint_close(&best);
    return !err->failed;
}

/* A fresh state, or else the checkpoint's. */
static bool load_state(struct run *run, struct error *err)
{
    const struct checkpoint *checkpoint = &run->model.checkpoint;
    struct head *head = run->supervision ? &run->supervision->head : NULL;
    run->state = (struct checkpoint_header){
        .objective = objective_names[run->settings->objective],
        .recipe = recipe_text(run->settings, &run->digests, &run->arena, err),
        .best_f1 = -1,
        .head = head ? head_description(head, err) : NULL,
        .head_params = head ? &head->params : NULL,
    };
    if (err->failed)
        return false;
    if (!run->folder.resuming)
        return true;
    run->state.step = checkpoint->header.step;
    run->state.best_f1 = checkpoint->header.best_f1;
    return recipe_check(checkpoint->header.recipe, run->settings, &run->digests, checkpoint->path,
                        err) &&
           checkpoint_read_optimizer(checkpoint, &run->model.bert.params, err) &&
           (!head || checkpoint_read_optimizer(checkpoint, &head->params, err));
}

/* Episodes are known in advance, so the buffers get just the size of the largest. */
static bool allocate_steps(struct run *run, struct error *err)
{
    const struct train_settings *settings = run->settings;
    const size_t n_episodes = settings->steps * settings->episodes;
    if (n_episodes > EPISODE_LIMIT)
        return error_set(err, ERROR_SETTING,
                         "%s: the run has %zu episodes or batches, and the limit is %d; give fewer "
                         "--steps, --epochs or --episodes",
                         settings->out, n_episodes, EPISODE_LIMIT);
    if (!episode_init(&run->episode, run->sources, run->n_sources, settings, &run->arena, err))
        return false;
    struct episode_limits limits = { 0 };
    for (size_t number = 1; number <= n_episodes; number++) {
        episode_draw(&run->episode, run->sources, run->n_sources, settings, number);
        episode_limits_include(&limits, &run->episode);
    }
    return objective_init(&run->objective, &run->model,
                          has_anchor(settings) ? &run->anchor.bert : NULL, run->supervision,
                          settings, limits, err);
}

static bool open_model(struct run *run, struct error *err)
{
    const char *name = run->folder.resuming ? run->folder.last : run->settings->model;
    return model_open(&run->model, name, run->hooks->progress, err) &&
           model_fetch(&run->model, err);
}

/* Ranks on several machines may see different files under one name. */
static bool check_like_first(const struct run *run, struct error *err)
{
    const char *recipe = run->state.recipe;
    const uint64_t place[] = { run->state.step, run->settings->save_every,
                               run->settings->stop_after };
    uint64_t hash = hash_bytes(hash_bytes(0, place, sizeof place), recipe, strlen(recipe));
    if (run->ranks->count > 1)
        hash = params_hash(hash, &run->model.bert.params, err);
    return ranks_first(run->ranks, hash) == hash ||
           error_set(err, ERROR_SETTING,
                     "%s: the settings, data, model or checkpoint are not those of rank 0; give "
                     "all ranks one command, and folders that they share",
                     run->settings->out);
}

static json_t *describe(const struct run *run, const struct device *dev)
{
    json_t *data = json_array();
    for (size_t i = 0; i < run->digests.count; i++) {
        const struct digest *digest = &run->digests.items[i];
        json_push(&data, json_pack("{ss so sI so}", "role", digest->role, "name",
                                   json_path(digest->name), "count", (json_int_t)digest->count,
                                   "digest", json_sprintf("%016" PRIx64, digest->value)));
    }
    return json_pack("{ss sI ss sI so}", "version", EXNER_VERSION, "seed",
                     (json_int_t)run->settings->seed, "device", dev->name, "ranks",
                     (json_int_t)run->ranks->count, "data", data);
}

bool run_set_up(struct run *run, const struct device *dev, struct error *err)
{
    const struct train_settings *settings = run->settings;
    /* The writer goes first, so that the others find its lock in place and its download done. */
    if (run_writes(run) && run_folder_claim(&run->folder, settings, err))
        open_model(run, err);
    if (!ranks_agree(run->ranks, err))
        return false;
    if (!run_writes(run) && run_folder_find(&run->folder, settings->out, err))
        open_model(run, err);
    if (!err->failed && load_data(run, err) && load_weights(run, dev, err) &&
        load_state(run, err) && respect_best(run, err))
        allocate_steps(run, err);
    if (!ranks_agree(run->ranks, err))
        return false;
    check_like_first(run, err);
    if (!ranks_connect(run->ranks, dev, err))
        return false;
    if (run_writes(run))
        run_folder_begin(&run->folder, settings, run->state.step, describe(run, dev), err);
    return ranks_agree(run->ranks, err);
}

void run_free(struct run *run)
{
    objective_free(&run->objective);
    for (size_t i = 0; i < run->n_sources; i++)
        source_free(&run->sources[i]);
    for (size_t i = 0; run->validations && i < run->settings->dev.count; i++)
        validation_free(&run->validations[i]);
    if (run->supervision)
        supervision_free(run->supervision);
    model_free(&run->model);
    model_free(&run->anchor);
    run_folder_close(&run->folder);
    free(run->digests.items);
    arena_free(&run->arena);
}
