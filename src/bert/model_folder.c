#include "bert/model_folder.h"

#include "base/text.h"
#include "store/shards.h"
#include "text/tokenizer_files.h"
#include "text/tokenizer_json.h"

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
    const char *class =
        json_string_value(json_array_get(json_object_get(json, "architectures"), 0));
    if (class && text_ends_with(class, CLASSIFIER_CLASS))
        model->classifier = json_incref(json);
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

/* A tokenizer.json cannot hold one token twice, so there a second copy gets its id after it. */
static void add_new_word(struct model *model, const char *word, struct error *err)
{
    const struct names *vocabulary = &model->tokenizer.vocabulary;
    char numbered[64];
    snprintf(numbered, sizeof numbered, "%s%zu", word, vocabulary->count);
    const bool taken = names_find(vocabulary, word, strlen(word)) != NOT_FOUND;
    add_word(model, taken && !tokenizer_is_plain(&model->tokenizer) ? numbered : word, err);
}

static bool ends_with_markers(const struct model *model)
{
    const struct names *vocabulary = &model->tokenizer.vocabulary;
    const size_t rows = model->config.n_words;
    return vocabulary->count == rows && text_starts_with(vocabulary->items[rows - 2], "<e>") &&
           text_starts_with(vocabulary->items[rows - 1], "</e>");
}

/* Text never yields these: they are not among the pieces that words are cut into. */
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
        add_new_word(model, "<unused>", err);
    add_new_word(model, "<e>", err);
    add_new_word(model, "</e>", err);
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
        return tokenizer_make_plain(&model->tokenizer, NULL, err) && add_markers(model, err);
    }
    char usual_class[64];
    snprintf(usual_class, sizeof usual_class, "%sTokenizer", model->config.family->class_stem);
    return tokenizer_read_folder(&model->tokenizer, model->folder, usual_class, err) &&
           check_vocabulary_size(model, err) && add_markers(model, err);
}

/* With neither one file nor an index, the one file is asked for again, for the hub's reason. */
bool model_fetch(struct model *model, struct error *err)
{
    struct hub_model *hub = &model->hub;
    struct names shards = { 0 };
    if (!hub->name)
        return true;
    bool ok = (folder_has_weights(model->folder) || hub_fetch(hub, WEIGHTS_FILE, false, err)) &&
              (folder_has_weights(model->folder) || hub_fetch(hub, SHARD_INDEX, false, err)) &&
              shards_list(&shards, model->folder, err);
    for (size_t i = 0; ok && i < shards.count; i++)
        ok = hub_fetch(hub, shards.items[i], true, err);
    names_free(&shards);
    return ok;
}
