/* The state of one training run on one rank, which setup.c builds and step.c advances. */
#pragma once

#include "train/objective.h"
#include "train/run_folder.h"
#include "train/train.h"
#include "train/validation.h"

struct run {
    struct train_settings *settings;
    const struct train_hooks *hooks;
    struct ranks *ranks;
    struct run_folder folder;
    struct model model;
    struct model anchor;    /* the starting model again, if the objective needs it */
    struct source *sources; /* one for each --train, or for a tagger one of them all */
    size_t n_sources;
    struct supervision *supervision; /* NULL for a few-shot objective */
    struct validation *validations;  /* one for each --dev */
    struct digests digests;
    struct episode episode;
    struct objective objective;
    size_t prepared;   /* the number of the episode that the objective holds */
    double step_terms; /* what the loss of that episode's step is a mean over */
    struct checkpoint_header state;
    struct arena arena;
};

/* Only one rank validates and writes. */
static inline bool run_writes(const struct run *run)
{
    return run->ranks->rank == 0;
}

/* Loads the model, the data and any checkpoint, and takes the folder. Call run_free() whatever this
 * returns. */
bool run_set_up(struct run *run, const struct device *dev, struct error *err);
void run_free(struct run *run);

/* Takes step run->state.step + 1 with the other ranks, and fills in what the report says of it.
 * Sets *stop if any rank was asked to. */
bool run_step(struct run *run, struct step_report *report, bool *stop, struct error *err);
/* The loss of a step is that of the weights before it. This checks those after. */
bool run_check_weights(struct run *run, struct error *err);
