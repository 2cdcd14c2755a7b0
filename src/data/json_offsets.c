/* Text with offsets.
 *   exner, Prodigy  {"text": ..., "entities" or "spans": [{"start", "end", "label"}]}
 *   doccano         {"text": ..., "label": [[start, end, type]]}, or with "start_offset"
 *   spaCy           [text, {"entities": [[start, end, type]]}]
 *   GLiNER          {"tokenized_text": [...], "ner": [[first word, last word, type]]} */
#include "base/text.h"
#include "data/json_records.h"
#include "data/words.h"

#include <ctype.h>

/* Makes a text of the tokens, with a space between any two that are not blank. */
static bool join_tokens(struct json_file *file, const json_t *tokens, struct error *err)
{
    struct reader *reader = file->reader;
    for (size_t i = 0; i < json_array_size(tokens) && !err->failed; i++) {
        const struct field token = field_of_json(json_array_get(tokens, i));
        if (!token.text)
            return error_set(err, ERROR_INPUT, "token %zu is not a string; put it in quotes",
                             i + 1);
        const struct field word = field_trim(token);
        reader_note(reader, NOTE_EMPTY_WORD, word.length == 0);
        if (word.length > 0 && reader->text.count > 0)
            reader_add_text(reader, field_of(" "), err);
        const struct word bytes = { reader->text.count, reader->text.count + word.length };
        if (reader_add_text(reader, word, err) && list_push(&file->ruler.tokens, bytes, err) &&
            word.length > 0)
            (void)list_push(&reader->words, bytes, err);
    }
    return !err->failed;
}

/* Where the record's own tokens lie in its text. With none, spaces part the words. */
static bool find_tokens(struct ruler *ruler, const char *text, const json_t *tokens,
                        struct error *err)
{
    const bool are_given = json_is_string(json_array_get(tokens, 0));
    for (size_t i = 0, at = 0;
         are_given ? i < json_array_size(tokens) : text[at += strspn(text + at, " \t\r\n")]; i++) {
        const char *token = json_string_value(json_array_get(tokens, i));
        const char *start = !are_given ? text + at : token ? strstr(text + at, token) : NULL;
        if (!start)
            break;
        at = (size_t)(start - text) + (are_given ? strlen(token) : strcspn(start, " \t\r\n"));
        if (!list_push(&ruler->tokens, ((struct word){ (size_t)(start - text), at }), err))
            return false;
    }
    return true;
}

static bool set_text(struct json_file *file, const json_t *holder, const json_t *text,
                     struct error *err)
{
    struct reader *reader = file->reader;
    reader->text.count = reader->words.count = file->ruler.tokens.count = 0;
    return reader_add_text(reader, json_is_string(text) ? field_of_json(text) : field_of(""),
                           err) &&
           (json_is_string(text)
                ? find_tokens(&file->ruler, reader->text.items, record_tokens(file, holder), err)
                : join_tokens(file, text, err)) &&
           ruler_set(&file->ruler, (struct field){ reader->text.items, reader->text.count }, err);
}

static bool locate(struct word *bytes, const struct ruler *ruler, struct counting counting,
                   struct written_span span, struct error *err)
{
    const size_t length = ruler_length(ruler, counting.unit);
    if (span.end == NOT_FOUND || span.start > span.end)
        return error_set(err, ERROR_INPUT,
                         "no start and end; give whole numbers from 0, the start first");
    if (span.end + counting.is_inclusive > length)
        return error_set(err, ERROR_INPUT,
                         "%zu-%zu runs past the text, which has %zu %s; correct the offsets",
                         span.start, span.end, length, unit_in_words(counting.unit));
    return ruler_locate(bytes, ruler, counting, span) ||
           error_set(err, ERROR_INPUT, "%zu-%zu, in %s, %s; correct the offsets", span.start,
                     span.end, unit_in_words(counting.unit),
                     counting.unit == OFFSETS_WORDS ? "is empty" : "cuts a character");
}

static bool refuse_quote(const struct json_file *file, json_t *holder, struct written_span span,
                         struct word bytes, struct error *err)
{
    const struct field slice = { file->ruler.text.text + bytes.start, bytes.end - bytes.start };
    const char *key =
        strstr(file->ruler.text.text, span.quote.text) ? NULL : record_key_with(holder, span.quote);
    if (key)
        return error_set(err, ERROR_INPUT,
                         "'%.*s' is not in the text, but it is in \"%.*s\"; give --text-key=%.*s",
                         SHOW(span.quote), SHOW(field_of(key)), SHOW(field_of(key)));
    return error_set(err, ERROR_INPUT,
                     "%zu-%zu is '%.*s', but the record says '%.*s'; correct the offsets",
                     span.start, span.end, SHOW(slice), SHOW(span.quote));
}

