/* Text with half-open offsets in code points.
 *   exner, Prodigy  {"text": ..., "entities" or "spans": [{"start", "end", "label"}]}
 *   doccano         {"text": ..., "label": [[start, end, type]]}, or with "start_offset"
 *   spaCy           [text, {"entities": [[start, end, type]]}]
 *   Label Studio    {"data": {"text": ...}, "annotations": [{"result": [{"value": {...}}]}]} */
#include "base/text.h"
#include "data/records.h"

#include <ctype.h>
#include <stdlib.h>

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *const list_keys[] = { "entities", "spans", "ents", "label", "labels", NULL };

/* Adds a record's text. `starts` gets the byte where each code point starts, and then the end. */
static bool add_text(struct reader *reader, struct size_list *starts, const json_t *string,
                     struct error *err)
{
    const struct field text = field_of_json(string);
    if (!reader_add_text(reader, text, err) || !list_reserve(starts, text.length + 1, err))
        return false;
    for (size_t at = 0; at <= text.length; at++)
        if ((text.text[at] & 0xc0) != 0x80)
            starts->items[starts->count++] = at;
    return true;
}

/* Tools trim what they quote, and Label Studio writes a line break in it as \n. */
static size_t skip_spacing(struct field text, size_t at)
{
    for (size_t next = at; at < text.length; at = next)
        if (text.text[at] == '\\' && at + 1 < text.length && text.text[at + 1] == 'n')
            next += 2;
        else if (!text_is_space(text_next(text.text, text.length, &next)))
            break;
    return at;
}

static bool same_but_for_spacing(struct field a, struct field b)
{
    for (size_t i = 0, j = 0;; i++, j++) {
        i = skip_spacing(a, i);
        j = skip_spacing(b, j);
        if (i == a.length || j == b.length || a.text[i] != b.text[j])
            return i == a.length && j == b.length;
    }
}

static const char *offset_cure(const struct reader *reader)
{
    const char *text = reader->text.items;
    if (strpbrk(text, FOUR_BYTE_LEADS))
        return "the offsets probably count UTF-16 units, in which an emoji is two; count code "
               "points";
    if (text_count_code_points(text, reader->text.count) < reader->text.count)
        return "the offsets may count bytes; count code points";
    return "count code points from 0, with the end just past the entity";
}

/* An array that starts with the offsets, or an object with them. */
static bool read_range(struct word *bytes, const struct reader *reader,
                       const struct size_list *starts, const json_t *item, struct error *err)
{
    const bool listed = json_is_array(item);
    const size_t start = record_index(listed ? json_array_get(item, 0)
                                             : record_member(item, KEYS("start", "start_offset")));
    const size_t end = record_index(listed ? json_array_get(item, 1)
                                           : record_member(item, KEYS("end", "end_offset")));
    if (start == NOT_FOUND || end == NOT_FOUND || start > end)
        return error_set(err, ERROR_INPUT,
                         "no start and end; give whole numbers from 0, the start first");
    if (end >= starts->count)
        return error_set(err, ERROR_INPUT,
                         "%zu-%zu runs past the text, which has %zu code points; %s", start, end,
                         starts->count - 1, offset_cure(reader));
    *bytes = (struct word){ starts->items[start], starts->items[end] };
    const struct field slice = { reader->text.items + bytes->start, bytes->end - bytes->start };
    const struct field quoted = field_of_json(json_object_get(item, "text"));
    return !quoted.text || same_but_for_spacing(slice, quoted) ||
           error_set(err, ERROR_INPUT, "%zu-%zu is '%.*s', but the record says '%.*s'; %s", start,
                     end, SHOW(slice), SHOW(quoted), offset_cure(reader));
}

/* Label Studio may give one stretch several labels. They then overlap like any others. */
static bool add_entity(struct reader *reader, const struct size_list *starts, const json_t *item,
                       struct error *err)
{
    struct word bytes;
    if (!read_range(&bytes, reader, starts, item, err))
        return false;
    const json_t *labels = json_is_array(item) ? json_array_get(item, 2)
                                               : record_member(item, KEYS("label", "labels"));
    for (size_t i = 0; i < max_size(json_array_size(labels), 1); i++) {
        const json_t *label = json_is_array(labels) ? json_array_get(labels, i) : labels;
        if (!json_is_string(label))
            return error_set(err, ERROR_INPUT,
                             "no \"label\" that is a string; give the type's name");
        if (!reader_add_mark(reader, bytes.start, bytes.end, field_of_json(label), err))
            return false;
    }
    return true;
}

