/* CoNLL columns: a word a line, its tag first or last, and a blank line after a sentence. */
#include "base/text.h"
#include "data/reader.h"

#include <stdlib.h>

/* How many cells of a column are O or have a prefix; of the latter, how many name a phrase. */
struct column {
    size_t n_tags, n_entities, n_phrases;
    bool has_begin;
};

/* What a first pass over the file sees. */
struct survey {
    size_t n_rows, n_short, n_numbered, n_tabbed;
    size_t n_ids; /* of three columns or more, whose first has a digit or is the one above */
    struct column first, inner, last; /* inner: the last but one */
};

struct layout {
    bool tag_first, numbered;
    bool tabbed; /* most rows are parted by tabs */
    bool ragged; /* some words have a tag, and some stand alone */
    size_t n_columns;
};

/* Tabs part columns if the line has any, and spaces otherwise. */
static bool split_row(struct reader *reader, const char *line, struct error *err)
{
    return fields_split(&reader->fields, line, strchr(line, '\t') ? "\t" : " ", err);
}

static struct field last_field(const struct reader *reader)
{
    return reader->fields.items[reader->fields.count - 1];
}

bool conll_is_entity_line(struct reader *reader, const char *line, struct error *err)
{
    if (strstr(line, "](") || !split_row(reader, line, err) || reader->fields.count < 2)
        return false;
    const struct field tag = last_field(reader);
    return tag_is_plain(tag) && strchr("BI", tag.text[0]) &&
           (strchr(line, '\t') || reader->fields.count == 2);
}

static bool is_break(const struct reader *reader)
{
    for (size_t i = 0; i < min_size(reader->fields.count, 2); i++)
        if (text_starts_with(reader->fields.items[i].text, DOCUMENT_START))
            return true;
    return reader->fields.count == 0;
}

/* `#` is also a word. A comment has more after "# ": no tag, or `key = value`. */
static bool is_comment(const struct reader *reader, const char *line)
{
    return text_starts_with(line, "# ") &&
           (!tag_is_plain(last_field(reader)) || (strstr(line, " = ") && !strchr(line, '\t')));
}

static void count_cell(struct column *column, struct field cell)
{
    static const char *const phrases[] = { "NP",   "VP",    "PP",  "ADVP", "ADJP", "SBAR", "PRT",
                                           "INTJ", "CONJP", "LST", "UCP",  "NC",   "VC",   "PC" };
    if (!tag_is_plain(cell))
        return;
    column->n_tags++;
    if (cell.length == 1)
        return;
    column->n_entities++;
    column->has_begin |= cell.text[0] == 'B';
    for (size_t i = 0; i < COUNT(phrases); i++)
        column->n_phrases += field_is((struct field){ cell.text + 2, cell.length - 2 }, phrases[i]);
}

static bool holds_chunks(struct column column)
{
    return column.n_phrases > 1 && 10 * column.n_phrases >= 9 * column.n_entities;
}

static bool looks_like_id(struct field cell, struct field above)
{
    return strcspn(cell.text, "0123456789") < cell.length ||
           (cell.length == above.length && memcmp(cell.text, above.text, cell.length) == 0);
}

static bool survey_rows(struct survey *survey, struct reader *reader, struct error *err)
{
    struct field above = field_of("");
    for (size_t i = 0; i < reader->file.lines.count; i++) {
        const char *line = reader->file.lines.items[i];
        if (!split_row(reader, line, err))
            return false;
        if (is_break(reader) || is_comment(reader, line))
            continue;
        const struct field *cells = reader->fields.items;
        const size_t count = reader->fields.count;
        survey->n_rows++;
        survey->n_short += count == 1;
        survey->n_tabbed += strchr(line, '\t') != NULL;
        if (count > 1) {
            count_cell(&survey->first, cells[0]);
            count_cell(&survey->last, cells[count - 1]);
        }
        if (count > 2)
            count_cell(&survey->inner, cells[count - 2]);
        if (count > 2 || (count == 2 && reader->flags & READ_WORDS_ONLY && !tag_is_plain(cells[1])))
            survey->n_numbered += strspn(line, "0123456789") == cells[0].length;
        survey->n_ids += count > 2 && looks_like_id(cells[0], above);
        above = cells[0];
    }
    return true;
}

/* Bare types could be anything, so a column counts as tags only if a third of it is sure to be. */
static bool holds_tags(struct column column, const struct survey *survey)
{
    return column.n_tags > 0 && 3 * column.n_tags >= survey->n_rows;
}

static bool check_sure(const struct survey *survey, bool tag_first, struct error *err)
{
    const struct column tags = tag_first ? survey->first : survey->last, inner = survey->inner;
    if (!holds_tags(tags, survey))
        return error_set(err, ERROR_INPUT,
                         "neither the first column nor the last looks like entity tags; if "
                         "the last holds bare types, give --input-format=io; " FORMATS);
    if (survey->first.n_tags == survey->n_rows && survey->last.n_tags == survey->n_rows &&
        survey->first.n_entities + survey->last.n_entities > 0)
        return error_set(err, ERROR_INPUT,
                         "the first column and the last could both be the tags; give "
                         "--input-format=conll for the last, or tag-first");
    if (!tag_first && survey->n_rows > 3 && survey->n_numbered < survey->n_rows &&
        5 * survey->n_ids >= 4 * survey->n_rows)
        return error_set(err, ERROR_INPUT,
                         "the first column looks like ids, not words; remove it, or give "
                         "--input-format=conll to read it as the words");
    if (holds_chunks(tags))
        return error_set(err, ERROR_INPUT,
                         "the tags look like phrase chunks (NP, VP), not entities; put the "
                         "entity tags last, or give --input-format=conll to read these");
    if (!tag_first && inner.n_tags == survey->n_rows && inner.n_entities > inner.n_phrases &&
        !holds_chunks(inner))
        return error_set(err, ERROR_INPUT,
                         "the last two columns both hold tags; remove one, or give "
                         "--input-format=conll to read the last");
    return true;
}

