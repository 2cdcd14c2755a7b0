/* An example bank in a file: the examples, and what the encoder made of them. docs/models.md
 * describes the format. */
#pragma once

#include "infer/bank.h"

#define BANK_VERSION 1

struct bank_header {
    const char *model;
    const char *flags; /* JSON: the scoring flags that were given, with their values as text */
    /* What made the encodings. */
    const char *precision;
    size_t layer;
    uint32_t digest;
};

/* Writes all the examples with the encodings that all have. The bank's encoder has one tap.
 * Replaces `path` whole or not at all. */
bool bank_file_write(const char *path, const struct bank_header *header, const struct bank *bank,
                     const struct names *types, struct error *err);
/* So that a slip of the hand cannot replace some other file. */
bool bank_file_check_target(const char *path, struct error *err);

/* Start from { 0 }. */
struct saved_bank {
    struct bank_header header; /* its texts live as long as the corpus */
    struct LIST(struct saved_sentence) sentences;
    struct LIST(uint32_t) ids;
    struct LIST(float) states, supports; /* either may be empty */
    struct arena arena;                  /* of those lists */
};

/* Fills an empty corpus and its types. Call saved_bank_free() whatever this returns. */
bool bank_file_read(struct saved_bank *saved, struct corpus *corpus, struct names *types,
                    const char *path, struct error *err);
/* Lends the saved encodings to a bank whose corpus starts with those sentences, for as long as
 * `saved` lives. The caller has checked the header. A sentence whose tokens have changed is left
 * out. */
bool bank_adopt(struct bank *bank, const struct saved_bank *saved, struct error *err);
void saved_bank_free(struct saved_bank *saved);
