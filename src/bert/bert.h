/* The weights of BERT, or of another family of family.h. pass.h runs them. */
#pragma once

#include "bert/config.h"
#include "nn/params.h"
#include "store/lazy_rows.h"

struct bert_layer {
    struct linear qkv, mix; /* attention's input and output */
    struct norm attention_norm;
    struct linear up, down;
    struct norm output_norm;
};

/* Start from { 0 }. It must not move, since `params` points into it. */
struct bert {
    const struct device *dev;
    struct bert_config config;
    struct embeddings embeddings;
    struct lazy_rows *lazy_words; /* NULL if all of their rows are there */
    struct norm embedding_norm;
    struct tensor distances; /* [NN_DISTANCES, n_heads]: MPNet's bias, which all layers share */
    struct bert_layer *layers;
    struct params params; /* all of the above, under their Hugging Face names */
    struct arena arena;
};

enum weight_form {
    WEIGHTS_PLAIN,  /* all in the flat buffer, where they can be trained and saved */
    WEIGHTS_PACKED, /* only for inference, in whatever form the device runs fastest */
    WEIGHTS_LAZY,   /* the same, with no room for the word embeddings: they are read as needed */
};

/* Allocates zeroed weights. Call bert_free() whatever this returns. */
bool bert_init(struct bert *bert, const struct device *dev, const struct bert_config *config,
               enum weight_form form, struct error *err);
/* Small random matrices and unit norms, as before pre-training. */
bool bert_randomize(struct bert *bert, uint64_t seed, struct error *err);

/* Before these rows of the word embeddings are used. */
static inline bool bert_need_words(const struct bert *bert, const uint32_t *ids, size_t count,
                                   struct error *err)
{
    return !bert->lazy_words || lazy_rows_need(bert->lazy_words, ids, count, err);
}

/* How many of its views are of the embeddings and the first n_layers layers. */
size_t bert_count_views(const struct bert *bert, size_t n_layers);
void bert_free(struct bert *bert);

/* The most tokens that one sentence may have. */
static inline size_t bert_window(const struct bert_config *config)
{
    return min_size(config->n_positions - config->first_position, NN_MAX_SENTENCE);
}

/* Floating-point operations of a forward pass over one sentence. Training takes three times it. */
double bert_flops(const struct bert_config *config, size_t n_tokens);
size_t bert_count_weights(const struct bert_config *config);
