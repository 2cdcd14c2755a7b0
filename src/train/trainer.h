/* Training in memory, on one rank: corpora go in, and each step improves the weights. It knows no
 * folder, and writes only when asked. run.h makes it durable. */
#pragma once

#include "bert/adapter.h"
#include "nn/ranks.h"
#include "train/group.h"
#include "train/validation.h"

#include <signal.h>

/* What is learnt while loading. Any of these may be NULL. */
struct trainer_hooks {
    struct progress progress;
    void (*on_source)(const struct source *source);
    void (*on_head)(const struct supervision *supervision, const struct source *source,
                    const struct model *model);
};

/* Fill in the first group and zero the rest. It must not move. */
struct trainer {
    const char *name; /* for messages */
    struct train_settings *settings;
    struct ranks *ranks;
    struct trainer_hooks hooks;

    bool resuming;
    struct model model;
    struct model anchor;    /* the starting model again, if the objective needs it */
    struct adapter adapter; /* zero unless the settings give a rank */
    struct source *sources; /* one for each training corpus */
    struct validation *validations;
    size_t n_sources, n_validations;
    struct supervision supervision; /* zero for a few-shot objective */
    struct digests digests;
    struct episode episode;
    struct episode_group group;
    size_t prepared;   /* the number of the first episode that the group holds */
    double step_terms; /* what the loss of that episode's step is a mean over */
    struct checkpoint_header state;
    struct arena arena;
};

/* Opens the settings' model, and downloads it if need be. Or, given the path of a checkpoint that
 * trainer_save() wrote with its optimiser, goes on from that. */
bool trainer_open(struct trainer *trainer, const char *checkpoint, struct error *err);
/* Makes ready for the next step, and sets settings->steps from any epochs. The data must outlive
 * it.
 */
bool trainer_load(struct trainer *trainer, const struct training_data *data,
                  const struct device *dev, struct error *err);
/* Call it whatever the others return. */
void trainer_free(struct trainer *trainer);

/* The encoder's weights, or the adapter's that make them. */
struct params *trainer_weights(struct trainer *trainer);
/* The weights that learn beside the encoder's, at their own rate; NULL if there are none. */
struct params *trainer_head(struct trainer *trainer);

struct step_report {
    size_t step, steps, tokens;
    double loss, lr, head_lr, grad_norm, tokens_per_second, seconds_left;
    bool saved, best;
    double dev_f1; /* negative unless this step was validated */
};

/* Takes step state.step + 1 with the other ranks, and fills in what the report says of it.
 * Sets *stop if any rank's signal is set by the end of the step. The signal may be NULL. */
bool trainer_step(struct trainer *trainer, struct step_report *report,
                  const volatile sig_atomic_t *signal, bool *stop, struct error *err);
/* The loss of a step is that of the weights before it. This checks those after. */
bool trainer_check_weights(struct trainer *trainer, struct error *err);
/* The mean over the dev corpora. */
bool trainer_dev_f1(const struct trainer *trainer, double *f1, struct error *err);
/* Sets the report's dev_f1 to that, and `best`. */
bool trainer_validate(struct trainer *trainer, struct step_report *report, struct error *err);
bool trainer_save(const struct trainer *trainer, const char *path, bool with_optimizer,
                  struct error *err);

/* The share of the peak rate at a step, from 1: it rises over the warm-up, then falls in a line. */
double train_schedule(size_t step, size_t steps, double warmup_share);
