/* The routes that list and change examples. */
#include "base/random.h"
#include "report/audit_record.h"
#include "serve/editor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* It changes whenever the example's text or marks do. On failure: NULL. */
static json_t *version_json(const struct dataset *all, size_t i)
{
    const struct sentence *example = &all->corpus.items[i];
    uint64_t hash = hash_bytes(0, example->text, strlen(example->text));
    for (const struct span *s = example->spans; s < example->spans + example->n_spans; s++) {
        const struct word bytes = span_bytes(example->words, *s);
        const char *label = all->types.items[s->type];
        hash = hash_bytes(hash_bytes(hash, &bytes, sizeof bytes), label, strlen(label));
    }
    return json_sprintf("%016" PRIx64, hash);
}

/* The file, unless the request gives a version that its example no longer has. On failure: NULL. */
static struct example_file *file_as_seen(struct request *request, struct error *err)
{
    struct example_file *file = editor_file(request, err);
    const char *seen = request_parameter(request, "version");
    const size_t place = file && seen ? example_file_find(file, request->id) : NOT_FOUND;
    if (place == NOT_FOUND)
        return file;
    json_t *now = version_json(&file->now.listing.examples, place);
    if (!now || strcmp(json_string_value(now), seen) != 0)
        request_refuse(
            request, STATUS_CONFLICT, err,
            "%s:%zu: this example has been changed elsewhere, and is left so; look at it "
            "again",
            file->path, file->now.listing.examples.corpus.items[place].line);
    json_decref(now);
    return err->failed ? NULL : file;
}

static json_t *listed_json(const struct listing *listing, size_t i)
{
    const struct sentence *example = &listing->examples.corpus.items[i];
    json_t *entities = json_array();
    struct text_place at = { .text = example->text };
    for (const struct span *s = example->spans; s < example->spans + example->n_spans; s++)
        json_push(&entities, mark_json(&at, example, *s, &listing->examples.types));
    json_t *json = json_pack("{sI so}", "id", (json_int_t)listing->ids[i], "version",
                             version_json(&listing->examples, i));
    json_merge(&json, example_json(example));
    json_put(&json, "entities", entities);
    return json;
}

bool get_examples(struct request *request, struct error *err)
{
    struct listing listing = { 0 };
    tagger_list(request->service->offer.tagger, &listing, err);
    fputs("{\"examples\": [", request->out);
    for (size_t i = 0; i < listing.examples.corpus.count && !err->failed; i++) {
        fputs(i > 0 ? ", " : "", request->out);
        reply_json(request, listed_json(&listing, i), err);
    }
    fputs("]}", request->out);
    dataset_free(&listing.examples);
    return !err->failed;
}

static bool is_offset(const json_t *value)
{
    const double number = json_number_value(value);
    return json_is_number(value) && number >= 0 && number == floor(number);
}

/* starts: the byte of each of the text's n code points, and then its length. */
static bool read_mark(struct mark *mark, struct request *request, const json_t *entity,
                      const char *text, const size_t *starts, size_t n, struct error *err)
{
    const json_t *start = json_object_get(entity, "start"), *end = json_object_get(entity, "end");
    const json_t *label = json_object_get(entity, "label"),
                 *words = json_object_get(entity, "text");
    if (!is_offset(start) || !is_offset(end) || !json_is_string(label) ||
        (words && !json_is_string(words)))
        return request_refuse(request, STATUS_BAD_REQUEST, err,
                              "give an object with a whole \"start\" and \"end\", and a \"label\"");
    const double first = json_number_value(start), last = json_number_value(end);
    if (first >= last || last > (double)n)
        return error_set(err, ERROR_INPUT,
                         "%g-%g is no part of a text of %zu code points; check the offsets", first,
                         last, n);
    *mark = (struct mark){ starts[(size_t)first], starts[(size_t)last], json_string_value(label) };
    const size_t size = mark->end - mark->start;
    return !words ||
           (json_string_length(words) == size &&
            memcmp(json_string_value(words), text + mark->start, size) == 0) ||
           error_set(err, ERROR_INPUT,
                     "its \"text\" is not what lies at %g-%g; count code points, and not bytes or "
                     "UTF-16 units",
                     first, last);
}

bool example_from_json(struct dataset *one, struct request *request, const json_t *value,
                       const json_t *entities, struct error *err)
{
    const char *text = request_text(request, value, "text", err);
    if (!text)
        return false;
    if (!json_is_array(entities))
        return request_refuse(request, STATUS_BAD_REQUEST, err,
                              "entities: give an array, which is empty if the text has none");
    const size_t length = strlen(text), count = json_array_size(entities);
    size_t *starts = arena_alloc(&one->corpus.arena, length + 1, sizeof *starts, err), n = 0;
    struct mark *marks = arena_alloc(&one->corpus.arena, count, sizeof *marks, err);
    for (size_t at = 0; starts && at < length; starts[++n] = at)
        text_next(text, length, &at);
    for (size_t i = 0; i < count && !err->failed; i++)
        if (!read_mark(&marks[i], request, json_array_get(entities, i), text, starts, n, err))
            error_prefix(err, "entities[%zu]", i);
    return !err->failed && corpus_add_text(&one->corpus, &one->types, text, marks, count, err);
}

/* The reply is the example as the file now has it. */
static bool store(struct request *request, uint64_t id, struct error *err)
{
    const json_t *body = request_json(request, err);
    struct dataset one = { 0 };
    struct example_file *file;
    const bool ok =
        body &&
        example_from_json(&one, request, json_object_get(body, "text"),
                          json_object_get(body, "entities"), err) &&
        (file = file_as_seen(request, err)) && example_file_put(file, &id, &one, err) &&
        reply_json(request, listed_json(&file->now.listing, example_file_find(file, id)), err);
    dataset_free(&one);
    return ok;
}

bool post_example(struct request *request, struct error *err)
{
    request->status = STATUS_CREATED;
    return store(request, 0, err);
}

bool put_example(struct request *request, struct error *err)
{
    return store(request, request->id ? request->id : UINT64_MAX, err);
}

bool delete_example(struct request *request, struct error *err)
{
    struct example_file *file = file_as_seen(request, err);
    return file && example_file_remove(file, request->id, err) &&
           reply_json(request, json_pack("{sI}", "id", (json_int_t)request->id), err);
}

bool post_undo(struct request *request, struct error *err)
{
    struct example_file *file = file_as_seen(request, err);
    return file && example_file_undo(file, request->id, err) &&
           reply_json(request,
                      listed_json(&file->now.listing, example_file_find(file, request->id)), err);
}
