#include "text/tokenizer_files.h"

#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"
#include "text/wordpiece.h"

#include <string.h>

static bool read_vocab_txt(struct names *vocabulary, const char *path, struct error *err)
{
    struct lines lines;
    if (lines_open(&lines, path, NULL, err))
        while (!err->failed && lines_next(&lines, err)) {
            size_t start = 0, end = lines.length;
            text_trim(lines.text, &start, &end);
            names_append(vocabulary, lines.text, end, err);
        }
    lines_close(&lines);
    return !err->failed;
}

/* {"token": id, ...}, whose ids must be 0 to n - 1. */
static bool read_vocab_object(struct names *vocabulary, json_t *object, struct error *err)
{
    const size_t count = json_object_size(object);
    struct arena arena = { 0 };
    const char **by_id = arena_alloc(&arena, count, sizeof *by_id, err), *token;
    json_t *number;
    json_object_foreach(object, token, number)
    {
        const double id = json_is_number(number) ? json_number_value(number) : -1;
        if (by_id && id >= 0 && id < (double)count)
            by_id[(size_t)id] = token;
    }
    for (size_t id = 0; by_id && id < count && !err->failed; id++)
        if (by_id[id])
            names_append(vocabulary, by_id[id], strlen(by_id[id]), err);
        else
            error_set(err, ERROR_MODEL, "no token has id %zu; restore the file", id);
    arena_free(&arena);
    return !err->failed;
}

/* Whether the key is absent or has this value. */
static bool allows(const json_t *object, const char *key, const char *value)
{
    const json_t *found = json_object_get(object, key);
    return !found || (json_is_string(found) && strcmp(json_string_value(found), value) == 0);
}

/* Takes the vocabulary, and puts the normaliser's switches into `settings`. */
static bool read_tokenizer_json(struct names *vocabulary, json_t *settings, const json_t *root,
                                struct error *err)
{
    const json_t *model = json_object_get(root, "model");
    const json_t *normalizer = json_object_get(root, "normalizer");
    json_t *vocab = json_object_get(model, "vocab");
    if (!json_is_object(vocab) || json_object_get(model, "merges") || !json_is_object(normalizer) ||
        !allows(model, "type", "WordPiece") || !allows(model, "continuing_subword_prefix", "##") ||
        !allows(normalizer, "type", "BertNormalizer") ||
        !allows(json_object_get(root, "pre_tokenizer"), "type", "BertPreTokenizer"))
        return error_set(err, ERROR_MODEL,
                         "not BERT's WordPiece tokenizer; choose a model that uses it");

    const json_t *added = json_object_get(root, "added_tokens");
    for (size_t i = 0; i < json_array_size(added); i++)
        if (json_is_false(json_object_get(json_array_get(added, i), "special")))
            return error_set(err, ERROR_MODEL,
                             "added_tokens[%zu] is an ordinary word, which exner would not match; "
                             "choose a model with no added words",
                             i);

    json_object_set(settings, "do_lower_case", json_object_get(normalizer, "lowercase"));
    json_object_set(settings, "strip_accents", json_object_get(normalizer, "strip_accents"));
    json_object_set(settings, "tokenize_chinese_chars",
                    json_object_get(normalizer, "handle_chinese_chars"));
    return read_vocab_object(vocabulary, vocab, err);
}

static bool read_vocabulary(struct tokenizer *tokenizer, json_t *settings, const char *folder,
                            struct error *err)
{
    char json_path[PATH_MAX], text_path[PATH_MAX];
    if (!path_format(json_path, err, "%s/tokenizer.json", folder) ||
        !path_format(text_path, err, "%s/vocab.txt", folder))
        return false;
    if (path_exists(json_path)) {
        json_t *root = json_read_object(json_path, err);
        if (root && !(read_tokenizer_json(&tokenizer->vocabulary, settings, root, err) &&
                      wordpiece_finish(tokenizer, err)))
            error_prefix(err, "%s", json_path);
        json_decref(root);
        return !err->failed;
    }
    if (!path_exists(text_path))
        return error_set(err, ERROR_MODEL,
                         "%s: no vocab.txt or tokenizer.json; save the tokenizer there too",
                         folder);
    return read_vocab_txt(&tokenizer->vocabulary, text_path, err) &&
           (wordpiece_finish(tokenizer, err) || error_prefix(err, "%s", text_path));
}

static bool check_class(const json_t *settings, const char *path, struct error *err)
{
    /* Copies of BERT's tokenizer under other names, and those that only run tokenizer.json. */
    static const char *const classes[] = {
        "BertTokenizer",
        "DistilBertTokenizer",
        "ElectraTokenizer",
        "MobileBertTokenizer",
        "SqueezeBertTokenizer",
        "ConvBertTokenizer",
        "LayoutLMTokenizer",
        "RetriBertTokenizer",
        "DPRContextEncoderTokenizer",
        "DPRQuestionEncoderTokenizer",
        "LxmertTokenizer",
        "RealmTokenizer",
        "AutoTokenizer",
        "PreTrainedTokenizer",
        "TokenizersBackend",
    };
    const char *name = json_string_value(json_object_get(settings, "tokenizer_class"));
    for (size_t i = 0; name && i < COUNT(classes); i++) {
        const char *rest = text_starts_with(name, classes[i]) ? name + strlen(classes[i]) : NULL;
        if (rest && (!*rest || !strcmp(rest, "Fast") || !strcmp(rest, "Legacy")))
            return true;
    }
    return !name || error_set(err, ERROR_MODEL,
                              "%s: its tokenizer_class is %.80s, which exner lacks; choose a model "
                              "that uses BertTokenizer, such as bert-base-multilingual-cased",
                              path, name);
}

/* tokenizer_config.json names the class, or else config.json may. */
static bool check_named_class(const json_t *own, const char *own_path, const char *folder,
                              struct error *err)
{
    char path[PATH_MAX];
    if (json_is_string(json_object_get(own, "tokenizer_class")) ||
        !path_format(path, err, "%s/config.json", folder) || !path_exists(path))
        return !err->failed && check_class(own, own_path, err);
    json_t *config = json_read_object(path, err);
    check_class(config, path, err);
    json_decref(config);
    return !err->failed;
}

bool tokenizer_read_folder(struct tokenizer *tokenizer, const char *folder, struct error *err)
{
    char path[PATH_MAX];
    json_t *settings = json_object(), *own = NULL;
    if (path_format(path, err, "%s/tokenizer_config.json", folder) && path_exists(path))
        own = json_read_object(path, err);
    if (!err->failed && check_named_class(own, path, folder, err) &&
        read_vocabulary(tokenizer, settings, folder, err))
        json_object_update(settings, own);
    json_decref(own);
    tokenizer_settings_from_json(tokenizer, settings);
    json_decref(settings);
    return !err->failed;
}

void tokenizer_settings_from_json(struct tokenizer *tokenizer, const json_t *settings)
{
    const json_t *strip = json_object_get(settings, "strip_accents");
    tokenizer->lowercase = !json_is_false(json_object_get(settings, "do_lower_case"));
    tokenizer->strip_accents = json_is_boolean(strip) ? json_is_true(strip) : tokenizer->lowercase;
    tokenizer->split_ideographs =
        !json_is_false(json_object_get(settings, "tokenize_chinese_chars"));
}

json_t *tokenizer_settings_to_json(const struct tokenizer *tokenizer)
{
    return json_pack("{sb sb sb}", "do_lower_case", tokenizer->lowercase, "strip_accents",
                     tokenizer->strip_accents, "tokenize_chinese_chars",
                     tokenizer->split_ideographs);
}
