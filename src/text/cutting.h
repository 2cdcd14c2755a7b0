/* The stages of a tokenizer. Private to src/text. Text is cut at its added words, normalised, cut
 * at the added words of that form, and what remains goes to the tokenizer's family. */
#pragma once

#include "text/aligned.h"
#include "text/tokenizer.h"

/* Unigram: the best way to cut a word up to some byte. Its last piece starts at `start`. */
struct best_cut {
    double score;
    size_t start;
    uint32_t id;
};

/* The work on one text. Start from { tokenizer, pieces, err, prefix_space }. */
struct cutting {
    const struct tokenizer *tokenizer;
    struct piece_list *pieces;
    struct error *err;
    bool prefix_space;          /* whether what follows an added word is read as if after a space */
    struct aligned text, spare; /* normalised, and room for a stage to rewrite some of it */
    struct LIST(struct best_cut) cuts;
};

void cutting_free(struct cutting *cutting);
/* Sets cutting->text to text[start, end), normalised. */
bool cutting_normalise(struct cutting *cutting, const char *text, size_t start, size_t end);

/* Appends the piece that stands for bytes [start, end) of `text`. */
static inline bool cutting_emit(struct cutting *cutting, size_t id, const struct aligned *text,
                                size_t start, size_t end)
{
    const struct piece piece = { (uint32_t)id, text->sources[start].start,
                                 text->sources[end - 1].end };
    return list_push(cutting->pieces, piece, cutting->err);
}

/* The id of a piece, or NOT_FOUND. */
static inline size_t piece_find(const struct tokenizer *tokenizer, const char *bytes, size_t length)
{
    const size_t id = names_find(&tokenizer->vocabulary, bytes, length);
    return id < tokenizer->n_pieces ? id : NOT_FOUND;
}

struct tokenizer_family {
    const char *name; /* in tokenizer.json */
    /* Emits the pieces of cutting->text[start, end), which is not empty. */
    bool (*split)(struct cutting *cutting, size_t start, size_t end, bool after_space);
};

extern const struct tokenizer_family wordpiece_family, bpe_family, unigram_family;

/* Appends `from` as BERT sees it. Each kind of white space becomes a plain space. */
bool bert_normalise(struct aligned *to, const struct aligned *from,
                    const struct tokenizer *tokenizer, struct error *err);
/* Whether a normalised character is a word by itself. */
bool bert_stands_alone(const struct tokenizer *tokenizer, int32_t code);
