#include "base/composed.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define NFC (UTF8PROC_STABLE | UTF8PROC_COMPOSE)
#define MOST_CODES 63 /* of a character that is composed; no language has longer ones */

/* A character here is a letter with its accents, as a reader sees it. */
static size_t character_end(const char *text, size_t length, size_t at)
{
    for (int32_t last = text_next(text, length, &at); at < length;) {
        size_t after = at;
        const int32_t code = text_next(text, length, &after);
        if (code < 0x80 || utf8proc_grapheme_break(last, code))
            break;
        last = code;
        at = after;
    }
    return at;
}

/* Copies the text from the last change up to byte `end`. */
static bool copy_unchanged(struct composed *composed, const char *text, size_t end,
                           struct error *err)
{
    const size_t count = composed->changes.count;
    const size_t start = count > 0 ? composed->changes.items[count - 1].end : 0;
    return char_list_append(&composed->copy, text + start, end - start, err);
}

static bool respell(struct composed *composed, const char *text, size_t start, size_t end,
                    const char *bytes, size_t length, struct error *err)
{
    struct char_list *copy = &composed->copy;
    return copy_unchanged(composed, text, start, err) &&
           char_list_append(copy, bytes, length, err) &&
           list_push(&composed->changes,
                     ((struct respelling){ start, end, copy->count - length, copy->count }), err);
}

static bool compose_character(struct composed *composed, const char *text, size_t start, size_t end,
                              struct error *err)
{
    utf8proc_int32_t codes[MOST_CODES + 1];
    const utf8proc_ssize_t count =
        utf8proc_decompose((const utf8proc_uint8_t *)text + start, (utf8proc_ssize_t)(end - start),
                           codes, MOST_CODES, NFC);
    if (count < 0 || count > MOST_CODES)
        return true;
    if (codes[0] == 0xa0 || codes[0] == 0x2007 || codes[0] == 0x202f)
        codes[0] = ' ';
    const size_t length = (size_t)utf8proc_reencode(codes, count, NFC); /* bytes, in their place */
    return (length == end - start && memcmp(codes, text + start, length) == 0) ||
           respell(composed, text, start, end, (const char *)codes, length, err);
}

bool composed_set(struct composed *composed, const char *text, size_t length, struct error *err)
{
    composed->copy.count = composed->changes.count = 0;
    for (size_t start = 0, end; start < length; start = end) {
        const bool is_escape = text[start] == TEXT_ESCAPE;
        end = is_escape ? text_escape_end(text, start + 1, length)
                        : character_end(text, length, start);
        if (is_escape ? !respell(composed, text, start, end, "", 0, err)
                      : end - start > 1 && !compose_character(composed, text, start, end, err))
            return false;
    }
    const bool has_changed = composed->changes.count > 0;
    if (has_changed && !copy_unchanged(composed, text, length, err))
        return false;
    composed->text = has_changed ? composed->copy.items : text;
    composed->length = has_changed ? composed->copy.count : length;
    return true;
}

static size_t original_byte(const struct composed *composed, size_t at, bool rounds_up)
{
    size_t n_before = 0; /* changes that start before `at`; or for a range's start, there too */
    for (size_t most = composed->changes.count; n_before < most;) {
        const size_t middle = (n_before + most) / 2;
        if (composed->changes.items[middle].composed_start < at + !rounds_up)
            n_before = middle + 1;
        else
            most = middle;
    }
    if (n_before == 0)
        return at;
    const struct respelling last = composed->changes.items[n_before - 1];
    if (at >= last.composed_end)
        return last.end + (at - last.composed_end);
    return rounds_up ? last.end : last.start;
}

void composed_restore(const struct composed *composed, size_t *start, size_t *end)
{
    *start = original_byte(composed, *start, false);
    *end = original_byte(composed, *end, true);
}

void composed_free(struct composed *composed)
{
    free(composed->copy.items);
    free(composed->changes.items);
}
