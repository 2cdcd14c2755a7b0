/* The op table. The encoder, the objectives and the scorers are written once, over it; a backend
 * is one implementation.
 *
 * Every array is device memory, which the host touches only through upload() and fetch(). Ops need
 * not finish before they return: wait() waits for them, and reports any that failed.
 * Matrices are dense and row-major. Outputs come first, and are overwritten unless marked +=.
 * An array of `void` holds activations, which are floats unless `activation_size` says bf16. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

#ifdef __CUDACC__
#define NN_INLINE static inline __host__ __device__
#else
#define NN_INLINE static inline
#endif

#define NN_ALIGNMENT 256    /* bytes, of every allocation and parameter */
#define NN_MAX_SENTENCE 512 /* tokens that may attend to each other */
#define NN_DISTANCES 32     /* classes of the distance from a query to a key */
#define NN_MAX_SUPPORTS 256 /* of one type in an episode of span_loss */
#define NN_MAX_BLOCK 128    /* rows of one block in solve_blocks */
#define NN_ALL_FETCHES UINT64_MAX

/* Of the products in linear layers. All other arithmetic is fp32, and so are the weights that
 * training updates. int8 applies only to packed weights. */
enum precision { PRECISION_FP32, PRECISION_TF32, PRECISION_BF16, PRECISION_INT16, PRECISION_INT8 };

/* Rows [first, end) of a matrix. */
struct range {
    uint32_t first, end;
};

NN_INLINE uint32_t range_size(struct range range)
{
    return range.end - range.first;
}

NN_INLINE struct range range_at(size_t row)
{
    const struct range range = { (uint32_t)row, (uint32_t)row + 1 };
    return range;
}

/* Sentences packed end to end, with no padding. */
struct batch {
    size_t n_tokens, n_sentences;
    const uint32_t *ids;           /* [n_tokens] */
    const struct range *sentences; /* [n_sentences] */
    size_t longest;                /* tokens in one sentence */
};

/* Element i is zeroed if dropout_bits(key, i) < rate * 2^32, and else divided by 1 - rate. The mask
 * is never stored: backward computes it again. */
struct dropout {
    uint64_t key;
    float rate;
    /* Unless these are NULL, row r of the batch takes part_keys[parts[r]] for its key. */
    const uint64_t *part_keys;
    const uint32_t *parts;
};

NN_INLINE struct dropout dropout_of_row(struct dropout dropout, size_t row)
{
    if (dropout.parts && dropout.rate > 0)
        dropout.key = dropout.part_keys[dropout.parts[row]];
    return dropout;
}

/* The key that gives element first + i the bits that `key` gives element i. */
NN_INLINE uint64_t dropout_key_from(uint64_t key, size_t first)
{
    return key >> 32 << 32 | (uint32_t)(key - first);
}

NN_INLINE uint32_t dropout_bits(uint64_t key, uint32_t index)
{
    uint32_t x = index + (uint32_t)key;
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15) ^ (uint32_t)(key >> 32)) * 0x846ca68bu;
    return (x ^ (x >> 16)) * 0x9e3779b1u;
}

/* A weight tensor and the sum of its gradients (NULL unless training). */
struct tensor {
    float *value, *grad;
};

/* y = x weight^T + bias. weight: [out, in]. bias: [out]. */
struct linear {
    struct tensor weight, bias;
    size_t in, out;
    void *packed; /* the device's own form of the weight, which in inference stands in for it */
};

/* LayerNorm. scale, shift: [dim]. */
struct norm {
    struct tensor scale, shift;
    size_t dim;
    float epsilon;
};

/* A token is the sum of its word's row, its position's row and row 0 of `types`, which may be NULL.
 */
struct embeddings {
    struct tensor words, positions, types;
    size_t dim;
    size_t first_position; /* the row of each sentence's first token */
};

