/* A tokenizer's normalisers, one after another. */
#include "base/text.h"
#include "text/cutting.h"

#include <string.h>

static bool strip(struct aligned *to, const struct aligned *from, const struct normaliser *step,
                  struct error *err)
{
    size_t start = from->count, end = 0;
    for (size_t at = 0, next = 0; at < from->count; at = next)
        if (!text_is_space(text_next(from->bytes, from->count, &next))) {
            start = min_size(start, at);
            end = next;
        }
    start = step->left ? start : 0;
    return aligned_copy(to, from, start, step->right ? max_size(start, end) : from->count, err);
}

static bool join_spaces(struct aligned *to, const struct aligned *from, const char *content,
                        struct error *err)
{
    for (size_t at = 0, end = 1; at < from->count; at = end++) {
        while (end < from->count && from->bytes[at] == ' ' && from->bytes[end] == ' ')
            end++;
        if (end - at > 1 ? !aligned_add(to, content, strlen(content), from->sources[end - 1], err)
                         : !aligned_copy(to, from, at, end, err))
            return false;
    }
    return true;
}

static bool apply(struct cutting *c, const struct normaliser *step)
{
    switch (step->kind) {
    case NORMALISE_BERT:
        return bert_normalise(&c->spare, &c->text, c->tokenizer, c->err);
    case NORMALISE_CHARSMAP:
        return charsmap_apply(&c->spare, &c->text, &c->tokenizer->charsmap, c->err);
    case NORMALISE_STRIP:
        return strip(&c->spare, &c->text, step, c->err);
    default:
        return join_spaces(&c->spare, &c->text, step->content, c->err);
    }
}

bool cutting_normalise(struct cutting *c, const char *text, size_t start, size_t end)
{
    c->text.count = 0;
    if (!aligned_add_original(&c->text, text, start, end, c->err))
        return false;
    for (size_t i = 0; i < c->tokenizer->n_normalisers; i++) {
        c->spare.count = 0;
        if (!apply(c, &c->tokenizer->normalisers[i]))
            return false;
        const struct aligned before = c->text;
        c->text = c->spare;
        c->spare = before;
    }
    return true;
}
