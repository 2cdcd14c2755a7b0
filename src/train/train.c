#include "train/train.h"

#include "train/objective.h"
#include "train/run_folder.h"
#include "train/validation.h"

#include <math.h>

struct run {
    struct train_settings *settings;
    const struct train_hooks *hooks;
    struct run_folder folder;
    struct model model;
    struct model anchor;    /* the starting model again, if the objective needs it */
    struct source *sources; /* one for each --train, or for a tagger one of them all */
    size_t n_sources;
    struct supervision *supervision; /* NULL for a few-shot objective */
    struct validation *validations;  /* one for each --dev */
    struct episode episode;
    struct objective objective;
    uint64_t data_hash;
    struct checkpoint_header state;
    struct arena arena;
};

double train_schedule(size_t step, size_t steps, double warmup_share)
{
    const double all = (double)steps, at = (double)step, warmup = round(warmup_share * all);
    return at <= warmup ? at / warmup : (all - at + 1) / (all - warmup);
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
    run->data_hash = supervision_hash(run->data_hash, run->supervision);
    if (settings->epochs > 0)
        settings->steps = settings->epochs * episode_steps_per_epoch(run->sources, settings);
    return settings->steps <= STEP_LIMIT ||
           error_set(err, "%s: %zu epochs are more than %d steps; give fewer, or a larger --batch",
                     run->sources->path, settings->epochs, STEP_LIMIT);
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
        run->data_hash = corpus_hash(run->data_hash, &source->corpus);
    }
    if (is_supervised(settings) && !err->failed)
        load_supervision(run, err);
    for (size_t i = 0; i < settings->dev.count && !err->failed; i++) {
        struct validation *dev = &run->validations[i];
        validation_load(dev, settings->dev.items[i], run->supervision, settings, err);
        run->data_hash = corpus_hash(corpus_hash(run->data_hash, &dev->pool), &dev->test);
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
    run->data_hash = params_hash(run->data_hash, &run->anchor.bert.params, err);
    return !err->failed;
}

/* With only best.h5 to go on from, the run starts afresh, and must beat that one to replace it. */
static bool respect_best(struct run *run, struct error *err)
{
    struct checkpoint best = { 0 };
    if (checkpoint_open(&best, run->folder.best, err) &&
        recipe_check(run->state.recipe, best.header.recipe, best.path, err))
        run->state.best_f1 = best.header.best_f1;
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
        .recipe = recipe_text(run->settings, run->data_hash, &run->arena, err),
        .best_f1 = -1,
        .head = head ? head_description(head, err) : NULL,
        .head_params = head ? &head->params : NULL,
    };
    if (err->failed)
        return false;
    if (!run->folder.resuming)
        return !path_exists(run->folder.best) || respect_best(run, err);
    run->state.step = checkpoint->header.step;
    run->state.best_f1 = checkpoint->header.best_f1;
    return recipe_check(run->state.recipe, checkpoint->header.recipe, checkpoint->path, err) &&
           checkpoint_read_optimizer(checkpoint, &run->model.bert.params, err) &&
           (!head || checkpoint_read_optimizer(checkpoint, &head->params, err));
}

/* Episodes are known in advance, so the buffers get just the size of the largest. */
static bool allocate_steps(struct run *run, struct error *err)
{
    const struct train_settings *settings = run->settings;
    if (!episode_init(&run->episode, run->sources, run->n_sources, settings, &run->arena, err))
        return false;
    struct episode_limits limits = { 0 };
    for (size_t step = 1; step <= settings->steps; step++) {
        episode_draw(&run->episode, run->sources, run->n_sources, settings, step);
        episode_limits_include(&limits, &run->episode);
    }
    return objective_init(&run->objective, &run->model,
                          has_anchor(settings) ? &run->anchor.bert : NULL, run->supervision,
                          settings, limits, err);
}

static bool check_finite(const struct run *run, size_t step, const char *what, double value,
                         struct error *err)
{
    return isfinite(value) || error_set(err,
                                        "%s: step %zu: the %s is not finite; start again with a "
                                        "lower --lr. Checkpoints saved before are whole",
                                        run->settings->out, step, what);
}

static void prepare_step(struct run *run, size_t step)
{
    const struct train_settings *settings = run->settings;
    episode_draw(&run->episode, run->sources, run->n_sources, settings, step);
    objective_prepare(&run->objective, &run->episode, step);
}

/* Updates weights that have learnt since step `start`, on a schedule of their own. Returns the
 * rate.
 */
static float update(struct params *params, const struct train_settings *settings, double peak_lr,
                    size_t start, size_t step)
{
    if (step <= start)
        return 0;
    const struct adamw adamw = {
        .lr = (float)(peak_lr *
                      train_schedule(step - start, settings->steps - start, settings->warmup)),
        .beta1 = (float)settings->beta1,
        .beta2 = (float)settings->beta2,
        .epsilon = (float)settings->epsilon,
        .weight_decay = (float)settings->weight_decay,
        .clip = (float)settings->clip,
        .step = step - start,
    };
    params_step(params, adamw);
    return adamw.lr;
}

/* Takes the prepared step, and prepares the next while the device works. Returns the step's line
 * of the log; NULL on failure. */
