/* From text to the ids that an encoder takes, with offsets into the original text. Text never
 * yields a special token. */
#pragma once

#include "data/corpus.h"
#include "nn/device.h"

/* In BERT they are [UNK], [CLS], [SEP] and [MASK]. */
struct special_ids {
    uint32_t unknown, start, end;
    uint32_t mask; /* `unknown` if the vocabulary has none */
};

/* Start from { 0 }. tokenizer_files.h reads one. */
struct tokenizer {
    const struct tokenizer_family *family;
    struct names vocabulary;
    struct special_ids special;
    bool lowercase, strip_accents, split_ideographs;
};

void tokenizer_free(struct tokenizer *tokenizer);

/* A token's id, or the unknown one's. */
uint32_t tokenizer_id(const struct tokenizer *tokenizer, const char *token);

struct piece {
    uint32_t id;
    size_t start, end; /* bytes of the original text */
};

struct piece_list LIST(struct piece);

/* Appends the pieces of text[start, end). */
bool tokenizer_split(const struct tokenizer *tokenizer, struct piece_list *pieces, const char *text,
                     size_t start, size_t end, struct error *err);

/* Appends text[start, end) as the vocabulary sees it: normalised, and cut at spaces and around
 * punctuation, with one space after each part. Curly quotes and dashes become plain ones. */
bool tokenizer_normalise(const struct tokenizer *tokenizer, struct char_list *parts,
                         const char *text, size_t start, size_t end, struct error *err);

/* Those two functions are all that one kind of tokenizer provides. */
struct tokenizer_family {
    __typeof__(tokenizer_split) *split;
    __typeof__(tokenizer_normalise) *normalise;
};

/* A sentence as the encoder takes it: the start token, each word's pieces, and the end token. */
struct tokens {
    uint32_t *ids;
    struct range *words; /* into ids; none is empty */
    size_t n_ids, n_words;
    uint32_t *shapes; /* each word's enum word_shape */
};

/* A word that normalises to nothing becomes the unknown token, so that it can still have a tag. */
bool tokenizer_sentence(const struct tokenizer *tokenizer, struct tokens *tokens,
                        const struct sentence *sentence, struct arena *arena, struct error *err);
