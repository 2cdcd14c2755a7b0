/* BERT's tokenizer, with offsets into the original text. It follows Hugging Face's fast one, except
 * that text never yields a special token: a literal "[SEP]" is punctuation and letters. */
#pragma once

#include "data/corpus.h"
#include "nn/device.h"

/* Start from { 0 }, fill `vocabulary` and the switches, then call wordpiece_finish(). */
struct wordpiece {
    struct names vocabulary;
    bool lowercase, strip_accents, split_ideographs;
    uint32_t unknown, cls, sep;
};

/* Finds the special tokens. */
bool wordpiece_finish(struct wordpiece *tokenizer, struct error *err);
/* A token's id, or that of [UNK]. */
uint32_t wordpiece_id(const struct wordpiece *tokenizer, const char *token);

struct piece {
    uint32_t id;
    size_t start, end; /* bytes of the original text */
};

struct piece_list LIST(struct piece);

/* Appends the pieces of text[start, end). */
bool wordpiece_split(const struct wordpiece *tokenizer, struct piece_list *pieces, const char *text,
                     size_t start, size_t end, struct error *err);

/* Appends text[start, end) as the vocabulary sees it: normalised, and cut at spaces and around
 * punctuation, with one space after each part. Curly quotes and dashes become plain ones. */
bool wordpiece_normalise(const struct wordpiece *tokenizer, struct char_list *parts,
                         const char *text, size_t start, size_t end, struct error *err);

/* A sentence as the encoder takes it: [CLS], each word's pieces, [SEP]. */
struct tokens {
    uint32_t *ids;
    struct range *words; /* into ids; none is empty */
    size_t n_ids, n_words;
    uint32_t *shapes; /* each word's enum word_shape */
};

/* A word that normalises to nothing becomes [UNK], so that it can still have a tag. */
bool wordpiece_sentence(const struct wordpiece *tokenizer, struct tokens *tokens,
                        const struct sentence *sentence, struct arena *arena, struct error *err);
