#include "store/hub.h"

#include "base/outfile.h"
#include "store/download.h"
#include "store/hub_settings.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#define REVISION_LIMIT 255 /* bytes */

/* How many parts lie between its slashes; 0 unless each is safe in a path and in a URL. */
static size_t count_safe_parts(const char *text, size_t length)
{
    size_t n_parts = 0;
    for (size_t i = 0; i < length; i++) {
        const bool starts_part = i == 0 || text[i - 1] == '/';
        if (!isalnum((unsigned char)text[i]) && (starts_part || !strchr("-_./+", text[i])))
            return 0;
        n_parts += starts_part;
    }
    return length > 0 && text[length - 1] != '/' ? n_parts : 0;
}

bool hub_is_name(const char *name)
{
    const size_t length = strcspn(name, "@"), n_parts = count_safe_parts(name, length);
    const char *revision = name[length] ? name + length + 1 : "main";
    return (n_parts == 1 || n_parts == 2) && strlen(revision) <= REVISION_LIMIT &&
           count_safe_parts(revision, strlen(revision)) > 0;
}

static bool is_commit(const char *text)
{
    return strlen(text) == 40 && strspn(text, "0123456789abcdef") == 40;
}

static bool set_commit(struct hub_model *model, const char *commit, struct error *err)
{
    snprintf(model->commit, sizeof model->commit, "%s", commit);
    return path_format(model->folder, err, "%s/snapshots/%s", model->cache, model->commit);
}

bool hub_open(struct hub_model *model, const char *name, struct progress progress,
              struct error *err)
{
    const int length = (int)strcspn(name, "@"), org = (int)strcspn(name, "/@");
    *model = (struct hub_model){ name, length, name[length] ? name + length + 1 : "main",
                                 .progress = progress };
    const int rest = org < length ? org + 1 : length;
    char root[PATH_MAX], commit[sizeof model->commit] = "";
    if (!hub_cache_folder(root, &model->cache_variable, err) ||
        !path_format(model->cache, err, "%s/models--%.*s%s%.*s", root, org, name,
                     org < length ? "--" : "", length - rest, name + rest) ||
        !path_format(model->ref, err, "%s/refs/%s", model->cache, model->revision))
        return error_prefix(err, "%s", name);
    if (is_commit(model->revision))
        return set_commit(model, model->revision, err);
    FILE *ref = fopen(model->ref, "re");
    const bool is_known = ref && fgets(commit, sizeof commit, ref) && is_commit(commit) &&
                          set_commit(model, commit, err) && path_exists(model->folder);
    if (ref)
        fclose(ref);
    return is_known || set_commit(model, "", err);
}

/* The asking for one file. */
struct fetch {
    struct hub_model *model;
    const char *file;
    struct hub_token token;
    struct request request;
    char url[PATH_MAX];
    struct answer answer;
};

static bool is_denied(const struct answer *answer)
{
    return answer->status == 401 || answer->status == 403;
}

/* A mirror may give no code. */
static bool lacks_file(const struct answer *answer)
{
    return answer->status == 404 && (!*answer->code || !strcmp(answer->code, "EntryNotFound"));
}

/* The hub refuses an expired token even for a model that needs none. */
static bool ask(struct fetch *fetch, const char *revision, struct error *err)
{
    const char *endpoint = hub_setting("HF_ENDPOINT", "https://huggingface.co");
    const size_t length = strlen(endpoint) - (endpoint[strlen(endpoint) - 1] == '/');
    char escaped[3 * REVISION_LIMIT + 1];
    for (char *to = escaped; *revision; revision++)
        to += strchr("/+", *revision) ? sprintf(to, "%%%02X", *revision)
                                      : sprintf(to, "%c", *revision);
    if (!path_format(fetch->url, err, "%.*s/%.*s/resolve/%s/%s", (int)length, endpoint,
                     fetch->model->name_length, fetch->model->name, escaped, fetch->file))
        return false;
    struct request anonymous = fetch->request;
    struct answer public;
    anonymous.token = NULL;
    if (http_head(&fetch->answer, &fetch->request, err) && fetch->request.token &&
        is_denied(&fetch->answer) && http_head(&public, &anonymous, err) && !is_denied(&public)) {
        fetch->request = anonymous;
        fetch->answer = public;
    }
    return !err->failed || error_prefix(err, "%s is no local file or folder, and is not cached",
                                        fetch->model->name);
}

