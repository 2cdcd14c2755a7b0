#include "text/wordpiece.h"

#include "base/text.h"

#include <string.h>
#include <utf8proc.h>

#define WORD_LIMIT 100 /* code points; a longer word is [UNK] */

/* The normalised word being gathered, and where each of its code points came from. */
struct splitter {
    const struct tokenizer *tokenizer;
    struct piece_list *pieces;
    struct error *err;
    char bytes[4 * WORD_LIMIT];
    size_t starts[WORD_LIMIT + 1]; /* in `bytes` */
    struct word sources[WORD_LIMIT], whole;
    size_t count; /* may pass WORD_LIMIT */
};

/* The longest token that begins at code point `first`. Sets *end past it. */
static size_t longest_match(const struct splitter *s, size_t first, size_t *end)
{
    char key[2 + sizeof s->bytes] = "##";
    const size_t prefix = first > 0 ? 2 : 0, start = s->starts[first];
    memcpy(key + prefix, s->bytes + start, s->starts[s->count] - start);
    for (*end = s->count; *end > first; --*end) {
        const size_t id =
            names_find(&s->tokenizer->vocabulary, key, prefix + s->starts[*end] - start);
        if (id != NOT_FOUND)
            return id;
    }
    return NOT_FOUND;
}

/* Cuts the gathered word into pieces. One miss makes the whole of it [UNK]. */
static bool end_word(struct splitter *s)
{
    const size_t before = s->pieces->count;
    for (size_t first = 0, end = 0; first < s->count; first = end) {
        const size_t id = s->count <= WORD_LIMIT ? longest_match(s, first, &end) : NOT_FOUND;
        struct piece piece = { s->tokenizer->special.unknown, s->whole.start, s->whole.end };
        if (id == NOT_FOUND) {
            s->pieces->count = before;
            end = s->count;
        } else {
            piece =
                (struct piece){ (uint32_t)id, s->sources[first].start, s->sources[end - 1].end };
        }
        if (!list_push(s->pieces, piece, s->err))
            return false;
    }
    s->count = 0;
    return true;
}

static bool is_punctuation(int32_t code)
{
    if (code < 0x80) /* symbols such as $ and + too */
        return (code > ' ' && code < '0') || (code > '9' && code < 'A') ||
               (code > 'Z' && code < 'a') || (code > 'z' && code < 0x7f);
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

static bool stands_alone(const struct tokenizer *tokenizer, int32_t code)
{
    return is_punctuation(code) ||
           (code >= 0x80 && tokenizer->split_ideographs && text_is_ideograph(code));
}

/* Takes one normalised code point. */
static bool add_code(struct splitter *s, int32_t code, struct word source)
{
    const bool alone = stands_alone(s->tokenizer, code);
    if (alone && !end_word(s))
        return false;
    if (s->count < WORD_LIMIT) {
        const size_t at = s->starts[s->count];
        s->starts[s->count + 1] = at + (size_t)utf8proc_encode_char(code, (uint8_t *)s->bytes + at);
        s->sources[s->count] = source;
    }
    if (s->count++ == 0)
        s->whole.start = source.start;
    s->whole.end = source.end;
    return !alone || end_word(s);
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

static bool split(const struct tokenizer *tokenizer, struct piece_list *pieces, const char *text,
                  size_t start, size_t end, struct error *err)
{
    struct splitter s = { .tokenizer = tokenizer, .pieces = pieces, .err = err };
    for (size_t at = start; at < end && !err->failed;) {
        struct word source = { .start = at };
        int32_t codes[8];
        const size_t count = normalise(codes, text_next(text, end, &at), tokenizer);
        source.end = at;
        for (size_t i = 0; i < count; i++)
            codes[i] == ' ' ? end_word(&s) : add_code(&s, codes[i], source);
    }
    return !err->failed && end_word(&s);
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

static bool write_parts(const struct tokenizer *tokenizer, struct char_list *parts,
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
            const bool alone = stands_alone(tokenizer, codes[i]);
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

const struct tokenizer_family wordpiece_family = { split, write_parts };

bool wordpiece_finish(struct tokenizer *tokenizer, struct error *err)
{
    struct special_ids *special = &tokenizer->special;
    const char *const names[] = { "[UNK]", "[CLS]", "[SEP]" };
    uint32_t *const ids[] = { &special->unknown, &special->start, &special->end };
    for (size_t i = 0; i < COUNT(names); i++) {
        const size_t id = names_find(&tokenizer->vocabulary, names[i], strlen(names[i]));
        if (id == NOT_FOUND)
            return error_set(err, ERROR_MODEL,
                             "the vocabulary has no %s; give BERT's WordPiece one", names[i]);
        *ids[i] = (uint32_t)id;
    }
    special->mask = tokenizer_id(tokenizer, "[MASK]");
    tokenizer->family = &wordpiece_family;
    return true;
}
