/* XLM-R's tokenizer, SentencePiece's Unigram: a word starts with a mark for its space, and is cut
 * into the pieces whose scores have the largest sum. */
#include "base/text.h"
#include "text/cutting.h"

#include <math.h>

#define SPACE_MARK 0x2581 /* ▁ */

static void offer(struct best_cut *cuts, size_t start, size_t end, size_t id, double score)
{
    if (cuts[start].score + score > cuts[end].score)
        cuts[end] = (struct best_cut){ cuts[start].score + score, start, (uint32_t)id };
}

static size_t next_character(const struct aligned *word, size_t at)
{
    do
        at++;
    while (at < word->count && (word->bytes[at] & 0xc0) == 0x80);
    return at;
}

/* Viterbi. A character that is no piece may be the unknown one. */
static void find_cuts(struct best_cut *cuts, const struct aligned *word, const struct tokenizer *t)
{
    for (size_t i = 0; i <= word->count; i++)
        cuts[i] = (struct best_cut){ i > 0 ? -INFINITY : 0, 0, t->special.unknown };
    for (size_t start = 0, second; start < word->count; start = second) {
        const size_t limit = min_size(word->count, start + t->longest_piece);
        bool is_piece = false;
        second = next_character(word, start);
        for (size_t end = second; end <= limit; end = next_character(word, end)) {
            const size_t id = piece_find(t, word->bytes + start, end - start);
            if (id != NOT_FOUND && isfinite(t->scores.items[id])) {
                offer(cuts, start, end, id, t->scores.items[id]);
                is_piece |= end == second;
            }
        }
        if (!is_piece)
            offer(cuts, start, second, t->special.unknown, t->unknown_score);
    }
}

static void reverse(struct piece *pieces, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        const struct piece piece = pieces[i];
        pieces[i] = pieces[count - 1 - i];
        pieces[count - 1 - i] = piece;
    }
}

/* Emits the word that `spare` holds, and empties that. Unknown pieces in a row become one. */
static bool cut_word(struct cutting *c)
{
    struct aligned *word = &c->spare;
    const size_t before = c->pieces->count, unknown = c->tokenizer->special.unknown;
    if (word->count == 0 || !list_reserve(&c->cuts, word->count + 1, c->err))
        return !c->err->failed;
    const struct best_cut *cuts = c->cuts.items;
    find_cuts(c->cuts.items, word, c->tokenizer);
    for (size_t end = word->count, start; end > 0; end = start) {
        start = cuts[end].start;
        while (cuts[end].id == unknown && start > 0 && cuts[start].id == unknown)
            start = cuts[start].start;
        if (!cutting_emit(c, cuts[end].id, word, start, end))
            return false;
    }
    reverse(c->pieces->items + before, c->pieces->count - before);
    word->count = 0;
    return true;
}

static bool split(struct cutting *c, size_t start, size_t end, bool after_space)
{
    struct aligned *word = &c->spare;
    word->count = 0;
    for (size_t at = start, next = start; at < end && !c->err->failed; at = next) {
        const int32_t code = text_next(c->text.bytes, end, &next);
        const bool is_mark = code == ' ' || code == SPACE_MARK;
        if (c->tokenizer->drops_spaces && text_is_space(code)) {
            after_space = true;
            continue;
        }
        if ((after_space || is_mark) && cut_word(c))
            aligned_add_code(word, SPACE_MARK, c->text.sources[at], c->err);
        if (!is_mark)
            aligned_copy(word, &c->text, at, next, c->err);
        after_space = false;
    }
    return !c->err->failed && cut_word(c);
}

const struct tokenizer_family unigram_family = { "Unigram", split };
