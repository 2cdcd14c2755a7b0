#include "text/tokenizer.h"

#include "data/words.h"

#include <stdlib.h>
#include <string.h>

uint32_t tokenizer_id(const struct tokenizer *tokenizer, const char *token)
{
    const size_t id = names_find(&tokenizer->vocabulary, token, strlen(token));
    return id == NOT_FOUND ? tokenizer->special.unknown : (uint32_t)id;
}

bool tokenizer_split(const struct tokenizer *tokenizer, struct piece_list *pieces, const char *text,
                     size_t start, size_t end, struct error *err)
{
    return tokenizer->family->split(tokenizer, pieces, text, start, end, err);
}

bool tokenizer_normalise(const struct tokenizer *tokenizer, struct char_list *parts,
                         const char *text, size_t start, size_t end, struct error *err)
{
    return tokenizer->family->normalise(tokenizer, parts, text, start, end, err);
}

bool tokenizer_sentence(const struct tokenizer *tokenizer, struct tokens *tokens,
                        const struct sentence *sentence, struct arena *arena, struct error *err)
{
    struct piece_list pieces = { 0 };
    tokens->n_words = sentence->n_words;
    tokens->words = arena_alloc(arena, sentence->n_words, sizeof *tokens->words, err);
    tokens->shapes = arena_alloc(arena, sentence->n_words, sizeof *tokens->shapes, err);
    for (size_t i = 0; i < sentence->n_words && !err->failed; i++) {
        const struct word word = sentence->words[i];
        const struct piece unknown = { tokenizer->special.unknown, word.start, word.end };
        const size_t first = pieces.count;
        tokens->shapes[i] = word_shape(sentence->text, word);
        if (tokenizer_split(tokenizer, &pieces, sentence->text, word.start, word.end, err) &&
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
    free(pieces.items);
    return !err->failed;
}

void tokenizer_free(struct tokenizer *tokenizer)
{
    names_free(&tokenizer->vocabulary);
}
