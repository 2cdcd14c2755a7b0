/* A bidirectional LSTM over packed sentences. It takes a step in all of them at once. */
#pragma once

#include "nn/device.h"

enum { N_DIRECTIONS = 2 };

/* gates = input(x) + h_before recurrent^T, with recurrent [4 * size, size]. */
struct bilstm {
    struct linear input[N_DIRECTIONS];
    struct tensor recurrent[N_DIRECTIONS];
    size_t size; /* of each direction's state */
};

/* Inside, rows go by step and then by sentence, the longest first, so those still
 * running at a step are the first of the step before. */
struct bilstm_pass {
    const struct bilstm *weights;
    const struct device *dev;
    size_t max_words, n_words, n_steps;
    size_t *step_starts;              /* host, [n_steps + 1] */
    struct range *by_length;          /* host: the sentences */
    struct range *host_words, *words; /* [N_DIRECTIONS, max_words]: the word in each row */
    struct range *host_rows, *rows;   /* [n_words, N_DIRECTIONS]: the reverse of that */
    float *x, *gates, *c, *h, *d_h;   /* [N_DIRECTIONS, max_words, ...] */
    float *d_x, *d_c;
};

/* Its buffers live in these arenas. */
bool bilstm_pass_init(struct bilstm_pass *pass, const struct bilstm *weights, size_t max_words,
                      bool training, struct arena *arena, struct device_arena *memory,
                      struct error *err);
/* sentences: host. They follow each other from word 0, and none is empty. */
void bilstm_prepare(struct bilstm_pass *pass, const struct range *sentences, size_t count);
/* x: [n_words, in]. y: [n_words, N_DIRECTIONS, size], left to right and then right to left. */
void bilstm_forward(struct bilstm_pass *pass, float *y, const float *x);
/* Overwrites dx, and adds to the weights' gradients. */
void bilstm_backward(struct bilstm_pass *pass, float *dx, const float *dy);
