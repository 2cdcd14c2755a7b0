/* F1 on a dev file during training. Some of its sentences are set aside as queries, and a few-shot
 * scorer's examples are drawn from the rest. Every validation of a run uses the same ones. */
#pragma once

#include "infer/fewshot.h"
#include "train/supervision.h"

/* Start from { 0 }. */
struct validation {
    struct corpus pool, test;
    struct names types;
    const struct supervision *supervision;
};

/* Adds the file's digest. `supervision` is NULL for a few-shot objective. Call validation_free()
 * whatever this returns. */
bool validation_load(struct validation *validation, struct digests *digests, const char *path,
                     const struct supervision *supervision, const struct train_settings *settings,
                     struct error *err);
/* With the model's weights as they are now, and the scorer that it is being trained for. */
bool validation_f1(double *f1, const struct validation *validation, const struct model *model,
                   const struct train_settings *settings, struct error *err);
void validation_free(struct validation *validation);
