/* A folder's weights: model.safetensors, or else the files that model.safetensors.index.json lists.
 */
#pragma once

#include "base/names.h"
#include "store/safetensors.h"

#define WEIGHTS_FILE "model.safetensors"
#define SHARD_INDEX "model.safetensors.index.json"

/* Either of those two files. */
bool folder_has_weights(const char *folder);
/* Sets `files` to their names, whether or not they are there. */
bool shards_list(struct names *files, const char *folder, struct error *err);

/* Start from { 0 }. */
struct shards {
    struct safetensors *files;
    size_t count;
    struct arena arena;
};

/* Call shards_close() whatever this returns. */
bool shards_open(struct shards *shards, const char *folder, struct error *err);
/* The file that has a tensor, or else the first, whose reading will say that it is missing. */
const struct safetensors *shard_of(const struct shards *shards, const char *name);
void shards_close(struct shards *shards);

static inline bool shards_have(const struct shards *shards, const char *name)
{
    return safetensors_has(shard_of(shards, name), name);
}
