/* Hugging Face and T-NER: {"tokens": ["to", "Oslo"], "tags": [0, 1]}. Tags are names, or numbers
 * that the label.json beside the file explains. */
#include "base/file.h"
#include "base/text.h"
#include "data/json_records.h"
#include "data/tags.h"

#define MAP_SHAPE "{\"O\": 0, \"B-PER\": 1, ...}"

bool label_map_path(char *path, const char *data_path, struct error *err)
{
    const char *slash = strrchr(data_path, '/');
    return path_format(path, err, "%.*slabel.json", slash ? (int)(slash + 1 - data_path) : 0,
                       data_path);
}

/* {"1": "B-PER", ...}, from a file that has that or its inverse. */
static json_t *read_label_map(const char *data_path, struct error *err)
{
    char path[PATH_MAX];
    if (!label_map_path(path, data_path, err))
        return NULL;
    if (!path_exists(path)) {
        error_set(err, ERROR_INPUT,
                  "the tags are numbers, and there is no %s to name them; write it as " MAP_SHAPE,
                  path);
        return NULL;
    }
    json_t *file = json_read_object(path, err), *map = json_object();
    for (void *at = json_object_iter(file); at && !err->failed;
         at = json_object_iter_next(file, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *value = json_object_iter_value(at);
        char number[24];
        snprintf(number, sizeof number, "%zu", json_index(value));
        const bool by_name = json_index(value) != NOT_FOUND;
        if ((!by_name && !json_is_string(value)) || (by_name && json_object_get(map, number)))
            error_set(err, ERROR_INPUT,
                      "%s: '%.*s' has no number of its own; write the file as " MAP_SHAPE, path,
                      SHOW(field_of(key)));
        json_put(&map, by_name ? number : key,
                 json_string(by_name ? key : json_string_value(value)));
    }
    json_decref(file);
    return map;
}

/* The same from a caller's array. */
static json_t *number_names(const char *const *names, struct error *err)
{
    json_t *map = json_object();
    for (size_t i = 0; names[i] && !err->failed; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        if (names[i][text_valid_length(names[i], strlen(names[i]))])
            error_set(err, ERROR_INPUT, "tag_names[%zu] is not UTF-8; convert it first", i);
        json_put(&map, number, json_string(names[i]));
    }
    if (!map)
        error_out_of_memory(err);
    return map;
}

/* NULL on failure. */
static const json_t *name_tag(struct reader *reader, const json_t *tag, json_t **label_map,
                              struct error *err)
{
    if (!json_is_number(tag) && !json_is_string(tag))
        error_set(err, ERROR_INPUT, "a tag is neither a name nor a number; give each token one");
    if (!json_is_number(tag))
        return err->failed ? NULL : tag;
    if (!*label_map)
        *label_map = reader->tag_names ? number_names(reader->tag_names, err)
                                       : read_label_map(reader->file.name, err);
    char number[32];
    snprintf(number, sizeof number, "%.15g", json_number_value(tag));
    const json_t *name = json_object_get(*label_map, number);
    if (!name && reader->tag_names)
        error_set(err, ERROR_INPUT,
                  "tag %s has no name; give tag_names, which lists the tags from number 0", number);
    else if (!name)
        error_set(err, ERROR_INPUT,
                  "tag %s is not in label.json; put this corpus's own beside the file", number);
    return err->failed ? NULL : name;
}

/* A label map of the right size but another order shows only in tags that do not follow on. */
static void note_strays(struct reader *reader)
{
    const uint32_t *tags = reader->tags.items;
    for (size_t i = 0; i < reader->tags.count; i++)
        if (tag_is_inside(tags[i]) &&
            (i == 0 || (tags[i - 1] != tags[i] && tags[i - 1] + 1 != tags[i])))
            reader_note(reader, NOTE_STRAY_INSIDE, 1);
}

bool tokens_add(struct json_file *file, const json_t *tokens, const json_t *tags, struct error *err)
{
    struct reader *reader = file->reader;
    if (json_array_size(tokens) != json_array_size(tags))
        return error_set(err, ERROR_INPUT, "%zu tokens but %zu tags; give each token one",
                         json_array_size(tokens), json_array_size(tags));
    for (size_t i = 0; i < json_array_size(tokens); i++) {
        const json_t *token = json_array_get(tokens, i);
        if (!json_is_string(token))
            return error_set(err, ERROR_INPUT, "token %zu is not a string; put it in quotes",
                             i + 1);
        const json_t *tag = name_tag(reader, json_array_get(tags, i), &file->label_map, err);
        if (!tag)
            return false;
        const struct field name = field_of_json(tag);
        if (name.length > 0 && strspn(name.text, "0123456789") == name.length)
            return error_set(err, ERROR_INPUT,
                             "the tag \"%.*s\" is a number in quotes; remove them, or name it",
                             SHOW(name));
        if (!reader_add_word(reader, field_of_json(token), name, err))
            return false;
    }
    if (file->label_map)
        note_strays(reader);
    return reader_end_words(reader, err);
}

bool tokens_read(struct json_file *file, const json_t *record, struct error *err)
{
    const json_t *tokens = record_tokens(file, record), *tags = record_tags(file, record);
    if (!json_is_array(tokens) || !json_is_array(tags))
        return error_set(err, ERROR_INPUT,
                         "no lists of \"tokens\" and \"tags\" or \"ner_tags\"; give both");
    return tokens_add(file, tokens, tags, err);
}
