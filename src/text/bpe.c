/* RoBERTa's tokenizer, byte-level BPE: text is cut into runs of one kind of character, each byte of
 * a run starts as a piece, and neighbours merge in the order of a list. */
#include "base/text.h"
#include "text/cutting.h"

#include <string.h>
#include <utf8proc.h>

/* Merging is quadratic, so a run of more bytes is merged in parts. */
#define RUN_LIMIT ((size_t)2048)

enum kind { LETTER, NUMBER, SPACE, OTHER };

static enum kind next_kind(const struct aligned *text, size_t *at)
{
    const int32_t code = text_next(text->bytes, text->count, at);
    const utf8proc_category_t category = utf8proc_category(code);
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO)
        return LETTER;
    if (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO)
        return NUMBER;
    return text_is_space(code) ? SPACE : OTHER;
}

/* GPT-2's pattern:  's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+ */
static size_t run_end(const struct aligned *text, size_t start)
{
    static const char *const endings[] = { "'s", "'t", "'re", "'ve", "'m", "'ll", "'d" };
    for (size_t i = 0; text->bytes[start] == '\'' && i < COUNT(endings); i++) {
        const size_t length = strlen(endings[i]);
        if (start + length <= text->count && memcmp(text->bytes + start, endings[i], length) == 0)
            return start + length;
    }
    size_t end = start + (text->bytes[start] == ' ' && start + 1 < text->count), last = end;
    const enum kind kind = next_kind(text, &end);
    for (size_t next = end; end < text->count && next_kind(text, &next) == kind; end = next)
        last = end;
    /* White space leaves its last character to what follows. */
    return kind == SPACE && end < text->count && last > start ? last : end;
}

/* The vocabulary spells a byte as a visible character: itself if it is one in Latin-1, and else the
 * next from U+0100 on. */
static int32_t stand_in(unsigned char byte)
{
    if (byte <= ' ')
        return 0x100 + byte;
    if (byte >= 0x7f && byte <= 0xa0)
        return 0x121 + (byte - 0x7f);
    return byte == 0xad ? 0x143 : byte;
}

struct run {
    const struct tokenizer *tokenizer;
    char spelling[2 * RUN_LIMIT];
    struct symbol {
        uint16_t byte, at;    /* where it starts in the run, and in the spelling */
        uint32_t rank;        /* of its merge with the next; UINT32_MAX if there is none */
    } symbols[RUN_LIMIT + 1]; /* one more marks the end */
    size_t count;
};

static void rank_pair(struct run *run, size_t i)
{
    struct symbol *left = &run->symbols[i];
    left->rank = UINT32_MAX;
    if (i + 1 >= run->count)
        return;
    char key[sizeof run->spelling + 1];
    const size_t n_left = left[1].at - left->at, n_right = left[2].at - left[1].at;
    memcpy(key, run->spelling + left->at, n_left);
    key[n_left] = ' ';
    memcpy(key + n_left + 1, run->spelling + left[1].at, n_right);
    left->rank = (uint32_t)names_find(&run->tokenizer->merges, key, n_left + 1 + n_right);
}

static void merge_all(struct run *run)
{
    struct symbol *symbols = run->symbols;
    for (size_t i = 0; i < run->count; i++)
        rank_pair(run, i);
    while (run->count > 1) {
        size_t best = 0;
        for (size_t i = 1; i < run->count; i++)
            best = symbols[i].rank < symbols[best].rank ? i : best;
        if (symbols[best].rank == UINT32_MAX)
            return;
        memmove(symbols + best + 1, symbols + best + 2, (--run->count - best) * sizeof *symbols);
        rank_pair(run, best);
        if (best > 0)
            rank_pair(run, best - 1);
    }
}

static bool cut_run(struct cutting *c, const struct aligned *text, size_t start, size_t end)
{
    struct run run;
    run.tokenizer = c->tokenizer;
    run.count = end - start;
    for (size_t i = 0, at = 0; i <= run.count; i++) {
        run.symbols[i] = (struct symbol){ .byte = (uint16_t)i, .at = (uint16_t)at };
        if (i < run.count)
            at += (size_t)utf8proc_encode_char(stand_in((unsigned char)text->bytes[start + i]),
                                               (uint8_t *)run.spelling + at);
    }
    merge_all(&run);
    for (const struct symbol *s = run.symbols; s < run.symbols + run.count; s++) {
        const size_t id = piece_find(c->tokenizer, run.spelling + s->at, s[1].at - s->at);
        if (!cutting_emit(c, id == NOT_FOUND ? c->tokenizer->special.unknown : id, text,
                          start + s->byte, start + s[1].byte))
            return false;
    }
    return true;
}

static bool split(struct cutting *c, size_t start, size_t end, bool after_space)
{
    struct aligned *text = &c->spare;
    text->count = 0;
    if (!aligned_add(text, " ", after_space && c->text.bytes[start] != ' ', c->text.sources[start],
                     c->err) ||
        !aligned_copy(text, &c->text, start, end, c->err))
        return false;
    for (size_t at = 0, stop; at < text->count; at = stop)
        for (stop = run_end(text, at); at < stop; at += RUN_LIMIT)
            if (!cut_run(c, text, at, min_size(stop, at + RUN_LIMIT)))
                return false;
    return true;
}

const struct tokenizer_family bpe_family = { "BPE", split };
