/* A recipe is all that decides a run's weights, as INI lines: its settings, and digests of its
 * data. A checkpoint holds its own, and resumes only under the same. */
#pragma once

#include "train/settings.h"

#include <stdint.h>

/* One thing that a run read. */
struct digest {
    const char *role; /* the flag that gave it */
    const char *name;
    size_t count; /* of its sentences; a gazetteer's names; an anchor's weights */
    uint64_t value;
};

struct digests {
    struct digest *items;
    size_t count, capacity;
    uint64_t all; /* of the data as training sees it. The earliest checkpoints have only this one */
};

/* Adds one for each file of the corpus. Keeps pointers to the sentences' `file`. */
bool digests_add_corpus(struct digests *digests, const char *role, const struct corpus *corpus,
                        const struct names *types, struct error *err);

char *recipe_text(const struct train_settings *settings, const struct digests *digests,
                  struct arena *arena, struct error *err);
/* Names the first thing in which `saved`, the recipe of the checkpoint at `path`, differs. */
bool recipe_check(const char *saved, const struct train_settings *settings,
                  const struct digests *digests, const char *path, struct error *err);
