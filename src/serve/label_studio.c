/* A Label Studio ML backend. It predicts, and each annotation becomes an example. These bodies may
 * hold passwords and tokens, which are never read. */
#include "serve/editor.h"
#include "serve/label_config.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Label Studio asks again only for tasks whose prediction has another version. */
static json_t *version_json(const struct service *service)
{
    return json_sprintf("exner-%016" PRIx64, (uint64_t)service->examples_digest);
}

bool get_studio_health(struct request *request, struct error *err)
{
    return reply_json(request, json_pack("{ss ss}", "status", "UP", "model_class", "exner"), err);
}

static bool read_config(struct label_config *config, struct request *request, const json_t *holder,
                        const char *key, struct error *err)
{
    const char *xml =
        err->failed ? NULL : request_text(request, json_object_get(holder, key), key, err);
    return xml && label_config_read(config, xml, err);
}

/* The project's labels become named types, so that there are guesses from the first task on. */
bool post_studio_setup(struct request *request, struct error *err)
{
    struct service *service = request->service;
    struct label_config config = { 0 };
    struct names all = { 0 };
    if (read_config(&config, request, request_json(request, err), "schema", err) &&
        names_copy(&all, &service->editor->named, err))
        for (size_t i = 0; i < config.labels.count; i++)
            if (!strchr(config.labels.items[i], ','))
                type_intern(&all, config.labels.items[i], strlen(config.labels.items[i]), err);
    if (!err->failed && all.count > service->editor->named.count)
        editor_name_types(service, &all, err);
    names_free(&all);
    names_free(&config.labels);
    editor_publish(service);
    return !err->failed &&
           reply_json(request, json_pack("{so}", "model_version", version_json(service)), err);
}

/* What each prediction repeats, in the request's own JSON so that it lasts as long. */
static json_t *keep_for_predictions(struct request *request, const struct label_config *config)
{
    json_t *labels = json_object();
    for (size_t i = 0; i < config->labels.count; i++)
        json_put(&labels, config->labels.items[i], json_true());
    json_t *kept =
        json_pack("{ss ss so so}", "from_name", config->from_name, "to_name", config->to_name,
                  "labels", labels, "version", version_json(request->service));
    return json_object_set_new(request->json, "", kept) == 0 ? kept : NULL;
}

bool post_studio_predict(struct request *request, struct error *err)
{
    const json_t *body = request_json(request, err), *tasks = json_object_get(body, "tasks");
    struct label_config config = { 0 };
    json_t *texts = json_array();
    if (body && !json_is_array(tasks))
        request_refuse(request, STATUS_BAD_REQUEST, err, "tasks: give an array");
    read_config(&config, request, body, "label_config", err);
    for (size_t i = 0; i < json_array_size(tasks) && !err->failed; i++) {
        json_t *data = json_object_get(json_array_get(tasks, i), "data");
        json_t *text = json_object_get(data, config.key);
        if (!json_is_string(text))
            error_set(err, ERROR_INPUT, "tasks[%zu]: its data has no text under '%.100s'; add one",
                      i, config.key);
        json_push(&texts, json_incref(text));
    }
    if (!err->failed && !(request->state = keep_for_predictions(request, &config)))
        error_out_of_memory(err);
    fputs("{\"results\": [", request->out);
    request->texts.closing = "]}";
    const bool ok = !err->failed && request_take_texts(request, texts, "tasks", err);
    json_decref(texts);
    names_free(&config.labels);
    return ok;
}

/* Its score is low if the text is worth labelling, so that a project can be sorted by it. */
bool write_prediction(struct request *request, size_t i, struct tagged text, struct error *err)
{
    (void)i;
    const json_t *kept = request->state, *labels = json_object_get(kept, "labels");
    const struct shown_text *shown = tagged_shown(text);
    struct text_place at = { .text = text.document->sentence.text };
    json_t *results = json_array();
    for (size_t e = 0; e < shown->entities.count; e++) {
        const exner_entity *entity = &shown->entities.items[e].entity;
        if (json_object_size(labels) > 0 && !json_object_get(labels, entity->label))
            continue;
        json_t *value = entity_json(&at, entity);
        json_object_del(value, "label");
        json_put(&value, "labels", json_pack("[s]", entity->label));
        json_push(&results, json_pack("{so sO sO ss sf so}", "id", json_sprintf("exner%zu", e),
                                      "from_name", json_object_get(kept, "from_name"), "to_name",
                                      json_object_get(kept, "to_name"), "type", "labels", "score",
                                      json_round(entity->score, 4), "value", value));
    }
    return reply_json(request,
                      json_pack("{sO sf so}", "model_version", json_object_get(kept, "version"),
                                "score", json_round(1 - text_worth(shown), 4), "result", results),
                      err);
}

