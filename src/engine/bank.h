/* A bank is a file of examples, with what the encoder made of them and the settings that they were
 * used with. docs/models.md describes the format. */
#pragma once

#include "base/json.h"
#include "base/outfile.h"
#include "engine/engine.h"
#include "engine/selection.h"

#define BANK_VERSION 1

struct bank_header {
    const char *model;
    const char
        *settings; /* JSON: the scoring settings that were given, with their values as text */
    /* What made the encodings. */
    const char *precision;
    size_t layer;
    uint32_t digest;
};

/* One sentence's record in the file. Each field is one 32-bit number there. */
struct saved_sentence {
    uint32_t file, line, n_words, n_spans, n_ids;
};

/* A bank as it was read. Start from { 0 }. */
struct bank {
    struct file_version version;
    struct bank_header header;
    struct dataset examples;
    struct LIST(struct saved_sentence) sentences;
    struct LIST(uint32_t) ids;
    struct LIST(float) states, markers; /* either may be empty */
    struct arena arena;
};

/* Call bank_free() whatever this returns. */
bool bank_read(struct bank *bank, const char *path, struct error *err);
void bank_free(struct bank *bank);

/* Whether a bank can be written there. A slip of the hand must not replace some other file. */
bool bank_check_target(const char *path, struct error *err);
/* Writes the encoded examples, with the encodings that all of them have at their first tap.
 * Replaces `path` whole or not at all. `read_as` is as in struct outfile. */
bool bank_write(const char *path, struct file_version *read_as, const struct bank_header *header,
                const struct selection *examples, size_t dim, struct error *err);

/* Adds to a JSON object those of the options that were given, and that a bank keeps. */
void bank_note_settings(json_t **settings, const struct options *options);
/* Gives the options the bank's model and settings, unless they have their own. */
bool bank_suggest_settings(const struct bank *bank, struct options *options, struct error *err);

/* What a bank of this loaded engine would record of it. */
struct bank_header bank_header_of(const struct engine *engine);
/* NULL if the engine would give the bank's encodings again. Else what the bank was saved with, such
 * as "another precision". */
const char *bank_mismatch(const struct bank *bank, const struct engine *engine);
/* Gives the saved encodings to new examples that start with the bank's sentences. One whose tokens
 * have changed is left out. */
bool bank_adopt(struct example *const *examples, const struct bank *bank, const struct model *model,
                struct error *err);