/* Label Studio may give one stretch several labels. They then overlap like any others. */
static bool add_entity(struct json_file *file, json_t *holder, const json_t *item,
                       struct error *err)
{
    struct reader *reader = file->reader;
    const struct written_span span = written_span_of(item);
    struct word bytes;
    if (json_object_get(item, "index") && span.labels == json_object_get(item, "entity") &&
        json_string_length(span.labels) > 1 && tag_is_plain(field_of_json(span.labels)))
        return error_set(err, ERROR_INPUT,
                         "this is one token of an entity; run the pipeline again with "
                         "aggregation_strategy=\"simple\"");
    if (!locate(&bytes, &file->ruler, file->counting, span, err))
        return false;
    if (span.quote.text && !ruler_matches(&file->ruler, bytes, span.quote))
        return refuse_quote(file, holder, span, bytes, err);
    if (file->counting.unit == OFFSETS_WORDS) /* whose first may be blank */
        bytes.start += bytes.start < bytes.end && reader->text.items[bytes.start] == ' ';
    if (file->is_unit_unsure && file->ruler.first_emoji < bytes.end)
        reader_note(reader, NOTE_UNIT_UNSURE, 1);
    reader_note(reader, NOTE_END_UNSURE, file->is_end_unsure);
    for (size_t i = 0; i < max_size(json_array_size(span.labels), 1); i++) {
        const json_t *label =
            json_is_array(span.labels) ? json_array_get(span.labels, i) : span.labels;
        if (!json_is_string(label))
            return error_set(err, ERROR_INPUT,
                             "no \"label\" that is a string; give the type's name");
        if (!reader_add_mark(reader, bytes.start, bytes.end, field_of_json(label), err))
            return false;
    }
    return true;
}

/* Our own records give their words where the word rule would not find them. */
static bool add_words(struct json_file *file, const json_t *words, struct error *err)
{
    struct reader *reader = file->reader;
    if (!json_is_array(json_array_get(words, 0)) || reader->words.count > 0)
        return true;
    const char *text = reader->text.items;
    for (size_t i = 0, done = 0; i < json_array_size(words); i++) {
        struct word word;
        if (!locate(&word, &file->ruler, USUAL_COUNTING, written_span_of(json_array_get(words, i)),
                    err))
            return error_prefix(err, "word %zu", i + 1);
        if (word.start < done || word.start == word.end ||
            isspace((unsigned char)text[word.start]) || isspace((unsigned char)text[word.end - 1]))
            return error_set(err, ERROR_INPUT,
                             "word %zu does not fit the text; remove the key \"words\"", i + 1);
        done = word.end;
        if (!list_push(&reader->words, word, err))
            return false;
    }
    return true;
}

size_t offsets_count_whole(struct json_file *file, const json_t *text, const json_t *spans,
                           struct error *err)
{
    struct ruler *ruler = &file->ruler;
    struct word_list *words = &file->reader->words;
    const struct field string = field_of_json(text);
    size_t count = words->count = 0;
    if (!ruler_set(ruler, string, err) || !words_split(words, string.text, 0, string.length, err))
        return 0;
    for (size_t i = 0; i < json_array_size(spans); i++) {
        struct word bytes;
        count += ruler_locate(&bytes, ruler, USUAL_COUNTING,
                              written_span_of(json_array_get(spans, i))) &&
                 ruler_fits_words(ruler, words, bytes);
    }
    return count;
}

static bool survey_entities(struct json_file *file, const json_t *spans, struct error *err)
{
    struct reader *reader = file->reader;
    reader->words.count = 0;
    if (!words_split(&reader->words, reader->text.items, 0, reader->text.count, err))
        return false;
    for (size_t i = 0; i < json_array_size(spans); i++)
        unit_survey_add(&file->units, &file->ruler, &reader->words,
                        written_span_of(json_array_get(spans, i)), reader->place);
    return true;
}

bool offsets_add(struct json_file *file, json_t *holder, const json_t *text, const json_t *spans,
                 struct error *err)
{
    if (file->is_surveying && json_array_size(spans) == 0)
        return true;
    if (file->is_surveying) {
        file->has_only_tokens |= !file->has_spans && json_is_array(text);
        file->has_spans = true;
        return set_text(file, holder, text, err) && survey_entities(file, spans, err);
    }
    bool ok =
        set_text(file, holder, text, err) && add_words(file, json_object_get(holder, "words"), err);
    for (size_t i = 0; ok && i < json_array_size(spans); i++)
        ok = add_entity(file, holder, json_array_get(spans, i), err) ||
             error_prefix(err, "entity %zu", i + 1);
    return ok && reader_end_text(file->reader, err);
}

bool offsets_read(struct json_file *file, json_t *record, struct error *err)
{
    if (record_is_refused(record)) {
        reader_note(file->reader, NOTE_NOT_ACCEPTED, 1);
        return true;
    }
    const bool is_pair = json_is_array(record);
    json_t *spans = record_spans(file, is_pair ? json_array_get(record, 1) : record, err);
    const json_t *text = is_pair && json_is_string(json_array_get(record, 0))
                             ? json_array_get(record, 0)
                             : record_text(file, record, spans, err);
    const json_t *own = err->failed ? NULL : repeats_resolve(file, record, text, spans, err);
    return own ? offsets_add(file, record, text, own, err) : !err->failed;
}
