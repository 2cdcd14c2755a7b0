#include "bert/model_folder.h"

#include "text/tokenizer_files.h"
#include "text/wordpiece.h"

#include <string.h>

static bool has_vocabulary(const struct model *model)
{
    return folder_has(model->folder, "tokenizer.json") || folder_has(model->folder, "vocab.txt");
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
    const char *objective = json_string_value(json_object_get(json, OBJECTIVE_KEY));
    if (objective)
        model->checkpoint.header.objective =
            arena_string(&model->checkpoint.arena, objective, strlen(objective), err);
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
    return tokenizer_id(&model->tokenizer, "<e>") == rows - 2 &&
           tokenizer_id(&model->tokenizer, "</e>") == rows - 1;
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

bool model_open_folder(struct model *model, bool shape_only, struct error *err)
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
