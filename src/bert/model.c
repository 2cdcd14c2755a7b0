/* Opening a model: telling what its name means, and reading all but its weights. */
#include "bert/model.h"

#include "base/text.h"
#include "bert/model_folder.h"
#include "store/shards.h"
#include "text/tokenizer_json.h"

#include <stdlib.h>
#include <string.h>

static bool read_tokenizer(struct model *model, const json_t *settings, struct error *err)
{
    struct tokenizer *tokenizer = &model->tokenizer;
    size_t size;
    const char *text = checkpoint_read_tokenizer(&model->checkpoint, &size, &tokenizer->arena, err);
    if (text)
        return tokenizer_from_json(tokenizer, text, size, settings, model->name, err);
    return !err->failed &&
           checkpoint_read_vocabulary(&model->checkpoint, &tokenizer->vocabulary, err) &&
           (tokenizer_make_plain(tokenizer, settings, err) || error_prefix(err, "%s", model->name));
}

static bool describe_checkpoint(struct model *model, struct error *err)
{
    json_t *config = json_loads(model->checkpoint.header.config, 0, NULL);
    json_t *settings = json_loads(model->checkpoint.header.tokenizer, 0, NULL);
    if (!bert_config_from_json(&model->config, config, err))
        error_prefix(err, "%s", model->name);
    else if (read_tokenizer(model, settings, err) &&
             (!settings || model->tokenizer.vocabulary.count != model->config.n_words))
        error_set(err, ERROR_MODEL, "%s: the tokenizer does not fit the config; restore the file",
                  model->name);
    json_decref(config);
    json_decref(settings);
    return !err->failed;
}

bool model_is_checkpoint(const char *name)
{
    return !path_is_folder(name) && (path_exists(name) || text_ends_with(name, ".h5"));
}

/* A folder with a model in it keeps its name. */
static const struct built_in *built_in_of(const char *name)
{
    return folder_has(name, "config.json") ? NULL : built_in_find(name);
}

bool model_may_have_head(const char *name)
{
    return !built_in_of(name);
}

const char *model_whole_name(char room[PATH_MAX], const char *name)
{
    return !built_in_of(name) && realpath(name, room) ? room : name;
}

struct opening {
    bool shape_only;
    struct progress progress;
    const char *base;
};

/* Of an adapter, it opens only the file. */
static bool open_files(struct model *model, const char *name, struct opening how, struct error *err)
{
    model->name = name;
    const struct built_in *own = built_in_of(name);
    if (own)
        return checkpoint_open_bytes(&model->checkpoint, name, own->file,
                                     (size_t)(own->file_end - own->file), err);
    if (path_is_folder(name)) {
        model->folder = name;
        if (!folder_has(model->folder, "config.json") && folder_has(model->folder, "last.h5"))
            return error_set(err, ERROR_MODEL,
                             "%s: this is a run's folder; give its last.h5 or best.h5", name);
        return model_open_folder(model, how.shape_only, err);
    }
    if (path_exists(name))
        return checkpoint_open(&model->checkpoint, name, err) &&
               (model_is_adapter(model) || describe_checkpoint(model, err));
    if (hub_is_name(name) && !text_ends_with(name, ".h5")) {
        model->folder = model->hub.folder;
        return hub_open(&model->hub, name, how.progress, err) &&
               model_open_folder(model, how.shape_only, err);
    }
    return error_set(err, ERROR_FILE,
                     "%s: no such file or folder; give a checkpoint, a Hugging Face folder or a "
                     "hub name",
                     name);
}

static bool check_adapter_fits(struct model *model, const char *base, struct error *err)
{
    struct bert_config own = { 0 };
    json_t *config = json_loads(model->checkpoint.header.config, 0, NULL);
    if (!bert_config_from_json(&own, config, err))
        error_prefix(err, "%s", model->name);
    else if (model->base.header.base || own.dim != model->config.dim ||
             own.family != model->config.family || own.n_layers > model->config.n_layers)
        error_set(err, ERROR_MODEL, NOT_ITS_BASE, model->name, base);
    json_decref(config);
    model->trained_layers = own.n_layers;
    return !err->failed;
}

static bool open_base(struct model *model, const char *base, struct opening how, struct error *err)
{
    const char *name = model->name;
    const struct checkpoint adapter = model->checkpoint;
    model->checkpoint = (struct checkpoint){ 0 };
    open_files(model, base, how, err);
    model->base = model->checkpoint;
    model->checkpoint = adapter;
    model->name = name;
    return err->failed ? error_prefix(err, "%s, an adapter, needs its base", name)
                       : check_adapter_fits(model, base, err);
}

static bool open_any(struct model *model, const char *name, struct opening how, struct error *err)
{
    *model = (struct model){ 0 };
    if (!open_files(model, name, how, err))
        return false;
    model->trained_layers = model->config.n_layers;
    const char *base = how.base ? how.base : model->checkpoint.header.base;
    if (model_is_adapter(model) && !open_base(model, base, how, err))
        return false;
    char room[PATH_MAX];
    model->base_name = arena_format(&model->arena, err, "%s",
                                    model_whole_name(room, model_is_adapter(model) ? base : name));
    model->open_marker = (uint32_t)model->config.n_words - N_MARKERS;
    model->close_marker = model->open_marker + 1;
    return !err->failed;
}

bool model_open(struct model *model, const char *name, struct progress progress, struct error *err)
{
    return model_open_over(model, name, NULL, progress, err);
}

bool model_open_over(struct model *model, const char *name, const char *base,
                     struct progress progress, struct error *err)
{
    return open_any(model, name, (struct opening){ false, progress, base }, err);
}

bool model_open_shape(struct model *model, const char *name, struct progress progress,
                      struct error *err)
{
    return open_any(model, name, (struct opening){ true, progress, NULL }, err);
}

bool model_list_files(struct text_list *paths, const struct model *model, struct arena *arena,
                      struct error *err)
{
    static const char *const in_folder[] = { "config.json", SHARD_INDEX, "tokenizer.json",
                                             "tokenizer_config.json", "vocab.txt" };
    for (size_t i = 0; model->folder && i < COUNT(in_folder); i++)
        (void)list_push(paths, arena_format(arena, err, "%s/%s", model->folder, in_folder[i]), err);
    struct names shards = { 0 };
    if (model->folder)
        shards_list(&shards, model->folder, err);
    for (size_t i = 0; i < shards.count; i++)
        (void)list_push(paths, arena_format(arena, err, "%s/%s", model->folder, shards.items[i]),
                        err);
    names_free(&shards);
    return !err->failed &&
           (!model->checkpoint.path || list_push(paths, model->checkpoint.path, err)) &&
           (!model->base.path || list_push(paths, model->base.path, err));
}

bool model_knows_names(const struct model *model)
{
    const char *head = model->checkpoint.header.head;
    return head && strcmp(head, NAME_HEAD_DESCRIPTION) == 0;
}

void model_free(struct model *model)
{
    bert_free(&model->bert);
    params_free(&model->name_head.params);
    lazy_rows_close(&model->lazy_words);
    json_decref(model->classifier);
    tokenizer_free(&model->tokenizer);
    checkpoint_close(&model->checkpoint);
    checkpoint_close(&model->base);
    free(model->base_digest.items);
    arena_free(&model->arena);
}