/* Our own records give their words where the word rule would not find them. */
static bool add_words(struct reader *reader, const struct size_list *starts, const json_t *words,
                      struct error *err)
{
    if (!json_is_array(json_array_get(words, 0)))
        return true;
    const char *text = reader->text.items;
    for (size_t i = 0, done = 0; i < json_array_size(words); i++) {
        struct word word;
        if (!read_range(&word, reader, starts, json_array_get(words, i), err))
            return error_prefix(err, "word %zu", i + 1);
        if (word.start < done || word.start == word.end ||
            isspace((unsigned char)text[word.start]) || isspace((unsigned char)text[word.end - 1]))
            return error_set(err, ERROR_INPUT,
                             "word %zu does not fit the text; remove the key \"words\"", i + 1);
        done = word.end;
        if (!list_push(&reader->words, word, err))
            return false;
    }
    return true;
}

/* A list of names under "label" is doccano's classes of the whole text. */
static bool is_entity_list(const json_t *value)
{
    const json_t *first = json_array_get(value, 0);
    return json_is_null(value) || (json_is_array(value) && !first) || json_is_array(first) ||
           json_is_object(first);
}

static bool is_among(const char *text, const char *const *choices)
{
    while (*choices && strcmp(text, *choices) != 0)
        choices++;
    return *choices != NULL;
}

static bool has_answer(const json_t *record, const char *const *answers)
{
    const char *answer = json_string_value(json_object_get(record, "answer"));
    return answer && is_among(answer, answers);
}

enum input_format offsets_format(const json_t *record)
{
    if (json_is_string(json_array_get(record, 0)))
        return is_entity_list(json_object_get(json_array_get(record, 1), "entities")) ? INPUT_SPACY
                                                                                      : INPUT_AUTO;
    if (!json_is_string(record_member(record, KEYS("text", "data"))))
        return INPUT_AUTO;
    /* These two leave the list out if it is empty. */
    if (record_member(record, KEYS("_input_hash", "_task_hash")))
        return INPUT_PRODIGY;
    if (json_object_get(record, "annotation_id"))
        return INPUT_JSONL;
    for (size_t i = 0; list_keys[i]; i++) {
        static const enum input_format formats[] = { INPUT_JSONL, INPUT_PRODIGY, INPUT_SPACY,
                                                     INPUT_DOCCANO, INPUT_DOCCANO };
        const json_t *list = json_object_get(record, list_keys[i]);
        if (is_entity_list(list))
            return json_object_get(json_array_get(list, 0), "start_offset") ? INPUT_DOCCANO
                                                                            : formats[i];
    }
    return has_answer(record, KEYS("accept", "reject", "ignore")) ? INPUT_PRODIGY : INPUT_AUTO;
}

/* The one list that has entities; NULL if none has. Label Studio's JSON-MIN and doccano may give it
 * any key.
 */
