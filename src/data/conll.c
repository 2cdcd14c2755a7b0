/* CoNLL columns: a word a line, its IOB1 or IOB2 tag last, and a blank line after a sentence. */
#include "base/text.h"
#include "data/reader.h"
#include "data/tags.h"

#include <stdlib.h>
#include <string.h>

struct tag_list LIST(uint32_t);

/* A line's first and last column. Tabs part columns if it has any, and spaces otherwise. */
struct columns {
    size_t count;
    size_t word_length;
    const char *tag;
};

static struct columns split_columns(const char *line)
{
    const char *gap = strchr(line, '\t') ? "\t" : " ";
    struct columns columns = { .word_length = strcspn(line, gap), .tag = line };
    while (columns.word_length > 0 && line[columns.word_length - 1] == ' ')
        columns.word_length--;
    for (const char *at = line; *at; columns.count++) {
        columns.tag = at + strspn(at, " ");
        at += strcspn(at, gap);
        at += strspn(at, gap);
    }
    return columns;
}

static bool is_tag(const char *text)
{
    return strcmp(text, "O") == 0 ||
           ((text_starts_with(text, "B-") || text_starts_with(text, "I-")) && text[2] != '\0');
}

bool conll_is_entity_line(const char *line)
{
    const struct columns columns = split_columns(line);
    const bool tabs = strchr(line, '\t') != NULL;
    return is_tag(columns.tag) && columns.tag[0] != 'O' && (tabs || columns.count == 2) &&
           !strstr(line, "](");
}

/* `#` is also a word. A comment has more after "# ", and no tag. */
static bool is_comment(const char *line)
{
    return text_starts_with(line, "# ") && !is_tag(split_columns(line).tag);
}

static bool check_tag(const char *line, struct columns columns, struct error *err)
{
    const char *tag = columns.tag;
    if (columns.count < 2)
        return error_set(err,
                         "'%.60s' has no tag; write a word, then a tab or a space, then O, "
                         "B-type or I-type",
                         line);
    if (is_tag(tag) && (strstr(tag, ",B-") || strstr(tag, ",I-") || text_ends_with(tag, ",O") ||
                        strstr(tag, " B-") || strstr(tag, " I-") || text_ends_with(tag, " O")))
        return error_set(err, "'%.60s' is several tags; give one word and one tag a line", tag);
    if (is_tag(tag))
        return true;
    if (strchr("ESLUM", tag[0]) && tag[1] == '-')
        return error_set(err, "'%.60s' is a BIOES or BILOU tag; convert the file to IOB2", tag);
    return error_set(err,
                     "'%.60s' is not O, B-type or I-type; put one word a line, with the word in "
                     "the first column and its IOB tag in the last",
                     tag);
}

static bool add_word(struct reader *reader, struct tag_list *tags, const char *line,
                     struct columns columns, struct error *err)
{
    uint32_t tag = TAG_OUTSIDE;
    if (columns.tag[0] != 'O') {
        const char *name = columns.tag + 2 + strspn(columns.tag + 2, " ");
        const size_t type = names_intern(reader->types, name, strlen(name), err);
        tag = columns.tag[0] == 'B' ? tag_begin(type) : tag_inside(type);
    }
    if (tags->count > 0)
        char_list_append(&reader->text, " ", 1, err);
    const struct word word = { reader->text.count, reader->text.count + columns.word_length };
    return !err->failed && char_list_append(&reader->text, line, columns.word_length, err) &&
           list_push(&reader->words, word, err) && list_push(tags, tag, err);
}

static bool end_sentence(struct reader *reader, struct tag_list *tags, size_t first_line,
                         struct error *err)
{
    const size_t n_words = tags->count;
    tags->count = 0;
    return tags_to_spans(&reader->spans, tags->items, n_words, reader->strict, err) &&
           reader_end_sentence(reader, first_line, err);
}

static bool read_sentences(struct reader *reader, struct tag_list *tags, struct error *err)
{
    size_t first_line = 0, n_columns = 0;
    for (reader->at = 0; reader->at < reader->lines.count; reader->at++) {
        const char *line = reader->lines.items[reader->at];
        if (*line == '\0' || text_starts_with(line, "-DOCSTART-")) {
            if (!end_sentence(reader, tags, first_line, err))
                return false;
            continue;
        }
        if (is_comment(line) && tags->count > 0)
            return error_set(err, "a comment inside a sentence; put a blank line before it");
        if (is_comment(line))
            continue;
        const struct columns columns = split_columns(line);
        if (!check_tag(line, columns, err))
            return false;
        if (tags->count == 0) {
            first_line = reader->at;
            n_columns = n_columns ? n_columns : columns.count;
        }
        if (columns.count != n_columns)
            return error_set(err,
                             "%zu columns, where earlier lines have %zu; give every line the "
                             "same columns, and part them by tabs if a word holds a space",
                             columns.count, n_columns);
        if (!add_word(reader, tags, line, columns, err))
            return false;
    }
    return end_sentence(reader, tags, first_line, err);
}

bool conll_read(struct reader *reader, struct error *err)
{
    struct tag_list tags = { 0 };
    const bool ok = read_sentences(reader, &tags, err);
    free(tags.items);
    return ok;
}
