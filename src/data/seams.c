#include "data/seams.h"

#include "base/text.h"

#include <string.h>
#include <utf8proc.h>

#define MOST_INNER_BYTES 100 /* a longer part is no stem with an ending */
#define SYLLABLE_BYTES ((size_t)3)

/* The longest come first. */
static const char *const particles[] = {
    "에서는", "에서도", "에게는", "으로는", "입니다", "에서", "에게", "한테", "으로", "까지",
    "부터",   "보다",   "처럼",   "에는",   "에도",   "이다", "이랑", "은",   "는",   "이",
    "가",     "을",     "를",     "의",     "에",     "와",   "과",   "로",   "도",
};

static bool between(int32_t code, int32_t first, int32_t last)
{
    return code >= first && code <= last;
}

static bool is_accent(int32_t code)
{
    return code >= 0x300 &&
           between((int32_t)utf8proc_category(code), UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

static enum part_kind kind_of(int32_t code)
{
    const utf8proc_category_t category = utf8proc_category(code);
    if (between((int32_t)category, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO))
        return PART_DIGITS;
    if (category == UTF8PROC_CATEGORY_LL)
        return PART_LOWER;
    if (category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LT)
        return PART_INITIAL;
    if (category != UTF8PROC_CATEGORY_LM && category != UTF8PROC_CATEGORY_LO)
        return PART_NONE;
    /* Thai and Lao; Myanmar; Khmer; the Tai scripts */
    if (between(code, 0xe00, 0xeff) || between(code, 0x1000, 0x109f) ||
        between(code, 0x1780, 0x17ff) || between(code, 0x1950, 0x1aaf))
        return PART_UNSPACED;
    return between(code, 0xac00, 0xd7a3) ? PART_HANGUL : PART_CASELESS;
}

/* Thai and Lao write some vowels before their consonant, and Khmer and Myanmar stack consonants. */
static bool binds(int32_t code, int32_t next)
{
    return between(code, 0xe40, 0xe44) || between(code, 0xec0, 0xec4) || code == 0x17d2 ||
           code == 0x1039 || next == 0xe33 || next == 0xeb3;
}

/* What a part becomes by taking one more letter. PART_NONE if it cannot. */
static enum part_kind grown(enum part_kind part, int32_t last, int32_t code)
{
    const enum part_kind kind = kind_of(code);
    if (kind == PART_LOWER &&
        (part == PART_INITIAL || part == PART_CAPITALS || part == PART_CAPITALISED))
        return PART_CAPITALISED;
    if (kind == PART_INITIAL && (part == PART_INITIAL || part == PART_CAPITALS))
        return PART_CAPITALS;
    return kind == part && (kind != PART_UNSPACED || binds(last, code)) ? kind : PART_NONE;
}

/* Takes a particle off the end of a run of Hangul, which must keep two syllables or none. */
static struct part less_particle(const char *text, struct part run, bool follows_part)
{
    const size_t length = run.end - run.start;
    for (size_t i = 0; i < COUNT(particles); i++) {
        const size_t size = strlen(particles[i]);
        if (size > length || memcmp(text + run.end - size, particles[i], size) != 0)
            continue;
        if (size == length && follows_part)
            return (struct part){ run.start, run.end, PART_PARTICLE };
        if (size + 2 * SYLLABLE_BYTES <= length)
            return (struct part){ run.start, run.end - size, PART_HANGUL };
    }
    return run;
}

/* The first from `at` on. If there is none, it is empty and at the word's end. */
static struct part find_part(const char *text, struct word word, size_t at)
{
    struct part part = { at, at, PART_NONE };
    int32_t last = 0;
    while (part.kind == PART_NONE && (part.start = part.end) < word.end)
        part.kind = kind_of(last = text_next(text, word.end, &part.end));
    for (size_t ahead = part.end; ahead < word.end; part.end = ahead) {
        const int32_t code = text_next(text, word.end, &ahead);
        const enum part_kind kind = is_accent(code) ? part.kind : grown(part.kind, last, code);
        if (kind == PART_NONE)
            break;
        part.kind = kind;
        last = code;
    }
    return part.kind == PART_HANGUL && part.end == word.end
               ? less_particle(text, part, part.start > word.start)
               : part;
}

enum part_kind word_first_kind(const char *text, struct word word)
{
    return find_part(text, word, word.start).kind;
}

static char joiner_of(const char *text, size_t start, size_t end)
{
    for (size_t at = start; at < end;) {
        const int32_t code = text_next(text, end, &at);
        if (code < 0x80 || code == 0x2019)
            return (char)(code < 0x80 ? code : '\'');
    }
    return start < end ? '~' : '\0';
}

static bool is_capitalised(struct part part)
{
    return part.kind == PART_CAPITALISED || part.kind == PART_CAPITALS;
}

/* Of letters, and more than one byte of them. */
static bool is_wordlike(struct part part)
{
    return part.kind != PART_DIGITS && part.end - part.start > 1;
}

static enum lean lean_at_apostrophe(const char *text, const struct seam *seam)
{
    const struct part left = seam->left, right = seam->right;
    if (seam->start > left.end) /* l'Italie */
        return left.kind == PART_LOWER && left.start == seam->word.start && is_capitalised(right)
                   ? LEAN_CUT
                   : LEAN_WHOLE;
    if (right.end - right.start == 1 && (text[right.start] == 's' || text[right.start] == 'S'))
        return LEAN_CUT_FIRMLY;
    /* Ankara'da */
    return is_capitalised(left) && right.kind == PART_LOWER ? LEAN_CUT : LEAN_WHOLE;
}

static enum lean lean_of(const char *text, const struct seam *seam)
{
    const struct part left = seam->left, right = seam->right;
    if (left.kind == PART_UNSPACED || right.kind == PART_UNSPACED)
        return LEAN_CUT_FIRMLY;
    bool cut = right.kind == PART_PARTICLE;
    switch (seam->joiner) {
    case '\'':
        return lean_at_apostrophe(text, seam);
    case '-': /* London-based */
        cut = is_capitalised(left) && right.kind == PART_LOWER && right.end - right.start > 2;
        break;
    case '/': /* Java/Python */
        cut = is_wordlike(left) && is_wordlike(right);
        break;
    case ':': /* DUE:09/09 */
        cut = is_wordlike(left);
        break;
    case '.': /* Munich.Peter */
        cut = left.kind != PART_INITIAL && right.kind == PART_CAPITALISED;
        break;
    default:
        break;
    }
    return cut ? LEAN_CUT : LEAN_WHOLE;
}

static bool next_inner(struct seam_walk *walk, struct seam *seam)
{
    const struct part part = walk->part;
    if (!walk->wants_inner || part.end - part.start > MOST_INNER_BYTES || walk->at == part.end)
        return false;
    text_next(walk->text, part.end, &walk->at);
    const size_t at = walk->at;
    *seam = (struct seam){ .word = walk->word,
                           .left = { part.start, at, part.kind },
                           .right = { at, part.end, part.kind },
                           .start = at,
                           .end = at,
                           .is_inner = true };
    return at < part.end;
}

bool seam_next(struct seam_walk *walk, struct seam *seam)
{
    if (!walk->started) {
        walk->part = find_part(walk->text, walk->word, walk->word.start);
        walk->at = walk->part.start;
        walk->started = true;
    }
    if (next_inner(walk, seam))
        return true;
    const struct part left = walk->part, right = find_part(walk->text, walk->word, left.end);
    const char joiner = joiner_of(walk->text, left.end, right.start);
    if (right.kind == PART_NONE && (joiner != '.' || left.kind == PART_NONE))
        return false;
    *seam = (struct seam){ walk->word, left, right, left.end, right.start, .joiner = joiner };
    if (joiner == '\'') {
        seam->start = seam->end = walk->owes_apostrophe ? right.start : left.end;
        walk->owes_apostrophe = !walk->owes_apostrophe;
    }
    seam->lean = lean_of(walk->text, seam);
    if (!walk->owes_apostrophe) {
        walk->part = right;
        walk->at = right.start;
    }
    return true;
}

bool word_has_seam_at(const char *text, struct word word, size_t byte)
{
    struct seam_walk walk = { text, word, .wants_inner = false };
    for (struct seam seam; seam_next(&walk, &seam) && seam.start <= byte;)
        if (seam.start == byte || seam.end == byte)
            return true;
    return false;
}
