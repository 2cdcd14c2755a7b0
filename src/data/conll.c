/* CoNLL columns: a word a line with its tag, and a blank line after a sentence. */
#include "base/text.h"
#include "data/columns.h"

#include <stdlib.h>

#define LONGEST_SENTENCE 200 /* words; a file with no blank line and more has likely lost them */

struct table {
    struct layout layout;
    struct field id;              /* of the sentence, or the number of the last word */
    size_t n_words, n_positioned; /* so far; of those, the ones like 京1 */
};

/* A word that is a space leaves only its line's indent behind. */
static bool restore_blank_word(struct reader *reader, const struct layout *layout, size_t i,
                               struct error *err)
{
    struct field_list *cells = &reader->fields;
    if (layout->word != 0 || cells->count != layout->tag || layout->keeps_empty ||
        text_file_indent(&reader->file, i).length == 0 ||
        !tag_is_plain(cells->items[cells->count - 1]))
        return true;
    if (!list_push(cells, field_of(""), err))
        return false;
    memmove(cells->items + 1, cells->items, (cells->count - 1) * sizeof *cells->items);
    cells->items[0] = field_of("");
    return true;
}

static bool refuse_more_after_tag(const struct layout *layout, const char *rest, struct error *err)
{
    if (layout->columns.items[layout->tag].n_noted > 0)
        return error_set(err, ERROR_INPUT,
                         "only some lines go on after the tag, as in '%.*s'; give --tag-column=%zu "
                         "to leave out what follows it",
                         SHOW(field_of(rest)), layout->tag + 1);
    return error_set(err, ERROR_INPUT,
                     "'%.*s' is a type with a space, or a tag with a note; give "
                     "--input-format=spaced for a type, or --tag-column=%zu to leave out a note",
                     SHOW(field_of(rest)), layout->tag + 1);
}

/* Rows may differ in what follows their tag, where that cannot be taken for a part of it. */
static bool check_width(const struct reader *reader, const struct layout *layout, const char *line,
                        struct error *err)
{
    const size_t count = reader->fields.count;
    const bool has_tab = strchr(line, '\t');
    if (reader->flags & READ_WORDS_ONLY) {
        if (count == 1 || has_tab || tag_is_plain(reader->fields.items[count - 1]))
            return true;
        for (size_t i = layout->word + 1; i < count; i++)
            if (column_is_tags(layout, i))
                return true;
    } else if (layout->is_tag_given || layout->has_spaced_types) {
        return true;
    } else if (!layout->is_ragged) { /* where only a line with O shows the columns for sure */
        const bool is_sure = column_at(layout, layout->tag)->n_entities < layout->n_rows ||
                             has_tab || layout->tag < layout->word || reader->format_given ||
                             tag_is_plain(reader->fields.items[count - 1]);
        return is_sure ||
               refuse_more_after_tag(layout, columns_cell(reader, layout->tag).text, err);
    } else if (layout->word < layout->tag && column_is_tags(layout, layout->tag) &&
               tag_is_plain(columns_cell(reader, layout->tag))) {
        return has_tab || count == layout->tag + 1 ||
               refuse_more_after_tag(layout, columns_cell(reader, layout->tag).text, err);
    }
    return count == layout->width || (layout->keeps_empty && count < layout->width) ||
           error_set(err, ERROR_INPUT,
                     "%zu columns, where other lines have %zu; give every line the same columns, "
                     "and part them by tabs if a word holds a space",
                     count, layout->width);
}

/* The Weibo corpus puts after each character its place in a word. */
static void note_position(struct reader *reader, struct table *table, struct field word)
{
    size_t at = 0;
    const int32_t first = word.length > 0 ? text_next(word.text, word.length, &at) : 0;
    const bool has_digits = cell_is_number((struct field){ word.text + at, word.length - at });
    table->n_words++;
    table->n_positioned += has_digits;
    if (has_digits && text_is_ideograph(first))
        reader_note(reader, NOTE_POSITION_DIGITS, 1);
}