/* y = LayerNorm(dropout(x) + residual), all [rows, dim]; residual may be NULL. For backward, x is
 * replaced by the standardised sum, and rstd [rows] gets 1 / its standard deviation. If rstd is
 * NULL, x is only used up. */
struct norm_input {
    void *x;
    float *rstd;
    const void *residual;
    struct dropout dropout;
};

struct attention {
    size_t n_heads, head_size;
    /* On the probabilities: query token t, head h and the key at position j in the sentence are
     * element (t * n_heads + h) * NN_MAX_SENTENCE + j. */
    struct dropout dropout;
    /* [NN_DISTANCES, n_heads], or NULL: added to each logit, by distance_class(). Backward adds to
     * its gradient, and needs room [n_tokens, NN_DISTANCES, n_heads] for each query's part. */
    struct tensor bias;
    float *bias_room;
    float *log_sums; /* room [n_tokens, n_heads], from forward to backward; NULL in inference */
};

/* c [m, n] = op(a) [m, k] times op(b) [k, n], where op transposes if asked. In no product,
 * here or in another op, is the sum empty: k > 0. */
struct gemm {
    size_t m, n, k;
    bool transpose_a, transpose_b;
    bool add;     /* += */
    bool negated; /* takes -a for a */
};

struct adamw {
    float lr, beta1, beta2, epsilon, weight_decay;
    float clip;  /* the longest gradient; 0 for no limit */
    size_t step; /* from 1 */
};

/* Rows of a matrix a, and the rows of a matrix b that they meet. */
struct pairing {
    struct range a, b;
    size_t at; /* where their [a, b] numbers start in a third array */
};

/* No two share a row of a, or a row of b. */
struct pairings {
    const struct pairing *items;
    size_t count;
    size_t longest; /* of all their ranges */
};

/* The paper's loss over one episode, in which every query meets every type ("way"). `tokens` are
 * those of its queries, which lie end to end. */
struct span_loss {
    size_t n_queries, n_ways, n_supports; /* supports of each way */
    const struct range *queries;          /* [n_queries]: their tokens */
    const float *targets;                 /* [tokens, 2, n_ways]: starts, then ends */
    const float *weights;                 /* [n_queries, n_ways]: each pair's share of the loss */
    float temperature;
    bool binary; /* a sigmoid at each position, not a softmax across them */
    /* [tokens, 2, n_ways, n_supports]: each token with each <e>, then with each </e>. */
    struct tensor dots;
    struct tensor cosines; /* [n_queries, n_ways, n_supports], of whole sentences */
    float *losses;         /* [n_queries, n_ways], weighted, so that their sum is the loss */
};

/* A word's feature: its own vector, then those of the words to its left and to its right. A side is
 * the sum of its words, each `decay` times as heavy as the one nearer, at length `side_weight`. */
struct context {
    size_t n_sentences, dim;
    const struct range *sentences; /* their words */
    float own_weight, side_weight, decay;
};

/* k(a, b) = exp(sharpness * (a . b - 1)), times `mismatch` if their classes differ. */
struct kernel {
    float sharpness, mismatch;
    const uint32_t *row_classes, *col_classes;
};

/* A matrix [rows, cols] whose columns lie in groups, which may be empty. */
struct grouped {
    size_t rows, cols, n_groups;
    const struct range *groups;
};

/* A linear-chain CRF over packed sentences, none of them empty. A path's score is the sum of its
 * words' scores and of its moves, the first from the edge and the last back to it. */
struct crf {
    size_t n_sentences, n_words, n_tags;
    const struct range *sentences; /* their words */
    const uint32_t *tags;          /* [n_words]: the right path */
    /* [n_tags + 1, n_tags + 1], by the tag moved to and then the one moved from. Number n_tags is
     * the edge. A move of -infinity is forbidden. */
    struct tensor moves;
    float *forward, *arrival; /* room for [n_words, n_tags] each */
    float weight;             /* of each sentence's loss */
};

struct recording;

