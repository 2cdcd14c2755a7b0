#include "report/tag_record.h"

#include "data/write.h"
#include "report/terminal.h"

#include <string.h>

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

static bool has_member(const struct document *document, const char *name)
{
    for (size_t i = 0; i < document->n_members; i++)
        if (strcmp(document->members[i].name, name) == 0)
            return true;
    return false;
}

const char *record_field_name(struct record_style style, const struct document *document,
                              size_t member, const char *const *own, struct arena *arena,
                              struct error *err)
{
    const char *given = document->members[member].name, *name = given;
    if (!is_among(given, own))
        return given;
    while (name && has_member(document, name))
        name = arena_format(arena, err, "input_%s", name);
    const size_t n_told = style.renamed ? style.renamed->count : 0;
    if (name && style.renamed && names_intern(style.renamed, given, strlen(given), err) == n_told)
        terminal_note("note: the records' own '%s' is written as '%s'", given, name);
    return name;
}

bool member_write_json(FILE *out, const char *name, const struct member *member, struct error *err)
{
    json_write(out, json_string(name), err);
    fprintf(out, ": %s", member->json ? member->json : "");
    return member->json ? !err->failed : json_write(out, json_string(member->value), err);
}

/* Each is followed by a comma. */
static void write_members(FILE *out, struct record_style style, struct tagged text,
                          bool is_suggestion, struct error *err)
{
    const struct document *document = text.document;
    struct arena arena = { 0 };
    const char *own[8] = { "entities" }, **next = own + 1;
    if (style.names_files)
        *next++ = "file";
    if (style.shows_errors)
        *next++ = "error";
    if (is_suggestion)
        *next++ = "line", *next++ = "worth";
    if (text.result->explained)
        *next++ = "matches", *next = "dropped";
    for (size_t i = 0; i < document->n_members && !err->failed; i++) {
        member_write_json(out, record_field_name(style, document, i, own, &arena, err),
                          &document->members[i], err);
        fputs(", ", out);
    }
    arena_free(&arena);
}

/* A bank from the library may hold examples that came from no file. */
const char *contribution_source(const exner_contribution *contribution)
{
    return contribution->file ? contribution->file : "(memory)";
}

static json_t *examples_json(const exner_entity *entity)
{
    json_t *examples = json_array();
    const exner_contribution *c;
    for (size_t i = 0; (c = exner_contribution_at(entity, i)); i++) {
        struct text_place mark = { .text = c->text };
        text_place_move(&mark, c->start, c->end);
        json_push(&examples,
                  json_pack("{so sI ss sI sI sf}", "file", json_path(contribution_source(c)),
                            "line", (json_int_t)c->line, "text", c->text, "start",
                            (json_int_t)mark.start, "end", (json_int_t)mark.end, "weight",
                            json_round(c->weight, 4)));
    }
    return examples;
}

static void explain_in_json(json_t **object, const exner_entity *entity, bool has_examples)
{
    const exner_rule *rule = exner_rule_of(entity);
    if (entity->gate >= 0)
        json_put(object, "gate", json_real(json_round(entity->gate, 4)));
    if (has_examples)
        json_put(object, "examples", examples_json(entity));
    if (exner_name_share(entity) > 0)
        json_put(object, "name_share", json_real(json_round(exner_name_share(entity), 4)));
    if (rule)
        json_put(object, "rule",
                 json_pack("{so sI ss}", "file", json_path(rule->file), "line",
                           (json_int_t)rule->line, "pattern", rule->pattern));
}

static void write_pair(FILE *out, const char *before, const char *key, json_t *value,
                       const char *after, struct error *err)
{
    fprintf(out, "%s\"%s\": ", before, key);
    json_write(out, value, err);
    fputs(after, out);
}

static void write_list(FILE *out, const char *key, const struct shown_list *list, const char *text,
                       const exner_result *result, struct error *err)
{
    const bool are_matches = strcmp(key, "matches") == 0;
    struct text_place at = { .text = text };
    fprintf(out, "\"%s\": [", key);
    for (size_t i = 0; i < list->count && !err->failed; i++) {
        const exner_entity *entity = &list->items[i].entity;
        json_t *object = entity_json(&at, entity);
        if (!are_matches)
            json_put(&object, "score", json_real(json_round(entity->score, 4)));
        if (result->explained)
            explain_in_json(&object, entity, !are_matches && result->from_examples);
        fputs(i > 0 ? ", " : "", out);
        json_write(out, object, err);
    }
    fputc(']', out);
}

json_t *entity_json(struct text_place *at, const exner_entity *entity)
{
    text_place_move(at, entity->start, entity->end);
    return json_pack("{sI sI ss% ss}", "start", (json_int_t)at->start, "end", (json_int_t)at->end,
                     "text", at->text + entity->start, entity->end - entity->start, "label",
                     entity->label);
}

static void write_words(FILE *out, const struct sentence *sentence, struct error *err)
{
    json_t *holder = json_object();
    sentence_put_words(&holder, sentence);
    json_t *words = json_object_get(holder, "words");
    if (words || !holder)
        write_pair(out, ", ", "words", json_incref(words), "", err);
    json_decref(holder);
}

bool record_write(FILE *out, struct record_style style, struct tagged text, const double *worth,
                  struct error *err)
{
    const struct document *document = text.document;
    const struct sentence *sentence = &document->sentence;
    const struct shown_text *shown = tagged_shown(text);
    fputc('{', out);
    if (style.names_files)
        write_pair(out, "", "file", json_path(sentence->file), ", ", err);
    if (style.names_lines || worth)
        fprintf(out, "\"line\": %zu, ", sentence->line);
    if (style.has_members)
        write_members(out, style, text, worth != NULL, err);
    else
        write_pair(out, "", "text", json_string_nocheck(sentence->text), ", ", err);
    write_list(out, "entities", &shown->entities, sentence->text, text.result, err);
    if (!sentence->is_raw)
        write_words(out, sentence, err);
    if (text.result->explained && text.result->gazetteer_types.count > 0) {
        fputs(", ", out);
        write_list(out, "matches", &shown->matches, sentence->text, text.result, err);
    }
    if (shown->dropped.count > 0) {
        fputs(", ", out);
        write_list(out, "dropped", &shown->dropped, sentence->text, text.result, err);
    }
    if (document->error)
        write_pair(out, ", ", "error", json_string(document->error), "", err);
    if (worth)
        write_pair(out, ", ", "worth", json_real(json_round(*worth, 4)), "", err);
    fputc('}', out);
    return !err->failed;
}
