/* A sentence a line, with its tags in a second list: after it (ATIS), or in another file. */
#include "base/file.h"
#include "base/text.h"
#include "data/reader.h"

#include <stdlib.h>

static bool add_sentence(struct reader *reader, const struct field *words, const struct field *tags,
                         size_t count, size_t line, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!reader_add_word(reader, words[i], tags[i], err))
            return false;
    reader->first_line = line;
    return reader_end_words(reader, err);
}

bool atis_is_line(const struct field_list *fields)
{
    for (size_t i = 1; i + 1 < fields->count; i++)
        if (field_is(fields->items[i], "EOS"))
            return field_is(fields->items[0], "BOS");
    return false;
}

/* BOS words EOS, then a tag for each. That of EOS may be the intent. */
bool atis_read(struct reader *reader, struct error *err)
{
    for (size_t i = 0; i < reader->file.lines.count; i++) {
        reader->place.line = i + 1;
        if (!fields_split(&reader->fields, reader->file.lines.items[i], " \t", err))
            return false;
        const struct field *fields = reader->fields.items;
        const size_t count = reader->fields.count, half = count / 2;
        if (count == 0)
            continue;
        if (count % 2 || !field_is(fields[0], "BOS") || !field_is(fields[half - 1], "EOS"))
            return error_set(err, ERROR_INPUT,
                             "the words and the tags do not pair up; write BOS, the words, "
                             "EOS, a tab, and a tag for each of them");
        if (!add_sentence(reader, fields + 1, fields + half + 1, half - 2, i + 1, err))
            return false;
    }
    return true;
}

bool pair_names(char *other, const char *path, size_t half)
{
    static const char *const endings[][2] = {
        { "seq.in", "seq.out" },
        { "seq.in.gz", "seq.out.gz" },
        { ".words", ".ner" },
        { ".words.gz", ".ner.gz" },
    };
    for (size_t i = 0; i < COUNT(endings); i++)
        if (text_ends_with(path, endings[i][half]))
            return path_format(other, &(struct error){ 0 }, "%.*s%s",
                               (int)(strlen(path) - strlen(endings[i][half])), path,
                               endings[i][!half]);
    return false;
}

/* Splits the next line that is not empty. *line is then its number; there are no fields if there is
 * none. */
static bool next_line(struct field_list *fields, const struct text_file *file, size_t *line,
                      struct error *err)
{
    fields->count = 0;
    while (fields->count == 0 && *line < file->lines.count)
        if (!fields_split(fields, file->lines.items[(*line)++], " \t", err))
            return false;
    return true;
}

static bool read_in_step(struct reader *reader, const struct text_file *tag_file,
                         struct field_list *tags, struct error *err)
{
    struct field_list *words = &reader->fields;
    for (size_t word_line = 0, tag_line = 0;;) {
        if (!next_line(words, &reader->file, &word_line, err) ||
            !next_line(tags, tag_file, &tag_line, err))
            return false;
        reader->place = (struct place){ reader->file.name, word_line, 0 };
        if (words->count == 0 && tags->count == 0)
            return true;
        if (words->count == 0 || tags->count == 0)
            return error_set(err, ERROR_INPUT,
                             "%s has %s lines than this file; give each sentence its tags",
                             tag_file->name, tags->count ? "more" : "fewer");
        if (words->count != tags->count)
            return error_set(err, ERROR_INPUT,
                             "%zu words, but %s:%zu has %zu tags; give each word one", words->count,
                             tag_file->name, tag_line, tags->count);
        reader->place = (struct place){ tag_file->name, tag_line, 0 };
        if (!add_sentence(reader, words->items, tags->items, words->count, word_line, err))
            return false;
    }
}

/* Halves that were swapped would read as bare types. */
static bool check_outside_is_used(struct reader *reader, const struct text_file *tag_file,
                                  size_t first_sentence, struct error *err)
{
    reader->place = (struct place){ .file = tag_file->name };
    return reader_check_bare_tags(reader, first_sentence, INPUT_PAIR, err);
}

bool pair_read(struct reader *reader, struct error *err)
{
    char other[PATH_MAX];
    if (!pair_names(other, reader->file.name, 0))
        return error_set(err, ERROR_INPUT,
                         "not the words of a pair; give seq.in or NAME.words, with seq.out "
                         "or NAME.ner beside it");
    /* The name outlives this function, since an error may be about it. */
    const char *path = arena_string(&reader->corpus->arena, other, strlen(other), err);
    const size_t first_sentence = reader->corpus->count;
    struct text_file tag_file = { 0 };
    struct field_list tags = { 0 };
    const bool ok = path && text_file_load(&tag_file, path, reader->settings->encoding, err) &&
                    text_file_split(&tag_file, err) &&
                    read_in_step(reader, &tag_file, &tags, err) &&
                    check_outside_is_used(reader, &tag_file, first_sentence, err);
    text_file_free(&tag_file);
    free(tags.items);
    return ok;
}
