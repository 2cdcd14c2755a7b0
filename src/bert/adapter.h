/* A low-rank adapter: an encoder as a small change to a base model. Each matrix is the base's plus
 * up [rows, rank] times down [rank, cols], and each vector is the base's plus a whole vector. The
 * word embeddings stay the base's. */
#pragma once

#include "bert/bert.h"

#define MAX_ADAPTER_RANK 256

struct change {
    size_t rank;            /* no more than the matrix can have; 0 for a vector */
    struct tensor up, down; /* a vector's change is `up` */
};

/* Start from { 0 }. */
struct adapter {
    const struct params *encoder;
    struct change *changes; /* for each of the encoder's first views; the words' is unused */
    size_t n_changes;
    struct params params;
    float *base; /* in training: the encoder's buffer as it was, from its first trained weight */
    struct arena arena;
};

/* Allocates a change of zero to the embeddings and that many layers, or all that `bert` has. Call
 * adapter_free() whatever this returns. */
bool adapter_init(struct adapter *adapter, const struct bert *bert, size_t n_layers, size_t rank,
                  const struct device *dev, struct error *err);
void adapter_free(struct adapter *adapter);

/* Whether it changes that view of the encoder. */
static inline bool adapter_changes(const struct adapter *adapter, size_t view)
{
    return view > 0 && view < adapter->n_changes;
}

/* values += its change to that view. They are on the adapter's device. */
void adapter_merge(const struct adapter *adapter, float *values, size_t view);

/* Training goes through the merged weights, so it needs nothing of the objective or of the pass.
 * The encoder holds the base's weights, with its words frozen. */

/* Random `down` factors, from which the gradient can grow `up`. The change stays zero. */
bool adapter_randomize(struct adapter *adapter, uint64_t seed, struct error *err);
bool adapter_start_training(struct adapter *adapter, struct error *err);
/* Sets the encoder's weights to the base's plus the change. */
void adapter_apply(const struct adapter *adapter);
/* Turns the encoder's gradients into the adapter's, and zeroes them. */
void adapter_backward(const struct adapter *adapter);

/* How much of a change an adapter holds, as sums of squares. */
struct cut_report {
    double whole, kept;
    double words; /* the part of the whole that lies in the word embeddings */
};

/* Sets it to `scale` times the nearest that it can come to its encoder less `base`. All three are
 * on the host, and the encoders have plain weights of one shape. */
bool adapter_cut(struct adapter *adapter, struct cut_report *report, const struct bert *base,
                 float scale, struct error *err);
