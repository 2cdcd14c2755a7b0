/* Loading a model's weights, from a checkpoint or from safetensors, with any adapter merged. */
#include "bert/model.h"

#include "bert/adapter.h"
#include "nn/cpu/cpu.h"
#include "store/shards.h"

#include <string.h>
#include <zlib.h>

#define SAMPLED_WORDS ((size_t)256)

struct loader {
    struct model *model;
    struct adapter adapter; /* on the host; zero if there is nothing to merge */
    float *room;            /* for any view but the words */
    size_t room_rows;
    struct arena arena;
};

static void add_to_digest(struct model *model, const float *values, size_t n)
{
    if (model->digesting)
        model->digest = (uint32_t)crc32_z(model->digest, (const Bytef *)values, n * sizeof *values);
}

/* Rows of the word embeddings that the digest takes. Reading them all would slow the start, but a
 * plain BERT's banks were always saved with that. */
static size_t digested_words(const struct model *model)
{
    const size_t all = model->config.n_words;
    if (!model->digesting)
        return 0;
    return model_is_plain_bert(model) ? all : min_size(all, SAMPLED_WORDS);
}

/* One row tells a model from those that were trained from it, and the whole would slow the start.
 */
static bool add_to_base_digest(struct model *model, const float *row, size_t cols,
                               struct error *err)
{
    char hex[9];
    const size_t at = model->base_digest.count;
    const char *wanted = model->checkpoint.header.base_digest;
    snprintf(hex, sizeof hex, "%08x", (unsigned)crc32_z(0, (const Bytef *)row, cols * sizeof *row));
    if (wanted && at < strlen(wanted) && strncmp(wanted + at, hex, 8) != 0)
        return error_set(err, ERROR_MODEL, NOT_ITS_BASE, model->name, model->base_name);
    return char_list_append(&model->base_digest, hex, 8, err);
}

/* Any view but the words, from the loader's room. */
static bool set_view(struct loader *loader, size_t view, struct error *err)
{
    struct model *model = loader->model;
    const struct param *param = &model->bert.params.items[view];
    add_to_digest(model, loader->room, param_size(param));
    if (!add_to_base_digest(model, loader->room, param->cols, err))
        return false;
    if (adapter_changes(&loader->adapter, view))
        adapter_merge(&loader->adapter, loader->room, view);
    params_set(&model->bert.params, param, loader->room);
    return true;
}

/* Some rows of the word embeddings, which must come in order. */
static bool set_words(struct model *model, const float *values, size_t first, size_t count,
                      struct error *err)
{
    const struct bert *bert = &model->bert;
    const size_t dim = bert->config.dim, digested = digested_words(model);
    float *place = bert->embeddings.words.value + first * dim;
    if (first < digested)
        add_to_digest(model, values, min_size(count, digested - first) * dim);
    if (!bert->lazy_words && values != place)
        bert->dev->upload(bert->dev, place, values, count * dim * sizeof *values);
    return first > 0 || add_to_base_digest(model, values, dim, err);
}

/* A file may put its family's prefix before each name, and call LayerNorm's tensors gamma and beta.
 */
static const char *stored_name(char stored[128], const struct shards *shards,
                               const struct family *family, const char *name)
{
    snprintf(stored, 128, "%sembeddings.word_embeddings.weight", family->prefix);
    const char *prefix = shards_have(shards, stored) ? family->prefix : "";
    const char *last = strrchr(name, '.') + 1;
    snprintf(stored, 128, "%s%.*s%s", prefix, (int)(last - name), name,
             strcmp(last, "weight") == 0 ? "gamma" : "beta");
    if (!shards_have(shards, stored))
        snprintf(stored, 128, "%s%s", prefix, name);
    return stored;
}

