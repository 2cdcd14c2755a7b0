#include "data/redact.h"

#include "base/text.h"
#include "data/addresses.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIGNS "'-.:/&" /* that join the parts of a word */

/* Thai, Lao, Tibetan, Myanmar and Khmer, where a run of letters is a phrase and not a word. */
static bool is_unspaced(int32_t code)
{
    return (code >= 0xe00 && code <= 0x109f) || (code >= 0x1780 && code <= 0x17ff);
}

/* Moves to the first word that ends after byte `at`, or else to the end of the text. */
static void seek_word(struct word *word, const char *text, size_t length, size_t at)
{
    while (word->end <= at && word->start < length)
        if (!next_word_or_address(word, text, length))
            *word = (struct word){ length, length };
}

static size_t widen_left(const char *text, size_t start, size_t limit)
{
    for (size_t at = limit; at < start;)
        if (is_unspaced(text_next(text, start, &at)))
            limit = at;
    return min_size(limit, start);
}

static size_t widen_right(const char *text, size_t end, size_t limit)
{
    for (size_t at = end; at < limit && !is_unspaced(text_next(text, limit, &at));)
        end = at;
    return end;
}

/* What to blot out: entities that overlap are joined, and each grows to the edges of its words.
 * Two in one word keep a single sign between them, as in [skill]/[skill]. */
static bool find_blots(struct span_list *blots, const char *text, const struct span_list *entities,
                       struct error *err)
{
    const size_t length = strlen(text);
    struct word word = { 0 };
    for (size_t i = 0, done = 0; i < entities->count;) {
        struct span blot = entities->items[i++];
        for (; i < entities->count && entities->items[i].first < blot.end; i++) {
            const struct span other = entities->items[i];
            if (other.score > blot.score)
                blot = (struct span){ blot.first, blot.end, other.type, other.score };
            blot.end = max_size(blot.end, other.end);
        }
        seek_word(&word, text, length, blot.first);
        if (word.start >= done)
            blot.first = widen_left(text, blot.first, word.start);
        else
            blot.first = widen_left(text, blot.first, done + (strchr(SIGNS, text[done]) != NULL));
        seek_word(&word, text, length, blot.end - 1);
        size_t limit = word.start < blot.end ? word.end : blot.end;
        if (i < entities->count && entities->items[i].first < limit) {
            limit = entities->items[i].first;
            limit -= strchr(SIGNS, text[limit - 1]) != NULL;
        }
        done = blot.end = widen_right(text, blot.end, limit);
        if (!list_push(blots, blot, err))
            return false;
    }
    return true;
}

/* The same place in a text and in its spelling. */
struct place {
    size_t text, stored;
};

static struct place move_to(struct place at, size_t byte, const struct document *document)
{
    const char *text = document->sentence.text, *stored = document->stored;
    while (at.text < byte) {
        const bool is_escape = document->spelling == SPELT_JSON && stored[at.stored] == '\\';
        if (is_escape && stored[at.stored + 1] == 'u') {
            at.stored += text_next(text, byte, &at.text) > 0xffff ? 12 : 6;
            continue;
        }
        const bool is_doubled = document->spelling == SPELT_IN_QUOTED_CELL && text[at.text] == '"';
        at.stored += is_escape || is_doubled ? 2 : 1;
        at.text++;
    }
    return at;
}

static void append(struct char_list *out, const char *text, struct error *err)
{
    char_list_append(out, text, strlen(text), err);
}

static void append_spelt(struct char_list *out, const char *text, size_t length,
                         enum spelling spelling, struct error *err)
{
    for (size_t i = 0; i < length; i++) {
        char escape[8] = { text[i] };
        if (spelling == SPELT_IN_QUOTED_CELL && text[i] == '"')
            escape[1] = '"';
        if (spelling == SPELT_JSON && ((unsigned char)text[i] < ' ' || strchr("\"\\", text[i])))
            snprintf(escape, sizeof escape, "\\u%04x", (unsigned char)text[i]);
        append(out, escape, err);
    }
}

/* Whether a type's name would break a cell that has no quotes. */
static bool needs_quotes(const struct document *document, const struct span_list *blots,
                         const struct names *types)
{
    const char breakers[] = { document->delimiter, '"', '\r', '\n', '\0' };
    for (size_t i = 0; document->spelling == SPELT_IN_BARE_CELL && i < blots->count; i++)
        if (strpbrk(types->items[blots->items[i].type], breakers))
            return true;
    return false;
}

bool redact(struct char_list *out, const struct document *document,
            const struct span_list *entities, const struct names *types, struct error *err)
{
    struct span_list blots = { 0 };
    find_blots(&blots, document->sentence.text, entities, err);
    const bool adds_quotes = needs_quotes(document, &blots, types);
    const enum spelling kept = adds_quotes ? SPELT_IN_QUOTED_CELL : SPELT_PLAIN;
    append(out, document->before, err);
    append(out, adds_quotes ? "\"" : "", err);
    struct place at = { 0 };
    for (size_t i = 0; i < blots.count && !err->failed; i++) {
        const char *type = types->items[blots.items[i].type];
        const struct place start = move_to(at, blots.items[i].first, document);
        append_spelt(out, document->stored + at.stored, start.stored - at.stored, kept, err);
        append(out, "[", err);
        append_spelt(out, type, strlen(type), adds_quotes ? kept : document->spelling, err);
        append(out, "]", err);
        at = move_to(start, blots.items[i].end, document);
    }
    append_spelt(out, document->stored + at.stored, strlen(document->stored + at.stored), kept,
                 err);
    append(out, adds_quotes ? "\"" : "", err);
    append(out, document->after, err);
    free(blots.items);
    return !err->failed;
}
