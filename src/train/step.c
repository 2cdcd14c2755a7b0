/* One step: its episodes, the sum of their gradients over the ranks, and AdamW.
 *
 * Step s has episodes (s - 1) N + 1 to s N, and rank r of R takes the r-th and then every R-th. An
 * episode and its dropout depend on its number alone, so R changes only the order of the sum. */
#include "train/trainer.h"

#include <math.h>

double train_schedule(size_t step, size_t steps, double warmup_share)
{
    const double all = (double)steps, at = (double)step, warmup = round(warmup_share * all);
    return at <= warmup ? at / warmup : (all - at + 1) / (all - warmup);
}

/* Returns how many terms its loss has. */
static double draw(struct trainer *trainer, size_t number)
{
    episode_draw(&trainer->episode, trainer->sources, trainer->n_sources, trainer->settings,
                 number);
    return (double)episode_count_terms(&trainer->episode, trainer->settings);
}

/* Fills the group with this rank's episodes from that one on, as far as its step goes.
 *
 * The loss of a step is a mean over the terms of all its episodes. A rank can count those itself,
 * so its gradients are divided by the global count as they are made. */
static void prepare(struct trainer *trainer, size_t number)
{
    struct episode_group *group = &trainer->group;
    const size_t n = trainer->settings->episodes, first = (number - 1) / n * n + 1;
    if (trainer->prepared < first) {
        trainer->step_terms = 0;
        for (size_t i = 0; i < n; i++)
            trainer->step_terms += draw(trainer, first + i);
    }
    trainer->prepared = number;
    group_clear(group);
    for (; number < first + n && group->count < group->capacity; number += trainer->ranks->count) {
        const double share = draw(trainer, number) / trainer->step_terms;
        group_add(group, &trainer->episode, number, share);
    }
}

/* Each group is prepared while the device runs the one before. Returns how many tokens they had. */
static size_t run_episodes(struct trainer *trainer, size_t step)
{
    const struct ranks *ranks = trainer->ranks;
    const size_t n = trainer->settings->episodes, last = step * n;
    size_t tokens = 0;
    for (size_t number = last - n + 1 + ranks->rank; number <= last;) {
        if (trainer->prepared != number)
            prepare(trainer, number);
        tokens += trainer->group.pass.batch.n_tokens;
        group_run(&trainer->group);
        number += trainer->group.count * ranks->count;
        if (number <= last)
            prepare(trainer, number);
        else if (step < trainer->settings->steps)
            prepare(trainer, last + 1 + ranks->rank);
    }
    return tokens;
}

/* Updates weights that have learnt since step `start`, on a schedule of their own. Returns the
 * rate. */
static float update(struct trainer *trainer, struct params *params, double peak_lr, size_t start,
                    size_t step, struct error *err)
{
    const struct train_settings *settings = trainer->settings;
    if (step <= start || err->failed ||
        !ranks_all_reduce(trainer->ranks, params->memory.dev, params->grads + params->n_frozen,
                          params->size - params->n_frozen, err))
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

static bool check_finite(const struct trainer *trainer, size_t step, const char *what, double value,
                         struct error *err)
{
    return isfinite(value) ||
           error_set(err, ERROR_NUMERIC,
                     "%s: step %zu: the %s is not finite; start again with a "
                     "lower --lr in another --out. Checkpoints saved before are whole",
                     trainer->name, step, what);
}

/* A gradient that is not finite changes nothing, so this need not wait to see. */
static void update_all(struct trainer *trainer, struct step_report *report, struct error *err)
{
    const struct train_settings *settings = trainer->settings;
    struct params *head = trainer_head(trainer);
    if (settings->rank > 0)
        adapter_backward(&trainer->adapter);
    report->lr = update(trainer, trainer_weights(trainer), settings->lr,
                        objective_frozen_steps(settings), report->step, err);
    if (settings->rank > 0 && !err->failed)
        adapter_apply(&trainer->adapter);
    report->head_lr = head ? update(trainer, head, settings->head_lr, 0, report->step, err) : 0;
}

/* The step's one wait. Sets this rank's part of the loss, and the gradient's length. */
static void read_back(struct trainer *trainer, struct step_report *report, struct error *err)
{
    const struct device *dev = trainer->model.bert.dev;
    const struct params *head = trainer_head(trainer);
    float squares[2] = { 0, 0 };
    dev->fetch(dev, &squares[0], trainer_weights(trainer)->grad_squares, sizeof *squares);
    if (head)
        dev->fetch(dev, &squares[1], head->grad_squares, sizeof *squares);
    report->loss = group_loss(&trainer->group, err);
    report->grad_norm = hypotf(sqrtf(squares[0]), sqrtf(squares[1]));
}

enum total { LOSS, TOKENS, STOPS, N_TOTALS };

bool trainer_step(struct trainer *trainer, struct step_report *report,
                  const volatile sig_atomic_t *signal, bool *stop, struct error *err)
{
    const struct device *dev = trainer->model.bert.dev;
    const size_t step = report->step = trainer->state.step + 1;
    const size_t tokens = run_episodes(trainer, step);
    if (trainer->ranks->count > 1) /* one whose device has failed could not join in the sum */
        dev->wait(dev, NN_ALL_FETCHES, err);
    if (!ranks_agree(trainer->ranks, err))
        return false;
    update_all(trainer, report, err);
    if (!err->failed) /* else the device may never finish a sum */
        read_back(trainer, report, err);
    if (!ranks_agree(trainer->ranks, err))
        return false;

    double totals[N_TOTALS] = { report->loss, (double)tokens, signal && *signal };
    ranks_add(trainer->ranks, totals, N_TOTALS);
    report->loss = totals[LOSS];
    report->tokens = (size_t)totals[TOKENS];
    *stop = totals[STOPS] > 0;
    trainer->state.step += check_finite(trainer, step, "loss", report->loss, err) &&
                           check_finite(trainer, step, "gradient", report->grad_norm, err);
    return ranks_agree(trainer->ranks, err);
}

bool trainer_check_weights(struct trainer *trainer, struct error *err)
{
    return check_finite(trainer, trainer->state.step, "model's output",
                        group_probe(&trainer->group, err), err);
}
