/* Few-shot F1 on a dev file during training. Some of its sentences are set aside as queries, and
 * the examples are drawn from the rest. Every validation of a run uses the same ones. */
#pragma once

#include "infer/fewshot.h"
#include "train/settings.h"

/* Start from { 0 }. */
struct validation {
    struct corpus pool, test;
    struct names types;
};

/* Call validation_free() whatever this returns. */
bool validation_load(struct validation *validation, const char *path,
                     const struct train_settings *settings, struct error *err);
/* With the model's weights as they are now, and the scorer that it is being trained for. */
bool validation_f1(double *f1, const struct validation *validation, const struct model *model,
                   const struct train_settings *settings, struct error *err);
void validation_free(struct validation *validation);
