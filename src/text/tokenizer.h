/* From text to the ids that an encoder takes, with offsets into the original text. It follows
 * Hugging Face's fast tokenizers, except that text never yields a special token. */
#pragma once

#include "data/corpus.h"
#include "nn/device.h"
#include "text/added_words.h"
#include "text/charsmap.h"

#define MAX_NORMALISERS 8

/* In BERT they are [UNK], [CLS], [SEP] and [MASK]. */
struct special_ids {
    uint32_t unknown, start, end;
    uint32_t mask; /* `unknown` if the vocabulary has none */
};

/* One step of a tokenizer's normalisation. */
struct normaliser {
    enum { NORMALISE_BERT, NORMALISE_CHARSMAP, NORMALISE_STRIP, NORMALISE_SPACES } kind;
    bool left, right;    /* STRIP: the ends that lose their white space */
    const char *content; /* SPACES: what stands for two or more of them */
};

/* Start from { 0 }. tokenizer_files.h reads one. */
struct tokenizer {
    const struct tokenizer_family *family;
    struct names vocabulary;
    size_t n_pieces; /* the first so many are what words are cut into; the rest were added */
    struct special_ids special;
    struct added_words raw_words, normalised_words; /* by the text that they are sought in */

    struct normaliser normalisers[MAX_NORMALISERS];
    size_t n_normalisers;
    struct charsmap charsmap;

    bool lowercase, strip_accents, split_ideographs; /* BERT's switches */
    bool prefix_space; /* whether a text is read as if a space came before it */
    bool trim_offsets; /* whether a piece's offsets leave out its spaces */
    bool drops_spaces; /* Unigram: whether any white space counts as one space */

    struct names merges;        /* BPE: "left right", the first to merge first */
    struct LIST(double) scores; /* Unigram: each piece's log-probability; -infinity if special */
    double unknown_score;
    size_t longest_piece; /* in bytes */

    /* Its tokenizer.json, to save it by: the text of `model`, and all the rest. */
    const char *model_text;
    size_t model_length;
    struct json_t *parts;
    size_t n_declared; /* tokens that it has */
    struct arena arena;
};

void tokenizer_free(struct tokenizer *tokenizer);

/* Whether it is BERT's own, which a vocabulary and three switches describe. */
static inline bool tokenizer_is_plain(const struct tokenizer *tokenizer)
{
    return !tokenizer->parts;
}

/* "WordPiece", "BPE" or "Unigram". */
const char *tokenizer_kind(const struct tokenizer *tokenizer);

/* A token's id, or the unknown one's. */
uint32_t tokenizer_id(const struct tokenizer *tokenizer, const char *token);

struct piece {
    uint32_t id;
    size_t start, end; /* bytes of the original text */
};

struct piece_list LIST(struct piece);

/* Appends the pieces of a whole text. */
bool tokenizer_split(const struct tokenizer *tokenizer, struct piece_list *pieces, const char *text,
                     struct error *err);
/* Appends those of text[start, end), as words that follow a space. */
bool tokenizer_split_words(const struct tokenizer *tokenizer, struct piece_list *pieces,
                           const char *text, size_t start, size_t end, struct error *err);

/* Appends text[start, end) as a gazetteer compares it: with the tokenizer's case and accents, and
 * cut at spaces and around punctuation, with one space after each part. Curly quotes and dashes
 * become plain ones. */
bool tokenizer_normalise(const struct tokenizer *tokenizer, struct char_list *parts,
                         const char *text, size_t start, size_t end, struct error *err);

/* A sentence as the encoder takes it: the start token, each word's pieces, and the end token. */
struct tokens {
    uint32_t *ids;
    struct range *words; /* into ids; none is empty */
    size_t n_ids, n_words;
    uint32_t *shapes; /* each word's enum word_shape */
};

/* No piece spans two words. Where pieces show spaces, a word has one before it unless it touches
 * the word before. A word that normalises to nothing becomes the unknown token, so that it can
 * still have a tag. */
bool tokenizer_sentence(const struct tokenizer *tokenizer, struct tokens *tokens,
                        const struct sentence *sentence, struct arena *arena, struct error *err);