struct device {
    const char *name;
    void *state; /* the backend's own */
    enum precision precision;
    bool is_host; /* its memory is the host's, and several threads may call its ops at once */
    size_t batch_tokens;   /* that keep it busy in inference; at least NN_MAX_SENTENCE */
    size_t max_head_size;  /* of attention */
    size_t training_bytes; /* of activations, up to which several episodes should share a pass */

    size_t activation_size; /* bytes: 4 for floats, or 2 for bf16 */
    /* The same device as the encoder uses it; NULL if that is no different. Its activations may be
     * bf16, and then its linear layers multiply by `packed`, which in training is from_floats() of
     * the weight. It adds to the gradients of vectors only at finish_sums(). */
    const struct device *for_encoder;

    /* Zeroed. On failure: NULL, and err says why. */
    void *(*alloc)(const struct device *dev, size_t bytes, struct error *err);
    void (*release)(const struct device *dev, void *memory);
    /* Does not wait for earlier ops, and yet the host's array may change as soon as it returns. */
    void (*upload)(const struct device *dev, void *to, const void *from_host, size_t bytes);
    /* Does not wait either, and later ops may change or release `from`. The host's array must last
     * until wait() for the number that this returns, or for a later one, and is then filled. */
    uint64_t (*fetch)(const struct device *dev, void *to_host, const void *from, size_t bytes);
    /* It need not wait for the ops that came after that fetch. */
    bool (*wait)(const struct device *dev, uint64_t fetch, struct error *err);
    void (*zero)(const struct device *dev, void *memory, size_t bytes);
    /* Measures the fastest arithmetic of this device. */
    double (*peak_gflops)(const struct device *dev, struct error *err);

    /* As ops(context), which must call the same ops with the same arguments for each call with one
     * *recording, and must neither allocate, upload nor fetch. That starts as NULL, and ends in
     * forget(). Both are NULL on a device that does not replay. */
    void (*replay)(const struct device *dev, struct recording **recording, void (*ops)(void *),
                   void *context);
    void (*forget)(const struct device *dev, struct recording *recording);

    void (*gemm)(const struct device *dev, float *c, const float *a, const float *b,
                 struct gemm shape);
    /* g [n, n] += z^T z for z [rows, n], in the lower triangle. The upper may change too. */
    void (*add_gram)(const struct device *dev, float *g, const float *z, size_t rows, size_t n);
    /* As dots_forward() and dots_backward(), for each pairing. */
    void (*paired_dots_forward)(const struct device *dev, float *dots, const float *a,
                                const float *b, struct pairings pairings, size_t dim);
    void (*paired_dots_backward)(const struct device *dev, float *da, float *db,
                                 const float *d_dots, const float *a, const float *b,
                                 struct pairings pairings, size_t dim);
    /* For each block, which pairs at most NN_MAX_BLOCK rows of x [rows, cols] with themselves:
     * x = (M + diag(shift))^-1 x. Its M lies in `squares`, with rows `step` apart or else, if that
     * is 0, end to end. The sum is definite. shift [rows] may be NULL. */
    void (*solve_blocks)(const struct device *dev, float *x, const float *squares, size_t step,
                         const float *shift, struct pairings blocks, size_t rows, size_t cols);
    /* y = factor * x (y may be x);  y += factor * x;  y *= factor * x. */
    void (*scale)(const struct device *dev, float *y, const float *x, float factor, size_t n);
    void (*add)(const struct device *dev, float *y, const float *x, float factor, size_t n);
    void (*multiply)(const struct device *dev, float *y, const float *x, float factor, size_t n);
    /* Row r of x [rows, cols] *= factors[r]. */
    void (*scale_rows)(const struct device *dev, float *x, const float *factors, size_t rows,
                       size_t cols);

