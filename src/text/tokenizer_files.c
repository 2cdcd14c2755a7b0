#include "text/tokenizer_files.h"

#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"
#include "text/tokenizer_json.h"

#include <string.h>

/* Copies of BERT's tokenizer under other names, and those that stand for any. */
static const char *const plain_classes[] = {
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
    NULL,
};

/* These do just what their tokenizer.json says, and exner needs that file. */
static const char *const json_classes[] = { "RobertaTokenizer", "XLMRobertaTokenizer",
                                            "MPNetTokenizer", NULL };

static bool is_among(const char *name, const char *const *classes)
{
    for (; *classes; classes++) {
        const char *rest = text_starts_with(name, *classes) ? name + strlen(*classes) : NULL;
        if (rest && (!*rest || !strcmp(rest, "Fast") || !strcmp(rest, "Legacy")))
            return true;
    }
    return false;
}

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

static bool read_vocabulary(struct tokenizer *tokenizer, const json_t *settings, const char *class,
                            const char *folder, struct error *err)
{
    char json_path[PATH_MAX], text_path[PATH_MAX];
    if (!path_format(json_path, err, "%s/tokenizer.json", folder) ||
        !path_format(text_path, err, "%s/vocab.txt", folder))
        return false;
    if (path_exists(json_path)) {
        size_t size;
        const char *text = file_read(json_path, &size, &tokenizer->arena, err);
        return text && tokenizer_from_json(tokenizer, text, size, settings, json_path, err);
    }
    if (is_among(class, json_classes))
        return error_set(err, ERROR_MODEL,
                         "%s: no tokenizer.json, which exner needs for a %s; load the tokenizer "
                         "with AutoTokenizer, and write it to a copy of the folder with "
                         "save_pretrained()",
                         folder, class);
    if (!path_exists(text_path))
        return error_set(err, ERROR_MODEL,
                         "%s: no vocab.txt or tokenizer.json; save the tokenizer there too",
                         folder);
    return read_vocab_txt(&tokenizer->vocabulary, text_path, err) &&
           (tokenizer_make_plain(tokenizer, settings, err) || error_prefix(err, "%s", text_path));
}

/* NULL if the folder has no such file. Sets `path` either way. */
static json_t *read_if_there(char path[PATH_MAX], const char *folder, const char *file,
                             struct error *err)
{
    return path_format(path, err, "%s/%s", folder, file) && path_exists(path)
               ? json_read_object(path, err)
               : NULL;
}

static const char *class_in(const json_t *json)
{
    return json_string_value(json_object_get(json, "tokenizer_class"));
}

bool tokenizer_read_folder(struct tokenizer *tokenizer, const char *folder, const char *usual_class,
                           struct error *err)
{
    char path[PATH_MAX];
    json_t *settings = read_if_there(path, folder, "tokenizer_config.json", err);
    json_t *config = class_in(settings) ? NULL : read_if_there(path, folder, "config.json", err);
    const char *named = class_in(config ? config : settings), *class = named ? named : usual_class;
    if (!is_among(class, plain_classes) && !is_among(class, json_classes))
        error_set(err, ERROR_MODEL,
                  "%s: its tokenizer_class is %.80s, which exner lacks; choose a model with the "
                  "tokenizer of BERT, RoBERTa or XLM-R, such as --model=multilingual",
                  path, class);
    if (!err->failed)
        read_vocabulary(tokenizer, settings, class, folder, err);
    json_decref(config);
    json_decref(settings);
    return !err->failed;
}
