/* Models by name from the Hugging Face hub, kept in the cache that Python's client uses. */
#pragma once

#include "base/file.h"
#include "base/progress.h"

struct hub_model {
    const char *name;     /* as it was given */
    int name_length;      /* before any @ */
    const char *revision; /* a branch, a tag or a commit */
    struct progress progress;
    const char *cache_variable; /* that moves the cache */
    char cache[PATH_MAX];       /* models--org--name */
    char ref[PATH_MAX];         /* the file that holds the revision's commit */
    char commit[41];            /* empty until a file is known */
    char folder[PATH_MAX];      /* the snapshot of that commit, which reads as a local model does */
};

/* Whether this could be `name` or `org/name`, with or without `@revision`. */
bool hub_is_name(const char *name);
/* Finds the model's place in the cache. Uses no network. */
bool hub_open(struct hub_model *model, const char *name, struct progress progress,
              struct error *err);
/* Downloads a file into the snapshot unless it is there. One that is not `required` may be missing
 * from the hub. */
bool hub_fetch(struct hub_model *model, const char *file, bool required, struct error *err);
