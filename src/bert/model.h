/* A tokenizer and an encoder, from a checkpoint, a Hugging Face folder or the hub. */
#pragma once

#include "bert/bert.h"
#include "bert/name_head.h"
#include "store/checkpoint.h"
#include "store/hub.h"
#include "store/safetensors.h"
#include "text/tokenizer.h"

#define DEFAULT_MODEL "intfloat/e5-small-v2"
/* In the config.json of an exported checkpoint: what it was trained for. */
#define OBJECTIVE_KEY "exner_objective"
/* The `head` of a checkpoint that has a struct name_head. */
#define NAME_HEAD_DESCRIPTION "{\"kind\": \"names\"}"
#define N_MARKERS 2 /* see markers.h */

/* Start from { 0 }. It must not move. */
struct model {
    const char *name;
    struct bert_config config; /* at full depth; n_words counts the markers */
    struct tokenizer tokenizer;
    uint32_t open_marker, close_marker; /* <e> and </e>: the last two words */
    struct bert bert;                   /* once loaded */
    struct name_head name_head;         /* likewise, if it was trained for names up to that layer */
    bool digesting;                     /* whether loading should compute `digest` */
    uint32_t digest; /* a CRC-32 of all that decides the states: heads, epsilon, weights */

    struct checkpoint checkpoint; /* for a folder, zero but for the objective of an exported one */
    const char *folder;           /* NULL for a checkpoint */
    size_t n_added;               /* marker rows that the folder lacks: none if it was exported */
    struct hub_model hub;
    struct mapped_tensor mapped_words;
};

/* Whether model_open() would take this name for a checkpoint, which needs no download. */
bool model_is_checkpoint(const char *name);
/* Reads all but the weights. Call model_free() whatever this returns. */
bool model_open(struct model *model, const char *name, struct progress progress, struct error *err);
/* The same for a model that will get random weights: it may lack a vocabulary, and then takes each
 * word as one token. */
bool model_open_shape(struct model *model, const char *name, struct progress progress,
                      struct error *err);
/* Whether it was trained to match words with the names of types. */
bool model_knows_names(const struct model *model);
/* Downloads the weights now, if model_load() would have to. */
bool model_fetch(struct model *model, struct error *err);
/* Loads the embeddings and the first n_layers layers. */
bool model_load(struct model *model, const struct device *dev, size_t n_layers,
                enum weight_form form, struct error *err);
/* Saves the loaded layers. Fills in the header's config and tokenizer. */
bool model_save(const struct model *model, const char *path, struct checkpoint_header header,
                bool with_optimizer, struct error *err);
void model_free(struct model *model);

/* Mapped weights change with their file, so a long job asks this before each piece of work. */
bool model_check_files(const struct model *model, struct error *err);
