/* What objective `names` calls the types of its corpora. */
#pragma once

#include "bert/model.h"
#include "train/recipe.h"

struct source;

/* Of one corpus. A type goes by its own name, and by any that --type-names gives it. */
struct source_names {
    size_t n_types;
    struct range *rows; /* [n_types]: which of the keys are those of its names */
    float *keys;        /* host, as name_head_keys() makes them */
};

/* Gives each source its names, and the model a new head unless it has one. The weights are loaded.
 */
bool source_names_load(struct source *sources, size_t count, struct model *model,
                       struct digests *digests, const struct train_settings *settings,
                       struct error *err);