static bool refuse(const struct fetch *fetch, struct error *err)
{
    const struct hub_model *model = fetch->model;
    const struct answer *answer = &fetch->answer;
    if (strcmp(answer->code, "GatedRepo") == 0)
        return error_set(err, ERROR_FILE,
                         "%s: the model is gated; accept its terms on its page of the hub, and set "
                         "HF_TOKEN to a token of that account that may read gated models",
                         model->name);
    if (strcmp(answer->code, "RevisionNotFound") == 0)
        return error_set(err, ERROR_FILE,
                         "%s: the hub has no revision '%s' of it; after an @, give one of its "
                         "branches, tags or commits",
                         model->name, model->revision);
    if (answer->status == 401 && fetch->request.token && strcmp(answer->code, "RepoNotFound") != 0)
        return error_set(err, ERROR_FILE,
                         "%s: the hub refuses the token in %s, and gives no model of that name "
                         "without one; renew the token, or check the name",
                         model->name, fetch->token.source);
    if (lacks_file(answer) && *model->commit && strcmp(fetch->file, "model.safetensors") == 0)
        return error_set(err, ERROR_MODEL,
                         "%s: the hub has no model.safetensors, and exner does not read "
                         "pytorch_model.bin; save the model again with save_pretrained()",
                         model->name);
    if (lacks_file(answer) && *answer->code)
        return error_set(
            err, ERROR_MODEL,
            "%s: the hub's files of it have no %s; give an encoder that transformers saved",
            model->name, fetch->file);
    /* With a commit, the hub knew the model, and the host that it sent us on to refused. */
    if ((is_denied(answer) && !*answer->commit) || answer->status == 404)
        return error_set(err, ERROR_FILE,
                         "%s: no such file or folder here, and the hub gives no %s for that name "
                         "(HTTP %ld%s%s); check the name%s, or set HF_TOKEN for a private model",
                         model->name, fetch->file, answer->status, *answer->message ? ", " : "",
                         answer->message,
                         model->name[model->name_length] ? " and the revision" : "");
    return http_refuse(answer, &fetch->request, err);
}

/* All of a model's files must be of one commit. Mirrors may know only `main`, so that is asked
 * first, and the cached commit only if the revision has moved on from it. */
static bool ask_for_commit(struct fetch *fetch, bool required, struct error *err)
{
    const struct hub_model *model = fetch->model;
    const struct answer *answer = &fetch->answer;
    if (!ask(fetch, model->revision, err) || !*model->commit || !*answer->commit ||
        strcmp(model->commit, answer->commit) == 0 || is_commit(model->revision))
        return !err->failed;
    const bool newer_has_it = answer->status == 200;
    if (!ask(fetch, model->commit, err) || answer->status != 404 ||
        (!required && (!newer_has_it || strcmp(answer->code, "EntryNotFound") == 0)))
        return !err->failed;
    return (!newer_has_it && lacks_file(answer)) ||
           error_set(err, ERROR_MODEL,
                     "%s: the cache holds part of an older commit, %.8s, of which the hub gives no "
                     "%s; delete %s to fetch the newest",
                     model->name, model->commit, fetch->file, model->ref);
}

static bool keep_commit(struct hub_model *model, const char *commit, struct error *err)
{
    char folder[PATH_MAX];
    memcpy(folder, model->ref, PATH_MAX);
    return folder_create(dirname(folder), err) && outfile_write(model->ref, commit, err) &&
           set_commit(model, commit, err);
}

/* Where the file system has no links, the snapshot takes the blob itself, as Python's does. */
static bool store(const struct fetch *fetch, struct error *err)
{
    struct hub_model *model = fetch->model;
    const char *digest = fetch->answer.digest;
    char blobs[PATH_MAX], blob[PATH_MAX], link[PATH_MAX], path[PATH_MAX];
    if (!path_format(blobs, err, "%s/blobs", model->cache) ||
        !download_blob(blobs, digest, &fetch->request, err) ||
        (!*model->commit && !keep_commit(model, fetch->answer.commit, err)) ||
        !folder_create(model->folder, err) || !path_format(blob, err, "%s/%s", blobs, digest) ||
        !path_format(link, err, "../../blobs/%s", digest) ||
        !path_format(path, err, "%s/%s", model->folder, fetch->file))
        return false;
    if (!path_exists(path))
        unlink(path); /* a link whose blob was deleted */
    return symlink(link, path) == 0 || errno == EEXIST || rename(blob, path) == 0 ||
           path_exists(path) || file_write_error(path, err);
}

static bool fetch_file(struct fetch *fetch, bool required, struct error *err)
{
    const struct hub_model *model = fetch->model;
    const struct answer *answer = &fetch->answer;
    if (!ask_for_commit(fetch, required, err))
        return false;
    if (answer->status != 200)
        return (answer->status == 404 && !required) || refuse(fetch, err);
    if (!*answer->commit || !*answer->digest ||
        (*model->commit && strcmp(model->commit, answer->commit) != 0))
        return error_set(err, ERROR_NETWORK,
                         "%s: the answer lacks this model's X-Repo-Commit or a checksum in ETag; "
                         "check HF_ENDPOINT",
                         fetch->url);
    return store(fetch, err) ||
           (err->kind == ERROR_FILE &&
            error_prefix(err, "the cache of models, which %s can move", model->cache_variable));
}

bool hub_fetch(struct hub_model *model, const char *file, bool required, struct error *err)
{
    const bool is_offline = hub_setting_is_on("HF_HUB_OFFLINE");
    if ((*model->commit && folder_has(model->folder, file)) || (is_offline && !required))
        return true;
    if (is_offline)
        return error_set(err, ERROR_NETWORK,
                         "%s: %s is not in the cache (%s), and HF_HUB_OFFLINE forbids a download; "
                         "unset it, or give a local model",
                         model->name, file, model->cache);
    struct arena arena = { 0 };
    struct fetch fetch = { model, .file = file };
    const char *task = arena_format(&arena, err, "downloading %s of %s", file, model->name);
    if (task && hub_read_token(&fetch.token, &arena, err)) {
        fetch.request = (struct request){ fetch.url, fetch.token.text, task, model->progress };
        fetch_file(&fetch, required, err);
    }
    arena_free(&arena);
    return !err->failed;
}
