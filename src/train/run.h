/* A durable run: a trainer on each rank, with a folder that holds its log and its checkpoints, and
 * from which it resumes. */
#pragma once

#include "train/trainer.h"

/* How a run talks to its caller. Any of these may be NULL. */
struct train_hooks {
    struct trainer_hooks loading;
    void (*on_start)(void *context, const struct trainer *trainer); /* loading is over */
    void (*on_step)(void *context, const struct step_report *report);
    void *context;
    /* After the last step, or one that failed, while the folder is still this run's. */
    bool (*on_end)(const char *folder, struct error *err);
    const volatile sig_atomic_t *stop; /* once set: finish a step, save, and fail as cancelled */
};

/* Sets *step to the number of steps that DIR/last.h5 has taken, and settings->steps from any
 * epochs. */
bool train(size_t *step, struct train_settings *settings, const struct device *dev,
           struct ranks *ranks, const struct train_hooks *hooks, struct error *err);
