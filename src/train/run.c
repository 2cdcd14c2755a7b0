#include "train/run.h"

#include "base/random.h"
#include "base/version.h"
#include "train/run_folder.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct run {
    struct trainer trainer;
    const struct train_hooks *hooks;
    struct run_folder folder;
    struct training_data data;
    double start_f1; /* of the weights before step 1, on any dev corpora */
};

/* Only one rank validates and writes. */
static bool writes(const struct run *run)
{
    return run->trainer.ranks->rank == 0;
}

/* best.h5 may be of a later step than last.h5, or all there is. It must be beaten to be replaced.
 */
static bool respect_best(struct run *run, struct error *err)
{
    struct checkpoint best = { 0 };
    if (path_exists(run->folder.best) && checkpoint_open(&best, run->folder.best, err) &&
        recipe_check(best.header.recipe, run->trainer.settings, &run->trainer.digests, best.path,
                     err))
        run->trainer.state.best_f1 = fmax(run->trainer.state.best_f1, best.header.best_f1);
    checkpoint_close(&best);
    return !err->failed;
}

/* Ranks on several machines may see different files under one name. */
static bool check_like_first(const struct run *run, struct error *err)
{
    const char *recipe = run->trainer.state.recipe;
    const uint64_t place[] = { run->trainer.state.step, run->trainer.settings->save_every,
                               run->trainer.settings->stop_after };
    uint64_t hash = hash_bytes(hash_bytes(0, place, sizeof place), recipe, strlen(recipe));
    if (run->trainer.ranks->count > 1)
        hash = params_hash(hash, &run->trainer.model.bert.params, err);
    return ranks_first(run->trainer.ranks, hash) == hash ||
           error_set(err, ERROR_SETTING,
                     "%s: the settings, data, model or checkpoint are not those of rank 0; give "
                     "all ranks one command, and folders that they share",
                     run->trainer.settings->out);
}

static json_t *describe(const struct run *run, const struct device *dev)
{
    json_t *data = json_array();
    for (size_t i = 0; i < run->trainer.digests.count; i++) {
        const struct digest *digest = &run->trainer.digests.items[i];
        json_push(&data, json_pack("{ss so sI so}", "role", digest->role, "name",
                                   json_path(digest->name), "count", (json_int_t)digest->count,
                                   "digest", json_sprintf("%016" PRIx64, digest->value)));
    }
    return json_pack("{ss sI ss sI so}", "version", EXNER_VERSION, "seed",
                     (json_int_t)run->trainer.settings->seed, "device", dev->name, "ranks",
                     (json_int_t)run->trainer.ranks->count, "data", data);
}

static bool open_model(struct run *run, struct error *err)
{
    return trainer_open(&run->trainer, run->folder.resuming ? run->folder.last : NULL, err);
}

/* Loads the model, the data and any checkpoint, and takes the folder. */
static bool set_up(struct run *run, const struct device *dev, struct error *err)
{
    struct trainer *trainer = &run->trainer;
    const struct train_settings *settings = trainer->settings;
    /* The writer goes first, so that the others find its lock in place and its download done. */
    if (writes(run) && run_folder_claim(&run->folder, settings, err))
        open_model(run, err);
    if (!ranks_agree(trainer->ranks, err))
        return false;
    if (!writes(run) && run_folder_find(&run->folder, settings->out, err))
        open_model(run, err);
    if (!err->failed && training_data_read(&run->data, settings, err) &&
        trainer_load(trainer, &run->data, dev, err))
        respect_best(run, err);
    if (!ranks_agree(trainer->ranks, err))
        return false;
    check_like_first(run, err);
    if (!ranks_connect(trainer->ranks, dev, err))
        return false;
    if (writes(run) &&
        run_folder_begin(&run->folder, settings, trainer->state.step, describe(run, dev), err) &&
        trainer->state.step == 0)
        trainer_dev_f1(trainer, &run->start_f1, err);
    return ranks_agree(trainer->ranks, err);
}

