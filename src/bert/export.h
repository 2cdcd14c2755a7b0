/* A model as a Hugging Face folder, which transformers loads and model_open() reads back. */
#pragma once

#include "bert/model.h"

/* Fails unless the folder is new or empty. Any file there could be replaced, or, like a
 * tokenizer.json, be read in place of ours. */
bool export_check_folder(const char *folder, struct error *err);

/* What makes the folder a token classifier's. */
struct exported_head {
    const struct linear *output; /* on the host; NULL for an encoder alone */
    json_t *config;              /* its keys of config.json */
};

/* Writes the tokenizer and the loaded layers, which must be WEIGHTS_PLAIN on the host. It checks
 * the folder first, and a failure leaves no file in it. `objective` may be NULL. */
bool export_model(const struct model *model, const char *objective, struct exported_head head,
                  const char *folder, struct error *err);
