/* What the objectives `tagger` and `gemnet` have beside the encoder: a head, and a gazetteer. */
#pragma once

#include "gemnet/head.h"
#include "text/gazetteer.h"
#include "train/source.h"

/* Start from { 0 }. It must not move. */
struct supervision {
    struct head head;
    bool inherited; /* the head is the starting checkpoint's, not a new one */
    size_t *labels; /* the head's number for each of the source's types */
    struct gazetteer gazetteer;
    struct span_list *matches; /* of each of the source's sentences */
    size_t n_sentences;
    size_t n_listed; /* mentions that the gazetteer has, under any type */
    struct arena arena;
};

/* Reads the gazetteers and settles the head's shape. A checkpoint's head is kept if it has the
 * settings' shape and all of the types. Call supervision_free() whatever this returns. */
bool supervision_load(struct supervision *supervision, const struct source *source,
                      const struct model *model, const struct train_settings *settings,
                      struct error *err);
/* Gives the head its weights, ready for training. */
bool supervision_start(struct supervision *supervision, struct model *model, size_t seed,
                       struct error *err);
/* Folds the types and the matches into a running hash. */
uint64_t supervision_hash(uint64_t hash, const struct supervision *supervision);
void supervision_free(struct supervision *supervision);
