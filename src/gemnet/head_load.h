/* A model's own head: that of a checkpoint, or the linear layer of a Hugging Face token classifier.
 */
#pragma once

#include "bert/model.h"
#include "gemnet/head.h"

/* Fills the head's first group. */
bool head_open(struct head *head, const struct model *model, struct error *err);
/* The same for work that can do without a head. A classifier whose head exner refuses is still an
 * encoder, so that gives false and no error. */
bool head_try_open(struct head *head, const struct model *model, struct error *err);
/* After head_init(). */
bool head_read_weights(const struct head *head, struct model *model, struct error *err);

/* What config.json says of it as a token classifier. It must have no gazetteer. */
json_t *head_classifier_config(const struct head *head, const struct model *model);
