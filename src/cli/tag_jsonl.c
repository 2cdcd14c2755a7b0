/* tag --format jsonl. A record is written piece by piece, so that its values stay as they were
 * spelt, and a long text's entities are never all held as JSON. */
#include "base/text.h"
#include "cli/tag_explain.h"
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

const char *output_field_name(struct output *output, const struct document *document, size_t member,
                              const char *const *own, struct arena *arena, struct error *err)
{
    const char *given = document->members[member].name, *name = given;
    if (!is_among(given, own))
        return given;
    while (name && has_member(document, name))
        name = arena_format(arena, err, "input_%s", name);
    const size_t n_told = output->renamed.count;
    if (name && names_intern(&output->renamed, given, strlen(given), err) == n_told &&
        !output->quiet)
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
static void write_members(struct output *output, struct tagged text, struct arena *arena,
                          struct error *err)
{
    const struct document *document = text.document;
    const char *own[6] = { "entities" }, **next = own + 1;
    if (output->input->names_files)
        *next++ = "file";
    if (output->input->settings.bad_lines == BAD_LINES_SKIP)
        *next++ = "error";
    if (text.result->explained) {
        *next++ = "matches";
        *next = "dropped";
    }
    for (size_t i = 0; i < document->n_members && !err->failed; i++) {
        member_write_json(stdout, output_field_name(output, document, i, own, arena, err),
                          &document->members[i], err);
        fputs(", ", stdout);
    }
}

static void write_pair(const char *before, const char *key, json_t *value, const char *after,
                       struct error *err)
{
    printf("%s\"%s\": ", before, key);
    json_write(stdout, value, err);
    fputs(after, stdout);
}

static void write_list(const char *before, const char *key, const struct shown_list *list,
                       struct tagged text, struct error *err)
{
    const bool are_matches = list == &tagged_shown(text)->matches;
    struct text_place at = { .text = text.document->sentence.text };
    printf("%s\"%s\": [", before, key);
    for (size_t i = 0; i < list->count && !err->failed; i++) {
        const exner_entity *entity = &list->items[i].entity;
        text_place_move(&at, entity->start, entity->end);
        json_t *object = json_pack("{sI sI ss% ss}", "start", (json_int_t)at.start, "end",
                                   (json_int_t)at.end, "text", at.text + entity->start,
                                   entity->end - entity->start, "label", entity->label);
        if (!are_matches)
            json_put(&object, "score", json_real(json_round(entity->score, 4)));
        if (text.result->explained)
            explain_in_json(&object, entity, !are_matches && text.result->from_examples);
        fputs(i > 0 ? ", " : "", stdout);
        json_write(stdout, object, err);
    }
    putchar(']');
}

static void write_words(const struct sentence *sentence, struct error *err)
{
    json_t *holder = json_object();
    sentence_put_words(&holder, sentence);
    json_t *words = json_object_get(holder, "words");
    if (words || !holder)
        write_pair(", ", "words", json_incref(words), "", err);
    json_decref(holder);
}

static bool write_record(struct output *output, struct tagged text, struct arena *arena,
                         struct error *err)
{
    const struct document *document = text.document;
    const struct sentence *sentence = &document->sentence;
    const struct document_settings *settings = &output->input->settings;
    const struct shown_text *shown = tagged_shown(text);
    const bool names_files = output->input->names_files;
    putchar('{');
    if (names_files)
        write_pair("", "file", json_path(sentence->file), ", ", err);
    if (!settings->field && settings->unit != UNIT_FILE &&
        (names_files || settings->unit == UNIT_PARAGRAPH))
        printf("\"line\": %zu, ", sentence->line);
    if (settings->field)
        write_members(output, text, arena, err);
    else
        write_pair("", "text", json_string_nocheck(sentence->text), ", ", err);
    write_list("", "entities", &shown->entities, text, err);
    if (!sentence->is_raw)
        write_words(sentence, err);
    if (text.result->explained && text.result->gazetteer_types.count > 0)
        write_list(", ", "matches", &shown->matches, text, err);
    if (shown->dropped.count > 0)
        write_list(", ", "dropped", &shown->dropped, text, err);
    if (document->error)
        write_pair(", ", "error", json_string(document->error), "", err);
    puts("}");
    return !err->failed;
}

const struct format jsonl_format = { .write = write_record,
                                     .explains = true,
                                     .shows_errors = true };
