/* Loading a model's weights, from a checkpoint or from safetensors, with any adapter merged. */
#include "bert/model.h"

#include "bert/adapter.h"
#include "nn/cpu/cpu.h"

#include <string.h>
#include <zlib.h>

/* A file may put "bert." before each name, and call LayerNorm's tensors gamma and beta. */
static void stored_name(char stored[128], const struct safetensors *file, const char *name)
{
    const char *prefix =
        safetensors_has(file, "bert.embeddings.word_embeddings.weight") ? "bert." : "";
    const char *last = strrchr(name, '.') + 1;
    snprintf(stored, 128, "%s%.*s%s", prefix, (int)(last - name), name,
             strcmp(last, "weight") == 0 ? "gamma" : "beta");
    if (!safetensors_has(file, stored))
        snprintf(stored, 128, "%s%s", prefix, name);
}

static void add_to_digest(struct model *model, const float *values, size_t n)
{
    if (model->digesting)
        model->digest = (uint32_t)crc32_z(model->digest, (const Bytef *)values, n * sizeof *values);
}

struct loader {
    struct model *model;
    struct adapter adapter; /* on the host; zero if there is nothing to merge */
    float *room;            /* for any view but the words */
};

/* One row tells a model from those that were trained from it, and the whole would slow the start.
 */
static bool add_to_base_digest(struct model *model, const struct param *param, const float *values,
                               struct error *err)
{
    char hex[9];
    const size_t at = model->base_digest.count;
    const char *wanted = model->checkpoint.header.base_digest;
    snprintf(hex, sizeof hex, "%08x",
             (unsigned)crc32_z(0, (const Bytef *)values, param->cols * sizeof *values));
    if (wanted && at < strlen(wanted) && strncmp(wanted + at, hex, 8) != 0)
        return error_set(err, ERROR_MODEL, NOT_ITS_BASE, model->name, model->base_name);
    return char_list_append(&model->base_digest, hex, 8, err);
}

static void set_weight(struct loader *loader, const struct param *param, float *values,
                       struct error *err)
{
    struct model *model = loader->model;
    const size_t view = (size_t)(param - model->bert.params.items);
    add_to_digest(model, values, param_size(param));
    if (!add_to_base_digest(model, param, values, err))
        return;
    if (adapter_changes(&loader->adapter, view)) { /* in a copy, or each mapped page would fault */
        values = memcpy(loader->room, values, param_size(param) * sizeof *values);
        adapter_merge(&loader->adapter, values, view);
    }
    if (param->borrowed)
        param->tensor->value = values;
    else
        params_set(&model->bert.params, param, values);
}

static bool load_stock_weight(struct loader *loader, const struct safetensors *file,
                              const struct param *param, struct error *err)
{
    struct model *model = loader->model;
    const size_t dim = param->cols;
    const size_t markers = param->tensor == &model->bert.embeddings.words ? model->n_added : 0;
    char name[128];
    stored_name(name, file, param->name);
    struct mapped_tensor passing = { 0 },
                         *tensor = param->borrowed ? &model->mapped_words : &passing;
    if (safetensors_map(file, tensor, name, param->rows - markers, dim, markers * dim, err)) {
        float *values = tensor->values;
        for (size_t i = 0; i < markers; i++) /* they start as [ and ] */
            memcpy(values + (model->open_marker + i) * dim,
                   values + tokenizer_id(&model->tokenizer, i ? "]" : "[") * dim,
                   dim * sizeof *values);
        set_weight(loader, param, values, err);
    }
    safetensors_unmap(&passing);
    return !err->failed;
}

static bool load_checkpoint(struct loader *loader, struct error *err)
{
    const struct model *model = loader->model;
    const struct checkpoint *file = model_is_adapter(model) ? &model->base : &model->checkpoint;
    const struct params *params = &model->bert.params;
    struct arena arena = { 0 };
    float *values = params_staging(params, &arena, err);
    for (size_t i = 0; i < params->count && !err->failed; i++)
        if (checkpoint_read_weight(file, values, &params->items[i], err))
            set_weight(loader, &params->items[i], values, err);
    arena_free(&arena);
    return !err->failed;
}

