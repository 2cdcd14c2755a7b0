#include "base/text.h"

#include <string.h>
#include <utf8proc.h>

int32_t text_next(const char *text, size_t length, size_t *at)
{
    int32_t code = (unsigned char)text[*at];
    ssize_t size = 1;
    if (code >= 0x80)
        size = utf8proc_iterate((const uint8_t *)text + *at, (ssize_t)(length - *at), &code);
    *at += size > 0 ? (size_t)size : 1;
    return code; /* negative if invalid */
}

size_t text_count_code_points(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

size_t text_round_down(const char *text, size_t at)
{
    while ((text[at] & 0xc0) == 0x80)
        at--;
    return at;
}

size_t text_valid_length(const char *text, size_t length)
{
    size_t valid = 0;
    for (size_t at = 0; at < length; valid = at)
        if ((signed char)text[at] > 0)
            at++;
        else if (text_next(text, length, &at) <= 0)
            break;
    return valid;
}

char *text_make_valid(const char *bytes, struct arena *arena, struct error *err)
{
    const size_t length = strlen(bytes);
    char *text = arena_alloc(arena, 3 * length + 1, 1, err);
    for (size_t at = 0, used = 0; text && at < length;) {
        const int32_t code = text_next(bytes, length, &at);
        used += (size_t)utf8proc_encode_char(code < 0 ? 0xfffd : code, (uint8_t *)text + used);
    }
    return text;
}

void text_place_move(struct text_place *place, size_t start, size_t end)
{
    place->start += text_count_code_points(place->text + place->byte, start - place->byte);
    place->end = place->start + text_count_code_points(place->text + start, end - start);
    place->byte = start;
}

bool text_is_space(int32_t code)
{
    if (code <= 0x85)
        return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85;
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

bool text_is_ideograph(int32_t code)
{
    /* Extension E begins at 2B820, but the reference tokenizer starts it at 2B920. */
    static const int32_t blocks[][2] = {
        { 0x3400, 0x4dbf },   { 0x4e00, 0x9fff },   { 0xf900, 0xfaff },   { 0x20000, 0x2a6df },
        { 0x2a700, 0x2b81f }, { 0x2b920, 0x2ceaf }, { 0x2f800, 0x2fa1f },
    };
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks && code >= blocks[i][0]; i++)
        if (code <= blocks[i][1])
            return true;
    return false;
}

static bool is_trimmed(int32_t code)
{
    return text_is_space(code) || code == 0xfeff;
}

static size_t skip_range(const char *text, size_t at, size_t end, char first, char last)
{
    while (at < end && text[at] >= first && text[at] <= last)
        at++;
    return at;
}

size_t text_escape_end(const char *text, size_t at, size_t end)
{
    if (at == end)
        return at;
    if (text[at] == '[') {
        const size_t last = skip_range(text, at + 1, end, ' ', '?');
        return last < end && text[last] >= '@' && text[last] <= '~' ? last + 1 : at;
    }
    if (text[at] == ']') {
        size_t last = at;
        while (last < end && (unsigned char)text[last] >= ' ')
            last++;
        return last < end && (text[last] == '\a' || text[last] == TEXT_ESCAPE) ? last : at;
    }
    if (text[at] == '(' && at + 1 < end && (text[at + 1] == 'B' || text[at + 1] == '0'))
        return at + 2;
    return at + (text[at] == '\\');
}

void text_trim(const char *text, size_t *start, size_t *end)
{
    while (*end > *start) {
        size_t last = *end - 1;
        while (last > *start && (text[last] & 0xc0) == 0x80)
            last--;
        if (!is_trimmed(text_next(text, *end, &(size_t){ last })))
            break;
        *end = last;
    }
    for (size_t at = *start; at < *end && is_trimmed(text_next(text, *end, &at));)
        *start = at;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool text_equals_in_any_case(const char *a, const char *b)
{
    const size_t a_length = strlen(a), b_length = strlen(b);
    size_t i = 0, j = 0;
    while (i < a_length && j < b_length)
        if (utf8proc_tolower(text_next(a, a_length, &i)) !=
            utf8proc_tolower(text_next(b, b_length, &j)))
            return false;
    return i == a_length && j == b_length;
}
