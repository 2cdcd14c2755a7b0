/* F1 on a dev corpus during training. Some of its sentences are set aside as queries, and a
 * few-shot scorer's examples are drawn from the rest. Every validation of a run uses the same ones.
 */
#pragma once

#include "train/supervision.h"

/* Start from { 0 }. */
struct validation {
    struct corpus pool, test;
    struct names types;
};

/* Adds the corpus's digest. Call validation_free() whatever this returns. */
bool validation_load(struct validation *validation, struct digests *digests,
                     const struct named_data *data, const struct supervision *supervision,
                     const struct train_settings *settings, struct error *err);
/* With the weights as they are now, and the scorer that they are being trained for. */
bool validation_f1(double *f1, const struct validation *validation, const struct model *model,
                   const struct supervision *supervision, const struct train_settings *settings,
                   struct error *err);
void validation_free(struct validation *validation);
