#include "bert/model.h"

#include "base/text.h"
#include "bert/tokenizer_files.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define N_MARKERS 2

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

static bool has_vocabulary(const struct model *model)
{
    return folder_has(model->folder, "tokenizer.json") || folder_has(model->folder, "vocab.txt");
}

/* The objective decides the default scorer and layer. One that trains a head is not taken over,
 * since a folder holds only the encoder. */
static const char *exported_objective(const json_t *config)
{
    static const char *const headless[] = { "fit", "span", "neighbor" };
    const char *objective = json_string_value(json_object_get(config, OBJECTIVE_KEY));
    for (size_t i = 0; objective && i < COUNT(headless); i++)
        if (strcmp(objective, headless[i]) == 0)
            return headless[i];
    return NULL;
}

static bool read_config(struct model *model, struct error *err)
{
    char path[PATH_MAX];
    if ((model->hub.name && !hub_fetch(&model->hub, "config.json", true, err)) ||
        !path_format(path, err, "%s/config.json", model->folder))
        return false;
    json_t *json = json_read_object(path, err);
    if (json && !bert_config_from_json(&model->config, json, err))
        error_prefix(err, "%s", path);
    model->checkpoint.header.objective = exported_objective(json);
    json_decref(json);
    return !err->failed;
}

/* The vocabulary comes last, so its presence says that the hub has nothing more to give. */
static bool fetch_tokenizer(struct model *model, struct error *err)
{
    struct hub_model *hub = &model->hub;
    return !hub->name || has_vocabulary(model) ||
           (hub_fetch(hub, "tokenizer_config.json", false, err) &&
            hub_fetch(hub, "tokenizer.json", false, err) &&
            (has_vocabulary(model) || hub_fetch(hub, "vocab.txt", true, err)));
}

static void add_word(struct model *model, const char *word, struct error *err)
{
    names_append(&model->tokenizer.vocabulary, word, strlen(word), err);
}

static bool ends_with_markers(const struct model *model)
{
    const size_t rows = model->config.n_words;
    return wordpiece_id(&model->tokenizer, "<e>") == rows - 2 &&
           wordpiece_id(&model->tokenizer, "</e>") == rows - 1;
}

/* Text never yields these, because `<` is punctuation and is split off. */
static bool add_markers(struct model *model, struct error *err)
{
    const struct names *vocabulary = &model->tokenizer.vocabulary;
    if (vocabulary->count > model->config.n_words)
        return error_set(err, ERROR_MODEL,
                         "%s: the vocabulary has %zu tokens, but config.json's vocab_size is %zu; "
                         "take both from one model, with no blank lines added",
                         model->folder, vocabulary->count, model->config.n_words);
    if (ends_with_markers(model))
        return true;
    while (vocabulary->count < model->config.n_words && !err->failed)
        add_word(model, "<unused>", err);
    add_word(model, "<e>", err);
    add_word(model, "</e>", err);
    model->n_added = N_MARKERS;
    model->config.n_words += N_MARKERS;
    return !err->failed;
}

/* Nothing in vocab.txt shows that it is whole, so it must fill the table, or all but its padding.
 */
static bool check_vocabulary_size(const struct model *model, struct error *err)
{
    const size_t count = model->tokenizer.vocabulary.count, rows = model->config.n_words;
    const bool padded = rows % 8 == 0 && count + 128 > rows;
    return count >= rows || padded || folder_has(model->folder, "tokenizer.json") ||
           error_set(
               err, ERROR_MODEL,
               "%s: vocab.txt has %zu of config.json's %zu tokens, so it may be cut short; copy "
               "it again, or if the model has spare rows, save its tokenizer.json there",
               model->folder, count, rows);
}