    /* These work in place on [n, n]. a[i, i] += values[i], or `constant` if values is NULL. */
    void (*add_diagonal)(const struct device *dev, float *a, const float *values, float constant,
                         size_t n);
    /* Zeroes all but the diagonal blocks, which together cover it. */
    void (*keep_blocks)(const struct device *dev, float *a, const struct range *blocks,
                        size_t n_blocks, size_t n);
    /* From the lower triangle of A, the lower L with L L^T = A. If A is not positive definite, L
     * ends in NaN. The upper triangle may change. */
    void (*cholesky)(const struct device *dev, float *a, size_t n);
    /* From that L, the whole of A^-1. */
    void (*cholesky_invert)(const struct device *dev, float *l, size_t n);
    /* b [rows, n] = b L^-1, or b L^-T. */
    void (*triangular_solve)(const struct device *dev, float *b, const float *l, size_t rows,
                             size_t n, bool transposed);

    /* The bytes of layer->packed; 0 if it takes the plain weight. */
    size_t (*packed_size)(const struct device *dev, const struct linear *layer);
    /* Uploads some of the weight's rows into layer->packed. */
    void (*pack)(const struct device *dev, const struct linear *layer, const float *from_host,
                 struct range rows);

    void (*from_floats)(const struct device *dev, void *y, const float *x, size_t n);
    void (*to_floats)(const struct device *dev, float *y, const void *x, size_t n);

    /* Each backward op of a layer adds to that layer's gradients. This ends those sums, and must
     * come before the same layer's next backward op. See `for_encoder`. */
    void (*finish_sums)(const struct device *dev);

    /* x: [rows, in]. y: [rows, out]. */
    void (*linear_forward)(const struct device *dev, void *y, const void *x,
                           const struct linear *layer, size_t rows);
    void (*linear_backward)(const struct device *dev, void *dx, const void *dy, const void *x,
                            const struct linear *layer, size_t rows, bool add_to_dx);

    /* y: [n_tokens, dim]. Positions restart in each sentence. The words' gradient may be NULL. */
    void (*embed_forward)(const struct device *dev, void *y, const struct embeddings *tables,
                          const struct batch *batch);
    void (*embed_backward)(const struct device *dev, const void *dy,
                           const struct embeddings *tables, const struct batch *batch);

    /* Backward takes the input as forward left it, and turns d, the gradient of y, into that of the
     * residual. */
    void (*norm_forward)(const struct device *dev, void *y, struct norm_input input,
                         const struct norm *layer, size_t rows);
    void (*norm_backward)(const struct device *dev, void *dx, void *d, struct norm_input input,
                          const struct norm *layer, size_t rows);
    /* The same, with input.x = linear(x) first. Backward needs room [rows, out]. */
    void (*linear_norm_forward)(const struct device *dev, void *y, struct norm_input input,
                                const void *x, const struct linear *linear, const struct norm *norm,
                                size_t rows);
    void (*linear_norm_backward)(const struct device *dev, void *dx, void *d, void *room,
                                 struct norm_input input, const void *x,
                                 const struct linear *linear, const struct norm *norm, size_t rows);

    /* y = gelu(linear(x)), where gelu(u) = u * Phi(u), the erf form. `kept` is room [rows, out],
     * from forward to backward, or NULL in inference. Backward uses up dy. */
    void (*linear_gelu_forward)(const struct device *dev, void *y, void *kept, const void *x,
                                const struct linear *layer, size_t rows);
    void (*linear_gelu_backward)(const struct device *dev, void *dx, void *dy, const void *kept,
                                 const void *x, const struct linear *layer, size_t rows,
                                 bool add_to_dx);

    /* In place, on [rows, cols]. It is its own backward. */
    void (*dropout)(const struct device *dev, void *x, struct dropout dropout, size_t rows,
                    size_t cols);

