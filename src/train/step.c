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

/* The loss of a step is a mean over the terms of all its episodes. A rank can count those itself,
 * so its gradients are divided by the global count as they are made. */
static void prepare(struct trainer *trainer, size_t number)
{
    const size_t n = trainer->settings->episodes, first = (number - 1) / n * n + 1;
    if (trainer->prepared < first) {
        trainer->step_terms = 0;
        for (size_t i = 0; i < n; i++)
            trainer->step_terms += draw(trainer, first + i);
    }
    const double share = draw(trainer, number) / trainer->step_terms;
    objective_prepare(&trainer->objective, &trainer->episode, number, share);
    trainer->prepared = number;
}

enum total { LOSS, TOKENS, STOPS, N_TOTALS };

/* Each episode is prepared while the device runs the one before. */
static void run_episodes(struct trainer *trainer, double totals[N_TOTALS], size_t step,
                         struct error *err)
{
    const struct ranks *ranks = trainer->ranks;
    const size_t n = trainer->settings->episodes, last = step * n;
    for (size_t number = last - n + 1 + ranks->rank; number <= last && !err->failed;
         number += ranks->count) {
        if (trainer->prepared != number)
            prepare(trainer, number);
        totals[TOKENS] += (double)trainer->objective.pass.batch.n_tokens;
        objective_run(&trainer->objective);
        if (number + ranks->count <= last)
            prepare(trainer, number + ranks->count);
        else if (step < trainer->settings->steps)
            prepare(trainer, last + 1 + ranks->rank);
        totals[LOSS] += objective_loss(&trainer->objective, err);
    }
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

bool trainer_step(struct trainer *trainer, struct step_report *report,
                  const volatile sig_atomic_t *signal, bool *stop, struct error *err)
{
    const struct train_settings *settings = trainer->settings;
    struct params *encoder = trainer_weights(trainer);
    struct params *head = trainer_head(trainer);
    const size_t step = report->step = trainer->state.step + 1;
    double totals[N_TOTALS] = { 0 };
    run_episodes(trainer, totals, step, err);
    if (!ranks_agree(trainer->ranks, err))
        return false;
    totals[STOPS] = signal && *signal;
    ranks_add(trainer->ranks, totals, N_TOTALS);
    report->loss = totals[LOSS];
    report->tokens = (size_t)totals[TOKENS];
    *stop = totals[STOPS] > 0;

    check_finite(trainer, step, "loss", report->loss, err);
    if (settings->rank > 0)
        adapter_backward(&trainer->adapter);
    report->lr =
        update(trainer, encoder, settings->lr, objective_frozen_steps(settings), step, err);
    if (settings->rank > 0 && !err->failed)
        adapter_apply(&trainer->adapter);
    report->head_lr = head ? update(trainer, head, settings->head_lr, 0, step, err) : 0;
    if (!err->failed) { /* else the device may never finish a sum */
        report->grad_norm =
            hypotf(params_grad_norm(encoder, err), head ? params_grad_norm(head, err) : 0);
        trainer->state.step += check_finite(trainer, step, "gradient", report->grad_norm, err);
    }
    return ranks_agree(trainer->ranks, err);
}

bool trainer_check_weights(struct trainer *trainer, struct error *err)
{
    return check_finite(trainer, trainer->state.step, "model's output",
                        objective_probe(&trainer->objective, err), err);
}
