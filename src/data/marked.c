/* Typed examples, a sentence a line: I cannot play [Minecraft](game) on my [Xbox One](device) */
#include "base/text.h"
#include "data/reader.h"
#include "data/words.h"

#define CURE "write [words](type), or \\[ and \\] for plain brackets"

/* Adds text up to the next bracket that is not escaped. */
static bool add_text(struct reader *reader, const char **at, struct error *err)
{
    for (;;) {
        const struct field plain = { *at, strcspn(*at, "[]\\") };
        if (!reader_add_text(reader, plain, err))
            return false;
        *at += plain.length;
        if (**at != '\\')
            return true;
        *at += (*at)[1] && strchr("[]\\", (*at)[1]);
        if (!reader_add_text(reader, (struct field){ (*at)++, 1 }, err))
            return false;
    }
}

/* As in (docs/setup.md), (#faq) or (www.example.com), but not (Medication/Vaccine) or (to.city). */
static bool looks_like_link(struct field type)
{
    static const char *const endings[] = {
        ".md",  ".rst", ".txt", ".htm", ".html", ".php", ".pdf",
        ".png", ".jpg", ".gif", ".svg", ".com",  ".org", ".net"
    };
    for (size_t i = 0; i < COUNT(endings); i++) {
        const size_t length = strlen(endings[i]);
        if (type.length > length &&
            !strncasecmp(type.text + type.length - length, endings[i], length))
            return true;
    }
    return strchr("#/.", type.text[0]) || text_starts_with(type.text, "www.") ||
           type.text[type.length - 1] == '/' ||
           (memchr(type.text, '/', type.length) && memchr(type.text, '.', type.length));
}

static void note_odd_type(struct reader *reader, struct field type)
{
    static const char *const quotes[] = { "\"", "'", "`", "“", "„", "‘", "«" };
    for (size_t i = 0; i < COUNT(quotes); i++)
        if (text_starts_with(type.text, quotes[i]))
            reader_note(reader, NOTE_QUOTED_TYPE, 1);
    if (looks_like_link(type))
        reader_note(reader, NOTE_LINK_TYPE, 1);
}

/* *at is at the bracket that should open a mark. */
static bool add_mark(struct reader *reader, const char **at, struct error *err)
{
    const size_t first_byte = reader->text.count;
    if (*(*at)++ == ']')
        return error_set(err, ERROR_INPUT, "this ] closes no mark; " CURE);
    if (!add_text(reader, at, err))
        return false;
    if (**at != ']')
        return error_set(err, ERROR_INPUT, "this mark is not closed; " CURE);
    if ((*at)[1] != '(')
        return error_set(err, ERROR_INPUT, "this mark has no (type) right after it; " CURE);

    const char *name = *at + 2;
    size_t start = 0, end = strcspn(name, "()[]\t");
    if (name[end] != ')')
        return error_set(err, ERROR_INPUT, "this mark's (type) is not closed; " CURE);
    *at = name + end + 1;
    text_trim(name, &start, &end);
    if (start == end || !words_exist(reader->text.items, first_byte, reader->text.count))
        return error_set(err, ERROR_INPUT, "this mark has no %s; " CURE,
                         start == end ? "type" : "words");
    if (memchr(name, ':', end))
        return error_set(
            err, ERROR_INPUT,
            "this mark's type has a colon, as in a link or a Rasa synonym; give only the type");
    note_odd_type(reader, (struct field){ name + start, end - start });
    return reader_add_mark(reader, first_byte, reader->text.count, (struct field){ name, end },
                           err);
}

bool marked_add_line(struct reader *reader, const char *line, struct error *err)
{
    for (const char *at = line; add_text(reader, &at, err) && *at;) {
        const char *mark = at;
        if (!add_mark(reader, &at, err))
            return error_prefix(err, "column %zu",
                                text_count_code_points(line, (size_t)(mark - line)) + 1);
    }
    return !err->failed && reader_end_text(reader, err);
}

enum stray marked_find_stray(struct field_list *fields, const char *line, struct error *err)
{
    if (!strcmp(line, "nlu:") || text_starts_with(line, "## intent:"))
        return STRAY_RASA;
    const bool has_tab = strchr(line, '\t');
    if (strstr(line, "](") || !fields_split(fields, line, has_tab ? "\t" : " ", err) ||
        fields->count < 2 || (!has_tab && fields->count > 2))
        return STRAY_NONE;
    const struct field tag = fields->items[fields->count - 1];
    return tag_is_plain(tag) && strchr("BI", tag.text[0]) ? STRAY_CONLL : STRAY_NONE;
}

bool marked_read(struct reader *reader, struct error *err)
{
    for (size_t i = 0; i < reader->file.lines.count; i++) {
        const char *line = reader->file.lines.items[i];
        reader->place.line = i + 1;
        const enum stray stray =
            reader->format_given ? STRAY_NONE : marked_find_stray(&reader->fields, line, err);
        if (stray == STRAY_CONLL)
            return error_set(err, ERROR_INPUT,
                             "a CoNLL line among typed examples; give each format its own "
                             "file, or --input-format=marked if this is text");
        if (stray == STRAY_RASA)
            return error_set(err, ERROR_INPUT,
                             "a Rasa project file; keep only its examples; " FORMATS);
        if (!marked_add_line(reader, line, err))
            return false;
    }
    return true;
}