    /* y = softmax(Q K^T / sqrt(head_size) + bias) V for each sentence and head, where linear(x) is
     * [n_tokens, 3, n_heads, head_size]: Q, K and V. y: [n_tokens, n_heads, head_size].
     * `kept` and `room` have the size of linear(x), and the first lasts from forward to backward.
     * That computes the probabilities again, so that nothing quadratic is stored. dx +=. */
    void (*linear_attention_forward)(const struct device *dev, void *y, void *kept, const void *x,
                                     const struct linear *layer, const struct batch *batch,
                                     struct attention shape);
    void (*linear_attention_backward)(const struct device *dev, void *dx, void *room,
                                      const void *dy, const void *y, const void *kept,
                                      const void *x, const struct linear *layer,
                                      const struct batch *batch, struct attention shape);

    /* y[r] = the mean of x's rows in ranges[r]. The ranges do not overlap. dx +=. */
    void (*pool_forward)(const struct device *dev, float *y, const float *x,
                         const struct range *ranges, size_t rows, size_t dim);
    void (*pool_backward)(const struct device *dev, float *dx, const float *dy,
                          const struct range *ranges, size_t rows, size_t dim);

    /* In place: scales each row to length 1, and keeps 1 / its length in inverse [rows]. Backward
     * turns the gradient of the result y into that of the input. */
    void (*unit_forward)(const struct device *dev, float *x, float *inverse, size_t rows,
                         size_t dim);
    void (*unit_backward)(const struct device *dev, float *gradient, const float *y,
                          const float *inverse, size_t rows, size_t dim);

    /* moments [2, dim]: each column's mean, then 1 / its standard deviation. */
    void (*moments)(const struct device *dev, float *moments, const float *x, size_t rows,
                    size_t dim);
    /* In place: z = (x - mean) / deviation. Backward turns the gradient of z into that of x, for
     * moments that were taken from these same rows. */
    void (*standardise_forward)(const struct device *dev, float *x, const float *moments,
                                size_t rows, size_t dim);
    void (*standardise_backward)(const struct device *dev, float *gradient, const float *z,
                                 const float *moments, size_t rows, size_t dim);

    /* x [words, 3, dim] from v [words, dim]. inverse [words, 2] keeps 1 / the length of each side's
     * sum. Backward uses up dx. */
    void (*context_forward)(const struct device *dev, float *x, float *inverse, const float *v,
                            struct context shape);
    void (*context_backward)(const struct device *dev, float *dv, float *dx, const float *x,
                             const float *inverse, struct context shape);

    /* In place, from dot products [rows, cols]. Its backward is multiply(d, k, sharpness). */
    void (*kernel)(const struct device *dev, float *dots, struct kernel kernel, size_t rows,
                   size_t cols);

    /* y [rows, n_groups] = the mean of each group's k largest; 0 for an empty group.
     * k <= NN_MAX_SUPPORTS. */
    void (*top_mean)(const struct device *dev, float *y, const float *x, struct grouped shape,
                     size_t k);
    /* In place: softmax(temperature * x) over each group's k largest, and 0 for the rest. Of equal
     * values the first ranks higher. temperature >= 0, and k <= NN_MAX_SUPPORTS or k >= cols. */
    void (*top_softmax)(const struct device *dev, float *x, struct grouped shape, size_t k,
                        float temperature);
    /* y [rows, n_groups] = each group's sum of x[r, j] * weights[weight_rows[r], j]. */
    void (*weighted_sums)(const struct device *dev, float *y, const float *x, const float *weights,
                          const uint32_t *weight_rows, struct grouped shape);

    /* Eq. 7-14 for each episode. Overwrites its losses, and the gradients of its dots and cosines.
     * most_pairs: the largest n_queries * n_ways. */
    void (*span_loss)(const struct device *dev, const struct span_loss *episodes, size_t count,
                      size_t most_pairs);

    /* For each query word, minus the log of the softmax's mass on support words with its tag, times
     * `weight`. A word whose tag no support word has is left out. tags: [n_queries + n_supports].
     * dots [n_queries, n_supports] is replaced by its gradient. losses: [n_queries]. */
    void (*neighbor_loss)(const struct device *dev, float *losses, float *dots,
                          const uint32_t *tags, size_t n_queries, size_t n_supports, float weight);

