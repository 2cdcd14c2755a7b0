/* A model as Hugging Face stores it. Private to src/bert. */
#pragma once

#include "bert/model.h"

/* Reads the config and the tokenizer in model->folder, after fetching them if it is the hub's, and
 * adds the markers to the vocabulary. `shape_only` is as for model_open_shape(). */
bool model_open_folder(struct model *model, bool shape_only, struct error *err);
