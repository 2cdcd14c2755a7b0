/* Saving a model as a checkpoint. */
#include "bert/model.h"
#include "text/tokenizer_files.h"

#include <stdlib.h>

static char *json_text(json_t *json)
{
    char *text = json_dumps(json, JSON_REAL_PRECISION(15));
    json_decref(json);
    return text;
}

static bool save(const struct model *model, const struct params *params, const char *path,
                 struct checkpoint_header header, bool with_optimizer, struct error *err)
{
    char *config = json_text(bert_config_to_json(&model->bert.config));
    char *tokenizer = json_text(tokenizer_settings_to_json(&model->tokenizer));
    header.config = config;
    header.tokenizer = tokenizer;
    if (config && tokenizer)
        checkpoint_write(path, &header, &model->tokenizer.vocabulary, params, with_optimizer, err);
    else
        error_set(err, ERROR_MEMORY, "%s: out of memory while saving; free some and resume", path);
    free(config);
    free(tokenizer);
    return !err->failed;
}

bool model_save(const struct model *model, const char *path, struct checkpoint_header header,
                bool with_optimizer, struct error *err)
{
    return save(model, &model->bert.params, path, header, with_optimizer, err);
}

bool model_save_adapter(const struct model *model, const struct params *adapter, const char *path,
                        struct checkpoint_header header, bool with_optimizer, struct error *err)
{
    header.base = model->base_name;
    header.base_digest = model->base_digest.items;
    return save(model, adapter, path, header, with_optimizer, err);
}
