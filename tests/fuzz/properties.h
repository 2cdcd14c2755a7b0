/* What must hold of any corpus, for the fuzzer and the seeded tests alike. Each check gives NULL,
 * or the fault. */
#pragma once

#include "base/text.h"
#include "data/read.h"
#include "data/write.h"

#include <stdlib.h>
#include <string.h>

static inline size_t byte_of(const char *text, json_int_t code_point)
{
    size_t at = 0;
    for (const size_t length = strlen(text); code_point > 0 && at < length; code_point--)
        text_next(text, length, &at);
    return at;
}

static inline const char *check_offsets(const struct sentence *s, const struct names *types)
{
    json_t *record = sentence_json(s, s->spans, s->n_spans, types);
    const json_t *entities = json_object_get(record, "entities");
    bool ok = record && json_array_size(entities) == s->n_spans;
    for (size_t i = 0; ok && i < s->n_spans; i++) {
        const json_t *entity = json_array_get(entities, i), *text = json_object_get(entity, "text");
        const size_t start = byte_of(s->text, json_integer_value(json_object_get(entity, "start")));
        const size_t end = byte_of(s->text, json_integer_value(json_object_get(entity, "end")));
        ok = end - start == json_string_length(text) &&
             memcmp(s->text + start, json_string_value(text), end - start) == 0;
    }
    json_decref(record);
    return ok ? NULL : "offsets do not slice to the entity's text";
}

static inline const char *check_sentence(const struct sentence *s, const struct names *types)
{
    const size_t length = strlen(s->text);
    if (text_valid_length(s->text, length) != length || s->n_words == 0)
        return "the text is not UTF-8, or has no words";
    for (size_t i = 0, done = 0; i < s->n_words; done = s->words[i++].end)
        if (s->words[i].start < done || s->words[i].start >= s->words[i].end ||
            s->words[i].end > length)
            return "a word is out of place";
    for (size_t i = 0, done = 0; i < s->n_spans; done = s->spans[i++].end)
        if (s->spans[i].first < done || s->spans[i].first >= s->spans[i].end ||
            s->spans[i].end > s->n_words || s->spans[i].type >= types->count)
            return "a span is out of place";
    return check_offsets(s, types);
}

/* Whether the words of `a` have no white space or control character, which only JSONL keeps. */
static inline bool has_plain_words(const struct sentence *a)
{
    for (size_t i = 0; i < a->n_words; i++)
        for (size_t at = a->words[i].start; at < a->words[i].end;) {
            const int32_t code = text_next(a->text, a->words[i].end, &at);
            if (text_is_space(code) || code == 0xfeff)
                return false;
        }
    return true;
}

/* `b` is `a`, written in a format and read again with the same types. */
static inline const char *check_same(const struct sentence *a, const struct sentence *b,
                                     enum input_format format)
{
    if (a->n_spans != b->n_spans)
        return "entities were lost or gained";
    const bool same_words = format != INPUT_MARKED || marked_keeps_words(a, &(struct error){ 0 });
    for (size_t i = 0; i < a->n_spans; i++)
        if (a->spans[i].type != b->spans[i].type ||
            (same_words &&
             (a->spans[i].first != b->spans[i].first || a->spans[i].end != b->spans[i].end)))
            return "an entity changed";
    if (same_words && a->n_words != b->n_words)
        return "words were lost or gained";
    for (size_t i = 0;
         same_words && i < a->n_words && (format == INPUT_JSONL || has_plain_words(a)); i++) {
        const size_t length = a->words[i].end - a->words[i].start;
        if (length != b->words[i].end - b->words[i].start ||
            memcmp(a->text + a->words[i].start, b->text + b->words[i].start, length) != 0)
            return "a word changed";
    }
    return format == INPUT_JSONL && strcmp(a->text, b->text) != 0 ? "the text changed" : NULL;
}

/* In columns, these cannot be told from a cell that a spreadsheet has quoted, or from the file's
 * byte-order mark. */
static inline bool has_doubtful_word(const struct sentence *s)
{
    for (const struct word *word = s->words; word < s->words + s->n_words; word++)
        if (word->end - word->start > 2 && s->text[word->start] == '"' &&
            s->text[word->end - 1] == '"')
            return true;
    return text_starts_with(s->text + s->words[0].start, "\ufeff");
}

static inline bool write_as(FILE *out, const struct sentence *s, const struct names *types,
                            enum input_format format)
{
    struct error refusal = { 0 };
    if (format == INPUT_JSONL)
        return write_jsonl(out, s, s->spans, s->n_spans, types, &refusal);
    if ((format == INPUT_CONLL && has_doubtful_word(s)) ||
        !(format == INPUT_CONLL ? conll_can_hold : marked_can_hold)(s, types, &refusal))
        return false;
    (format == INPUT_CONLL ? write_conll : write_marked)(out, s, s->spans, s->n_spans, types);
    return true;
}

/* Writes the corpus to `path` and reads it back, with the format left to be found unless `told`.
 * A format may refuse to write a sentence, but not to read what it wrote. */
static inline const char *check_round_trip(const struct corpus *corpus, struct names *types,
                                           enum input_format format, bool told, const char *path,
                                           struct error *err)
{
    FILE *out = fopen(path, "wb");
    bool held = out != NULL;
    for (size_t i = 0; held && i < corpus->count; i++)
        held = write_as(out, &corpus->items[i], types, format);
    if (!out || fclose(out) != 0 || !held)
        return out && format != INPUT_JSONL ? NULL : "it could not be written";

    const struct read_settings settings = { .format = told ? format : INPUT_AUTO };
    struct corpus again = { 0 };
    const char *fault = NULL;
    if (!corpus_read(&again, types, path, &settings, READ_PLAIN_TOO, err))
        fault = err->message;
    else if (again.count != corpus->count)
        fault = "sentences were lost or gained";
    for (size_t i = 0; !fault && i < corpus->count; i++)
        fault = check_same(&corpus->items[i], &again.items[i], format);
    corpus_free(&again);
    return fault;
}
