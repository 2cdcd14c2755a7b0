/* The head's forward and backward over packed sentences. A pass has every buffer they need. */
#pragma once

#include "data/corpus.h"
#include "gemnet/head.h"

struct head_pass {
    const struct head *head;
    const struct device *dev;
    size_t max_words, n_words, n_sentences;
    struct dropout dropout; /* on what the output layer reads; the caller sets it for each step */

    struct range *host_sentences, *sentences;
    float *host_bits, *bits; /* [words, n_bits]: the matches, multi-hot */

    /* [2, max_words, dim]. The caller puts the word vectors in the first half, and finds their
     * gradient in that of d_experts. The second is the gazetteer's. */
    float *experts, *d_experts;
    float *raised, *dense, *d_dense, *d_bits; /* either side of the GELU */
    struct bilstm_pass lstm;
    struct range *pairs;  /* the row of `experts` for each of `both` */
    float *both, *d_both; /* [words, 2, dim] */
    float *gate;          /* [words, dim]: the encoder's weight */
    float *mixed, *d_mixed;
    float *scores; /* [words, outputs]. For backward, the caller puts their gradient here */
};

/* Its buffers live in these arenas. */
bool head_pass_init(struct head_pass *pass, const struct head *head, size_t max_words,
                    bool training, struct arena *arena, struct device_arena *memory,
                    struct error *err);

void head_pass_clear(struct head_pass *pass);
/* Adds a sentence's words, or some of them, to the batch. Returns their first row. */
size_t head_pass_add(struct head_pass *pass, struct range words);
/* Adds a match to the words that were added last, as far as it lies among them. */
void head_pass_mark(struct head_pass *pass, struct range words, struct span match);
/* Once the batch is whole. */
void head_pass_upload(struct head_pass *pass);

/* Sets `scores`. */
void head_forward(struct head_pass *pass);
/* Adds to the weights' gradients, and overwrites that of the word vectors. */
void head_backward(struct head_pass *pass);
