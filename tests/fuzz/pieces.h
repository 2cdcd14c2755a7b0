/* What any tokenizer must give for any text. */
#pragma once

#include "fuzz.h"
#include "text/tokenizer.h"

#include <string.h>

/* A piece may be empty: one of spaces alone, once they are trimmed from its offsets. */
static inline void check_pieces(const struct tokenizer *tokenizer, const struct sentence *sentence,
                                struct arena *arena)
{
    const size_t length = strlen(sentence->text);
    struct error err = { 0 };
    struct piece_list pieces = { 0 };
    REQUIRE(tokenizer_split(tokenizer, &pieces, sentence->text, &err), err.message);
    for (size_t i = 0, done = 0; i < pieces.count; done = pieces.items[i++].start) {
        const struct piece piece = pieces.items[i];
        REQUIRE(piece.id < tokenizer->vocabulary.count && done <= piece.start &&
                    piece.start + !tokenizer->trim_offsets <= piece.end && piece.end <= length,
                "a piece is out of place");
    }
    free(pieces.items);

    struct tokens tokens;
    REQUIRE(tokenizer_sentence(tokenizer, &tokens, sentence, arena, &err), err.message);
    size_t next = 1;
    for (size_t i = 0; i < tokens.n_words; next = tokens.words[i++].end)
        REQUIRE(tokens.words[i].first == next && tokens.words[i].end > next,
                "a word has no pieces");
    REQUIRE(next + 1 == tokens.n_ids, "a piece has no word");
}
