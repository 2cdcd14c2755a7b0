#include "bert/export.h"

#include "base/outfile.h"
#include "base/text.h"
#include "store/safetensors_write.h"
#include "text/tokenizer_json.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool export_check_folder(const char *folder, struct error *err)
{
    if (!*folder)
        return error_set(err, ERROR_FILE, "the folder's name is empty; give a new or empty folder");
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == ENOENT ? folder_check(folder, err)
                               : error_set(err, ERROR_FILE,
                                           "%s: cannot use it (%s); give a new or empty folder",
                                           folder, strerror(errno));
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            error_set(err, ERROR_FILE, "%s: it already holds %s; give a new or empty folder",
                      folder, entry->d_name);
    closedir(listing);
    return !err->failed && folder_check(folder, err);
}

struct export
{
    const struct model *model;
    const char *objective;
    struct exported_head head;
};

/* A bare model has a pooler, and would draw a missing one at random. exner has none, so it writes
 * the identity: pooler_output is then tanh of the first token's state. */
static bool write_weights(const char *path, const struct export *export, struct error *err)
{
    const struct bert *bert = &export->model->bert;
    const struct params *params = &bert->params;
    const struct linear *output = export->head.output;
    const char *prefix = output ? bert->config.family->prefix : "";
    const size_t dim = bert->config.dim;
    struct arena arena = { 0 };
    struct named_tensor *tensors = arena_alloc(&arena, params->count + 4, sizeof *tensors, err);
    float *pooler = arena_alloc(&arena, (dim + 1) * dim, sizeof *pooler, err);
    size_t count = 0;
    for (const struct param *p = params->items; !err->failed && count < params->count; p++) {
        assert(params->memory.dev->is_host && !p->packed_in && !p->borrowed);
        tensors[count++] =
            (struct named_tensor){ p->name, p->rows, p->cols, params->values + p->offset };
    }
    if (!err->failed && bert->config.family->has_pooler) {
        for (size_t i = 0; i < dim; i++)
            pooler[i * dim + i] = 1;
        tensors[count++] = (struct named_tensor){ "pooler.dense.weight", dim, dim, pooler };
        tensors[count++] = (struct named_tensor){ "pooler.dense.bias", 0, dim, pooler + dim * dim };
    }
    for (size_t i = 0; i < count; i++)
        tensors[i].name = arena_format(&arena, err, "%s%s", prefix, tensors[i].name);
    if (!err->failed && output) {
        tensors[count++] =
            (struct named_tensor){ CLASSIFIER_WEIGHT, output->out, dim, output->weight.value };
        tensors[count++] =
            (struct named_tensor){ CLASSIFIER_BIAS, 0, output->out, output->bias.value };
    }
    if (!err->failed)
        safetensors_write(path, tensors, count, err);
    arena_free(&arena);
    return !err->failed;
}

/* Text never yields a token that a later copy hides, or one with white space. Such a line would
 * shift or drop ids when read, so it gets a name of its own. */
static bool write_vocabulary(const char *path, const struct export *export, struct error *err)
{
    const struct names *vocabulary = &export->model->tokenizer.vocabulary;
    struct outfile file;
    if (!outfile_begin(&file, path, err))
        return false;
    for (size_t id = 0; id < vocabulary->count; id++) {
        const char *token = vocabulary->items[id];
        const size_t length = strlen(token);
        bool usable = length > 0 && names_find(vocabulary, token, length) == id;
        for (size_t at = 0; usable && at < length;)
            usable = !text_is_space(text_next(token, length, &at));
        if (usable)
            fprintf(file.stream, "%s\n", token);
        else
            fprintf(file.stream, "<unused%zu>\n", id);
    }
    return outfile_finish(&file, err);
}

static bool write_tokenizer(const char *path, const struct export *export, struct error *err)
{
    struct char_list text = { 0 };
    if (tokenizer_to_json(&text, &export->model->tokenizer, true, err))
        outfile_write(path, text.items, err);
    free(text.items);
    return !err->failed;
}

