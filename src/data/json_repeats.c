/* Exports that have several records for one text. Label Studio's JSON-MIN has a row for each
 * annotation, of which one is read. Prodigy has a record for each question, and they add up. */
#include "data/json_records.h"

#include <stdlib.h>

/* {"record": the number of the one that is read, ...} for the text with this id. On failure: NULL.
 * Exports that were joined may use an id twice. */
static json_t *entry_of(struct json_file *file, const json_t *id, const json_t *text,
                        struct error *err)
{
    json_t *both = json_pack("[O?O]", id, text);
    char *key = json_dumps(both, JSON_COMPACT);
    if (!file->repeats)
        file->repeats = json_object();
    if (key && !json_object_get(file->repeats, key))
        json_object_set_new(file->repeats, key, json_pack("{s[]}", "spans"));
    json_t *entry = key ? json_object_get(file->repeats, key) : NULL;
    if (!entry)
        error_out_of_memory(err);
    free(key);
    json_decref(both);
    return entry;
}

static bool put(json_t *entry, const char *key, json_t *value, struct error *err)
{
    return json_object_set_new(entry, key, value) == 0 || error_out_of_memory(err);
}

static bool choose_this(json_t *entry, const struct reader *reader, struct error *err)
{
    return put(entry, "record", json_real((double)reader->place.record), err);
}

static bool is_chosen(const json_t *entry, const struct reader *reader)
{
    return json_index(json_object_get(entry, "record")) == reader->place.record;
}

/* By the rule for full exports: the ground truth, or else the last that was not cancelled. */
static bool keeps_row(struct json_file *file, const json_t *row, const json_t *text, bool has_spans,
                      struct error *err)
{
    struct reader *reader = file->reader;
    const json_t *annotation = json_object_get(row, "annotation_id"),
                 *id = json_object_get(row, "id");
    const bool is_annotated =
        (has_spans || json_is_number(annotation) || json_string_length(annotation) > 0) &&
        !json_is_true(key_find(row, KEY_CANCELLED));
    if (!id) {
        reader_note(reader, NOTE_NOT_ANNOTATED, !is_annotated);
        return is_annotated;
    }
    json_t *entry = entry_of(file, id, text, err);
    if (!entry)
        return false;
    const bool has_choice = json_object_get(entry, "record");
    if (!file->is_surveying) {
        reader_note(reader, NOTE_NOT_ANNOTATED, !has_choice);
        reader_note(reader, NOTE_SEVERAL_ANNOTATIONS,
                    is_chosen(entry, reader) && json_object_get(entry, "several"));
        return is_chosen(entry, reader);
    }
    if (is_annotated && has_choice)
        put(entry, "several", json_true(), err);
    if (is_annotated && !json_is_true(json_object_get(entry, "truth")) &&
        choose_this(entry, reader, err))
        put(entry, "truth", json_boolean(json_is_true(json_object_get(row, "ground_truth"))), err);
    return is_annotated;
}

/* The entry also gets a key for each span, so that one which was accepted twice counts once. */
static bool add_answer(json_t *entry, json_t *spans, struct error *err)
{
    for (size_t i = 0; i < json_array_size(spans) && !err->failed; i++) {
        const struct written_span span = written_span_of(json_array_get(spans, i));
        char key[TYPE_NAME_LIMIT + 64];
        const int length =
            snprintf(key, sizeof key, "%zu %zu %s", span.start, span.end,
                     json_is_string(span.labels) ? json_string_value(span.labels) : "");
        if (!json_object_get(entry, key) &&
            ((length < (int)sizeof key && json_object_set_new(entry, key, json_true()) != 0) ||
             json_array_append(json_object_get(entry, "spans"), json_array_get(spans, i)) != 0))
            error_out_of_memory(err);
    }
    return !err->failed;
}

static const json_t *merge_answers(struct json_file *file, const json_t *record, const json_t *text,
                                   json_t *spans, struct error *err)
{
    struct reader *reader = file->reader;
    json_t *entry = entry_of(file, json_object_get(record, "_input_hash"), text, err);
    if (!entry)
        return NULL;
    if (file->is_surveying)
        return (json_object_get(entry, "record") || choose_this(entry, reader, err)) &&
                       add_answer(entry, spans, err)
                   ? spans
                   : NULL;
    reader_note(reader, NOTE_BINARY,
                field_is(field_of_json(json_object_get(record, "_view_id")), "ner"));
    reader_note(reader, NOTE_MERGED, !is_chosen(entry, reader));
    return is_chosen(entry, reader) ? json_object_get(entry, "spans") : NULL;
}

const json_t *repeats_resolve(struct json_file *file, const json_t *record, const json_t *text,
                              json_t *spans, struct error *err)
{
    const json_t *own = spans ? spans : json_null();
    file->has_rows |= json_object_get(record, "annotation_id") != NULL;
    if (json_object_get(record, "_input_hash"))
        return merge_answers(file, record, text, spans, err);
    const bool is_row = json_object_get(record, "annotation_id") ||
                        (file->has_rows && !spans && !key_find(record, KEY_SPANS));
    return !is_row || keeps_row(file, record, text, json_array_size(spans) > 0, err) ? own : NULL;
}
