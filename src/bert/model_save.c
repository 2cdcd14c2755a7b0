/* Saving a model as a checkpoint. */
#include "bert/model.h"
#include "text/tokenizer_json.h"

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
    const bool plain = tokenizer_is_plain(&model->tokenizer);
    struct stored_tokenizer stored = { .vocabulary =
                                           header.base ? NULL : &model->tokenizer.vocabulary };
    if (!plain && !header.base)
        tokenizer_to_json(&stored.json, &model->tokenizer, false, err);
    if (!model_is_plain_bert(model))
        header.version = 2;
    else if (!header.version)
        header.version = 1;
    header.config = config;
    header.tokenizer = tokenizer;
    if (config && tokenizer && !err->failed)
        checkpoint_write(path, &header, &stored, params, with_optimizer, err);
    else
        error_set(err, ERROR_MEMORY, "%s: out of memory while saving; free some and resume", path);
    free(stored.json.items);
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
