/* The training loop. */
#pragma once

#include "nn/ranks.h"
#include "train/supervision.h"

#include <signal.h>

struct step_report {
    size_t step, steps, tokens;
    double loss, lr, head_lr, grad_norm, tokens_per_second, seconds_left;
    bool saved, best;
    double dev_f1; /* negative unless this step was validated */
};

/* How a run talks to its caller. Any of these may be NULL. */
struct train_hooks {
    struct progress progress;
    void (*on_source)(const struct source *source);
    void (*on_head)(const struct supervision *supervision, const struct source *source,
                    const struct model *model);
    void (*on_start)(const struct train_settings *settings,
                     size_t steps_taken); /* loading is over */
    void (*on_step)(const struct step_report *report);
    /* After the last step, or one that failed, while the folder is still this run's. */
    bool (*on_end)(const char *folder, struct error *err);
    const volatile sig_atomic_t *stop; /* once set: finish the step, save and return */
};

/* Sets *step to the number of steps that DIR/last.h5 has taken, and settings->steps from any
 * epochs. */
bool train(size_t *step, struct train_settings *settings, const struct device *dev,
           struct ranks *ranks, const struct train_hooks *hooks, struct error *err);

/* The share of the peak rate at a step, from 1: it rises over the warm-up, then falls in a line. */
double train_schedule(size_t step, size_t steps, double warmup_share);
