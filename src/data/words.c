#include "data/words.h"

#include "base/text.h"

#include <string.h>
#include <utf8proc.h>

enum role {
    SPACE,
    LETTER,    /* or digit */
    JOINER,    /* part of a word between letters, else alone */
    INVISIBLE, /* such as a soft hyphen: part of a word between letters, else a space */
    ALONE,
};

static enum role role_of(int32_t code)
{
    const utf8proc_category_t category = utf8proc_category(code);
    const bool kana = (code >= 0x3040 && code <= 0x30ff) || (code >= 0xff66 && code <= 0xff9f);
    if (text_is_space(code) || code == 0x200b || category == UTF8PROC_CATEGORY_CC)
        return SPACE;
    if (category == UTF8PROC_CATEGORY_CF)
        return INVISIBLE;
    if (kana || text_is_ideograph(code))
        return ALONE;
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO)
        return LETTER;
    return code == 0x2019 || (code < 0x80 && strchr("'-.:/&", code)) ? JOINER : ALONE;
}

bool character_is_blank(int32_t code)
{
    const enum role role = role_of(code);
    return role == SPACE || role == INVISIBLE;
}

/* Moves past one character as a reader sees it (a grapheme cluster), and gives its role. */
static enum role next_character(const char *text, size_t end, size_t *at)
{
    if (*at == end)
        return SPACE;
    int32_t code = text_next(text, end, at), state = 0;
    const enum role role = role_of(code);
    if (code == TEXT_ESCAPE)
        *at = text_escape_end(text, *at, end);
    for (size_t ahead = *at; role != SPACE && role != INVISIBLE && ahead < end; *at = ahead) {
        const int32_t next = text_next(text, end, &ahead);
        if (utf8proc_grapheme_break_stateful(code, next, &state) || text_is_space(next))
            break;
        code = next;
    }
    return role;
}

/* Where the word ends that has a letter just before `at`. */
static size_t word_end(const char *text, size_t at, size_t end)
{
    for (size_t ahead = at;; at = ahead) {
        enum role role = next_character(text, end, &ahead);
        if (role == JOINER || role == INVISIBLE)
            role = next_character(text, end, &ahead);
        if (role != LETTER)
            return at;
    }
}

bool word_next(struct word *word, const char *text, size_t start, size_t end)
{
    for (size_t at = start; at < end; start = at) {
        const enum role role = next_character(text, end, &at);
        if (role != SPACE && role != INVISIBLE) {
            *word = (struct word){ start, role == LETTER ? word_end(text, at, end) : at };
            return true;
        }
    }
    return false;
}

bool words_split(struct word_list *words, const char *text, size_t start, size_t end,
                 struct error *err)
{
    for (struct word word = { start, start }; word_next(&word, text, word.end, end);)
        if (!list_push(words, word, err))
            return false;
    return true;
}

bool words_exist(const char *text, size_t start, size_t end)
{
    return word_next(&(struct word){ 0 }, text, start, end);
}

bool word_is_among(const char *text, struct word word, const char *characters)
{
    const size_t length = word.end - word.start;
    return length <= 4 && text_count_code_points(text + word.start, length) == 1 &&
           memmem(characters, strlen(characters), text + word.start, length);
}

bool word_is_stop(const char *text, struct word word)
{
    return word_is_among(text, word, ".!?…。！？।؟۔։።။។");
}

enum word_shape word_shape(const char *text, struct word word)
{
    enum word_shape shape = SHAPE_NO_LETTER;
    for (size_t at = word.start; at < word.end;) {
        const bool first = at == word.start;
        const utf8proc_category_t category = utf8proc_category(text_next(text, word.end, &at));
        if (category == UTF8PROC_CATEGORY_ND)
            return SHAPE_HAS_DIGIT;
        if (shape == SHAPE_NO_LETTER && category >= UTF8PROC_CATEGORY_LU &&
            category <= UTF8PROC_CATEGORY_LO)
            shape = first && category == UTF8PROC_CATEGORY_LU ? SHAPE_CAPITALISED : SHAPE_OTHER;
    }
    return shape;
}
