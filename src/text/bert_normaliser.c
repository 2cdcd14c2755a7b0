/* BERT's rules for characters. Gazetteers follow them too, whatever the tokenizer. */
#include "base/text.h"
#include "text/cutting.h"

#include <utf8proc.h>

static bool is_punctuation(int32_t code)
{
    if (code < 0x80) /* symbols such as $ and + too */
        return (code > ' ' && code < '0') || (code > '9' && code < 'A') ||
               (code > 'Z' && code < 'a') || (code > 'z' && code < 0x7f);
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

bool bert_stands_alone(const struct tokenizer *tokenizer, int32_t code)
{
    return is_punctuation(code) ||
           (code >= 0x80 && tokenizer->split_ideographs && text_is_ideograph(code));
}

/* These vanish without splitting a word. */
static bool is_deleted(int32_t code)
{
    if (code == '\t' || code == '\n' || code == '\r')
        return false;
    const utf8proc_category_t category = utf8proc_category(code);
    return code == 0xfffd || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
           category == UTF8PROC_CATEGORY_CO;
}

/* What a code point becomes: nothing, a plain space, or itself with its accents stripped (NFD, less
 * the non-spacing marks) and each part lowered on its own. */
static size_t normalise(int32_t codes[8], int32_t code, const struct tokenizer *tokenizer)
{
    size_t count = 1, kept = 0;
    codes[0] = tokenizer->lowercase && code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code;
    if (code >= ' ' && code < 0x7f)
        return 1;
    if (is_deleted(code))
        return 0;
    if (text_is_space(code)) {
        codes[0] = ' ';
        return 1;
    }
    if (tokenizer->strip_accents) {
        count = (size_t)utf8proc_decompose_char(code, codes, 8, UTF8PROC_DECOMPOSE, NULL);
    } else if (tokenizer->lowercase && code == 0x130) { /* İ: the one capital that lowers to two */
        codes[0] = 'i';
        codes[count++] = 0x307;
    }
    for (size_t i = 0; i < count; i++)
        if (!tokenizer->strip_accents || utf8proc_category(codes[i]) != UTF8PROC_CATEGORY_MN)
            codes[kept++] = tokenizer->lowercase ? utf8proc_tolower(codes[i]) : codes[i];
    return kept;
}

bool bert_normalise(struct aligned *to, const struct aligned *from,
                    const struct tokenizer *tokenizer, struct error *err)
{
    for (size_t at = 0; at < from->count;) {
        const struct word source = from->sources[at];
        int32_t codes[8];
        const size_t count = normalise(codes, text_next(from->bytes, from->count, &at), tokenizer);
        for (size_t i = 0; i < count; i++)
            if (!aligned_add_code(to, codes[i], source, err))
                return false;
    }
    return true;
}

static void end_part(struct char_list *parts, size_t first)
{
    if (parts->count > first && parts->items[parts->count - 1] != ' ')
        parts->items[parts->count++] = ' ';
}

/* Phones and word processors put these in by themselves. */
static int32_t plain_mark(int32_t code)
{
    if (code == 0x2018 || code == 0x2019)
        return '\'';
    if (code == 0x201c || code == 0x201d)
        return '"';
    return code >= 0x2010 && code <= 0x2015 ? '-' : code;
}

bool tokenizer_normalise(const struct tokenizer *tokenizer, struct char_list *parts,
                         const char *text, size_t start, size_t end, struct error *err)
{
    const size_t first = parts->count;
    for (size_t at = start; at < end;) {
        int32_t codes[8];
        const size_t room = parts->count + 6 * COUNT(codes) + 1; /* each may get two spaces */
        if (room > parts->capacity && !list_reserve(parts, room, err))
            return false;
        if (text[at] >= 'a' && text[at] <= 'z') { /* most of a gazetteer's millions of bytes */
            parts->items[parts->count++] = text[at++];
            continue;
        }
        const size_t count = normalise(codes, plain_mark(text_next(text, end, &at)), tokenizer);
        for (size_t i = 0; i < count; i++) {
            const bool alone = bert_stands_alone(tokenizer, codes[i]);
            if (alone || codes[i] == ' ')
                end_part(parts, first);
            if (codes[i] != ' ')
                parts->count +=
                    (size_t)utf8proc_encode_char(codes[i], (uint8_t *)parts->items + parts->count);
            if (alone)
                end_part(parts, first);
        }
    }
    end_part(parts, first);
    return true;
}
