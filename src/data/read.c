#include "data/read.h"

#include "base/lines.h"
#include "base/text.h"
#include "data/reader.h"

#include <stdlib.h>
#include <string.h>

#define FORMATS "give CoNLL columns (the word first, an IOB tag last) or `[words](type)` lines"

const struct option_spec read_options[] = { { 0 } };

bool reader_end_sentence(struct reader *reader, size_t first_line, struct error *err)
{
    const struct sentence sentence = {
        .text = reader->text.items,
        .words = reader->words.items,
        .n_words = reader->words.count,
        .spans = reader->spans.items,
        .n_spans = reader->spans.count,
        .file = reader->name,
        .line = first_line + 1,
    };
    reader->text.count = reader->words.count = reader->spans.count = 0;
    return sentence.n_words == 0 || corpus_add(reader->corpus, &sentence, err);
}

static bool load_lines(struct reader *reader, const char *path, struct arena *arena,
                       struct error *err)
{
    struct lines lines;
    if (lines_open(&lines, path, reader->settings->encoding, err))
        while (!err->failed && lines_next(&lines, err)) {
            size_t start = 0, end = lines.length;
            text_trim(lines.text, &start, &end);
            /* What stands before a tab is a word, even if it looks like nothing. */
            const size_t indent = strspn(lines.text, " \t");
            if (start > indent && lines.text[start - 1] == '\t')
                start = indent;
            if (memchr(lines.text + start, '\r', end - start))
                error_set(err,
                          "%s:%zu: a CR inside the line; save the file with one kind of line end",
                          lines.name, lines.number);
            const char *line = arena_string(arena, lines.text + start, end - start, err);
            if (line && !list_push(&reader->lines, line, err))
                break;
        }
    reader->name = lines.name;
    lines_close(&lines);
    return !err->failed;
}

static bool starts_json(const char *line)
{
    if (line[0] != '{' && line[0] != '[')
        return false;
    const char next = line[1 + strspn(line + 1, " ")];
    return next == '\0' || (next == '"' && line[0] == '{') ||
           (strchr("{[\"", next) && !strstr(line, "]("));
}

/* Whether a line has a tab, aligned columns, or a field that is a tag, as in "Ana,B-PER". */
static bool looks_like_columns(const char *line)
{
    if (strchr(line, '\t') || strstr(line, "   "))
        return true;
    for (size_t length; *line; line += length + (line[length] != '\0')) {
        length = strcspn(line, " ,;|/");
        if ((length == 1 && line[0] == 'O') ||
            (length > 2 && strchr("BI", line[0]) && line[1] == '-'))
            return true;
    }
    return false;
}

/* Counts over the whole file, since a typed example may hold an "O" and a word may hold "](". */
static bool read_lines(struct reader *reader, bool may_be_plain, struct error *err)
{
    size_t n_filled = 0, n_marked = 0, n_columns = 0, n_plain = 0;
    for (size_t i = 0; i < reader->lines.count; i++) {
        const char *line = reader->lines.items[i];
        if (*line == '\0')
            continue;
        if (n_filled++ == 0 && starts_json(line))
            return error_set(err, "%s:%zu: JSON is not a format that exner reads; " FORMATS,
                             reader->name, i + 1);
        if (strstr(line, "]("))
            n_marked++;
        else if (looks_like_columns(line))
            n_columns++;
        else if (line[0] != '#') /* which may be a comment */
            n_plain++;
    }
    if (n_filled == 0)
        return error_set(err, "%s: the file is empty; " FORMATS, reader->name);
    const bool columns = n_columns > n_marked && n_columns >= n_plain;
    if (!(columns ? conll_read(reader, err) : marked_read(reader, err)))
        return error_prefix(err, "%s:%zu", reader->name, reader->at + 1);
    return columns || n_marked > 0 || may_be_plain ||
           error_set(err, "%s: no entity is marked; " FORMATS, reader->name);
}

bool corpus_read(struct corpus *corpus, struct names *types, const char *path,
                 const struct read_settings *settings, unsigned flags, struct error *err)
{
    struct reader reader = {
        .settings = settings, .corpus = corpus, .types = types, .strict = flags & READ_STRICT
    };
    struct arena arena = { 0 };
    const bool ok =
        load_lines(&reader, path, &arena, err) && read_lines(&reader, flags & READ_PLAIN_TOO, err);
    arena_free(&arena);
    free(reader.lines.items);
    free(reader.text.items);
    free(reader.words.items);
    free(reader.spans.items);
    return ok;
}

bool corpus_read_labelled(struct corpus *corpus, struct names *types, const char *const *paths,
                          size_t n_paths, const struct read_settings *settings, unsigned flags,
                          struct error *err)
{
    for (size_t i = 0; i < n_paths; i++)
        if (!corpus_read(corpus, types, paths[i], settings, flags, err))
            return false;
    if (corpus_count_spans(corpus) == 0)
        return error_set(err, "%s: no entity is marked; " FORMATS, paths[0]);
    return true;
}
