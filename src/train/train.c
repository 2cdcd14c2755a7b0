#include "train/run.h"

#include <math.h>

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

static json_t *log_line(const struct run *run, const struct step_report *report)
{
    json_t *line =
        json_pack("{sI sf sf sf sI}", "step", (json_int_t)report->step, "loss", report->loss, "lr",
                  report->lr, "grad_norm", report->grad_norm, "tokens", (json_int_t)report->tokens);
    if (run->supervision)
        json_put(&line, "head_lr", json_real(report->head_lr));
    if (report->dev_f1 >= 0)
        json_put(&line, "dev_f1", json_real(json_round(report->dev_f1, 2)));
    return line;
}

/* Validates, logs and saves, as far as each is due. */
static bool keep_step(struct run *run, struct step_report *report, bool stopping, struct error *err)
{
    const struct train_settings *settings = run->settings;
    struct run_folder *folder = &run->folder;
    const bool due = report->step == settings->steps ||
                     (settings->save_every > 0 && report->step % settings->save_every == 0);
    report->saved = due || stopping;
    /* last.h5 comes last: a run killed before it repeats these steps, and writes them again. */
    return (!report->saved || run_check_weights(run, err)) &&
           (!due || settings->dev.count == 0 || validate(run, report, err)) &&
           run_folder_log(folder, log_line(run, report), report->saved, err) &&
           (!report->best || model_save(&run->model, folder->best, run->state, false, err)) &&
           (!report->saved || model_save(&run->model, folder->last, run->state, true, err));
}

static void run_steps(struct run *run, struct error *err)
{
    const struct train_settings *settings = run->settings;
    const size_t first = run->state.step;
    const size_t last =
        min_size(settings->steps, settings->stop_after ? settings->stop_after : SIZE_MAX);
    const double start = clock_seconds();
    double tokens = 0, step_seconds = 0;
    for (bool stop = first >= last; !stop;) {
        struct step_report report = { .steps = settings->steps, .dev_f1 = -1 };
        const double before = clock_seconds();
        if (!run_step(run, &report, &stop, err))
            return;
        step_seconds += clock_seconds() - before;
        tokens += (double)report.tokens;
        stop |= report.step == last;
        if (run_writes(run))
            keep_step(run, &report, stop, err);
        if (!ranks_agree(run->ranks, err))
            return;

        report.tokens_per_second = tokens / step_seconds;
        report.seconds_left = (clock_seconds() - start) / (double)(report.step - first) *
                              (double)(last - report.step);
        if (run->hooks->on_step)
            run->hooks->on_step(&report);
    }
}

bool train(size_t *step, struct train_settings *settings, const struct device *dev,
           struct ranks *ranks, const struct train_hooks *hooks, struct error *err)
{
    struct run run = { .settings = settings, .hooks = hooks, .ranks = ranks };
    if (run_set_up(&run, dev, err)) {
        if (hooks->on_start)
            hooks->on_start(settings, run.state.step);
        run_steps(&run, err);
        /* The curves of a run that diverged are wanted most. */
        struct error ending = { 0 };
        if (hooks->on_end && run_writes(&run) && !hooks->on_end(settings->out, &ending))
            error_merge(err, &ending);
    }
    *step = run.state.step;
    if (!ranks->cut_off) /* or else the device would wait for the sum that failed */
        run_free(&run);
    return !err->failed;
}
