/* A line of JSON Lines as a document. jansson reads one value at a time, so that each can be kept
 * as it was written: it would round a long number, and respell a string. */
#include "base/json.h"
#include "base/text.h"
#include "data/document_parts.h"

#include <stdlib.h>
#include <string.h>

struct scan {
    const char *text;
    size_t at, length;
    struct LIST(struct member) members;
    struct word_list places; /* of the members' values */
    struct arena *arena;
    struct error *err;
};

static void pass_spaces(struct scan *scan)
{
    scan->at += strspn(scan->text + scan->at, " \t\r\n");
}

static bool accept(struct scan *scan, char sign)
{
    pass_spaces(scan);
    const bool is_there = scan->text[scan->at] == sign;
    scan->at += is_there;
    return is_there;
}

static bool refuse(const struct scan *scan, const char *cause)
{
    return error_set(scan->err, ERROR_INPUT,
                     "not a JSON record (%s, at byte %zu); write one object on each line", cause,
                     min_size(scan->at + 1, scan->length));
}

/* Python writes these, though JSON has none of them. NaN is how pandas spells a missing value. */
static const char *take_non_finite(struct scan *scan)
{
    static const char *const names[] = { "NaN", "Infinity", "-Infinity" };
    for (size_t i = 0; i < COUNT(names); i++)
        if (text_starts_with(scan->text + scan->at, names[i])) {
            scan->at += strlen(names[i]);
            return i == 0 ? "" : names[i];
        }
    return NULL;
}

/* Moves past a value, and gives it as a cell would show it. On failure: NULL. */
static const char *take_value(struct scan *scan)
{
    const char *start = scan->text + scan->at, *non_finite = take_non_finite(scan);
    if (non_finite)
        return non_finite;
    json_error_t problem;
    json_t *value = json_loadb(start, scan->length - scan->at,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL |
                                   JSON_ALLOW_NUL,
                               &problem);
    const size_t length = (size_t)problem.position;
    scan->at += length;
    const bool is_huge_number =
        !value && !strchr("[{", *start) && json_error_code(&problem) == json_error_numeric_overflow;
    if (!value && !is_huge_number) {
        refuse(scan, problem.text);
        return NULL;
    }
    const char *string = json_is_null(value) ? "" : json_string_value(value);
    const char *shown = string && strlen(string) == json_string_length(value)
                            ? arena_string(scan->arena, string, strlen(string), scan->err)
                            : arena_string(scan->arena, start, length, scan->err);
    json_decref(value);
    return shown;
}

static bool take_member(struct scan *scan)
{
    struct member member;
    pass_spaces(scan);
    if (scan->text[scan->at] != '"')
        return refuse(scan, "a key in double quotes is missing");
    if (!(member.name = take_value(scan)))
        return false;
    if (!accept(scan, ':'))
        return refuse(scan, "a colon is missing");
    pass_spaces(scan);
    struct word place = { .start = scan->at };
    if (!(member.value = take_value(scan)))
        return false;
    place.end = scan->at;
    member.json =
        arena_string(scan->arena, scan->text + place.start, place.end - place.start, scan->err);
    return member.json && list_push(&scan->members, member, scan->err) &&
           list_push(&scan->places, place, scan->err);
}

static bool take_object(struct scan *scan)
{
    if (accept(scan, '['))
        return error_set(scan->err, ERROR_INPUT,
                         "a JSON array, not a record; write one object on each line, as `jq -c "
                         "'.[]'` does");
    if (!accept(scan, '{'))
        return error_set(scan->err, ERROR_INPUT,
                         "not a JSON record; write one object on each line, or for a table give "
                         "--records=csv or --records=tsv");
    for (bool more = !accept(scan, '}'); more;) {
        if (!take_member(scan))
            return false;
        if (!(more = accept(scan, ',')) && !accept(scan, '}'))
            return refuse(scan, "a comma or a } is missing");
    }
    pass_spaces(scan);
    return scan->at == scan->length || refuse(scan, "more follows the object");
}

static bool take_field(struct document *document, const struct scan *scan, const char *name)
{
    struct error *err = scan->err;
    const size_t field = members_find(document->members, document->n_members, name, err);
    if (field >= scan->places.count)
        return error_set(err, ERROR_INPUT,
                         "the record has no field '%.100s', only %s; check --field", name,
                         members_join((char[NAMES_JOINED_SIZE]){ 0 }, document->members,
                                      document->n_members, err));
    const struct member *member = &document->members[field];
    const bool is_string = member->json[0] == '"';
    if (!is_string && *member->value)
        return error_set(err, ERROR_INPUT,
                         "the field '%.100s' is not a string; give a --field that holds text",
                         name);
    if (is_string && strcmp(member->value, member->json) == 0)
        return error_set(err, ERROR_INPUT,
                         "the field '%.100s' holds a NUL character, \\u0000; remove it", name);
    const struct word place = scan->places.items[field];
    document->field = field;
    document->sentence.text = member->value;
    document->spelling = SPELT_JSON;
    return document_store(
        document, scan->text,
        (struct word){ place.start + 1, is_string ? place.end - 1 : place.start + 1 }, scan->arena,
        err);
}

static bool keep_members(struct document *document, struct scan *scan)
{
    if (take_object(scan) &&
        (document->members = arena_copy(scan->arena, scan->members.items, scan->members.count,
                                        sizeof *scan->members.items, scan->err)))
        document->n_members = scan->members.count;
    return !scan->err->failed;
}

bool json_members_read(struct document *document, const char *line, struct arena *arena,
                       struct error *err)
{
    struct scan scan = { line, .length = strlen(line), .arena = arena, .err = err };
    keep_members(document, &scan);
    free(scan.members.items);
    free(scan.places.items);
    return !err->failed;
}

bool json_record_read(struct document *document, const struct document_reader *reader,
                      struct arena *arena, struct error *err)
{
    const struct lines *lines = &reader->lines;
    struct char_list line = { 0 };
    if (!lines_append(&line, lines, err)) {
        free(line.items);
        return false;
    }
    struct scan scan = { line.items, lines->has_mark ? strlen(BYTE_ORDER_MARK) : 0, line.count,
                         .arena = arena, .err = err };
    if ((document->is_filler = text_is_blank(lines->text, lines->length))) {
        document_store(document, line.items, (struct word){ 0 }, arena, err);
    } else if (keep_members(document, &scan)) {
        take_field(document, &scan, reader->settings.field);
    }
    free(scan.members.items);
    free(scan.places.items);
    free(line.items);
    return !err->failed || error_prefix(err, "%s:%zu", lines->name, lines->number);
}
