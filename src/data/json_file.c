/* Finds the records of a JSON file: one after another, in an array, or in an object of arrays.
 * jansson parses each record; the punctuation around them is walked here, to know their lines. */
#include "base/text.h"
#include "data/records.h"

#define BLANKS " \t\r\n"

struct walk {
    struct reader *reader;
    const char *at, *end;
    size_t line, n_records;
    json_t *label_map;
};

/* `[` also opens a mark, and either bracket may be a CoNLL word. JSON after a comment or a Markdown
 * fence counts too, so that it is refused as JSON. */
bool json_opens(const char *content)
{
    const char *line = content + strspn(content, BLANKS);
    while (*line == '#' || text_starts_with(line, "//") || text_starts_with(line, "```")) {
        line = strchr(line, '\n');
        line += strspn(line, BLANKS);
    }
    if (*line != '{' && *line != '[')
        return false;
    const char *next = line + 1 + strspn(line + 1, BLANKS), *end = strchr(line, '\n');
    while (strchr(BLANKS, end[-1]))
        end--;
    const char *last = end;
    while (last > line && !strchr(" \t\"", last[-1]))
        last--;
    if (last > line && last[-1] != '"' &&
        tag_is_plain((struct field){ last, (size_t)(end - last) }))
        return false;
    if (*line == '{')
        return next >= end || strchr("\"'}", *next);
    const bool marked = memmem(line, (size_t)(end - line), "](", 2) && !strchr("]},", end[-1]);
    return next >= end || (strchr("{[]\"", *next) && !marked);
}

static void advance(struct walk *walk, size_t length)
{
    const char *end = walk->at + length;
    while ((walk->at = memchr(walk->at, '\n', (size_t)(end - walk->at)))) {
        walk->at++;
        walk->line++;
    }
    walk->at = end;
}

/* The next character that is not blank. Files that were joined may have byte-order marks inside. */
static char peek(struct walk *walk)
{
    advance(walk, strspn(walk->at, BLANKS));
    while (text_starts_with(walk->at, "\ufeff"))
        advance(walk, 3 + strspn(walk->at + 3, BLANKS));
    if (*walk->at)
        walk->reader->place.line = walk->line;
    return *walk->at;
}

static bool take(struct walk *walk, char wanted)
{
    const bool found = peek(walk) == wanted;
    walk->at += found;
    return found;
}

/* The caller releases the value. The reader's place is the line where it starts. */
static json_t *parse(struct walk *walk, struct error *err)
{
    peek(walk);
    json_error_t problem;
    json_t *value = json_loadb(walk->at, min_size((size_t)(walk->end - walk->at), INT32_MAX),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL |
                                   JSON_REJECT_DUPLICATES,
                               &problem);
    if (value) {
        advance(walk, (size_t)problem.position);
        return value;
    }
    const enum json_error_code code = json_error_code(&problem);
    if (code == json_error_premature_end_of_input) {
        error_set(err, ERROR_INPUT, "the JSON is cut short; get the whole file");
        return NULL;
    }
    walk->reader->place.line += problem.line > 1 ? (size_t)problem.line - 1 : 0;
    if (code == json_error_null_character)
        error_set(err, ERROR_INPUT, "a string holds \\u0000; replace it with a space");
    else if (code == json_error_stack_overflow)
        error_set(err, ERROR_INPUT, "the JSON nests deeper than %d levels; flatten it",
                  JSON_PARSER_MAX_DEPTH);
    else
        error_set(
            err, ERROR_INPUT,
            "not valid JSON (%s, at byte %d of the record); correct it, or export the file again",
            problem.text, problem.position);
    return NULL;
}

static enum input_format record_format(const json_t *record)
{
    return label_studio_is_task(record) ? INPUT_LABEL_STUDIO
           : tokens_is_record(record)   ? INPUT_HUGGING_FACE
                                        : offsets_format(record);
}

/* `group` is the key of the array that holds the record, if it has one. */
static bool read_record(struct walk *walk, json_t *record, const json_t *group, struct error *err)
{
    struct reader *reader = walk->reader;
    const enum input_format format =
        reader->format_given || group ? reader->format : record_format(record);
    if (reader->format == INPUT_AUTO)
        reader->format = format;
    switch (format) {
    case INPUT_AUTO:
        return error_set(err, ERROR_INPUT,
                         "no text with a list of entities here, and no tokens with tags; " FORMATS);
    case INPUT_LABEL_STUDIO:
        return label_studio_read(reader, record, err);
    case INPUT_HUGGING_FACE:
        return tokens_read(reader, record, &walk->label_map, err);
    case INPUT_SNIPS:
        return snips_read(reader, record, err);
    case INPUT_FSNER:
        return fsner_read(reader, record, field_of_json(group), err);
    default:
        return offsets_read(reader, record, err);
    }
}

/* After its opening bracket. */
static bool read_array(struct walk *walk, const json_t *group, struct error *err)
{
    if (take(walk, ']'))
        return true;
    do {
        walk->reader->place.record = ++walk->n_records;
        json_t *record = parse(walk, err);
        const bool ok = record && read_record(walk, record, group, err);
        json_decref(record);
        if (!ok)
            return false;
    } while (take(walk, ','));
    return take(walk, ']') ||
           error_set(err, ERROR_INPUT,
                     "neither a comma nor ] follows; correct that, or get the whole file");
}

/* The object has been parsed once, so its punctuation is right. */
static bool read_groups(struct walk *walk, struct error *err)
{
    take(walk, '{');
    do {
        json_t *key = parse(walk, err);
        if (key && take(walk, ':') && take(walk, '['))
            read_array(walk, key, err);
        json_decref(key);
    } while (!err->failed && take(walk, ','));
    return !err->failed && take(walk, '}');
}

static bool read_value(struct walk *walk, struct error *err)
{
    struct reader *reader = walk->reader;
    /* An array holds records, unless it is spaCy's [text, {...}]. */
    if (*walk->at == '[' && walk->at[1 + strspn(walk->at + 1, BLANKS)] != '"')
        return take(walk, '[') && read_array(walk, NULL, err);

    const struct walk start = *walk;
    json_t *value = parse(walk, err);
    const enum input_format grouped = groups_format(value);
    if (grouped && (!reader->format_given || reader->format == grouped)) {
        *walk = start;
        reader->format = grouped;
        read_groups(walk, err);
    } else if (value) {
        reader->place.record = ++walk->n_records;
        read_record(walk, value, NULL, err);
    }
    json_decref(value);
    return !err->failed;
}

bool json_file_read(struct reader *reader, struct error *err)
{
    const struct char_list *content = &reader->file.content;
    struct walk walk = { reader, content->items, content->items + content->count, .line = 1 };
    while (peek(&walk) && read_value(&walk, err))
        reader->place.record = 0;
    json_decref(walk.label_map);
    return !err->failed;
}
