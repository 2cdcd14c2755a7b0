#include "text/tokenizer.h"

#include "base/json.h"
#include "data/words.h"
#include "text/cutting.h"

#include <stdlib.h>
#include <string.h>

const char *tokenizer_kind(const struct tokenizer *tokenizer)
{
    return tokenizer->family->name;
}

uint32_t tokenizer_id(const struct tokenizer *tokenizer, const char *token)
{
    const size_t id = names_find(&tokenizer->vocabulary, token, strlen(token));
    return id == NOT_FOUND ? tokenizer->special.unknown : (uint32_t)id;
}

/* What follows an added word is read as the start of a text. */
static bool cut_normalised(struct cutting *c, bool after_space)
{
    const struct tokenizer *t = c->tokenizer;
    const struct word all = { 0, c->text.count };
    struct word found;
    for (size_t at = 0; at < all.end; at = found.end, after_space = c->prefix_space) {
        const struct added_word *word =
            added_words_find(&t->normalised_words, &found, c->text.bytes, all, at);
        if ((found.start > at && !t->family->split(c, at, found.start, after_space)) ||
            (word && !cutting_emit(c, word->id, &c->text, found.start, found.end)))
            return false;
    }
    return true;
}

static void trim(struct piece *piece, const char *text)
{
    while (piece->start < piece->end && text[piece->start] == ' ')
        piece->start++;
    while (piece->start < piece->end && text[piece->end - 1] == ' ')
        piece->end--;
}

static bool cut(struct cutting *c, const char *text, struct word part, bool after_space)
{
    const struct tokenizer *t = c->tokenizer;
    const size_t before = c->pieces->count;
    struct word found;
    for (size_t at = part.start; at < part.end; at = found.end, after_space = c->prefix_space) {
        const struct added_word *word = added_words_find(&t->raw_words, &found, text, part, at);
        const struct piece piece = { word ? word->id : 0, found.start, found.end };
        if (!cutting_normalise(c, text, at, found.start) || !cut_normalised(c, after_space) ||
            (word && !list_push(c->pieces, piece, c->err)))
            return false;
    }
    for (size_t i = before; t->trim_offsets && i < c->pieces->count; i++)
        trim(&c->pieces->items[i], text);
    return true;
}

void cutting_free(struct cutting *cutting)
{
    aligned_free(&cutting->text);
    aligned_free(&cutting->spare);
    free(cutting->cuts.items);
}

static bool cut_once(struct cutting cutting, const char *text, struct word part)
{
    const bool ok = cut(&cutting, text, part, cutting.prefix_space);
    cutting_free(&cutting);
    return ok;
}

bool tokenizer_split(const struct tokenizer *tokenizer, struct piece_list *pieces, const char *text,
                     struct error *err)
{
    return cut_once(
        (struct cutting){ tokenizer, pieces, err, .prefix_space = tokenizer->prefix_space }, text,
        (struct word){ 0, strlen(text) });
}

bool tokenizer_split_words(const struct tokenizer *tokenizer, struct piece_list *pieces,
                           const char *text, size_t start, size_t end, struct error *err)
{
    return cut_once((struct cutting){ tokenizer, pieces, err, .prefix_space = true }, text,
                    (struct word){ start, end });
}

bool tokenizer_sentence(const struct tokenizer *tokenizer, struct tokens *tokens,
                        const struct sentence *sentence, struct arena *arena, struct error *err)
{
    struct piece_list pieces = { 0 };
    struct cutting cutting = { tokenizer, &pieces, err, .prefix_space = true };
    tokens->n_words = sentence->n_words;
    tokens->words = arena_alloc(arena, sentence->n_words, sizeof *tokens->words, err);
    tokens->shapes = arena_alloc(arena, sentence->n_words, sizeof *tokens->shapes, err);
    for (size_t i = 0; i < sentence->n_words && !err->failed; i++) {
        const struct word word = sentence->words[i];
        const struct piece unknown = { tokenizer->special.unknown, word.start, word.end };
        const bool after_space = i == 0 || sentence->words[i - 1].end < word.start;
        const size_t first = pieces.count;
        tokens->shapes[i] = word_shape(sentence->text, word);
        if (cut(&cutting, sentence->text, word, after_space) &&
            (pieces.count > first || list_push(&pieces, unknown, err)))
            tokens->words[i] = (struct range){ (uint32_t)first + 1, (uint32_t)pieces.count + 1 };
    }
    tokens->n_ids = pieces.count + 2;
    tokens->ids = arena_alloc(arena, tokens->n_ids, sizeof *tokens->ids, err);
    if (tokens->ids) {
        tokens->ids[0] = tokenizer->special.start;
        for (size_t i = 0; i < pieces.count; i++)
            tokens->ids[i + 1] = pieces.items[i].id;
        tokens->ids[pieces.count + 1] = tokenizer->special.end;
    }
    cutting_free(&cutting);
    free(pieces.items);
    return !err->failed;
}

void tokenizer_free(struct tokenizer *tokenizer)
{
    names_free(&tokenizer->vocabulary);
    names_free(&tokenizer->merges);
    added_words_free(&tokenizer->raw_words);
    added_words_free(&tokenizer->normalised_words);
    free(tokenizer->scores.items);
    json_decref(tokenizer->parts);
    arena_free(&tokenizer->arena);
    *tokenizer = (struct tokenizer){ 0 };
}
