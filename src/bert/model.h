/* A tokenizer and an encoder, from a checkpoint, a Hugging Face folder or the hub, or from an
 * adapter over one of those. */
#pragma once

#include "bert/bert.h"
#include "bert/built_in.h"
#include "bert/name_head.h"
#include "store/checkpoint.h"
#include "store/hub.h"
#include "text/tokenizer.h"

#define STOCK_MODEL "intfloat/e5-small-v2" /* the base of GENERAL_MODEL */
#define DEFAULT_MODEL GENERAL_MODEL        /* for finding entities */
/* In the config.json of an exported checkpoint: what it was trained for. */
#define OBJECTIVE_KEY "exner_objective"
#define CLASSIFIER_CLASS "ForTokenClassification" /* after the stem of a family */
#define CLASSIFIER_WEIGHT "classifier.weight"
#define CLASSIFIER_BIAS "classifier.bias"
/* The `head` of a checkpoint that has a struct name_head. */
#define NAME_HEAD_DESCRIPTION "{\"kind\": \"names\"}"
/* For an adapter's name and its base's. */
#define NOT_ITS_BASE                                                                               \
    "%s: %s is not the model that this adapter was made for; if that one has "                     \
    "moved, make a new adapter with `exner adapter` and give its place as the base"
#define N_MARKERS 2 /* see markers.h */

/* Start from { 0 }. It must not move. */
struct model {
    const char *name;
    struct bert_config config; /* at full depth; n_words counts the markers */
    size_t trained_layers;     /* all of them, unless an adapter changes only the first so many */
    struct tokenizer tokenizer;
    uint32_t open_marker, close_marker; /* <e> and </e>: the last two words */
    struct bert bert;                   /* once loaded */
    struct name_head name_head;         /* likewise, if it was trained for names up to that layer */
    bool unmerged;                      /* whether loading should leave out an adapter's change */
    bool digesting;                     /* whether loading should compute `digest` */
    /* A CRC-32 of what decides the states: heads, epsilon and weights. Of the word embeddings it
     * may take only the first rows. */
    uint32_t digest;
    /* What an adapter knows its base by: a CRC-32 of each loaded tensor's first row, in hex. */
    struct char_list base_digest;

    /* The model's own file. For a folder, zero but for the objective of an exported one. */
    struct checkpoint checkpoint;
    /* The rest say where the weights come from, before any adapter changes them. */
    const char *base_name;  /* that finds them from any folder */
    struct checkpoint base; /* under an adapter, what `checkpoint` would have been; else zero */
    const char *folder;     /* NULL for a checkpoint */
    size_t n_added;         /* marker rows that the folder lacks: none if it was exported */
    struct hub_model hub;
    json_t *classifier; /* the folder's config, if that is of a token classifier */
    struct lazy_rows lazy_words;
    struct arena arena;
};

static inline bool model_is_adapter(const struct model *model)
{
    return model->checkpoint.header.base != NULL;
}

/* A checkpoint or an adapter, and so no folder. */
static inline bool model_is_trained_file(const struct model *model)
{
    return model->checkpoint.header.recipe != NULL;
}

/* A Hugging Face token classifier, whose own head can tag. */
static inline bool model_is_classifier(const struct model *model)
{
    return model->classifier && !model_is_trained_file(model);
}

/* What format 1 of checkpoints holds: a BERT with BERT's own tokenizer. */
static inline bool model_is_plain_bert(const struct model *model)
{
    return model->config.family == bert_family && tokenizer_is_plain(&model->tokenizer);
}

/* The name that finds it from any folder. It may lie in `room`. */
const char *model_whole_name(char room[PATH_MAX], const char *name);
/* Whether model_open() would take this name for a checkpoint, which needs no download. */
bool model_is_checkpoint(const char *name);
/* False if the name alone shows that the model needs examples. */
bool model_may_have_head(const char *name);
/* Reads all but the weights. Call model_free() whatever this returns. */
bool model_open(struct model *model, const char *name, struct progress progress, struct error *err);
/* The same, but an adapter goes over `base`, unless that is NULL, and not the model that it names.
 */
bool model_open_over(struct model *model, const char *name, const char *base,
                     struct progress progress, struct error *err);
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
/* The same for the weights of an adapter over the model's base. The header has its rank. */
bool model_save_adapter(const struct model *model, const struct params *adapter, const char *path,
                        struct checkpoint_header header, bool with_optimizer, struct error *err);
/* Appends the paths of the files that an open model is read from. */
bool model_list_files(struct text_list *paths, const struct model *model, struct arena *arena,
                      struct error *err);
void model_free(struct model *model);