static json_t *take_step(struct run *run, struct step_report *report, struct error *err)
{
    const struct train_settings *settings = run->settings;
    struct params *encoder = &run->model.bert.params;
    struct params *head = run->supervision ? &run->supervision->head.params : NULL;
    const size_t step = report->step;
    report->tokens = run->objective.pass.batch.n_tokens;
    objective_run(&run->objective);
    const double lr =
        update(encoder, settings, settings->lr, objective_frozen_steps(settings), step);
    const double head_lr = head ? update(head, settings, settings->head_lr, 0, step) : 0;
    if (step < settings->steps)
        prepare_step(run, step + 1);

    report->loss = objective_loss(&run->objective, err);
    const double grad_norm =
        hypotf(params_grad_norm(encoder, err), head ? params_grad_norm(head, err) : 0);
    if (!check_finite(run, step, "loss", report->loss, err) ||
        !check_finite(run, step, "gradient", grad_norm, err))
        return NULL;
    run->state.step = step;
    json_t *record =
        json_pack("{sI sf sf sf sI}", "step", (json_int_t)step, "loss", report->loss, "lr", lr,
                  "grad_norm", grad_norm, "tokens", (json_int_t)report->tokens);
    if (head)
        json_put(&record, "head_lr", json_real(head_lr));
    return record;
}

/* The mean over the dev files. */
static bool validate(struct run *run, struct step_report *report, struct error *err)
{
    const size_t count = run->settings->dev.count;
    report->dev_f1 = 0;
    for (size_t i = 0; i < count; i++) {
        double f1;
        if (!validation_f1(&f1, &run->validations[i], &run->model, run->settings, err))
            return error_prefix(err, "%s: step %zu", run->settings->out, report->step);
        report->dev_f1 += f1 / (double)count;
    }
    report->best = report->dev_f1 > run->state.best_f1;
    run->state.best_f1 = fmax(run->state.best_f1, report->dev_f1);
    return true;
}

static bool run_steps(struct run *run, struct error *err)
{
    const struct train_settings *settings = run->settings;
    const struct train_hooks *hooks = run->hooks;
    const size_t first = run->state.step;
    const size_t last =
        min_size(settings->steps, settings->stop_after ? settings->stop_after : SIZE_MAX);
    if (hooks->on_start)
        hooks->on_start();
    const double start = clock_seconds();
    double tokens = 0, step_seconds = 0;
    if (first < last)
        prepare_step(run, first + 1);
    for (bool stop = first >= last; !stop;) {
        struct step_report report = { run->state.step + 1, settings->steps, .dev_f1 = -1 };
        const double before = clock_seconds();
        json_t *record = take_step(run, &report, err);
        step_seconds += clock_seconds() - before;
        tokens += (double)report.tokens;

        const bool due = report.step == settings->steps ||
                         (settings->save_every > 0 && report.step % settings->save_every == 0);
        stop = report.step == last || (hooks->stop && *hooks->stop);
        report.saved = due || stop;
        /* The loss was that of the weights before the step, so it says nothing of those saved. */
        if (!err->failed && report.saved)
            check_finite(run, report.step, "model's output", objective_probe(&run->objective, err),
                         err);
        if (!err->failed && due && settings->dev.count > 0 && validate(run, &report, err))
            json_put(&record, "dev_f1", json_real(json_round(report.dev_f1, 2)));
        if (err->failed) {
            json_decref(record);
            return false;
        }
        /* last.h5 comes last: a run killed before it repeats these steps, and writes them again. */
        if (!run_folder_log(&run->folder, record, err) ||
            (report.best && !model_save(&run->model, run->folder.best, run->state, false, err)) ||
            (report.saved && !model_save(&run->model, run->folder.last, run->state, true, err)))
            return false;

        report.tokens_per_second = tokens / step_seconds;
        report.seconds_left = (clock_seconds() - start) / (double)(report.step - first) *
                              (double)(last - report.step);
        if (hooks->on_step)
            hooks->on_step(&report);
    }
    return true;
}

bool train(size_t *step, struct train_settings *settings, const struct device *dev,
           const struct train_hooks *hooks, struct error *err)
{
    struct run run = { .settings = settings, .hooks = hooks };
    const bool ok = run_folder_find(&run.folder, settings, err) &&
                    model_open(&run.model, run.folder.resuming ? run.folder.last : settings->model,
                               hooks->progress, err) &&
                    load_data(&run, err) && load_weights(&run, dev, err) && load_state(&run, err) &&
                    allocate_steps(&run, err) &&
                    run_folder_begin(&run.folder, settings, run.state.step, err) &&
                    run_steps(&run, err);
    *step = run.state.step;

    objective_free(&run.objective);
    for (size_t i = 0; i < run.n_sources; i++)
        source_free(&run.sources[i]);
    for (size_t i = 0; run.validations && i < settings->dev.count; i++)
        validation_free(&run.validations[i]);
    if (run.supervision)
        supervision_free(run.supervision);
    model_free(&run.model);
    model_free(&run.anchor);
    run_folder_close(&run.folder);
    arena_free(&run.arena);
    return ok;
}
