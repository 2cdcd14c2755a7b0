/* HDF5 checkpoints, and adapters, which are checkpoints of a change to another model.
 * docs/models.md describes both. */
#pragma once

#include "base/names.h"
#include "nn/params.h"

#define CHECKPOINT_VERSION 2 /* the newest */

/* All that a checkpoint holds besides tensors and the vocabulary. */
struct checkpoint_header {
    int version;                      /* the oldest format that holds it */
    const char *config, *tokenizer;   /* JSON, with Hugging Face's keys */
    const char *objective;            /* what it was trained for */
    const char *recipe;               /* INI: the settings and data that a resumed run must share */
    size_t step;                      /* steps taken */
    double best_f1;                   /* on the dev set so far; negative if none */
    const char *head;                 /* JSON: a head's types and sizes; NULL if it has none */
    const struct params *head_params; /* when writing: that head's tensors */

    /* Only an adapter has these. */
    const char *base, *base_digest;
    size_t rank;
    bool in_bf16; /* when writing */
};

/* BERT's own tokenizer is kept as its vocabulary, and any other as the text of a tokenizer.json. An
 * adapter has neither. */
struct stored_tokenizer {
    const struct names *vocabulary;
    struct char_list json;
};

/* Replaces `path` whole or not at all. */
bool checkpoint_write(const char *path, const struct checkpoint_header *header,
                      const struct stored_tokenizer *tokenizer, const struct params *params,
                      bool with_optimizer, struct error *err);

/* An open checkpoint. Start from { 0 }. */
struct checkpoint {
    const char *path;
    struct checkpoint_header header;
    int64_t file;
    struct arena arena;
};

/* `path` must outlive it. Call checkpoint_close() whatever this returns. */
bool checkpoint_open(struct checkpoint *checkpoint, const char *path, struct error *err);
/* The same for a file that is in memory. */
bool checkpoint_open_bytes(struct checkpoint *checkpoint, const char *name, const void *bytes,
                           size_t size, struct error *err);
bool checkpoint_read_vocabulary(const struct checkpoint *checkpoint, struct names *vocabulary,
                                struct error *err);
/* The text, with a NUL after it. NULL, with no error, if the file has a vocabulary instead. */
const char *checkpoint_read_tokenizer(const struct checkpoint *checkpoint, size_t *size,
                                      struct arena *arena, struct error *err);
/* values: host, of the view's size. */
bool checkpoint_read_weight(const struct checkpoint *checkpoint, float *values,
                            const struct param *param, struct error *err);
/* Every view at once, if none is packed or borrowed. */
bool checkpoint_read_weights(const struct checkpoint *checkpoint, const struct params *params,
                             struct error *err);
bool checkpoint_read_optimizer(const struct checkpoint *checkpoint, const struct params *params,
                               struct error *err);
void checkpoint_close(struct checkpoint *checkpoint);
