/* BERT's tokenizer: text is cut at spaces and around punctuation, and each word takes the longest
 * pieces that fit, from its left. */
#include "base/text.h"
#include "text/cutting.h"

#include <string.h>

#define WORD_LIMIT 100 /* code points; a longer word is unknown */

/* The longest piece that begins at byte `first` of a word. Sets *end past it. */
static size_t longest_match(const struct cutting *c, struct word word, size_t first, size_t *end)
{
    char key[2 + 4 * WORD_LIMIT];
    const size_t prefix = first > word.start ? 2 : 0;
    key[0] = key[1] = '#';
    memcpy(key + prefix, c->text.bytes + first, word.end - first);
    for (*end = word.end; *end > first; *end = text_round_down(c->text.bytes, *end - 1)) {
        const size_t id = piece_find(c->tokenizer, key, prefix + *end - first);
        if (id != NOT_FOUND)
            return id;
    }
    return NOT_FOUND;
}

/* One miss makes the whole word unknown. */
static bool cut_word(struct cutting *c, struct word word)
{
    const size_t before = c->pieces->count, length = word.end - word.start;
    const bool fits = length <= WORD_LIMIT ||
                      text_count_code_points(c->text.bytes + word.start, length) <= WORD_LIMIT;
    for (size_t first = word.start, end = first; first < word.end; first = end) {
        const size_t id = fits ? longest_match(c, word, first, &end) : NOT_FOUND;
        if (id == NOT_FOUND) {
            c->pieces->count = before;
            return cutting_emit(c, c->tokenizer->special.unknown, &c->text, word.start, word.end);
        }
        if (!cutting_emit(c, id, &c->text, first, end))
            return false;
    }
    return true;
}

static bool split(struct cutting *c, size_t start, size_t end, bool after_space)
{
    (void)after_space;
    for (size_t at = start, next = start; at < end; at = next) {
        const int32_t code = text_next(c->text.bytes, end, &next);
        if (code != ' ' && !bert_stands_alone(c->tokenizer, code))
            continue;
        if (!cut_word(c, (struct word){ start, at }) ||
            (code != ' ' && !cut_word(c, (struct word){ at, next })))
            return false;
        start = next;
    }
    return cut_word(c, (struct word){ start, end });
}

const struct tokenizer_family wordpiece_family = { "WordPiece", split };
