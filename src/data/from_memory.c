/* One sentence at a time, from a caller's strings. */
#include "base/text.h"
#include "data/reader.h"

static bool check_utf8(const char *text, const char *what, struct error *err)
{
    if (!text)
        return error_set(err, ERROR_INPUT, "%s is NULL; give a string", what);
    const size_t valid = text_valid_length(text, strlen(text));
    return text[valid] == '\0' ||
           error_set(err, ERROR_INPUT, "%s is not UTF-8 (0x%02X at offset %zu); convert it", what,
                     (unsigned char)text[valid], valid);
}

/* What a file's reader settles by a rule is an error here. `n_sentences` and `n_types` are the
 * counts from before. */
static bool finish(struct reader *reader, size_t n_sentences, size_t n_types, struct error *err)
{
    if (reader->notes[NOTE_OVERLAP].count > 0)
        error_set(err, ERROR_INPUT, "two marks overlap; keep one of them");
    if (reader->notes[NOTE_EMPTY_MARK].count > 0)
        error_set(err, ERROR_INPUT, "a mark holds no word; check its offsets");
    if (reader->corpus->count == n_sentences)
        error_set(err, ERROR_INPUT, "the text holds no word; give a sentence");
    if (err->failed) {
        reader->corpus->count = n_sentences;
        names_truncate(reader->types, n_types);
    }
    reader_free(reader);
    return !err->failed;
}

bool corpus_add_marked(struct corpus *corpus, struct names *types, const char *line,
                       struct error *err)
{
    if (!check_utf8(line, "the example", err))
        return false;
    const size_t n_sentences = corpus->count, n_types = types->count;
    struct reader reader = { .format = INPUT_MARKED, .corpus = corpus, .types = types };
    size_t start = 0, end = strlen(line);
    text_trim(line, &start, &end);
    struct char_list *trimmed = &reader.file.content;
    if (strcspn(line + start, "\r\n") < end - start)
        error_set(err, ERROR_INPUT, "the example has several lines; add each on its own");
    else if (char_list_append(trimmed, line + start, end - start, err))
        marked_add_line(&reader, trimmed->items, err);
    return finish(&reader, n_sentences, n_types, err);
}

static bool add_mark(struct reader *reader, struct mark mark, struct error *err)
{
    const char *text = reader->text.items;
    if (mark.start >= mark.end || mark.end > reader->text.count)
        return error_set(err, ERROR_INPUT,
                         "bytes %zu-%zu are no part of a text of %zu bytes; check the offsets",
                         mark.start, mark.end, reader->text.count);
    if ((text[mark.start] & 0xc0) == 0x80 || (text[mark.end] & 0xc0) == 0x80)
        return error_set(err, ERROR_INPUT,
                         "bytes %zu-%zu cut a character; count bytes, not code points", mark.start,
                         mark.end);
    return check_utf8(mark.type, "the type", err) &&
           reader_add_mark(reader, mark.start, mark.end, field_of(mark.type), err);
}

bool corpus_add_text(struct corpus *corpus, struct names *types, const char *text,
                     const struct mark *marks, size_t n_marks, struct error *err)
{
    if (!check_utf8(text, "the text", err))
        return false;
    if (!marks && n_marks > 0)
        return error_set(err, ERROR_INPUT, "the marks are NULL; give an array of %zu", n_marks);
    const size_t n_sentences = corpus->count, n_types = types->count;
    struct reader reader = { .format = INPUT_MARKED, .corpus = corpus, .types = types };
    bool ok = reader_add_text(&reader, field_of(text), err);
    for (size_t i = 0; ok && i < n_marks; i++)
        ok = add_mark(&reader, marks[i], err) || error_prefix(err, "marks[%zu]", i);
    if (ok)
        reader_end_text(&reader, err);
    return finish(&reader, n_sentences, n_types, err);
}
