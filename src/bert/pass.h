/* BERT's forward and backward over a packed batch. A pass owns every buffer they need, so a step
 * allocates nothing. Many passes may share one set of weights. */
#pragma once

#include "bert/batch.h"

/* What a layer leaves for backward, as [tokens, ...]. In inference all layers share one set, and
 * what only backward reads is NULL. */
struct activations {
    void *qkv, *attended;
    void *mixed, *middle;     /* the first norm: its standardised input, and its output */
    void *raised, *activated; /* either side of the GELU */
    void *lowered, *output;
    float *log_sums, *mixed_rstd, *lowered_rstd;
};

#define MAX_RECORDED_SHAPES 64

/* The work of training on a batch of one shape, for the device to replay. */
struct recorded_shape {
    size_t n_tokens, longest;
    struct recording *forward, *backward;
};

/* Start from { 0 }. */
struct bert_pass {
    const struct bert *bert;
    const struct device *dev; /* as the encoder uses it */
    struct bert_batch batch;  /* the caller fills it */

    /* In training, the caller sets these before the first step. */
    float hidden_dropout, attention_dropout;

    void *embedded, *input;
    float *embedded_rstd;
    struct activations *layers;
    float *states;   /* [tokens, dim]: an output as floats, if the activations are not */
    float *gradient; /* [tokens, dim]: forward zeroes it, and the caller adds that of the output */
    void *d_stream, *d_branch, *d_attended, *d_wide;
    float *d_distances; /* only with a bias in attention */

    struct recorded_shape shapes[MAX_RECORDED_SHAPES];
    size_t n_shapes;
    struct arena arena;
    struct device_arena memory;
};

/* Call bert_pass_free() whatever this returns. */
bool bert_pass_init(struct bert_pass *pass, const struct bert *bert, struct batch_limits limits,
                    struct error *err);
void bert_pass_free(struct bert_pass *pass);
/* About how much the layers keep of each token in training. */
size_t bert_pass_token_bytes(const struct bert *bert);

/* Runs every layer. Returns the hidden states [tokens, dim]. */
const float *bert_forward(struct bert_pass *pass);
/* The same in parts: the embeddings, then layers 0, 1, ... in turn. */
void bert_embed(struct bert_pass *pass);
void bert_layer_forward(struct bert_pass *pass, size_t index);
/* The hidden states of the layer that has just run. */
const float *bert_states(struct bert_pass *pass, size_t index);

/* Adds to the weights' gradients, using up pass->gradient. */
void bert_backward(struct bert_pass *pass);
