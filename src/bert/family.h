/* The kinds of encoder that one pass computes. They differ in names, and in how a token learns its
 * place. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A layer's modules, as Hugging Face names them. */
struct layer_names {
    const char *stack; /* before the layer's number */
    const char *query, *key, *value, *mix, *attention_norm, *up, *down, *output_norm;
};

struct family {
    const char *model_type; /* in config.json */
    const char *class_stem; /* "Bert" for BertModel, BertTokenizer and so on */
    const char *prefix;     /* of its tensors' names in a model with a head */
    const struct layer_names *names;
    bool short_keys;    /* whether config.json says `dim` for `hidden_size`, and so on */
    bool has_types;     /* whether there is a table of token types */
    bool has_pooler;    /* whether Hugging Face's bare model has one */
    bool after_padding; /* whether positions are counted from the padding token's id plus one */
    bool relative_bias; /* whether attention adds a weight for the distance between two tokens */
    bool has_outliers;  /* whether a few huge activations leave 8 bits too coarse for the rest */
};

extern const struct family *const bert_family;

/* NULL if exner lacks it. */
const struct family *family_find(const char *model_type);