/* As in an export: of regions that overlap the longest stands. */
static json_t *entities_of(const json_t *results, const struct label_config *config,
                           struct error *err)
{
    struct span_list spans = { 0 };
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i),
                     *value = json_object_get(result, "value");
        const char *from = json_string_value(json_object_get(result, "from_name"));
        const double start = json_number_value(json_object_get(value, "start"));
        const double end = json_number_value(json_object_get(value, "end"));
        if (from && config->from_name && strcmp(from, config->from_name) == 0 && start >= 0 &&
            start < end && end <= BODY_LIMIT &&
            json_array_size(json_object_get(value, "labels")) > 0 &&
            !list_push(&spans,
                       ((struct span){ (size_t)start, (size_t)end, i, (float)(end - start) }), err))
            break;
    }
    spans_drop_overlaps(&spans);
    json_t *entities = json_array();
    for (const struct span *s = spans.items; s < spans.items + spans.count; s++) {
        const json_t *value = json_object_get(json_array_get(results, s->type), "value");
        json_push(&entities,
                  json_pack("{sI sI sO}", "start", (json_int_t)s->first, "end", (json_int_t)s->end,
                            "label", json_array_get(json_object_get(value, "labels"), 0)));
    }
    free(spans.items);
    return entities;
}

/* The example with that text, if there is one, takes the annotation's marks. */
static bool learn(struct request *request, const json_t *annotation, const json_t *task,
                  const struct label_config *config, struct error *err)
{
    if (json_is_true(json_object_get(annotation, "was_cancelled")))
        return true;
    struct editor *editor = request->service->editor;
    const json_t *text = json_object_get(json_object_get(task, "data"), config->key);
    json_t *entities = entities_of(json_object_get(annotation, "result"), config, err);
    struct dataset one = { 0 };
    struct example_file *file;
    if (example_from_json(&one, request, text, entities, err) &&
        (file = editor_file(request, err)) &&
        list_reserve(&editor->lessons, editor->lessons.count + 1, err)) {
        const size_t place = example_file_find_text(file, &one, err);
        struct lesson lesson = { json_number_value(json_object_get(annotation, "id")),
                                 place == NOT_FOUND ? 0 : file->now.listing.ids[place] };
        size_t at = 0;
        while (at < editor->lessons.count && editor->lessons.items[at].example != lesson.example)
            at++;
        if (!err->failed && example_file_put(file, &lesson.example, &one, err)) {
            editor->lessons.items[at] = lesson;
            editor->lessons.count += at == editor->lessons.count;
        }
    }
    json_decref(entities);
    dataset_free(&one);
    return !err->failed;
}

static bool learn_all(struct request *request, const json_t *body, struct error *err)
{
    const json_t *annotations = json_object_get(body, "annotation");
    const json_t *tasks = json_object_get(body, "task");
    struct label_config config = { 0 };
    if (read_config(&config, request, json_object_get(body, "project"), "label_config", err) &&
        !json_is_array(annotations))
        learn(request, annotations, tasks, &config, err);
    for (size_t i = 0; i < json_array_size(annotations) && !err->failed; i++) {
        const json_t *annotation = json_array_get(annotations, i);
        for (size_t t = 0; t < json_array_size(tasks); t++) {
            const json_t *task = json_array_get(tasks, t);
            if (json_equal(json_object_get(task, "id"), json_object_get(annotation, "task"))) {
                learn(request, annotation, task, &config, err);
                break;
            }
        }
    }
    names_free(&config.labels);
    return !err->failed;
}

/* Label Studio sends only their ids. */
static bool unlearn_all(struct request *request, const json_t *annotations, struct error *err)
{
    struct editor *editor = request->service->editor;
    for (size_t i = 0; i < json_array_size(annotations) && !err->failed; i++) {
        const json_t *id = json_object_get(json_array_get(annotations, i), "id");
        for (size_t at = 0; json_is_number(id) && at < editor->lessons.count; at++) {
            const struct lesson lesson = editor->lessons.items[at];
            if (lesson.annotation != json_number_value(id))
                continue;
            struct example_file *file = editor_file(request, err);
            if (file && (example_file_find(file, lesson.example) == NOT_FOUND ||
                         example_file_remove(file, lesson.example, err)))
                editor->lessons.items[at] = editor->lessons.items[--editor->lessons.count];
            break;
        }
    }
    return !err->failed;
}

/* It is sent every kind of event. Nobody sees its reply, so a failure is logged too. */
bool post_studio_webhook(struct request *request, struct error *err)
{
    const json_t *body = request_json(request, err);
    const char *action =
        body ? request_text(request, json_object_get(body, "action"), "action", err) : NULL;
    if (!action)
        return false;
    const bool deletes = strcmp(action, "ANNOTATIONS_DELETED") == 0;
    if (!deletes && strcmp(action, "ANNOTATION_CREATED") != 0 &&
        strcmp(action, "ANNOTATIONS_CREATED") != 0 && strcmp(action, "ANNOTATION_UPDATED") != 0)
        return reply_json(request, json_pack("{ss}", "status", "Unknown event"), err);
    request->status = STATUS_CREATED;
    if (deletes ? unlearn_all(request, json_object_get(body, "annotations"), err)
                : learn_all(request, body, err))
        return reply_json(request, json_pack("{ss}", "status", "ok"), err);
    if (request->service->offer.warn)
        request->service->offer.warn(NULL, "an annotation from Label Studio was not learnt; the "
                                           "page at / says whether the examples can be changed");
    return false;
}