    /* The mean cross-entropy of softmax(scale * scores) against targets, both [rows, cols]. scores
     * is replaced by its gradient. losses: [rows], which sum to the loss. */
    void (*tag_loss)(const struct device *dev, float *losses, float *scores, const float *targets,
                     float scale, size_t rows, size_t cols);

    /* One step of `rows` LSTMs. gates [rows, 4, size] are PyTorch's i, f, g, o, and are replaced by
     * their activations. c = f c_before + i g, and h = o tanh(c). c_before is NULL at the start.
     * Backward replaces the gates by the gradient of what they were, and turns dc, the gradient
     * that the next step gave c, into that of c_before. */
    void (*lstm_forward)(const struct device *dev, float *h, float *c, float *gates,
                         const float *c_before, size_t rows, size_t size);
    void (*lstm_backward)(const struct device *dev, float *gates, float *dc, const float *dh,
                          const float *c, const float *c_before, size_t rows, size_t size);

    /* y = w a + (1 - w) b for both [rows, 2, dim] = (a, b). w [rows, dim] holds logits, and is
     * replaced by their sigmoids; backward replaces those by the gradient of the logits. */
    void (*gate_forward)(const struct device *dev, float *y, float *w, const float *both,
                         size_t rows, size_t dim);
    void (*gate_backward)(const struct device *dev, float *d_both, float *w, const float *dy,
                          const float *both, size_t rows, size_t dim);

    /* losses [n_sentences] = minus the log of the right path's probability, weighted. scores
     * [n_words, n_tags] is replaced by its gradient. Adds to the gradient of the moves. */
    void (*crf_loss)(const struct device *dev, float *losses, float *scores, const struct crf *crf);

    /* *sum = the sum of x[i]^2. */
    void (*sum_squares)(const struct device *dev, float *sum, const float *x, size_t n);
    /* One pass that clips the gradient, takes PyTorch's AdamW step and zeroes the gradient. Only
     * the first n_decayed weights decay, and it writes those to `rounded` too, in bf16, unless that
     * is NULL, as it is on a host. If *grad_squares is not finite, nothing changes. */
    void (*adamw)(const struct device *dev, struct tensor weights, void *rounded, float *m,
                  float *v, const float *grad_squares, struct adamw settings, size_t n,
                  size_t n_decayed);
};

static inline const struct device *device_for_encoder(const struct device *dev)
{
    return dev->for_encoder ? dev->for_encoder : dev;
}

static inline bool device_is_narrow(const struct device *dev)
{
    return dev->activation_size < sizeof(float);
}

/* A fetch, and the wait for it. */
bool device_download(const struct device *dev, void *to_host, const void *from, size_t bytes,
                     struct error *err);
/* The number to wait for, so that every fetch so far has arrived. */
uint64_t device_last_fetch(const struct device *dev);

/* dots [n, m] = a [n, dim] times b [m, dim]^T, and its backward, which overwrites da and db. */
void dots_forward(const struct device *dev, float *dots, const float *a, const float *b, size_t n,
                  size_t m, size_t dim);
void dots_backward(const struct device *dev, float *da, float *db, const float *d_dots,
                   const float *a, const float *b, size_t n, size_t m, size_t dim);

/* Device memory that is freed together. Start from { .dev = dev }. */
struct device_arena {
    const struct device *dev;
    void **items;
    size_t count, capacity;
};

/* `count` zeroed items. On failure: NULL, and err says why. */
void *device_alloc(struct device_arena *arena, size_t count, size_t size, struct error *err);
float *device_floats(struct device_arena *arena, size_t count, struct error *err);
/* A device copy of a host array. Does nothing once err has failed, so `host` may then be NULL. */
void *device_copy(struct device_arena *arena, const void *host, size_t count, size_t size,
                  struct error *err);
/* Leaves the arena empty and usable. */
void device_arena_free(struct device_arena *arena);
