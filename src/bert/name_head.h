/* The layers that objective `names` trains on the encoder. They give each word a vector to compare
 * with the names of types, a score for being no entity, and its place in an entity. */
#pragma once

#include "base/names.h"
#include "nn/params.h"

struct model;

#define NAME_HEAD_PLACES 4 /* first, middle, last and alone */

/* Start from { 0 }. It must not move. */
struct name_head {
    size_t dim;           /* 0 if the model has no such head */
    size_t layer;         /* of the encoder, which it reads */
    struct linear kinds;  /* to [dim + 1]: the vector, then the score for no entity */
    struct linear places; /* to [NAME_HEAD_PLACES] */
    struct tensor centre; /* [dim]: the mean of the names that it first trained on */
    struct params params;
};

/* Allocates zeroed weights. */
bool name_head_init(struct name_head *head, const struct device *dev, size_t dim, size_t layer,
                    struct error *err);
/* The weights that training starts from: a word's vector is its own state. */
bool name_head_start(struct model *model, const struct names *names, struct error *err);

/* keys: host, [count, dim + 1]. A name's key is the mean embedding of its pieces, less the
 * centre, at length 1, and then a 0. `StartDate`, `start_date` and `start date` have one key. */
bool name_head_keys(float *keys, const struct model *model, const char *const *names, size_t count,
                    struct error *err);

/* The head's pass over some words. All of it is on the device. */
struct name_pass {
    size_t n_words, n_keys;
    const float *keys;  /* [n_keys, dim + 1]. The first is that of no entity: zeros, and then a 1 */
    float *x, *inverse; /* [n_words, dim]: the words' states, which forward rescales; [n_words] */
    float *kinds;       /* [n_words, dim + 1] */
    float *type_scores, *place_scores; /* logits: [n_words, n_keys], [n_words, NAME_HEAD_PLACES] */
};

/* Room for all but the keys. */
bool name_pass_alloc(struct name_pass *pass, size_t dim, struct device_arena *memory,
                     struct error *err);
void name_head_forward(const struct name_head *head, const struct name_pass *pass);
/* From gradients in place of the scores. Adds to the head's, and writes dx [n_words, dim]. */
void name_head_backward(const struct name_head *head, const struct name_pass *pass, float *dx);
