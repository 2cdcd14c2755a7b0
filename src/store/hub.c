#include "store/hub.h"

#include "store/download.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An environment variable; empty counts as unset. */
static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static bool is_offline(void)
{
    const char *value = setting("HF_HUB_OFFLINE", "0");
    return !strcmp(value, "1") || !strcasecmp(value, "true") || !strcasecmp(value, "yes") ||
           !strcasecmp(value, "on");
}

/* A path inside $HF_HOME. */
static bool home_path(char path[PATH_MAX], const char *leaf, struct error *err)
{
    const char *home = setting("HF_HOME", NULL), *cache = setting("XDG_CACHE_HOME", NULL);
    if (home)
        return path_format(path, err, "%s/%s", home, leaf);
    if (cache)
        return path_format(path, err, "%s/huggingface/%s", cache, leaf);
    return path_format(path, err, "%s/.cache/huggingface/%s", setting("HOME", "."), leaf);
}

/* Leaves `line` empty if there is no such file. */
static void read_first_line(char *line, int size, const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, size, file))
        line[0] = '\0';
    line[strcspn(line, "\r\n")] = '\0';
    if (file)
        fclose(file);
}

bool hub_is_name(const char *name)
{
    for (const char *at = name; *at; at++) {
        const bool starts_part = at == name || at[-1] == '/';
        if (!isalnum((unsigned char)*at) && (starts_part || !strchr("-_./", *at)))
            return false;
    }
    const char *slash = strchr(name, '/');
    return *name && (!slash || (slash[1] && !strchr(slash + 1, '/')));
}

static bool find_snapshot(struct hub_model *model, struct error *err)
{
    return path_format(model->folder, err, "%s/snapshots/%s", model->cache, model->commit);
}

bool hub_open(struct hub_model *model, const char *name, struct progress progress,
              struct error *err)
{
    *model = (struct hub_model){ .name = name, .progress = progress };
    char home[PATH_MAX], ref[PATH_MAX];
    const char *slash = strchr(name, '/');
    if (!home_path(home, "hub", err) ||
        !path_format(model->cache, err, "%s/models--%.*s%s%s", setting("HF_HUB_CACHE", home),
                     (int)strcspn(name, "/"), name, slash ? "--" : "", slash ? slash + 1 : "") ||
        !path_format(ref, err, "%s/refs/main", model->cache))
        return false;
    read_first_line(model->commit, sizeof model->commit, ref);
    return find_snapshot(model, err);
}

static bool refuse(const struct hub_model *model, const struct download *download, const char *file,
                   struct error *err)
{
    const long status = download->status;
    if (status == 404 && *model->commit && strcmp(file, "model.safetensors") == 0)
        return error_set(err, ERROR_MODEL,
                         "%s: the hub has no model.safetensors, and exner does not read "
                         "pytorch_model.bin; save the model again with save_pretrained()",
                         model->name);
    if (status == 401 || status == 403 || status == 404)
        return error_set(err, ERROR_FILE,
                         "%s: no such file or folder here, and the hub gives no %s for that name "
                         "(HTTP %ld); check the name, or set HF_TOKEN for a private model",
                         model->name, file, status);
    return error_set(err, ERROR_NETWORK, "%s: the hub answered HTTP %ld; try again later",
                     download->url, status);
}

static bool fetch_blob(const struct hub_model *model, struct download *download, struct error *err)
{
    char path[PATH_MAX];
    return path_format(path, err, "%s/blobs", model->cache) && folder_create(path, err) &&
           path_format(path, err, "%s/blobs/%s", model->cache, download->digest) &&
           (path_exists(path) || download_to(download, path, err));
}

static bool link_snapshot(struct hub_model *model, const struct download *download,
                          const char *file, struct error *err)
{
    char path[PATH_MAX], blob[PATH_MAX];
    if (!*model->commit) {
        memcpy(model->commit, download->commit, sizeof model->commit);
        if (!path_format(path, err, "%s/refs", model->cache) || !folder_create(path, err) ||
            !path_format(path, err, "%s/refs/main", model->cache) ||
            !file_write(path, model->commit, err) || !find_snapshot(model, err))
            return false;
    }
    if (!folder_create(model->folder, err) ||
        !path_format(path, err, "%s/%s", model->folder, file) ||
        !path_format(blob, err, "../../blobs/%s", download->digest))
        return false;
    unlink(path); /* a link whose blob was deleted */
    return symlink(blob, path) == 0 || errno == EEXIST || file_write_error(path, err);
}

bool hub_fetch(struct hub_model *model, const char *file, bool required, struct error *err)
{
    if (folder_has(model->folder, file) || (is_offline() && !required))
        return true;
    if (is_offline())
        return error_set(err, ERROR_NETWORK,
                         "%s: %s is not in the cache (%s), and HF_HUB_OFFLINE forbids a download; "
                         "unset it, or give a local model",
                         model->name, file, model->cache);
    const char *endpoint = setting("HF_ENDPOINT", "https://huggingface.co");
    const size_t endpoint_length = strlen(endpoint) - (endpoint[strlen(endpoint) - 1] == '/');
    char url[PATH_MAX], task[PATH_MAX], token_path[PATH_MAX], saved_token[256];
    if (!home_path(token_path, "token", err) ||
        !path_format(task, err, "downloading %s of %s", file, model->name))
        return false;
    read_first_line(saved_token, sizeof saved_token, token_path);

    /* Mirrors may know only `main`. If it has moved on from the cached files, ask for their commit.
     */
    const char *revisions[] = { "main", model->commit };
    for (size_t i = 0; i < 2; i++) {
        struct download download = {
            .url = url,
            .token = setting("HF_TOKEN", *saved_token ? saved_token : NULL),
            .task = task,
            .progress = model->progress,
        };
        if (!path_format(url, err, "%.*s/%s/resolve/%s/%s", (int)endpoint_length, endpoint,
                         model->name, revisions[i], file))
            return false;
        if (!download_ask(&download, err))
            return error_prefix(err, "%s is no local file or folder, and is not cached",
                                model->name);
        if (download.status != 200)
            return (download.status == 404 && !required) || refuse(model, &download, file, err);
        if (!*download.commit || !*download.digest)
            break;
        if (!*model->commit || strcmp(model->commit, download.commit) == 0)
            return fetch_blob(model, &download, err) && link_snapshot(model, &download, file, err);
    }
    return error_set(err, ERROR_NETWORK,
                     "%s: the answer lacks this model's X-Repo-Commit or a checksum in ETag; check "
                     "HF_ENDPOINT",
                     url);
}
