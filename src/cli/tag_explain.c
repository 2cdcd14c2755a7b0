#include "cli/tag_explain.h"

#include "base/text.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <string.h>

#define CONTEXT_BYTES ((size_t)60) /* of an example, on each side of its mark */

/* Appends text[start, end) on one line. */
static void append_flat(struct char_list *note, const char *text, size_t start, size_t end,
                        struct error *err)
{
    for (size_t i = start; i < end; i++)
        char_list_append(note, text[i] == '\n' || text[i] == '\r' ? " " : text + i, 1, err);
}

static void append(struct char_list *note, const char *text, struct error *err)
{
    if (text)
        append_flat(note, text, 0, strlen(text), err);
}

static void append_example(struct char_list *note, const exner_contribution *c, struct arena *arena,
                           struct error *err)
{
    const size_t first = text_round_down(c->text, c->start - min_size(c->start, CONTEXT_BYTES));
    const size_t end = text_round_down(c->text, c->end + strnlen(c->text + c->end, CONTEXT_BYTES));
    append(note,
           arena_format(arena, err, "%3.0f%%  %s:%zu  %s", 100 * c->weight, contribution_source(c),
                        c->line, first > 0 ? "…" : ""),
           err);
    append_flat(note, c->text, first, c->start, err);
    append(note, "[", err);
    append_flat(note, c->text, c->start, c->end, err);
    append(note, "]", err);
    append_flat(note, c->text, c->end, end, err);
    append(note, c->text[end] ? "…" : "", err);
    char_list_append(note, "\n", 1, err);
}

static void append_name_share(struct char_list *note, double share, struct arena *arena,
                              struct error *err)
{
    if (share <= 0)
        return;
    append(note, arena_format(arena, err, "the type's name: %.0f%%", 100 * share), err);
    char_list_append(note, "\n", 1, err);
}

static void append_rule(struct char_list *note, const char *before, const exner_rule *rule,
                        struct arena *arena, struct error *err)
{
    if (!rule)
        return;
    append(note,
           arena_format(arena, err, "%s %s:%zu  %s", before, rule->file, rule->line, rule->pattern),
           err);
    char_list_append(note, "\n", 1, err);
}

static void append_match(struct char_list *note, const char *text, const exner_entity *match,
                         const char *before, struct error *err)
{
    append(note, before, err);
    append_flat(note, text, match->start, match->end, err);
    append(note, " (", err);
    append(note, match->label, err);
    append(note, ")", err);
}

/* A line of the matches that overlap an entity. Those before *passed end before it. */
static void append_matches(struct char_list *note, struct tagged line, const exner_entity *entity,
                           size_t *passed, struct error *err)
{
    const exner_entity *m;
    size_t count = 0;
    while ((m = exner_match_at(line.result, line.index, *passed)) && m->end <= entity->start)
        ++*passed;
    for (size_t i = *passed;
         (m = exner_match_at(line.result, line.index, i)) && m->start < entity->end; i++)
        if (m->end > entity->start)
            append_match(note, line.document->sentence.text, m, count++ ? ", " : "matches: ", err);
    append(note, count ? "" : "no match", err);
    char_list_append(note, "\n", 1, err);
}

const char *const *explain_in_notes(struct tagged line, struct arena *arena, struct error *err)
{
    size_t count = 0, passed = 0;
    while (exner_entity_at(line.result, line.index, count))
        count++;
    const char **notes = arena_alloc(arena, count, sizeof *notes, err);
    struct char_list note = { 0 };
    for (size_t i = 0; i < count && !err->failed; i++, note.count = 0) {
        const exner_entity *entity = exner_entity_at(line.result, line.index, i);
        const exner_contribution *c;
        for (size_t j = 0; (c = exner_contribution_at(entity, j)); j++)
            append_example(&note, c, arena, err);
        append_name_share(&note, exner_name_share(entity), arena, err);
        append_rule(&note, "by the rule at", exner_rule_of(entity), arena, err);
        if (line.result->gazetteer_types.count > 0)
            append_matches(&note, line, entity, &passed, err);
        if (entity->gate >= 0)
            append(&note,
                   arena_format(arena, err, "gate: %.2f encoder, %.2f gazetteer", entity->gate,
                                1 - entity->gate),
                   err);
        note.count -= note.count > 0 && note.items[note.count - 1] == '\n';
        notes[i] = note.count > 0 ? arena_string(arena, note.items, note.count, err) : NULL;
    }
    free(note.items);
    return err->failed ? NULL : notes;
}

const char *explain_dropped(struct tagged line, struct arena *arena, struct error *err)
{
    struct char_list note = { 0 };
    const exner_entity *entity;
    for (size_t i = 0; (entity = exner_dropped_at(line.result, line.index, i)); i++) {
        append_match(&note, line.document->sentence.text, entity, "dropped: ", err);
        append_rule(&note, ", by the rule at", exner_rule_of(entity), arena, err);
    }
    const char *text = note.count > 0 ? arena_string(arena, note.items, note.count - 1, err) : NULL;
    free(note.items);
    return text;
}

static void write_lines(FILE *out, const char *indent, const char *text)
{
    for (size_t length; text && *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        fputs(indent, out);
        terminal_write(out, text, length);
        fputc('\n', out);
    }
}

bool explain_in_text(FILE *out, struct tagged line, const char *const *notes, struct arena *arena,
                     struct error *err)
{
    const char *text = line.document->sentence.text;
    struct char_list note = { 0 };
    const exner_entity *entity, *m;
    for (size_t i = 0; (entity = exner_entity_at(line.result, line.index, i));
         i++, note.count = 0) {
        append_match(&note, text, entity, "", err);
        append(&note, arena_format(arena, err, " %.2f", entity->score), err);
        write_lines(out, "  ", note.items);
        write_lines(out, "    ", notes[i]);
    }
    for (size_t i = 0, next = 0; (m = exner_match_at(line.result, line.index, i)); i++) {
        while ((entity = exner_entity_at(line.result, line.index, next)) && entity->end <= m->start)
            next++;
        if (!entity || entity->start >= m->end)
            append_match(&note, text, m, note.count ? ", " : "other matches: ", err);
    }
    if (note.count > 0)
        write_lines(out, "  ", note.items);
    write_lines(out, "  ", explain_dropped(line, arena, err));
    free(note.items);
    return !err->failed;
}
