/* Opening a model: telling what its name means, and reading all but its weights. */
#include "bert/model.h"

#include "base/text.h"
#include "bert/model_folder.h"
#include "text/tokenizer_files.h"
#include "text/wordpiece.h"

#include <string.h>

static bool open_checkpoint(struct model *model, struct error *err)
{
    struct checkpoint *checkpoint = &model->checkpoint;
    struct names *vocabulary = &model->tokenizer.vocabulary;
    if (!checkpoint_open(checkpoint, model->name, err) ||
        !checkpoint_read_vocabulary(checkpoint, vocabulary, err))
        return false;
    json_t *config = json_loads(checkpoint->header.config, 0, NULL);
    json_t *settings = json_loads(checkpoint->header.tokenizer, 0, NULL);
    tokenizer_settings_from_json(&model->tokenizer, settings);
    if (bert_config_from_json(&model->config, config, err) &&
        wordpiece_finish(&model->tokenizer, err) &&
        (!settings || vocabulary->count != model->config.n_words))
        error_set(err, ERROR_MODEL, "the tokenizer does not fit the config; restore the file");
    json_decref(config);
    json_decref(settings);
    return !err->failed || error_prefix(err, "%s", model->name);
}

bool model_is_checkpoint(const char *name)
{
    return !path_is_folder(name) && (path_exists(name) || text_ends_with(name, ".h5"));
}

static bool open_any(struct model *model, const char *name, bool shape_only,
                     struct progress progress, struct error *err)
{
    *model = (struct model){ .name = name };
    if (path_is_folder(name)) {
        model->folder = name;
        if (!folder_has(model->folder, "config.json") && folder_has(model->folder, "last.h5"))
            return error_set(err, ERROR_MODEL,
                             "%s: this is a run's folder; give its last.h5 or best.h5", name);
        model_open_folder(model, shape_only, err);
    } else if (path_exists(name)) {
        open_checkpoint(model, err);
    } else if (hub_is_name(name) && !text_ends_with(name, ".h5")) {
        model->folder = model->hub.folder;
        if (hub_open(&model->hub, name, progress, err))
            model_open_folder(model, shape_only, err);
    } else {
        error_set(err, ERROR_FILE,
                  "%s: no such file or folder; give a checkpoint, a Hugging Face folder or a "
                  "hub name",
                  name);
    }
    model->open_marker = (uint32_t)model->config.n_words - N_MARKERS;
    model->close_marker = model->open_marker + 1;
    return !err->failed;
}

bool model_open(struct model *model, const char *name, struct progress progress, struct error *err)
{
    return open_any(model, name, false, progress, err);
}

bool model_open_shape(struct model *model, const char *name, struct progress progress,
                      struct error *err)
{
    return open_any(model, name, true, progress, err);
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
    safetensors_unmap(&model->mapped_words);
    tokenizer_free(&model->tokenizer);
    checkpoint_close(&model->checkpoint);
}
