#include "data/read.h"

#include "base/lines.h"
#include "base/text.h"
#include "data/reader.h"

#include <stdlib.h>
#include <string.h>

#define FORMATS "give CoNLL columns (the word first, an IOB tag last) or `[words](type)` lines"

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
    if (lines_open(&lines, path, err))
        while (!err->failed && lines_next(&lines, err)) {
            size_t start = 0, end = lines.length;
            text_trim(lines.text, &start, &end);
            /* What stands before a tab is a word, even if it looks like nothing. */
            const size_t indent = strspn(lines.text, " \t");
            if (start > indent && lines.text[start - 1] == '\t')
                start = indent;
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

/* Whether a line has a tab, or a tag at either end as in "B-PER Ana" and "Ana,B-PER". */
static bool looks_like_columns(const char *line)
{
    const char *last = line + strlen(line);
    while (last > line && !strchr(" ,;|/", last[-1]))
        last--;
    const bool joined = last > line && last[-1] != ' ';
    return strchr(line, '\t') || conll_starts_with_tag(line) ||
           (joined && conll_starts_with_tag(last));
}

/* Counts over the whole file, since a typed example may end in "O" and a word may hold "](". A file
 * with neither marks nor columns is text that holds no entity. */
static bool read_lines(struct reader *reader, struct error *err)
{
    size_t n_filled = 0, n_marked = 0, n_columns = 0;
    for (size_t i = 0; i < reader->lines.count; i++) {
        const char *line = reader->lines.items[i];
        if (*line == '\0')
            continue;
        if (n_filled++ == 0 && starts_json(line))
            return error_set(err, "%s:%zu: JSON is not a format that exner reads; " FORMATS,
                             reader->name, i + 1);
        n_marked += strstr(line, "](") != NULL;
        n_columns += conll_line_has_tag(line) || looks_like_columns(line);
    }
    if (n_filled == 0)
        return error_set(err, "%s: the file is empty; " FORMATS, reader->name);
    const bool columns = n_columns > n_marked && 2 * n_columns >= n_filled;
    return (columns ? conll_read(reader, err) : marked_read(reader, err)) ||
           error_prefix(err, "%s:%zu", reader->name, reader->at + 1);
}

bool corpus_read(struct corpus *corpus, struct names *types, const char *path, bool strict,
                 struct error *err)
{
    struct reader reader = { .corpus = corpus, .types = types, .strict = strict };
    struct arena arena = { 0 };
    const bool ok = load_lines(&reader, path, &arena, err) && read_lines(&reader, err);
    arena_free(&arena);
    free(reader.lines.items);
    free(reader.text.items);
    free(reader.words.items);
    free(reader.spans.items);
    return ok;
}

bool corpus_read_labelled(struct corpus *corpus, struct names *types, const char *const *paths,
                          size_t n_paths, struct error *err)
{
    for (size_t i = 0; i < n_paths; i++)
        if (!corpus_read(corpus, types, paths[i], false, err))
            return false;
    if (corpus_count_spans(corpus) == 0)
        return error_set(err, "%s: no entity is marked; " FORMATS, paths[0]);
    return true;
}
