/* BERT's forward and backward over a packed batch. A pass owns every buffer they need, so a step
 * allocates nothing. Many passes may share one set of weights. */
#pragma once

#include "bert/bert.h"

/* What a layer leaves for backward, as [tokens, ...]. In inference all layers share one set. */
struct activations {
    float *qkv, *attended;
    float *mixed, *mixed_rstd, *middle; /* the first norm: its standardised input, and its output */
    float *raised, *activated;          /* either side of the GELU; in inference, only after it */
    float *lowered, *lowered_rstd, *output;
};

/* Start from { 0 }. */
struct bert_pass {
    const struct bert *bert;
    size_t max_tokens, max_sentences;

    /* The caller sets these for each training step. */
    float hidden_dropout, attention_dropout;
    uint64_t dropout_key;

    uint32_t *ids; /* the batch, on the host */
    struct range *sentences;
    struct batch batch;

    float *embedded, *embedded_rstd, *input;
    struct activations *layers;
    float *gradient; /* [tokens, dim]: the caller puts that of the output here */
    float *d_branch, *d_attended, *d_wide;
    float *d_distances; /* only with a bias in attention */

    uint32_t *device_ids;
    struct range *device_sentences;
    struct arena arena;
    struct device_arena memory;
};

/* Call bert_pass_free() whatever this returns. */
bool bert_pass_init(struct bert_pass *pass, const struct bert *bert, size_t max_tokens,
                    size_t max_sentences, bool training, struct error *err);
void bert_pass_free(struct bert_pass *pass);

void bert_pass_clear(struct bert_pass *pass);
/* Each adds a sentence to the batch, and returns where its ids lie: to be written, or copied. */
uint32_t *bert_pass_add(struct bert_pass *pass, size_t n_tokens);
uint32_t *bert_pass_copy(struct bert_pass *pass, const uint32_t *ids, size_t n_tokens);

/* Runs every layer. Returns the hidden states [tokens, dim]. */
const float *bert_forward(struct bert_pass *pass);
/* The same in parts: the embeddings, then layers 0, 1, ... in turn. */
const float *bert_embed(struct bert_pass *pass);
const float *bert_layer_forward(struct bert_pass *pass, size_t index);

/* Adds to the weights' gradients, using up pass->gradient. */
void bert_backward(struct bert_pass *pass);
