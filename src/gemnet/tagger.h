/* Finding entities with a trained head, and with whatever gazetteer is at hand. */
#pragma once

#include "bert/encoder.h"
#include "bert/model.h"
#include "data/metrics.h"
#include "gemnet/head_pass.h"
#include "text/gazetteer.h"

/* What became of one sentence. */
struct tagging {
    struct span_list found, matches;
    struct float_list gate; /* the encoder's mean weight at each word; empty if there is no gate */
};

/* Counts those of a corpus's sentences into by_type. Its types start with the head's labels. */
void taggings_tally(struct tally *by_type, const struct tagging *taggings,
                    const struct corpus *corpus);
void taggings_free(struct tagging *taggings, size_t count);

/* Loads the encoder and the head of an open tagger checkpoint. `layer` is 0, or must be its last.
 */
bool tagger_load(struct model *model, struct head *head, const struct device *dev, size_t layer,
                 struct error *err);

/* Start from { 0 }. One for each thread that tags. */
struct tagger {
    const struct model *model;
    const struct gazetteer *gazetteer; /* with the head's types; it may be swapped at any time */
    double threshold;                  /* entities that score less are dropped */
    struct encoder encoder;
    struct head_pass pass;
    float *moves;   /* host, with the forbidden ones */
    float *vectors; /* host, [max_words, dim] */
    struct arena arena;
    struct device_arena memory;
};

/* With the head's weights as they are now, on the model's last loaded layer. Call tagger_free()
 * whatever this returns. */
bool tagger_init(struct tagger *tagger, const struct model *model, const struct head *head,
                 const struct gazetteer *gazetteer, struct error *err);
/* Fills the zeroed taggings [count], which need taggings_free() whatever this returns. Any number
 * of sentences may come at once. */
bool tagger_tag(struct tagger *tagger, struct tagging *taggings, const struct sentence *sentences,
                size_t count, struct progress progress, struct error *err);
void tagger_free(struct tagger *tagger);
