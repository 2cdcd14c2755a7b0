#include "bert/export.h"

#include "base/outfile.h"
#include "base/text.h"
#include "store/safetensors_write.h"
#include "text/tokenizer_files.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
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

/* BertModel has a pooler, and would draw a missing one at random. exner has none, so it writes the
 * identity: pooler_output is then tanh of [CLS]'s state. */
static bool write_weights(const char *path, const struct model *model, struct error *err)
{
    const struct params *params = &model->bert.params;
    const size_t dim = model->config.dim;
    struct arena arena = { 0 };
    struct named_tensor *tensors = arena_alloc(&arena, params->count + 2, sizeof *tensors, err);
    float *pooler = arena_alloc(&arena, (dim + 1) * dim, sizeof *pooler, err);
    if (tensors && pooler) {
        size_t count = 0;
        for (const struct param *p = params->items; p < params->items + params->count; p++) {
            assert(params->memory.dev->is_host && !p->packed_in && !p->borrowed);
            tensors[count++] =
                (struct named_tensor){ p->name, p->rows, p->cols, params->values + p->offset };
        }
        for (size_t i = 0; i < dim; i++)
            pooler[i * dim + i] = 1;
        tensors[count++] = (struct named_tensor){ "pooler.dense.weight", dim, dim, pooler };
        tensors[count++] = (struct named_tensor){ "pooler.dense.bias", 0, dim, pooler + dim * dim };
        safetensors_write(path, tensors, count, err);
    }
    arena_free(&arena);
    return !err->failed;
}

/* Text never yields a token that a later copy hides, or one with white space. Such a line would
 * shift or drop ids when read, so it gets a name of its own. */
static bool write_vocabulary(const char *path, const struct model *model, struct error *err)
{
    const struct names *vocabulary = &model->tokenizer.vocabulary;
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

static size_t find_token(const struct model *model, const char *token)
{
    return names_find(&model->tokenizer.vocabulary, token, strlen(token));
}

/* The markers are not declared as tokens, and the special ones are split, so that there as here
 * text yields neither. One that the vocabulary lacks is null, or it would get an id with no row. */
static bool write_tokenizer_config(const char *path, const struct model *model, struct error *err)
{
    static const char *const special[][2] = {
        { "unk_token", "[UNK]" }, { "cls_token", "[CLS]" },   { "sep_token", "[SEP]" },
        { "pad_token", "[PAD]" }, { "mask_token", "[MASK]" },
    };
    json_t *json = json_pack("{ss sI sb}", "tokenizer_class", "BertTokenizer", "model_max_length",
                             (json_int_t)model->config.n_positions, "split_special_tokens", true);
    json_merge(&json, tokenizer_settings_to_json(&model->tokenizer));
    for (size_t i = 0; i < COUNT(special); i++) {
        const bool present = find_token(model, special[i][1]) != NOT_FOUND;
        json_put(&json, special[i][0], present ? json_string(special[i][1]) : json_null());
    }
    return write_json(path, json, err);
}

static bool write_config(const char *path, const struct model *model, const char *objective,
                         struct error *err)
{
    const size_t pad = find_token(model, "[PAD]");
    json_t *json = json_pack("{s[s] so ss*}", "architectures", "BertModel", "pad_token_id",
                             pad == NOT_FOUND ? json_null() : json_integer((json_int_t)pad),
                             OBJECTIVE_KEY, objective);
    json_merge(&json, bert_config_to_json(&model->bert.config));
    return write_json(path, json, err);
}

bool export_model(const struct model *model, const char *objective, const char *folder,
                  struct error *err)
{
    static const struct {
        const char *name;
        bool (*write)(const char *path, const struct model *model, struct error *err);
    } files[] = {
        { "model.safetensors", write_weights },
        { "vocab.txt", write_vocabulary },
        { "tokenizer_config.json", write_tokenizer_config },
    };
    if (!export_check_folder(folder, err) || !folder_create(folder, err))
        return false;
    char paths[COUNT(files)][PATH_MAX];
    size_t done = 0;
    while (done < COUNT(files) &&
           path_format(paths[done], err, "%s/%s", folder, files[done].name) &&
           files[done].write(paths[done], model, err))
        done++;
    /* config.json comes last, so a folder that a crash left unfinished is not taken for a model. */
    char config[PATH_MAX];
    if (!err->failed && path_format(config, err, "%s/config.json", folder))
        write_config(config, model, objective, err);
    while (err->failed && done > 0)
        remove(paths[--done]);
    return !err->failed;
}
