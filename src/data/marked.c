/* Typed examples, a sentence a line: I cannot play [Minecraft](game) on my [Xbox One](device) */
#include "base/text.h"
#include "data/reader.h"
#include "data/words.h"

#include <string.h>

#define CURE "write [words](type), or \\[ and \\] for plain brackets"

/* Adds text up to the next bracket that is not escaped, and cuts it into words. So the edge of a
 * mark is always the edge of a word. */
static bool add_text(struct reader *reader, const char **at, struct error *err)
{
    const size_t start = reader->text.count;
    for (; **at && **at != '[' && **at != ']'; ++*at) {
        if (**at == '\\' && (*at)[1] && strchr("[]\\", (*at)[1]))
            ++*at;
        if (!char_list_append(&reader->text, *at, 1, err))
            return false;
    }
    return words_split(&reader->words, reader->text.items, start, reader->text.count, err);
}

/* *at is at the bracket that should open a mark. */
static bool add_mark(struct reader *reader, const char **at, struct error *err)
{
    struct span span = { .first = reader->words.count, .score = 1.0f };
    if (*(*at)++ == ']')
        return error_set(err, "this ] closes no mark; " CURE);
    if (!add_text(reader, at, err))
        return false;
    span.end = reader->words.count;
    if (**at != ']')
        return error_set(err, "this mark is not closed; " CURE);
    if ((*at)[1] != '(')
        return error_set(err, "this mark has no (type) right after it; " CURE);

    const char *name = *at + 2;
    size_t start = 0, end = strcspn(name, "()[]\t");
    if (name[end] != ')')
        return error_set(err, "this mark's (type) is not closed; " CURE);
    *at = name + end + 1;
    text_trim(name, &start, &end);
    if (start == end || span.first == span.end)
        return error_set(err, "this mark has no %s; " CURE, start == end ? "type" : "words");
    if (memchr(name, ':', end))
        return error_set(
            err,
            "this mark's type has a colon, as in a link or a Rasa synonym; give only the type");
    span.type = names_intern(reader->types, name + start, end - start, err);
    return !err->failed && list_push(&reader->spans, span, err);
}

bool marked_read(struct reader *reader, struct error *err)
{
    for (reader->at = 0; reader->at < reader->lines.count; reader->at++) {
        const char *line = reader->lines.items[reader->at], *at = line;
        if (conll_is_entity_line(line))
            return error_set(err,
                             "a CoNLL line among typed examples; give each format its own file");
        while (add_text(reader, &at, err) && *at) {
            const char *mark = at;
            if (!add_mark(reader, &at, err))
                return error_prefix(err, "column %zu",
                                    text_count_code_points(line, (size_t)(mark - line)) + 1);
        }
        if (err->failed || !reader_end_sentence(reader, reader->at, err))
            return false;
    }
    return true;
}