static bool find_layout(struct layout *layout, struct reader *reader, struct error *err)
{
    struct survey survey = { 0 };
    if (!survey_rows(&survey, reader, err))
        return false;
    const bool words_only = reader->flags & READ_WORDS_ONLY;
    layout->numbered = survey.n_rows > 1 && survey.n_numbered == survey.n_rows;
    layout->tag_first = reader->format_given ? reader->format == INPUT_TAG_FIRST
                                             : survey.first.n_tags > survey.last.n_tags &&
                                                   holds_tags(survey.first, &survey);
    layout->tabbed = 2 * survey.n_tabbed > survey.n_rows;
    layout->ragged = words_only && survey.n_short + survey.last.n_tags == survey.n_rows;
    if (layout->tag_first)
        reader->format = INPUT_TAG_FIRST;
    /* The flag covers all of a command's files, and those that exner wrote have prefixes. */
    if (reader->format == INPUT_IO && survey.last.n_tags == survey.n_rows && survey.last.has_begin)
        reader->format = INPUT_CONLL;
    if (words_only && survey.n_rows > 0 &&
        survey.n_tabbed + survey.n_short + survey.n_numbered == 0 &&
        survey.first.n_tags + survey.inner.n_tags + survey.last.n_tags == 0)
        return error_set(err, ERROR_INPUT,
                         "several words a line, and no tags; a .conll file has a word a line, so "
                         "rename this if it is text, or part its columns by tabs");
    return reader->format_given || words_only || survey.n_rows == 0 ||
           check_sure(&survey, layout->tag_first, err);
}

/* With bare types, a title or a row of headings would pass for an entity. */
static bool is_heading(const char *line, struct field tag, const struct layout *layout)
{
    if (layout->tabbed && !strchr(line, '\t') && !tag_is_plain(tag))
        return true;
    static const char *const headings[] = { "tag", "tags", "label", "labels", "ner", "ner_tags" };
    for (size_t i = 0; i < COUNT(headings); i++)
        if (tag.length == strlen(headings[i]) && !strncasecmp(tag.text, headings[i], tag.length))
            return true;
    return false;
}

static bool add_row(struct reader *reader, const char *line, struct layout *layout,
                    struct error *err)
{
    const struct field *cells = reader->fields.items;
    const size_t count = reader->fields.count;
    const struct field tag = layout->tag_first ? cells[0] : last_field(reader);
    if (count < 2 && (layout->tag_first || !(reader->flags & READ_WORDS_ONLY)))
        return error_set(err, ERROR_INPUT,
                         "'%.*s' has no tag, or no word; give both, with a tab or a space between",
                         SHOW(cells[0]));
    if (layout->n_columns == 0 && count > 1 && !reader->format_given &&
        is_heading(line, tag, layout))
        return error_set(err, ERROR_INPUT,
                         "this looks like a title or a row of headings; remove it");
    if (layout->n_columns == 0)
        layout->n_columns = count;
    if (count != layout->n_columns && !(layout->ragged && min_size(count, layout->n_columns) == 1))
        return error_set(err, ERROR_INPUT,
                         "%zu columns, where earlier lines have %zu; give every line the same "
                         "columns, and part them by tabs if a word holds a space",
                         count, layout->n_columns);
    return reader_add_word(reader, cells[layout->tag_first || layout->numbered], tag, err);
}

/* Inside a sentence, what looks like a comment may be the word # with a bare type. */
static bool may_be_row(const struct reader *reader, const struct layout *layout)
{
    return !reader->has_prefixes && !layout->numbered && !layout->tag_first &&
           reader->fields.count == layout->n_columns;
}

bool conll_read(struct reader *reader, struct error *err)
{
    struct layout layout = { 0 };
    if (!find_layout(&layout, reader, err))
        return false;
    unsigned long last_number = 0;
    for (size_t i = 0; i < reader->file.lines.count && !err->failed; i++) {
        const char *line = reader->file.lines.items[i];
        const bool inside = reader->words.count > 0;
        reader->place.line = i + 1;
        if (!split_row(reader, line, err))
            return false;
        if (is_break(reader)) {
            reader_end_words(reader, err);
        } else if (is_comment(reader, line) && !(inside && may_be_row(reader, &layout))) {
            if (inside)
                return error_set(err, ERROR_INPUT,
                                 "a comment inside a sentence; put a blank line before it");
        } else {
            const unsigned long number = layout.numbered ? strtoul(line, NULL, 10) : 0;
            if (layout.numbered && inside && number != last_number + 1)
                return error_set(err, ERROR_INPUT,
                                 "the first column holds numbers that do not count the words; "
                                 "remove it, and put a blank line after each sentence");
            last_number = number;
            add_row(reader, line, &layout, err);
        }
    }
    if (reader->first_bare.file && !layout.tag_first)
        reader->format = INPUT_IO;
    return !err->failed && reader_end_words(reader, err);
}
