/* A file in memory, its lines, and their fields. */
#include "base/lines.h"
#include "base/text.h"
#include "data/reader.h"

#include <ctype.h>
#include <stdlib.h>

int field_shown_length(struct field field)
{
    return (int)text_valid_length(field.text, min_size(field.length, 60));
}

struct field field_trim(struct field field)
{
    while (field.length > 0 && isspace((unsigned char)field.text[0]))
        field = (struct field){ field.text + 1, field.length - 1 };
    while (field.length > 0 && isspace((unsigned char)field.text[field.length - 1]))
        field.length--;
    return field;
}

bool fields_split(struct field_list *fields, const char *line, const char *gaps, struct error *err)
{
    fields->count = 0;
    while (*(line += strspn(line, " \t"))) {
        struct field field = { line, strcspn(line, gaps) };
        line += field.length;
        while (field.text[field.length - 1] == ' ')
            field.length--;
        if (!list_push(fields, field, err))
            return false;
    }
    return true;
}

bool text_file_load(struct text_file *file, const char *path, const char *encoding,
                    struct error *err)
{
    struct lines lines;
    bool more =
        lines_open(&lines, path, encoding, err) && char_list_append(&file->content, "", 0, err);
    lines.long_json = true;
    while (more)
        more = lines_next(&lines, err) &&
               char_list_append(&file->content, lines.text, lines.length, err) &&
               char_list_append(&file->content, "\n", 1, err);
    file->name = lines.name;
    lines_close(&lines);
    return !err->failed;
}

bool text_file_split(struct text_file *file, struct error *err)
{
    for (char *line = file->content.items, *feed; (feed = strchr(line, '\n')); line = feed + 1) {
        size_t start = 0, end = (size_t)(feed - line);
        text_trim(line, &start, &end);
        /* What stands before a tab is a word, even if it looks like nothing. */
        const size_t indent = strspn(line, " \t");
        if (start > indent && line[start - 1] == '\t')
            start = indent;
        line[end] = '\0';
        if (memchr(line + start, '\r', end - start))
            return error_set(
                err, ERROR_INPUT,
                "%s:%zu: a CR inside the line; save the file with one kind of line end", file->name,
                file->lines.count + 1);
        if (!list_push(&file->lines, line + start, err))
            return false;
    }
    return true;
}

struct field text_file_indent(const struct text_file *file, size_t i)
{
    const char *line = file->lines.items[i], *start = line;
    while (start > file->content.items && start[-1] != '\n' && start[-1] != '\0')
        start--;
    return (struct field){ start, (size_t)(line - start) };
}

void text_file_free(struct text_file *file)
{
    free(file->content.items);
    free(file->lines.items);
}