/* Takes over `json`. */
static bool write_json(const char *path, json_t *json, struct error *err)
{
    struct outfile file;
    if (!json) {
        error_set(err, ERROR_MEMORY, "%s: out of memory while saving; free some and try again",
                  path);
    } else if (outfile_begin(&file, path, err)) {
        if (json_dumpf(json, file.stream, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) != 0)
            file_write_error(path, err);
        fputc('\n', file.stream);
        outfile_finish(&file, err);
    }
    json_decref(json);
    return !err->failed;
}

/* The id of a special token in either spelling, such as <pad> or [PAD]. NOT_FOUND if it has none.
 */
static size_t find_special(const struct tokenizer *tokenizer, const char *angled,
                           const char *square)
{
    const struct names *vocabulary = &tokenizer->vocabulary;
    const char *token = vocabulary->items[tokenizer->special.start][0] == '<' ? angled : square;
    return names_find(vocabulary, token, strlen(token));
}

/* The special tokens are split, so that there as here text yields neither them nor the markers. One
 * that the vocabulary lacks is null, or it would get an id with no row. */
static bool write_tokenizer_config(const char *path, const struct export *export, struct error *err)
{
    const struct bert_config *config = &export->model->config;
    const struct tokenizer *tokenizer = &export->model->tokenizer;
    const bool plain = tokenizer_is_plain(tokenizer);
    const struct {
        const char *key;
        size_t id;
    } specials[] = {
        { "unk_token", tokenizer->special.unknown },
        { "cls_token", tokenizer->special.start },
        { "sep_token", tokenizer->special.end },
        { "pad_token", find_special(tokenizer, "<pad>", "[PAD]") },
        { "mask_token", find_special(tokenizer, "<mask>", "[MASK]") },
    };
    json_t *json = json_pack(
        "{ss sI sb}", "tokenizer_class", plain ? "BertTokenizer" : "PreTrainedTokenizerFast",
        "model_max_length", (json_int_t)(config->n_positions - config->first_position),
        "split_special_tokens", true);
    if (plain)
        json_merge(&json, tokenizer_settings_to_json(tokenizer));
    if (!config->family->has_types)
        json_put(&json, "model_input_names", json_pack("[ss]", "input_ids", "attention_mask"));
    for (size_t i = 0; i < COUNT(specials); i++)
        json_put(&json, specials[i].key,
                 specials[i].id == NOT_FOUND
                     ? json_null()
                     : json_string(tokenizer->vocabulary.items[specials[i].id]));
    return write_json(path, json, err);
}

static bool write_config(const char *path, const struct export *export, struct error *err)
{
    const struct bert_config *config = &export->model->bert.config;
    const size_t pad = find_special(&export->model->tokenizer, "<pad>", "[PAD]");
    json_t *class = json_sprintf("%s%s", config->family->class_stem,
                                 export->head.output ? CLASSIFIER_CLASS : "Model");
    json_t *json = json_pack("{s[o] so ss*}", "architectures", class, "pad_token_id",
                             pad == NOT_FOUND ? json_null() : json_integer((json_int_t)pad),
                             OBJECTIVE_KEY, export->objective);
    json_merge(&json, bert_config_to_json(config));
    if (export->head.output)
        json_merge(&json, json_incref(export->head.config));
    return write_json(path, json, err);
}

/* config.json comes last, so a folder that a crash left unfinished is not taken for a model. */
bool export_model(const struct model *model, const char *objective, struct exported_head head,
                  const char *folder, struct error *err)
{
    const struct export export = { model, objective, head };
    const bool plain = tokenizer_is_plain(&model->tokenizer);
    const struct {
        const char *name;
        bool (*write)(const char *path, const struct export *export, struct error *err);
    } files[] = {
        { "model.safetensors", write_weights },
        { plain ? "vocab.txt" : "tokenizer.json", plain ? write_vocabulary : write_tokenizer },
        { "tokenizer_config.json", write_tokenizer_config },
        { "config.json", write_config },
    };
    if (!export_check_folder(folder, err) || !folder_create(folder, err))
        return false;
    char paths[COUNT(files)][PATH_MAX];
    size_t done = 0;
    while (done < COUNT(files) &&
           path_format(paths[done], err, "%s/%s", folder, files[done].name) &&
           files[done].write(paths[done], &export, err))
        done++;
    while (err->failed && done > 0)
        remove(paths[--done]);
    return !err->failed;
}