static const json_t *find_entities(json_t *record, struct error *err)
{
    const char *found = NULL;
    for (void *at = json_object_iter(record); at; at = json_object_iter_next(record, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *list = json_object_iter_value(at), *first = json_array_get(list, 0);
        const bool sure = (json_object_get(first, "start") && json_object_get(first, "labels")) ||
                          json_object_get(first, "start_offset");
        if (!first || !is_entity_list(list) || !(sure || is_among(key, list_keys)))
            continue;
        if (found)
            error_set(err, ERROR_INPUT,
                      "both \"%.*s\" and \"%.*s\" could be the entities; remove one",
                      SHOW(field_of(found)), SHOW(field_of(key)));
        found = key;
    }
    return found ? json_object_get(record, found) : NULL;
}

bool offsets_read(struct reader *reader, json_t *record, struct error *err)
{
    const bool listed = json_is_array(record);
    const json_t *text =
        listed ? json_array_get(record, 0) : record_member(record, KEYS("text", "data"));
    if (!json_is_string(text))
        return error_set(err, ERROR_INPUT, "no \"text\"; give it as a string");
    if (has_answer(record, KEYS("reject", "ignore"))) {
        reader_note(reader, NOTE_NOT_ACCEPTED, 1);
        return true;
    }
    const json_t *entities = find_entities(listed ? json_array_get(record, 1) : record, err);
    struct size_list starts = { 0 };
    bool ok = !err->failed && add_text(reader, &starts, text, err) &&
              add_words(reader, &starts, json_object_get(record, "words"), err);
    for (size_t i = 0; ok && i < json_array_size(entities); i++)
        ok = add_entity(reader, &starts, json_array_get(entities, i), err) ||
             error_prefix(err, "entity %zu", i + 1);
    free(starts.items);
    return ok && reader_end_text(reader, err);
}

bool label_studio_is_task(const json_t *record)
{
    return json_is_object(json_object_get(record, "data")) &&
           record_member(record, KEYS("annotations", "completions", "predictions"));
}

/* The ground truth, or else the last that was not cancelled. A model's predictions never count. */
static const json_t *choose_annotation(struct reader *reader, const json_t *task)
{
    const json_t *all = record_member(task, KEYS("annotations", "completions")), *chosen = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *annotation = json_array_get(all, i);
        if (json_is_true(record_member(annotation, KEYS("was_cancelled", "skipped"))))
            continue;
        count++;
        if (!json_is_true(json_object_get(chosen, "ground_truth")))
            chosen = annotation;
    }
    if (count != 1)
        reader_note(reader, count ? NOTE_SEVERAL_ANNOTATIONS : NOTE_NOT_ANNOTATED, 1);
    return chosen;
}

/* A project names its text as it likes. */
static const json_t *task_text(json_t *data, struct error *err)
{
    const json_t *text = json_object_get(data, "text");
    if (json_is_string(text))
        return text;
    if (text) {
        error_set(err, ERROR_INPUT,
                  "the \"text\" of \"data\" is not a string; correct the task, or remove it");
        return NULL;
    }
    size_t n_strings = 0;
    for (void *at = json_object_iter(data); at; at = json_object_iter_next(data, at))
        if (json_is_string(json_object_iter_value(at)) && n_strings++ == 0)
            text = json_object_iter_value(at);
    if (n_strings == 1)
        return text;
    error_set(err, ERROR_INPUT,
              "\"data\" has %zu strings and none is \"text\"; give the labelled one that name",
              n_strings);
    return NULL;
}

/* Relations, choices and comments are passed over. */
static bool add_result(struct reader *reader, const struct size_list *starts, const json_t *result,
                       struct error *err)
{
    const char *type = json_string_value(json_object_get(result, "type"));
    const json_t *value = json_object_get(result, "value");
    if (!type || strcmp(type, "labels") == 0)
        return add_entity(reader, starts, value, err);
    if (text_ends_with(type, "labels") ||
        (!strcmp(type, "taxonomy") && json_object_get(value, "start")))
        return error_set(err, ERROR_INPUT,
                         "its type is %.*s; export a project that has Labels on a Text",
                         SHOW(field_of(type)));
    return true;
}

bool label_studio_read(struct reader *reader, const json_t *task, struct error *err)
{
    const json_t *text = task_text(json_object_get(task, "data"), err);
    const json_t *annotation = text ? choose_annotation(reader, task) : NULL;
    if (!annotation)
        return !err->failed;
    const json_t *results = json_object_get(annotation, "result");
    if (!json_is_array(results))
        return error_set(err, ERROR_INPUT,
                         "the annotation has no \"result\" list; export the project as JSON");
    struct size_list starts = { 0 };
    bool ok = add_text(reader, &starts, text, err);
    for (size_t i = 0; ok && i < json_array_size(results); i++)
        ok = add_result(reader, &starts, json_array_get(results, i), err) ||
             error_prefix(err, "result %zu", i + 1);
    free(starts.items);
    return ok && reader_end_text(reader, err);
}