static bool open_folder(struct model *model, bool shape_only, struct error *err)
{
    if (!read_config(model, err) || !fetch_tokenizer(model, err))
        return false;
    if (shape_only && !has_vocabulary(model)) {
        add_word(model, "[UNK]", err);
        add_word(model, "[CLS]", err);
        add_word(model, "[SEP]", err);
        return wordpiece_finish(&model->tokenizer, err) && add_markers(model, err);
    }
    return tokenizer_read_folder(&model->tokenizer, model->folder, err) &&
           check_vocabulary_size(model, err) && add_markers(model, err);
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
        open_folder(model, shape_only, err);
    } else if (path_exists(name)) {
        open_checkpoint(model, err);
    } else if (hub_is_name(name) && !text_ends_with(name, ".h5")) {
        model->folder = model->hub.folder;
        if (hub_open(&model->hub, name, progress, err))
            open_folder(model, shape_only, err);
    } else {
        error_set(err, ERROR_FILE,
                  "%s: no such file or folder; give a checkpoint, a Hugging Face folder or a "
                  "hub name",
                  name);
    }
    model->open_marker = (uint32_t)model->config.n_words - 2;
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

static void set_weight(struct model *model, const struct param *param, float *values)
{
    add_to_digest(model, values, param_size(param));
    if (param->borrowed)
        param->tensor->value = values;
    else
        params_set(&model->bert.params, param, values);
}

static bool load_stock_weight(struct model *model, const struct safetensors *file,
                              const struct param *param, struct error *err)
{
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
                   values + wordpiece_id(&model->tokenizer, i ? "]" : "[") * dim,
                   dim * sizeof *values);
        set_weight(model, param, values);
    }
    safetensors_unmap(&passing);
    return !err->failed;
}

static bool load_checkpoint(struct model *model, struct error *err)
{
    const struct params *params = &model->bert.params;
    struct arena arena = { 0 };
    float *values = params_staging(params, &arena, err);
    for (size_t i = 0; i < params->count && !err->failed; i++)
        if (checkpoint_read_weight(&model->checkpoint, values, &params->items[i], err))
            set_weight(model, &params->items[i], values);
    arena_free(&arena);
    return !err->failed;
}

bool model_fetch(struct model *model, struct error *err)
{
    return !model->hub.name || hub_fetch(&model->hub, "model.safetensors", true, err);
}

static bool load_safetensors(struct model *model, struct error *err)
{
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
        ok = load_stock_weight(model, &file, &params->items[i], err);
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
    return (layer >= 1 && layer <= model->config.n_layers) ||
           error_set(err, ERROR_SETTING, "%s: there is no layer %zu; give --layer from 1 to %zu",
                     model->name, layer, model->config.n_layers);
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
    return model->folder ? load_safetensors(model, err) : load_checkpoint(model, err);
}

static char *json_text(json_t *json)
{
    char *text = json_dumps(json, JSON_REAL_PRECISION(15));
    json_decref(json);
    return text;
}

bool model_save(const struct model *model, const char *path, struct checkpoint_header header,
                bool with_optimizer, struct error *err)
{
    char *config = json_text(bert_config_to_json(&model->bert.config));
    char *tokenizer = json_text(tokenizer_settings_to_json(&model->tokenizer));
    header.config = config;
    header.tokenizer = tokenizer;
    if (config && tokenizer)
        checkpoint_write(path, &header, &model->tokenizer.vocabulary, &model->bert.params,
                         with_optimizer, err);
    else
        error_set(err, ERROR_MEMORY, "%s: out of memory while saving; free some and resume", path);
    free(config);
    free(tokenizer);
    return !err->failed;
}

void model_free(struct model *model)
{
    bert_free(&model->bert);
    safetensors_unmap(&model->mapped_words);
    names_free(&model->tokenizer.vocabulary);
    checkpoint_close(&model->checkpoint);
}

bool model_trained_for(const struct model *model, const char *objective)
{
    const char *trained = model->checkpoint.header.objective;
    return trained && strcmp(trained, objective) == 0;
}

struct markers model_mark(const struct model *model, uint32_t *ids, const struct tokens *tokens,
                          struct span span)
{
    const struct markers at = { tokens->words[span.first].first,
                                tokens->words[span.end - 1].end + 1 };
    for (size_t i = 0, from = 0; i < tokens->n_ids + N_MARKERS; i++)
        ids[i] = i == at.open    ? model->open_marker
                 : i == at.close ? model->close_marker
                                 : tokens->ids[from++];
    return at;
}
