#include "engine/example_line.h"

#include "base/json.h"
#include "data/documents.h"
#include "data/write.h"

#include <string.h>

/* On failure: NULL. */
static const char *key_of(const json_t *entity, struct arena *arena, struct error *err)
{
    const char *label = json_string_value(json_object_get(entity, "label"));
    return arena_format(arena, err, "%.0f %.0f %s",
                        json_number_value(json_object_get(entity, "start")),
                        json_number_value(json_object_get(entity, "end")), label ? label : "");
}

/* How each item of an array of entities is spelt, by its key. */
static json_t *spellings_of(const char *array, struct arena *arena, struct error *err)
{
    json_t *spellings = json_object(), *entity;
    const char *end = array + strlen(array);
    json_error_t read;
    for (const char *at = array + 1; at < end && !err->failed; at += read.position) {
        at += strspn(at, ", \t");
        if (!(entity = json_loadb(at, (size_t)(end - at),
                                  JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &read)))
            break;
        const char *key = key_of(entity, arena, err);
        if (key)
            json_put(&spellings, key, json_stringn(at, (size_t)read.position));
        json_decref(entity);
    }
    return spellings;
}

static void write_entities(FILE *out, const json_t *entities, const char *old, struct arena *arena,
                           struct error *err)
{
    json_t *spellings = spellings_of(old, arena, err);
    fputc('[', out);
    for (size_t i = 0; i < json_array_size(entities) && !err->failed; i++) {
        json_t *entity = json_array_get(entities, i);
        const char *key = key_of(entity, arena, err);
        const char *spelling = key ? json_string_value(json_object_get(spellings, key)) : NULL;
        json_object_del(entity, "score");
        fprintf(out, "%s%s", i > 0 ? ", " : "", spelling ? spelling : "");
        if (!spelling)
            json_write(out, json_incref(entity), err);
    }
    fputc(']', out);
    json_decref(spellings);
}

static void write_record(FILE *out, const struct dataset *one, const char *old, struct arena *arena,
                         struct error *err)
{
    const struct sentence *s = one->corpus.items;
    struct document was = { 0 };
    if (*old && !json_members_read(&was, old, arena, err))
        return;
    const char *old_text = "", *old_entities = "[]";
    fputc('{', out);
    for (const struct member *m = was.members; m < was.members + was.n_members; m++)
        if (strcmp(m->name, "text") == 0) {
            old_text = m->value;
        } else if (strcmp(m->name, "entities") == 0) {
            old_entities = m->json;
        } else if (strcmp(m->name, "words") != 0) {
            json_write(out, json_string(m->name), err);
            fprintf(out, ": %s, ", m->json);
        }
    json_t *own = sentence_json(s, s->spans, s->n_spans, &one->types);
    fputs("\"text\": ", out);
    json_write(out, json_incref(json_object_get(own, "text")), err);
    fputs(", \"entities\": ", out);
    write_entities(out, json_object_get(own, "entities"),
                   strcmp(old_text, s->text) == 0 ? old_entities : "[]", arena, err);
    fputc('}', out);
    json_decref(own);
}

bool example_line_write(FILE *out, enum input_format format, const struct dataset *one,
                        const char *old, struct error *err)
{
    const struct sentence *s = one->corpus.items;
    struct arena arena = { 0 };
    if (format == INPUT_JSONL)
        write_record(out, one, old, &arena, err);
    else if (marked_can_hold(s, &one->types, err))
        write_marks(out, s, s->spans, s->n_spans, &one->types);
    else
        error_prefix(err, "a marked line cannot hold this, though a file named *.jsonl could");
    arena_free(&arena);
    return !err->failed;
}