static json_t *log_line(const struct run *run, const struct step_report *report)
{
    json_t *line =
        json_pack("{sI sf sf sf sI}", "step", (json_int_t)report->step, "loss", report->loss, "lr",
                  report->lr, "grad_norm", report->grad_norm, "tokens", (json_int_t)report->tokens);
    if (run->trainer.state.head_params)
        json_put(&line, "head_lr", json_real(report->head_lr));
    if (report->step == 1 && run->trainer.n_validations > 0)
        json_put(&line, "start_dev_f1", json_real(json_round(run->start_f1, 2)));
    if (report->dev_f1 >= 0)
        json_put(&line, "dev_f1", json_real(json_round(report->dev_f1, 2)));
    return line;
}

/* Validates, logs and saves, as far as each is due. */
static bool keep_step(struct run *run, struct step_report *report, bool stopping, struct error *err)
{
    struct trainer *trainer = &run->trainer;
    const struct train_settings *settings = trainer->settings;
    struct run_folder *folder = &run->folder;
    const bool due = report->step == settings->steps ||
                     (settings->save_every > 0 && report->step % settings->save_every == 0);
    report->saved = due || stopping;
    /* last.h5 comes last: a run killed before it repeats these steps, and writes them again. */
    return (!report->saved || trainer_check_weights(trainer, err)) &&
           (!due || trainer->n_validations == 0 || trainer_validate(trainer, report, err)) &&
           run_folder_log(folder, log_line(run, report), report->saved, err) &&
           (!report->best || trainer_save(trainer, folder->best, false, err)) &&
           (!report->saved || trainer_save(trainer, folder->last, true, err));
}

static void run_steps(struct run *run, size_t last, struct error *err)
{
    struct trainer *trainer = &run->trainer;
    const struct train_hooks *hooks = run->hooks;
    const size_t first = trainer->state.step;
    const double start = clock_seconds();
    double tokens = 0, step_seconds = 0;
    for (bool stop = first >= last; !stop;) {
        struct step_report report = { .steps = trainer->settings->steps, .dev_f1 = -1 };
        const double before = clock_seconds();
        if (!trainer_step(trainer, &report, hooks->stop, &stop, err))
            return;
        step_seconds += clock_seconds() - before;
        tokens += (double)report.tokens;
        stop |= report.step == last;
        if (writes(run))
            keep_step(run, &report, stop, err);
        if (!ranks_agree(trainer->ranks, err))
            return;

        report.tokens_per_second = tokens / step_seconds;
        report.seconds_left = (clock_seconds() - start) / (double)(report.step - first) *
                              (double)(last - report.step);
        if (hooks->on_step)
            hooks->on_step(hooks->context, &report);
    }
}

bool train(size_t *step, struct train_settings *settings, const struct device *dev,
           struct ranks *ranks, const struct train_hooks *hooks, struct error *err)
{
    struct run run = { .trainer = { settings->out, settings, ranks, hooks->loading },
                       .hooks = hooks };
    const struct checkpoint_header *state = &run.trainer.state;
    if (set_up(&run, dev, err)) {
        const size_t last =
            min_size(settings->steps, settings->stop_after ? settings->stop_after : SIZE_MAX);
        if (hooks->on_start)
            hooks->on_start(hooks->context, &run.trainer);
        run_steps(&run, last, err);
        /* The curves of a run that diverged are wanted most. */
        struct error ending = { 0 };
        if (hooks->on_end && writes(&run))
            hooks->on_end(settings->out, &ending);
        if (error_merge(err, &ending) && state->step < last)
            error_set(err, ERROR_CANCELLED,
                      "%s: interrupted and saved at step %zu; add --resume to go on", settings->out,
                      state->step);
    }
    *step = state->step;
    if (!ranks->cut_off) { /* or else the device would wait for the sum that failed */
        trainer_free(&run.trainer);
        training_data_free(&run.data);
        run_folder_close(&run.folder);
    }
    return !err->failed;
}
