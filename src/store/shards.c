#include "store/shards.h"

#include "base/file.h"
#include "base/text.h"

#include <string.h>

#define MAX_SHARDS 512 /* each stays open while the weights load */

/* The index may come from anyone, so it can name nothing outside its folder. */
static bool is_shard_name(const char *name)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return name && name[strspn(name, letters)] == '\0' && text_ends_with(name, ".safetensors");
}

static bool read_index(struct names *files, const char *path, struct error *err)
{
    json_t *index = json_read_object(path, err), *value;
    const char *tensor;
    json_object_foreach(json_object_get(index, "weight_map"), tensor, value)
    {
        const char *name = json_string_value(value);
        if (is_shard_name(name))
            names_intern(files, name, strlen(name), err);
        else
            error_set(err, ERROR_MODEL,
                      "%s: weight_map gives %.120s no .safetensors file of this folder; save the "
                      "model again with save_pretrained()",
                      path, tensor);
    }
    json_decref(index);
    if (files->count == 0 || files->count > MAX_SHARDS)
        error_set(err, ERROR_MODEL,
                  "%s: weight_map must name 1 to %d files; save the model again with "
                  "save_pretrained()",
                  path, MAX_SHARDS);
    return !err->failed;
}

bool folder_has_weights(const char *folder)
{
    return folder_has(folder, WEIGHTS_FILE) || folder_has(folder, SHARD_INDEX);
}

bool shards_list(struct names *files, const char *folder, struct error *err)
{
    char path[PATH_MAX];
    if (folder_has(folder, WEIGHTS_FILE) || !folder_has(folder, SHARD_INDEX))
        return names_intern(files, WEIGHTS_FILE, strlen(WEIGHTS_FILE), err) != NOT_FOUND;
    return path_format(path, err, "%s/" SHARD_INDEX, folder) && read_index(files, path, err);
}

bool shards_open(struct shards *shards, const char *folder, struct error *err)
{
    struct names files = { 0 };
    *shards = (struct shards){ 0 };
    if (!folder_has_weights(folder) && folder_has(folder, "pytorch_model.bin"))
        return error_set(err, ERROR_MODEL,
                         "%s: exner reads " WEIGHTS_FILE ", not pytorch_model.bin; save the model "
                         "again with save_pretrained()",
                         folder);
    if (shards_list(&files, folder, err))
        shards->files = arena_alloc(&shards->arena, files.count, sizeof *shards->files, err);
    for (size_t i = 0; i < files.count && !err->failed; i++) {
        const char *path = arena_format(&shards->arena, err, "%s/%s", folder, files.items[i]);
        if (path)
            safetensors_open(&shards->files[shards->count++], path, err);
    }
    names_free(&files);
    return !err->failed;
}

const struct safetensors *shard_of(const struct shards *shards, const char *name)
{
    for (size_t i = 0; i < shards->count; i++)
        if (safetensors_has(&shards->files[i], name))
            return &shards->files[i];
    return &shards->files[0];
}

void shards_close(struct shards *shards)
{
    for (size_t i = 0; i < shards->count; i++)
        safetensors_close(&shards->files[i]);
    arena_free(&shards->arena);
    *shards = (struct shards){ 0 };
}
