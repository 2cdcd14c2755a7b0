/* Label Studio's full export: {"data": {"text": ...}, "annotations": [{"result": [{"value":
 * {...}}]}]} */
#include "base/text.h"
#include "data/json_records.h"

/* The ground truth, or else the last that was not cancelled. A model's predictions never count. */
static const json_t *choose_annotation(struct reader *reader, const json_t *task)
{
    const json_t *all = key_find(task, KEY_ANNOTATIONS), *chosen = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *annotation = json_array_get(all, i);
        if (json_is_true(key_find(annotation, KEY_CANCELLED)))
            continue;
        count++;
        if (!json_is_true(json_object_get(chosen, "ground_truth")))
            chosen = annotation;
    }
    if (count != 1)
        reader_note(reader, count ? NOTE_SEVERAL_ANNOTATIONS : NOTE_NOT_ANNOTATED, 1);
    return chosen;
}

/* Relations, choices and comments are passed over. */
static bool add_result(json_t *spans, const json_t *result, struct error *err)
{
    const char *type = json_string_value(json_object_get(result, "type"));
    json_t *value = json_object_get(result, "value");
    if (!type || strcmp(type, "labels") == 0)
        return json_array_append(spans, value ? value : json_null()) == 0 ||
               error_out_of_memory(err);
    if (text_ends_with(type, "labels") ||
        (!strcmp(type, "taxonomy") && json_object_get(value, "start")))
        return error_set(err, ERROR_INPUT,
                         "its type is %.*s; export a project that has Labels on a Text",
                         SHOW(field_of(type)));
    return true;
}

bool label_studio_read(struct json_file *file, const json_t *task, struct error *err)
{
    const json_t *annotation = choose_annotation(file->reader, task);
    const json_t *results = json_object_get(annotation, "result");
    if (annotation && !json_is_array(results))
        return error_set(err, ERROR_INPUT,
                         "the annotation has no \"result\" list; export the project as JSON");
    json_t *data = json_object_get(task, "data"), *spans = json_array();
    for (size_t i = 0; i < json_array_size(results) && !err->failed; i++)
        if (!add_result(spans, json_array_get(results, i), err))
            error_prefix(err, "result %zu", i + 1);
    const json_t *text = err->failed ? NULL : record_text(file, data, spans, err);
    if (text && annotation)
        offsets_add(file, data, text, spans, err);
    json_decref(spans);
    return !err->failed;
}