static bool load_stock_words(struct loader *loader, const struct shards *shards, struct error *err)
{
    struct model *model = loader->model;
    struct bert *bert = &model->bert;
    const struct param *param = &bert->params.items[0];
    const size_t n_stored = param->rows - model->n_added;
    char room[128];
    const char *name = stored_name(room, shards, model->config.family, param->name);
    struct stored_tensor stored;
    if (!safetensors_find(shard_of(shards, name), &stored, name, n_stored, param->cols, err))
        return false;
    size_t end = n_stored;
    if (param->borrowed) {
        if (!lazy_rows_open(&model->lazy_words, stored, param->rows, err))
            return false;
        bert->lazy_words = &model->lazy_words;
        bert->embeddings.words.value = model->lazy_words.values;
        end = min_size(end, max_size(digested_words(model), 1));
    }
    for (size_t first = 0; first < end && !err->failed; first += loader->room_rows) {
        const size_t count = min_size(loader->room_rows, end - first);
        if (stored_tensor_read(&stored, loader->room, first, count, err))
            set_words(model, loader->room, first, count, err);
    }
    for (size_t i = 0; i < model->n_added && !err->failed; i++) { /* markers start as [ and ] */
        const size_t like = tokenizer_id(&model->tokenizer, i ? "]" : "[");
        if (stored_tensor_read(&stored, loader->room, like, 1, err) &&
            set_words(model, loader->room, n_stored + i, 1, err) && bert->lazy_words)
            lazy_rows_set(bert->lazy_words, n_stored + i, loader->room);
    }
    return !err->failed;
}

static bool load_safetensors(struct loader *loader, struct error *err)
{
    struct model *model = loader->model;
    const struct params *params = &model->bert.params;
    struct shards shards = { 0 };
    bool ok = model_fetch(model, err) && shards_open(&shards, model->folder, err) &&
              load_stock_words(loader, &shards, err);
    for (size_t i = 1; ok && i < params->count; i++) {
        const struct param *param = &params->items[i];
        char name[128];
        stored_name(name, &shards, model->config.family, param->name);
        ok = safetensors_read(shard_of(&shards, name), loader->room, name, param->rows, param->cols,
                              err) &&
             set_view(loader, i, err);
    }
    shards_close(&shards);
    return ok;
}

static bool load_checkpoint(struct loader *loader, struct error *err)
{
    struct model *model = loader->model;
    const struct checkpoint *file = model_is_adapter(model) ? &model->base : &model->checkpoint;
    const struct params *params = &model->bert.params;
    float *words = model->bert.dev->is_host ? model->bert.embeddings.words.value
                                            : params_staging(params, &loader->arena, err);
    bool ok = words && checkpoint_read_weight(file, words, &params->items[0], err) &&
              set_words(model, words, 0, model->config.n_words, err);
    for (size_t i = 1; ok && i < params->count; i++)
        ok = checkpoint_read_weight(file, loader->room, &params->items[i], err) &&
             set_view(loader, i, err);
    return ok;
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
    if (!adapter_init(adapter, &model->bert, model->trained_layers, model->checkpoint.header.rank,
                      cpu_device(), err) ||
        !checkpoint_read_weights(&model->checkpoint, &adapter->params, err))
        return false;
    add_to_digest(model, adapter->params.values, adapter->params.size);
    return true;
}

static bool load_name_head(struct model *model, struct error *err)
{
    const struct bert *bert = &model->bert;
    const size_t layer = model->trained_layers;
    return !model_knows_names(model) || bert->config.n_layers < layer ||
           (name_head_init(&model->name_head, bert->dev, bert->config.dim, layer, err) &&
            checkpoint_read_weights(&model->checkpoint, &model->name_head.params, err));
}

static bool make_room(struct loader *loader, struct error *err)
{
    const struct bert *bert = &loader->model->bert;
    for (size_t i = 1; i < bert->params.count; i++)
        loader->room_rows = max_size(loader->room_rows, bert->params.items[i].rows);
    loader->room =
        arena_alloc(&loader->arena, loader->room_rows * bert->config.dim, sizeof(float), err);
    return loader->room != NULL;
}

bool model_load(struct model *model, const struct device *dev, size_t n_layers,
                enum weight_form form, struct error *err)
{
    struct bert_config config = model->config;
    config.n_layers = n_layers;
    if (form == WEIGHTS_PACKED && dev->is_host && model->folder)
        form = WEIGHTS_LAZY;
    if (!check_layer(model, n_layers, err) || !bert_init(&model->bert, dev, &config, form, err))
        return false;
    add_to_digest(model, (float[]){ (float)config.n_heads, (float)config.epsilon }, 2);
    struct loader loader = { .model = model };
    const bool ok = make_room(&loader, err) &&
                    (!model_is_adapter(model) || model->unmerged || read_adapter(&loader, err)) &&
                    (model->folder ? load_safetensors : load_checkpoint)(&loader, err) &&
                    load_name_head(model, err);
    adapter_free(&loader.adapter);
    arena_free(&loader.arena);
    return ok;
}
