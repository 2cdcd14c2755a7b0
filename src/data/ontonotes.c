/* CoNLL-2012's .gold_conll: the word in column 4, and entities in column 11 as (GPE), or as (ORG*
 * then * then *) . */
#include "data/reader.h"

enum { WORD_COLUMN = 3, ENTITY_COLUMN = 10 };

bool ontonotes_is_row(const struct field_list *fields)
{
    if (fields->count <= ENTITY_COLUMN)
        return false;
    const struct field number = fields->items[WORD_COLUMN - 1];
    return strspn(number.text, "0123456789") == number.length &&
           strchr("(*", fields->items[ENTITY_COLUMN].text[0]);
}

/* `open` is the type of the entity that has not been closed; its text is NULL if there is none. */
static bool add_row(struct reader *reader, struct field *open, struct error *err)
{
    if (!ontonotes_is_row(&reader->fields))
        return error_set(err, ERROR_INPUT,
                         "not an OntoNotes row; it needs the word's number in column 3, the "
                         "word in column 4, and (TYPE*, * or *) in column 11");
    const struct field word = reader->fields.items[WORD_COLUMN];
    const struct field cell = reader->fields.items[ENTITY_COLUMN];
    if (field_is(word, "[WORD]"))
        return error_set(err, ERROR_INPUT,
                         "a skeleton file, which holds no words; give the .gold_conll file");

    const bool opens = cell.text[0] == '(';
    const struct field type = { cell.text + opens, strcspn(cell.text + opens, "()* \t") };
    const struct field rest = { type.text + type.length, cell.length - opens - type.length };
    const bool closes = field_is(rest, "*)") || field_is(rest, ")");
    if ((!closes && !field_is(rest, "*")) || (opens ? open->text != NULL : closes && !open->text))
        return error_set(err, ERROR_INPUT,
                         "'%.*s' nests in an entity, or closes none; balance the brackets",
                         SHOW(cell));
    if (opens)
        *open = type;
    const char *prefix = opens ? "B" : open->text ? "I" : "O";
    const bool ok = reader_add_tagged(reader, word, *prefix, *open, err);
    if (closes)
        *open = (struct field){ 0 };
    return ok;
}

bool ontonotes_read(struct reader *reader, struct error *err)
{
    const struct text_list *lines = &reader->file.lines;
    struct field open = { 0 };
    for (size_t i = 0; i <= lines->count && !err->failed; i++) {
        const char *line = i < lines->count ? lines->items[i] : "";
        if (*line != '\0' && *line != '#') {
            reader->place.line = i + 1;
            if (fields_split(&reader->fields, line, " \t", err))
                add_row(reader, &open, err);
        } else if (open.text) {
            error_set(err, ERROR_INPUT, "the sentence ends inside a %.*s; close it with *)",
                      SHOW(open));
        } else {
            reader_end_words(reader, err);
        }
    }
    return !err->failed;
}
