#include "base/text.h"
#include "data/document_parts.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum records records_by_name(const char *path)
{
    static const char *const patterns[] = {
        [RECORDS_JSONL] = "*.@(jsonl|ndjson|json)?(.gz)",
        [RECORDS_CSV] = "*.csv?(.gz)",
        [RECORDS_TSV] = "*.@(tsv|tab)?(.gz)",
    };
    for (size_t kind = RECORDS_JSONL; kind < COUNT(patterns); kind++)
        if (fnmatch(patterns[kind], path, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return (enum records)kind;
    return RECORDS_AUTO;
}

bool records_are_likely(const char *first, const char *second)
{
    const size_t length = strlen(first);
    if (first[0] == '{')
        return first[1 + strspn(first + 1, " ")] == '"' && strstr(first, "\":");
    /* A header is a few names, with none of the spaces and stops that prose has. */
    const char *delimiter = strpbrk(first, ",;");
    return delimiter && delimiter[1] && !strchr(" 0123456789", delimiter[1]) && length < 1000 &&
           !strpbrk(first, ".!?") && strchr(second, *delimiter);
}

bool text_is_blank(const char *text, size_t length)
{
    size_t start = 0;
    text_trim(text, &start, &length);
    return start == length;
}

bool document_store(struct document *document, const char *record, struct word place,
                    struct arena *arena, struct error *err)
{
    document->before = arena_string(arena, record, place.start, err);
    document->stored = arena_string(arena, record + place.start, place.end - place.start, err);
    document->after = arena_string(arena, record + place.end, strlen(record + place.end), err);
    return !err->failed;
}

size_t members_find(const struct member *members, size_t count, const char *name, struct error *err)
{
    size_t found = NOT_FOUND;
    for (int exact = 1; exact >= 0 && found == NOT_FOUND; exact--)
        for (size_t i = 0; i < count; i++) {
            if (exact ? strcmp(members[i].name, name) != 0
                      : !text_equals_in_any_case(members[i].name, name))
                continue;
            if (found != NOT_FOUND)
                error_set(err, ERROR_INPUT, "two fields are named '%.100s'; rename one", name);
            found = i;
        }
    return err->failed ? NOT_FOUND : found;
}

const char *members_join(char text[NAMES_JOINED_SIZE], const struct member *members, size_t count,
                         struct error *err)
{
    struct names names = { 0 };
    for (size_t i = 0; i < min_size(count, NAMES_JOINED_SIZE); i++)
        names_append(&names, members[i].name, strlen(members[i].name), err);
    names_join(text, &names);
    names_free(&names);
    return count > 0 ? text : "nothing";
}

bool documents_open(struct document_reader *reader, const char *path,
                    struct document_settings settings, struct error *err)
{
    *reader = (struct document_reader){ .settings = settings };
    if (!lines_open(&reader->lines, path, settings.encoding, err))
        return false;
    reader->lines.limit = DOCUMENT_LIMIT;
    const enum records kind =
        settings.records ? (enum records)settings.records : records_by_name(path);
    return !settings.field || kind < RECORDS_CSV || (reader->table = table_new(kind, err));
}

void documents_close(struct document_reader *reader)
{
    lines_close(&reader->lines);
    table_free(reader->table);
}

bool reader_next_line(struct document_reader *reader, struct error *err)
{
    const bool skips = reader->settings.bad_lines == BAD_LINES_SKIP;
    if (reader->has_ended || (err->failed && (!skips || err->kind != ERROR_INPUT)))
        return false;
    struct error own = { 0 };
    if (lines_next(&reader->lines, &own))
        return true;
    if (reader->lines.is_bad) {
        error_merge(err, &own);
        return skips;
    }
    reader->has_ended = true;
    if ((reader->is_lost = own.failed))
        *err = own;
    return false;
}

static bool next_line(struct document_reader *reader, struct document *document,
                      struct arena *arena, struct error *err)
{
    const struct lines *lines = &reader->lines;
    if (!reader_next_line(reader, err))
        return false;
    if (reader->settings.field)
        return !err->failed && json_record_read(document, reader, arena, err);
    document->before = lines->has_mark ? BYTE_ORDER_MARK : "";
    document->sentence.text = document->stored =
        arena_string(arena, lines->text, lines->length, err);
    document->after = arena_string(arena, lines->ending.items, lines->ending.count, err);
    return true;
}

/* A file, or a paragraph with the blank line that ends it. */
static bool next_lines(struct document_reader *reader, struct document *document,
                       struct arena *arena, struct error *err)
{
    const struct lines *lines = &reader->lines;
    const bool is_file = reader->settings.unit == UNIT_FILE;
    struct char_list all = { 0 };
    struct word place = { 0 };
    bool is_over = false, found = is_file && !reader->has_ended;
    while (!is_over && reader_next_line(reader, err)) {
        found = true;
        is_over =
            is_file ? err->failed : !lines->is_bad && text_is_blank(lines->text, lines->length);
        if (err->failed || !lines_append(&all, lines, err))
            continue;
        if (lines->has_mark)
            place.start = place.end = strlen(BYTE_ORDER_MARK);
        if (!is_over)
            place.end = all.count - (is_file ? 0 : lines->ending.count);
        if (place.end - place.start > DOCUMENT_LIMIT)
            error_set(err, ERROR_INPUT, "%s:%zu: the %s is longer than %zu MiB; give --unit=%s",
                      lines->name, document->sentence.line, is_file ? "file" : "paragraph",
                      DOCUMENT_LIMIT >> 20, is_file ? "paragraph" : "line");
    }
    reader->has_ended |= is_file;
    document->is_filler = !is_file && place.start == place.end;
    if (!err->failed && document_store(document, all.items ? all.items : "", place, arena, err))
        document->sentence.text = document->stored;
    free(all.items);
    return found;
}

bool documents_next(struct document_reader *reader, struct document *document, struct arena *arena,
                    struct error *err)
{
    const struct document_settings *settings = &reader->settings;
    const struct document empty = {
        { "", .file = reader->lines.name, .line = reader->lines.number + 1, .is_raw = true },
        "",
        "",
        "",
        .field = NOT_FOUND,
    };
    const bool by_line = settings->field || settings->unit == UNIT_LINE;
    struct error own = { 0 };
    *document = empty;
    const bool found = (reader->table ? table_next
                        : by_line     ? next_line
                                      : next_lines)(reader, document, arena, &own);
    if (!own.failed)
        return found;
    if (settings->bad_lines == BAD_LINES_STOP || own.kind != ERROR_INPUT || reader->is_lost)
        return error_merge(err, &own);

    const struct document bad = *document;
    *document = empty;
    document->members = bad.members;
    document->n_members = bad.n_members;
    if (by_line && !settings->field)
        document->after = bad.after && *bad.after ? bad.after : "\n";
    /* A message may quote bytes that are not UTF-8, or be cut inside a character. */
    document->error = text_make_valid(own.message, arena, err);
    return !err->failed;
}
