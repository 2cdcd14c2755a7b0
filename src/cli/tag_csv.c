/* tag --format csv: a row for each entity, after its record's other fields. */
#include "base/json.h"
#include "base/text.h"
#include "cli/tag_output.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

/* The first record sets the columns. Fields that only later ones have go here, as JSON. */
#define OTHER_FIELDS "other_fields"

static bool is_number(const char *text, size_t length)
{
    char *end;
    (void)strtod(text, &end);
    return end == text + length && strspn(text, "+-.0123456789eE") >= length;
}

/* Whether a spreadsheet might run the cell as a formula. */
static bool is_formula(const char *text, size_t length)
{
    static const char *const signs[] = { "=", "+", "-", "@", "＝", "＋", "－", "＠" };
    size_t start = 0, end = length;
    text_trim(text, &start, &end);
    for (size_t i = 0; i < COUNT(signs) && start < end; i++)
        if (text_starts_with(text + start, signs[i]))
            return !is_number(text + start, end - start);
    return text[0] == '\t' || text[0] == '\r';
}

/* With a comma after it. A ' before a formula makes it text. */
static void write_cell(FILE *out, const char *text, struct arena *arena, struct error *err)
{
    if (text && is_formula(text, strlen(text)))
        text = arena_format(arena, err, "'%s", text);
    if (text && strpbrk(text, ",;\t\"\r\n"))
        csv_fwrite(out, text, strlen(text));
    else if (text)
        fputs(text, out);
    fputc(',', out);
}

static bool fields_may_vary(const struct input *input)
{
    const enum records kind =
        input->settings.records ? input->settings.records : records_by_name(input->files.items[0]);
    return input->settings.field && (kind < RECORDS_CSV || input->files.count > 1);
}

static void write_header(struct output *output, const struct document *first, struct arena *arena,
                         struct error *err)
{
    const struct input *input = output->input;
    const char *const own[] = { "line",  "start", "end",        "text",
                                "label", "score", OTHER_FIELDS, input->names_files ? "file" : NULL,
                                NULL };
    for (size_t i = 0; i < first->n_members && !err->failed; i++) {
        const char *name = first->members[i].name;
        const size_t count = output->columns.count;
        if (i != first->field && names_intern(&output->columns, name, strlen(name), err) == count)
            write_cell(stdout, record_field_name(output->style, first, i, own, arena, err), arena,
                       err);
    }
    output->has_other_fields = fields_may_vary(input);
    printf("%s%sline,start,end,text,label,score\n",
           output->has_other_fields ? OTHER_FIELDS "," : "", input->names_files ? "file," : "");
    output->has_header = true;
}

/* Puts the record's values in `cells`, by column. Returns the rest as a JSON object, or as nothing;
 * the caller frees it. */
static char *sort_members(const char **cells, const struct names *columns,
                          const struct document *document, struct error *err)
{
    char *others = NULL;
    size_t size, count = 0;
    FILE *out = open_memstream(&others, &size);
    for (size_t i = 0; out && i < document->n_members; i++) {
        const struct member *member = &document->members[i];
        const size_t column = names_find(columns, member->name, strlen(member->name));
        if (i == document->field)
            continue;
        if (column != NOT_FOUND && !cells[column]) {
            cells[column] = member->value;
            continue;
        }
        fputs(count++ ? ", " : "{", out);
        member_write_json(out, member->name, member, err);
    }
    if (out && count > 0)
        fputc('}', out);
    if (!out || fclose(out) != 0)
        error_out_of_memory(err);
    return others;
}

static void write_row(const struct output *output, const struct document *document,
                      const char *const *cells, const exner_entity *entity, struct text_place at,
                      struct error *err)
{
    struct arena arena = { 0 };
    for (size_t i = 0; i < output->columns.count + output->has_other_fields; i++)
        write_cell(stdout, cells[i], &arena, err);
    if (output->input->names_files)
        write_cell(stdout, text_make_valid(document->sentence.file, &arena, err), &arena, err);
    printf("%zu,%zu,%zu,", document->sentence.line, at.start, at.end);
    write_cell(stdout,
               arena_string(&arena, at.text + entity->start, entity->end - entity->start, err),
               &arena, err);
    write_cell(stdout, entity->label, &arena, err);
    printf("%.4f\n", entity->score);
    arena_free(&arena);
}

static bool write_rows(struct output *output, struct tagged text, struct arena *arena,
                       struct error *err)
{
    const struct document *document = text.document;
    if (!output->has_header && document->field != NOT_FOUND)
        write_header(output, document, arena, err);
    if (document->is_filler || tagged_shown(text)->entities.count == 0)
        return !err->failed;
    const struct shown_list *entities = &tagged_shown(text)->entities;
    const char **cells = arena_alloc(arena, output->columns.count + 1, sizeof *cells, err);
    if (!cells)
        return false;
    char *others = sort_members(cells, &output->columns, document, err);
    cells[output->columns.count] = others;
    struct text_place at = { .text = document->sentence.text };
    for (size_t i = 0; i < entities->count && !err->failed; i++) {
        const exner_entity *entity = &entities->items[i].entity;
        text_place_move(&at, entity->start, entity->end);
        write_row(output, document, cells, entity, at, err);
    }
    free(others);
    return !err->failed;
}

static bool begin(struct output *output, struct error *err)
{
    if (!output->input->settings.field)
        write_header(output, &(struct document){ 0 }, NULL, err);
    return !err->failed;
}

static void end(struct output *output, struct error *err)
{
    if (!output->has_header && !err->failed)
        write_header(output, &(struct document){ 0 }, NULL, err);
    names_free(&output->columns);
}

const struct format csv_format = { begin, write_rows, end, .takes_fillers = true };
