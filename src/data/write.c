#include "data/write.h"

#include "base/text.h"
#include "data/reader.h"
#include "data/words.h"

#include <stdlib.h>

/* Puts a space for each character in `spaced`, and a backslash before each in `escaped`. */
static void write_text(FILE *out, const char *text, size_t start, size_t end, const char *spaced,
                       const char *escaped)
{
    for (size_t at = start; at < end; at++) {
        if (strchr(escaped, text[at]))
            putc('\\', out);
        putc(strchr(spaced, text[at]) ? ' ' : text[at], out);
    }
}

void write_conll(FILE *out, const struct sentence *sentence, const struct span *spans,
                 size_t n_spans, const struct names *types)
{
    for (size_t i = 0, next = 0; i < sentence->n_words; i++) {
        const struct word word = sentence->words[i];
        write_text(out, sentence->text, word.start, word.end, "\t\r\n", "");
        if (next < n_spans && spans[next].end == i)
            next++;
        if (next < n_spans && spans[next].first <= i)
            fprintf(out, "\t%c-%s\n", spans[next].first == i ? 'B' : 'I',
                    types->items[spans[next].type]);
        else
            fputs("\tO\n", out);
    }
    fputc('\n', out);
}

static void write_escaped(FILE *out, const char *text, size_t start, size_t end)
{
    write_text(out, text, start, end, "\t\r\n", "[]\\");
}

void write_marks(FILE *out, const struct sentence *sentence, const struct span *spans,
                 size_t n_spans, const struct names *types)
{
    size_t done = 0;
    for (size_t i = 0; i < n_spans; i++) {
        const size_t start = sentence->words[spans[i].first].start;
        write_escaped(out, sentence->text, done, start);
        done = sentence->words[spans[i].end - 1].end;
        fputc('[', out);
        write_escaped(out, sentence->text, start, done);
        fprintf(out, "](%s)", types->items[spans[i].type]);
    }
    write_escaped(out, sentence->text, done, strlen(sentence->text));
}

void write_marked(FILE *out, const struct sentence *sentence, const struct span *spans,
                  size_t n_spans, const struct names *types)
{
    write_marks(out, sentence, spans, n_spans, types);
    fputc('\n', out);
}

/* Whether the word rule, cutting at the edges of these spans, finds the sentence's own words. */
static bool rule_finds_words(const struct sentence *sentence, const struct span *spans,
                             size_t n_spans, struct error *err)
{
    struct word_list words = { 0 };
    size_t done = 0;
    for (size_t i = 0; i < n_spans; i++) {
        const size_t start = sentence->words[spans[i].first].start;
        words_split(&words, sentence->text, done, start, err);
        done = sentence->words[spans[i].end - 1].end;
        words_split(&words, sentence->text, start, done, err);
    }
    const bool same =
        words_split(&words, sentence->text, done, strlen(sentence->text), err) &&
        words.count == sentence->n_words &&
        (!words.items || !memcmp(words.items, sentence->words, words.count * sizeof *words.items));
    free(words.items);
    return same;
}

static json_t *words_json(const struct sentence *sentence)
{
    json_t *words = json_array();
    struct text_place at = { .text = sentence->text };
    for (size_t i = 0; i < sentence->n_words; i++) {
        text_place_move(&at, sentence->words[i].start, sentence->words[i].end);
        json_push(&words, json_pack("[II]", (json_int_t)at.start, (json_int_t)at.end));
    }
    return words;
}

void sentence_put_words(json_t **record, const struct sentence *sentence)
{
    struct error no_memory = { 0 };
    if (!sentence->is_raw && !rule_finds_words(sentence, NULL, 0, &no_memory))
        json_put(record, "words", no_memory.failed ? NULL : words_json(sentence));
}

json_t *sentence_json(const struct sentence *sentence, const struct span *spans, size_t n_spans,
                      const struct names *types)
{
    json_t *entities = json_array();
    struct text_place at = { .text = sentence->text };
    for (size_t i = 0; i < n_spans; i++) {
        const size_t start = sentence->words[spans[i].first].start;
        const size_t end = sentence->words[spans[i].end - 1].end;
        text_place_move(&at, start, end);
        json_push(&entities, json_pack("{sI sI ss% ss sf}", "start", (json_int_t)at.start, "end",
                                       (json_int_t)at.end, "text", sentence->text + start,
                                       end - start, "label", types->items[spans[i].type], "score",
                                       json_round((double)spans[i].score, 4)));
    }
    json_t *record = json_pack("{ss so}", "text", sentence->text, "entities", entities);
    sentence_put_words(&record, sentence);
    return record;
}

bool write_jsonl(FILE *out, const struct sentence *sentence, const struct span *spans,
                 size_t n_spans, const struct names *types, struct error *err)
{
    return json_write_line(out, sentence_json(sentence, spans, n_spans, types), err);
}

bool conll_can_hold(const struct sentence *sentence, const struct names *types, struct error *err)
{
    for (size_t i = 0; i < sentence->n_words; i++) {
        const char *word = sentence->text + sentence->words[i].start;
        const size_t length = sentence->words[i].end - sentence->words[i].start;
        if (length >= strlen(DOCUMENT_START) && text_starts_with(word, DOCUMENT_START))
            return error_set(err, ERROR_INPUT,
                             "the word " DOCUMENT_START " would end the sentence");
    }
    for (size_t i = 0; i < sentence->n_spans; i++) {
        const struct field type = field_of(types->items[sentence->spans[i].type]);
        if (tag_is_several(type))
            return error_set(err, ERROR_INPUT, "the type '%.*s' would read as several tags",
                             SHOW(type));
    }
    return true;
}

bool marked_can_hold_type(const char *type, struct error *err)
{
    return !strpbrk(type, "()[]:") ||
           error_set(err, ERROR_INPUT, "the type '%.*s' has a bracket, a parenthesis or a colon",
                     SHOW(field_of(type)));
}

bool marked_can_hold(const struct sentence *sentence, const struct names *types, struct error *err)
{
    for (size_t i = 0; i < sentence->n_spans; i++) {
        const struct span span = sentence->spans[i];
        if (!marked_can_hold_type(types->items[span.type], err))
            return false;
        if (!words_exist(sentence->text, sentence->words[span.first].start,
                         sentence->words[span.end - 1].end))
            return error_set(err, ERROR_INPUT, "an entity is only invisible characters");
    }
    return words_exist(sentence->text, 0, strlen(sentence->text)) ||
           error_set(err, ERROR_INPUT, "the sentence is only invisible characters");
}

bool marked_keeps_words(const struct sentence *sentence, struct error *err)
{
    return rule_finds_words(sentence, sentence->spans, sentence->n_spans, err);
}
