#include "data/review.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define CASES_SHOWN 5

void finding_add(struct finding *finding, struct warnings *warnings, struct error *err,
                 const char *format, ...)
{
    if (finding->count++ >= CASES_SHOWN || err->failed)
        return;
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    finding->cases =
        arena_format(&warnings->arena, err, "%s%s%.*s", finding->cases ? finding->cases : "",
                     finding->cases ? "; " : "", (int)text_valid_length(text, strlen(text)), text);
}

bool finding_report(const struct finding *finding, const char *what, struct warnings *warnings,
                    struct error *err)
{
    if (finding->count == 0 || err->failed)
        return !err->failed;
    const char *line = arena_format(&warnings->arena, err, "%s: %zu (%s%s)", what, finding->count,
                                    finding->cases, finding->count > CASES_SHOWN ? "; ..." : "");
    return line && list_push(&warnings->lines, line, err);
}

bool warnings_add(struct warnings *warnings, const char *line, struct error *err)
{
    const char *copy = arena_string(&warnings->arena, line, strlen(line), err);
    return copy && list_push(&warnings->lines, copy, err);
}

void warnings_free(struct warnings *warnings)
{
    free(warnings->lines.items);
    arena_free(&warnings->arena);
}

/* How much of a text a case shows: whole characters of its first line. */
static int excerpt(const char *text, size_t length)
{
    return (int)text_valid_length(text, min_size(min_size(length, 40), strcspn(text, "\r\n")));
}

/* Remembers a number for each distinct text. Start from { 0 }. */
struct firsts {
    struct names texts;
    struct size_list numbers;
};

/* The number that came with the first of this text. */
static size_t first_with(struct firsts *firsts, const char *text, size_t length, size_t number,
                         struct error *err)
{
    const size_t index = names_intern(&firsts->texts, text, length, err);
    if (index == firsts->numbers.count && !list_push(&firsts->numbers, number, err))
        return number;
    return index < firsts->numbers.count ? firsts->numbers.items[index] : number;
}

static void firsts_free(struct firsts *firsts)
{
    names_free(&firsts->texts);
    free(firsts->numbers.items);
}

bool review_types(struct warnings *warnings, const struct mention_index *mentions,
                  const struct names *types, struct error *err)
{
    struct finding few = { 0 }, alike = { 0 };
    struct firsts seen = { 0 };
    for (size_t type = 0; type < types->count && !err->failed; type++) {
        const char *name = types->items[type];
        const size_t count = mentions->starts[type + 1] - mentions->starts[type];
        if (count < FEW_MENTIONS)
            finding_add(&few, warnings, err, "%s has %zu", name, count);
        char *folded = (char *)utf8proc_NFKC_Casefold((const uint8_t *)name);
        const char *key = folded ? folded : name;
        const size_t first = first_with(&seen, key, strlen(key), type, err);
        free(folded);
        if (first != type)
            finding_add(&alike, warnings, err, "%s and %s", types->items[first], name);
    }
    firsts_free(&seen);
    char what[64];
    snprintf(what, sizeof what, "types with fewer than %d examples", FEW_MENTIONS);
    return finding_report(&few, what, warnings, err) &&
           finding_report(&alike, "types that differ only by case", warnings, err);
}

/* Sentences are compared like this, so that spacing and the cutting of words do not count. */
struct squeezed {
    struct char_list letters;
    struct span_list spans;
};

static bool squeeze(struct squeezed *squeezed, const struct sentence *sentence, struct error *err)
{
    return sentence_squeeze(&squeezed->letters, &squeezed->spans, sentence, err);
}

static void squeezed_free(struct squeezed *squeezed)
{
    free(squeezed->letters.items);
    free(squeezed->spans.items);
}

static bool same_spans(const struct span_list *a, const struct span_list *b)
{
    for (size_t i = 0; i < min_size(a->count, b->count); i++)
        if (a->items[i].first != b->items[i].first || a->items[i].end != b->items[i].end ||
            a->items[i].type != b->items[i].type)
            return false;
    return a->count == b->count;
}

static bool review_repeats(struct warnings *warnings, const struct corpus *corpus,
                           struct error *err)
{
    struct finding duplicates = { 0 }, conflicts = { 0 };
    struct firsts seen = { 0 };
    struct squeezed this = { 0 }, earlier = { 0 };
    for (size_t i = 0; i < corpus->count && squeeze(&this, &corpus->items[i], err); i++) {
        const size_t first = first_with(&seen, this.letters.items, this.letters.count, i, err);
        if (first != i && squeeze(&earlier, &corpus->items[first], err))
            finding_add(same_spans(&this.spans, &earlier.spans) ? &duplicates : &conflicts,
                        warnings, err, "lines %zu and %zu: '%.*s'", corpus->items[first].line,
                        corpus->items[i].line, excerpt(corpus->items[i].text, SIZE_MAX),
                        corpus->items[i].text);
    }
    firsts_free(&seen);
    squeezed_free(&this);
    squeezed_free(&earlier);
    return finding_report(&duplicates, "duplicate sentences", warnings, err) &&
           finding_report(&conflicts, "repeated sentences with conflicting labels", warnings, err);
}

static bool review_phrases(struct warnings *warnings, const struct corpus *corpus,
                           const struct names *types, struct error *err)
{
    struct finding mixed = { 0 };
    struct firsts seen = { 0 };
    struct names reported = { 0 };
    for (size_t i = 0; i < corpus->count && !err->failed; i++) {
        const struct sentence *sentence = &corpus->items[i];
        for (size_t s = 0; s < sentence->n_spans; s++) {
            const struct span span = sentence->spans[s];
            const char *text = sentence->text + sentence->words[span.first].start;
            const size_t length =
                sentence->words[span.end - 1].end - sentence->words[span.first].start;
            const size_t first = first_with(&seen, text, length, span.type, err);
            if (first != span.type && names_intern(&reported, text, length, err) == mixed.count)
                finding_add(&mixed, warnings, err, "'%.*s' is %s, but %s at line %zu",
                            excerpt(text, length), text, types->items[first],
                            types->items[span.type], sentence->line);
        }
    }
    firsts_free(&seen);
    names_free(&reported);
    return finding_report(&mixed, "phrases with more than one type", warnings, err);
}

bool review_labels(struct warnings *warnings, const struct corpus *corpus,
                   const struct names *types, struct error *err)
{
    return review_repeats(warnings, corpus, err) && review_phrases(warnings, corpus, types, err);
}

bool review_overlap(struct warnings *warnings, const struct corpus *corpus,
                    const struct corpus *other, struct error *err)
{
    struct finding shared = { 0 };
    struct firsts seen = { 0 };
    struct squeezed this = { 0 };
    for (size_t i = 0; i < other->count && squeeze(&this, &other->items[i], err); i++)
        first_with(&seen, this.letters.items, this.letters.count, other->items[i].line, err);
    for (size_t i = 0; i < corpus->count && squeeze(&this, &corpus->items[i], err); i++) {
        const size_t index = names_find(&seen.texts, this.letters.items, this.letters.count);
        if (index < seen.numbers.count)
            finding_add(&shared, warnings, err, "line %zu is its line %zu", corpus->items[i].line,
                        seen.numbers.items[index]);
    }
    firsts_free(&seen);
    squeezed_free(&this);
    const char *what =
        arena_format(&warnings->arena, err, "sentences that overlap with %s", other->items[0].file);
    return finding_report(&shared, what, warnings, err);
}