static bool add_row(struct reader *reader, struct table *table, size_t i, struct error *err)
{
    const struct layout *layout = &table->layout;
    const char *line = reader->file.lines.items[i];
    if (layout->word > 0 && column_counts_words(layout, 0) &&
        cell_is_range(columns_cell(reader, 0))) {
        reader_note(reader, NOTE_JOINED_TOKEN, 1);
        return true;
    }
    if (!restore_blank_word(reader, layout, i, err))
        return false;
    const struct field word = columns_cell(reader, layout->word);
    struct field tag = columns_cell(reader, layout->tag);
    if (layout->has_spaced_types && tag.length > 1 && !strchr(line, '\t'))
        tag = field_of(tag.text);
    const bool words_only = reader->flags & READ_WORDS_ONLY;
    if (words_only ? word.length == 0 && !layout->keeps_empty
                   : tag.length == 0 ||
                         (word.length == 0 && !tag_is_plain(tag) && reader->fields.count < 2))
        return error_set(err, ERROR_INPUT,
                         "'%.*s' has no tag, or no word; give both, with a tab or a space between",
                         SHOW(field_of(line)));
    if (!check_width(reader, layout, line, err) ||
        (cell_opens_sentence(layout, layout->sentence, columns_cell(reader, layout->sentence),
                             &table->id) &&
         !reader_end_words(reader, err)))
        return false;
    if (columns_cell(reader, layout->nested).length > 1)
        reader_note(reader, NOTE_NESTED, 1);
    note_position(reader, table, word);
    return reader_add_word(reader, word, tag, err);
}

/* What looks like a comment may be the word #, with a bare type or with notes after its tag. */
static bool is_hash_word(const struct reader *reader, const struct layout *layout, const char *line)
{
    if (layout->word != 0 || (strstr(line, " = ") && !strchr(line, '\t')))
        return false;
    const bool has_bare_types = layout->tag == NOT_FOUND || reader->first_bare.file ||
                                layout->columns.items[layout->tag].n_begins == 0;
    const bool fits = reader->fields.count == layout->width;
    if (line[1] == '\t')
        return reader->words.count > 0 || (has_bare_types && fits);
    return tag_is_plain(columns_cell(reader, layout->tag))
               ? fits || layout->is_ragged
               : fits && has_bare_types && reader->words.count > 0;
}

static bool read_rows(struct reader *reader, struct table *table, struct error *err)
{
    const struct layout *layout = &table->layout;
    for (size_t i = 0; i < reader->file.lines.count && !err->failed; i++) {
        reader->place.line = i + 1;
        if (!columns_split(reader, layout, i, err))
            return false;
        const enum row_kind kind = columns_row_kind(reader, layout, i);
        if (kind == ROW_BREAK || kind == ROW_HEADING)
            reader_end_words(reader, err);
        else if (kind == ROW_WORD || is_hash_word(reader, layout, reader->file.lines.items[i]))
            add_row(reader, table, i, err);
        else if (reader->words.count > 0)
            error_set(err, ERROR_INPUT, "a comment inside a sentence; put a blank line before it");
    }
    if (layout->n_blocks == 1 && reader->words.count > LONGEST_SENTENCE) {
        reader->place.line = reader->first_line;
        reader_note(reader, NOTE_UNBROKEN, reader->words.count);
    }
    if (10 * table->n_positioned < 9 * table->n_words)
        reader->notes[NOTE_POSITION_DIGITS].count = 0;
    return !err->failed && reader_end_words(reader, err);
}

/* Label Studio writes `word -X- _ tag`, and lets a type hold spaces. */
static bool is_from_label_studio(const struct layout *layout)
{
    return layout->tag == 3 && field_is(layout->columns.items[1].last_bare, "-X-") &&
           field_is(layout->columns.items[2].last_bare, "_");
}

static void name_format(struct reader *reader, struct layout *layout)
{
    if (layout->tag == NOT_FOUND)
        return;
    const struct column *tags = &layout->columns.items[layout->tag];
    layout->has_spaced_types = reader->format == INPUT_SPACED || is_from_label_studio(layout);
    reader->may_be_io = tags->n_begins == 0;
    /* The flag covers all of a command's files, and those that exner wrote have prefixes. */
    if (reader->format == INPUT_IO && tags->n_tags == layout->n_rows && tags->n_begins > 0)
        reader->format = INPUT_CONLL;
    if (layout->tag < layout->word && reader->format != INPUT_IO)
        reader->format = INPUT_TAG_FIRST;
}

static bool check_untitled(struct reader *reader, const struct layout *layout, struct error *err)
{
    if (!layout->title || reader->format_given || reader->flags & READ_WORDS_ONLY)
        return true;
    reader->place.line = layout->title;
    return error_set(err, ERROR_INPUT, "this looks like a title or a row of headings; remove it");
}

bool conll_read(struct reader *reader, struct error *err)
{
    struct table table = { 0 };
    struct layout *layout = &table.layout;
    if (sheet_to_tabs(reader, err) && columns_survey(layout, reader, err) && layout->n_rows > 0 &&
        check_untitled(reader, layout, err) && columns_choose(layout, reader, err)) {
        name_format(reader, layout);
        read_rows(reader, &table, err);
    }
    if (reader->first_bare.file && layout->word < layout->tag)
        reader->format = INPUT_IO;
    free(layout->columns.items);
    return !err->failed;
}