bool model_fetch(struct model *model, struct error *err)
{
    return !model->hub.name || hub_fetch(&model->hub, "model.safetensors", true, err);
}

static bool load_safetensors(struct loader *loader, struct error *err)
{
    struct model *model = loader->model;
    char path[PATH_MAX];
    if (!model_fetch(model, err) || !path_format(path, err, "%s/model.safetensors", model->folder))
        return false;
    if (!path_exists(path) && folder_has(model->folder, "pytorch_model.bin"))
        return error_set(err, ERROR_MODEL,
                         "%s: exner reads model.safetensors, not pytorch_model.bin; save the model "
                         "again with save_pretrained()",
                         model->folder);
    struct safetensors file;
    const struct params *params = &model->bert.params;
    bool ok = safetensors_open(&file, path, err);
    for (size_t i = 0; ok && i < params->count; i++)
        ok = load_stock_weight(loader, &file, &params->items[i], err);
    safetensors_close(&file);
    return ok;
}

bool model_check_files(const struct model *model, struct error *err)
{
    return safetensors_unchanged(&model->mapped_words) ||
           error_set(err, ERROR_MODEL,
                     "%s: model.safetensors was written over while in use; " BY_FRONT_END(
                         "run the command again", "open the model again"),
                     model->folder);
}

static bool check_layer(const struct model *model, size_t layer, struct error *err)
{
    const size_t depth = model->config.n_layers;
    const size_t usual = model_is_trained_file(model) ? model->trained_layers : (depth + 1) / 2;
    return (layer >= 1 && layer <= depth) ||
           error_set(err, ERROR_SETTING,
                     "%s: there is no layer %zu; give --layer from 1 to %zu. The usual choice for "
                     "fit is %zu, and for the others the last",
                     model->name, layer, depth, usual);
}

/* The digest takes the factors, since processors round their product differently. */
static bool read_adapter(struct loader *loader, struct error *err)
{
    struct model *model = loader->model;
    struct adapter *adapter = &loader->adapter;
    const struct bert_config *c = &model->config;
    if (!adapter_init(adapter, &model->bert, model->trained_layers, model->checkpoint.header.rank,
                      cpu_device(), err) ||
        !checkpoint_read_weights(&model->checkpoint, &adapter->params, err))
        return false;
    add_to_digest(model, adapter->params.values, adapter->params.size);
    const size_t rows =
        max_size(max_size(c->dim, c->inner_dim), max_size(c->n_positions, c->n_types));
    return (loader->room = arena_alloc(&adapter->arena, rows * c->dim, sizeof(float), err));
}

static bool load_name_head(struct model *model, struct error *err)
{
    const struct bert *bert = &model->bert;
    const size_t layer = model->trained_layers;
    return !model_knows_names(model) || bert->config.n_layers < layer ||
           (name_head_init(&model->name_head, bert->dev, bert->config.dim, layer, err) &&
            checkpoint_read_weights(&model->checkpoint, &model->name_head.params, err));
}

bool model_load(struct model *model, const struct device *dev, size_t n_layers,
                enum weight_form form, struct error *err)
{
    struct bert_config config = model->config;
    config.n_layers = n_layers;
    if (form == WEIGHTS_PACKED && dev->is_host && model->folder)
        form = WEIGHTS_MAPPED;
    if (!check_layer(model, n_layers, err) || !bert_init(&model->bert, dev, &config, form, err))
        return false;
    add_to_digest(model, (float[]){ (float)config.n_heads, (float)config.epsilon }, 2);
    struct loader loader = { .model = model };
    const bool ok = (!model_is_adapter(model) || model->unmerged || read_adapter(&loader, err)) &&
                    (model->folder ? load_safetensors : load_checkpoint)(&loader, err) &&
                    load_name_head(model, err);
    adapter_free(&loader.adapter);
    return ok;
}
