#include "gemnet/crf.h"
#include "op_trial.h"

static void keep_lower(struct trial *t, const float *a, size_t n)
{
    float *host = keep(t, a, n * n);
    for (size_t i = 0; i < n; i++)
        memset(host + i * n + i + 1, 0, (n - i - 1) * sizeof *host);
}

static struct norm norm_of(struct trial *t, size_t dim)
{
    const struct tensor scale = tensor(t, dim);
    return (struct norm){ scale, tensor(t, dim), dim, 1e-5f };
}

static void run_linear_forms(struct trial *t, const struct linear *layer, const float *x,
                             size_t rows)
{
    const size_t n = rows * layer->out;
    float *y = floats(t, n), *u = floats(t, n), *rstd = floats(t, rows);
    OP(linear_forward, y, x, layer, rows);
    keep(t, y, n);
    OP(linear_gelu_forward, y, NULL, x, layer, rows);
    keep(t, y, n);
    OP(linear_gelu_forward, y, u, x, layer, rows);
    keep(t, y, n);
    keep(t, u, n);
    const struct norm norm = norm_of(t, layer->out);
    for (int dropping = 0; dropping < 2; dropping++) {
        const struct norm_input input = { u, rstd, floats(t, n), { 5, dropping ? 0.25f : 0 } };
        OP(linear_norm_forward, y, input, x, layer, &norm, rows);
        keep(t, y, n);
        keep(t, u, n);
        keep(t, rstd, rows);
    }
}

/* rows, in, out */
static void linear(struct trial *t, const size_t *sizes)
{
    const size_t rows = sizes[0], in = sizes[1], out = sizes[2];
    struct linear layer = { .weight = tensor(t, out * in), .in = in, .out = out };
    layer.bias = tensor(t, out);
    float *x = floats(t, rows * in), *dx = floats(t, rows * in), *dy = floats(t, rows * out);
    run_linear_forms(t, &layer, x, rows);
    for (int add = 0; add < 2; add++) {
        OP(linear_backward, dx, dy, x, &layer, rows, add);
        keep(t, dx, rows * in);
    }
    keep(t, layer.weight.grad, out * in);
    keep(t, layer.bias.grad, out);
}

/* rows, in, out. The weight arrives in two parts, as Q, K and V do in three. */
static void packed_linear(struct trial *t, const size_t *sizes)
{
    const size_t rows = sizes[0], in = sizes[1], out = sizes[2], cut = out / 3;
    const float *weight = host_floats(t, out * in, 1);
    struct linear layer = { .bias.value = floats(t, out), .in = in, .out = out };
    const size_t bytes = OP(packed_size, &layer);
    if (bytes > 0) {
        assert_ok(layer.packed = device_alloc(&t->memory, bytes, 1, &err));
        OP(pack, &layer, weight, (struct range){ 0, cut });
        OP(pack, &layer, weight + cut * in, (struct range){ cut, out });
    } else {
        layer.weight.value = copy_in(t, weight, out * in, sizeof *weight);
    }
    run_linear_forms(t, &layer, floats(t, rows * in), rows);
}

/* dim, three sentence lengths, and the first position; past 0 there are no types, as in MPNet */
static void embeddings(struct trial *t, const size_t *sizes)
{
    const size_t dim = sizes[0], n_words = 23;
    struct batch batch = batch_of(t, sizes + 1, 3);
    batch.ids = indices(t, batch.n_tokens, n_words);
    struct embeddings tables = { .words = tensor(t, n_words * dim), .dim = dim };
    const size_t n_positions = (tables.first_position = sizes[4]) + batch.longest;
    tables.positions = tensor(t, n_positions * dim);
    if (tables.first_position == 0)
        tables.types = tensor(t, 2 * dim);
    float *y = floats(t, batch.n_tokens * dim), *d_words = tables.words.grad;
    OP(embed_forward, y, &tables, &batch);
    keep(t, y, batch.n_tokens * dim);
    OP(embed_backward, y, &tables, &batch);
    tables.words.grad = NULL;
    OP(embed_backward, y, &tables, &batch);
    keep(t, d_words, n_words * dim);
    keep(t, tables.positions.grad, n_positions * dim);
    if (tables.types.grad)
        keep(t, tables.types.grad, 2 * dim);
}

/* rows, dim, dropout in percent, whether there is a residual */
static void norm(struct trial *t, const size_t *sizes)
{
    const size_t rows = sizes[0], dim = sizes[1], n = rows * dim;
    const struct norm layer = norm_of(t, dim);
    float *x = floats(t, n), *y = floats(t, n), *rstd = floats(t, rows), *d = floats(t, n);
    const struct dropout dropout = { 0x123456789abcdef, (float)sizes[2] / 100 };
    OP(norm_forward, y, (struct norm_input){ x, rstd, sizes[3] ? floats(t, n) : NULL, dropout },
       &layer, rows);
    keep(t, y, n);
    OP(norm_backward, y, d, d, x, rstd, &layer, dropout, rows);
    keep(t, y, n);
    keep(t, d, n);
    keep(t, layer.scale.grad, dim);
    keep(t, layer.shift.grad, dim);
}

/* n */
static void elementwise(struct trial *t, const size_t *sizes)
{
    const size_t n = sizes[0];
    float *x = wide_floats(t, n, 6), *y = floats(t, n);
    OP(gelu_backward, y, y, x, n);
    keep(t, y, n);
    OP(dropout, x, (struct dropout){ 0xfedcba9876543210, 0.3f }, n);
    keep(t, x, n);
    OP(add, y, x, -0.5f, n);
    OP(multiply, y, x, 3, n);
    OP(scale, x, y, 0.25f, n);
    OP(zero, x + n / 2, n / 4 * sizeof *x);
    keep(t, x, n);
}

/* heads, head size, dropout in percent, then three sentence lengths */
static void attend(struct trial *t, const size_t *sizes, bool biased)
{
    struct attention shape = { sizes[0], sizes[1], { 77, (float)sizes[2] / 100 } };
    const struct batch batch = batch_of(t, sizes + 3, 3);
    const size_t n_biases = NN_DISTANCES * shape.n_heads;
    if (biased) {
        shape.bias = tensor(t, n_biases);
        shape.bias_room = floats(t, batch.n_tokens * n_biases);
    }
    const size_t n = batch.n_tokens * shape.n_heads * shape.head_size;
    float *qkv = wide_floats(t, 3 * n, 2), *y = floats(t, n), *d_qkv = floats(t, 3 * n);
    OP(attention_forward, y, qkv, &batch, shape);
    keep(t, y, n);
    OP(attention_backward, d_qkv, floats(t, n), qkv, &batch, shape);
    keep(t, d_qkv, 3 * n);
    if (biased)
        keep(t, shape.bias.grad, n_biases);
}

static void attention(struct trial *t, const size_t *sizes)
{
    attend(t, sizes, false);
}

static void biased_attention(struct trial *t, const size_t *sizes)
{
    attend(t, sizes, true);
}

/* m, n, k */
static void gemm(struct trial *t, const size_t *sizes)
{
    const size_t m = sizes[0], n = sizes[1], k = sizes[2];
    float *a = floats(t, m * k), *b = floats(t, k * n), *c = floats(t, m * n);
    for (int form = 0; form < 16; form++) {
        OP(gemm, c, a, b, (struct gemm){ m, n, k, form & 1, form & 2, form & 4, form & 8 });
        keep(t, c, m * n);
    }
    OP(scale_rows, c, a, m, n);
    keep(t, c, m * n);
}

/* n, right-hand sides. The upper triangle holds noise, which no op may read. */
static void cholesky(struct trial *t, const size_t *sizes)
{
    const size_t n = sizes[0], rows = sizes[1];
    float *a = floats(t, n * n), *b = floats(t, rows * n);
    OP(add_gram, a, floats(t, 2 * n * n), 2 * n, n);
    OP(add_diagonal, a, NULL, 2 + (float)n / 4, n);
    OP(add_diagonal, a, floats(t, n), 0, n);
    keep_lower(t, a, n);
    OP(cholesky, a, n);
    keep_lower(t, a, n);
    for (int transposed = 0; transposed < 2; transposed++) {
        OP(triangular_solve, b, a, rows, n, transposed);
        keep(t, b, rows * n);
    }
    OP(cholesky_invert, a, n);
    keep(t, a, n * n);
    OP(keep_blocks, a, batch_of(t, (size_t[]){ n / 3, 0, n - n / 3 }, 3).sentences, 3, n);
    keep(t, a, n * n);

    OP(add_diagonal, a, NULL, -100, n);
    OP(cholesky, a, n);
    float *last = keep(t, a + n * n - 1, 1);
    *last = isnan(*last) ? 1 : NAN;
}

/* dim, then three sentence lengths */
static void features(struct trial *t, const size_t *sizes)
{
    const struct batch batch = batch_of(t, sizes + 1, 3);
    const size_t dim = sizes[0], rows = batch.n_tokens, n = rows * dim;
    float *x = floats(t, n), *d = floats(t, n), *means = floats(t, 3 * dim);
    float *moments = floats(t, 2 * dim), *inverse = floats(t, 2 * rows);
    OP(pool_forward, means, x, batch.sentences, 3, dim);
    keep(t, means, 3 * dim);
    OP(pool_backward, d, means, batch.sentences, 3, dim);
    keep(t, d, n);
    OP(moments, moments, x, rows, dim);
    OP(standardise_forward, x, moments, rows, dim);
    OP(standardise_backward, d, x, moments, rows, dim);
    keep(t, x, n);
    keep(t, d, n);
    OP(unit_forward, x, inverse, rows, dim);
    OP(unit_backward, d, x, inverse, rows, dim);
    keep(t, x, n);
    keep(t, d, n);

    const struct context shape = { 3, dim, batch.sentences, 0.8f, 0.4f, 0.5f };
    float *wide = floats(t, 3 * n);
    OP(context_forward, wide, inverse, x, shape);
    OP(context_backward, d, floats(t, 3 * n), wide, inverse, shape);
    keep(t, wide, 3 * n);
    keep(t, d, n);
    const uint32_t *classes = indices(t, rows + dim, 3);
    OP(kernel, x, (struct kernel){ 1.5f, 0.75f, classes, classes + rows }, rows, dim);
    keep(t, x, n);
}

/* rows, k, then four group sizes. The values are coarse, so that many are equal. */
static void scoring(struct trial *t, const size_t *sizes)
{
    const struct batch groups = batch_of(t, sizes + 2, 4);
    const struct grouped shape = { sizes[0], groups.n_tokens, 4, groups.sentences };
    const size_t k = sizes[1], n = shape.rows * shape.cols;
    float *coarse = host_floats(t, n, 8), *y = floats(t, shape.rows * 4);
    for (size_t i = 0; i < n; i++)
        coarse[i] = roundf(coarse[i]);
    float *x = copy_in(t, coarse, n, sizeof *x), *all = copy_in(t, coarse, n, sizeof *x);
    OP(top_mean, y, x, shape, k);
    keep(t, y, shape.rows * 4);
    OP(top_softmax, x, shape, k, 0.3f);
    keep(t, x, n);
    OP(top_softmax, all, shape, SIZE_MAX, 0.3f);
    keep(t, all, n);
    OP(weighted_sums, y, all, x, indices(t, shape.rows, shape.rows), shape);
    keep(t, y, shape.rows * 4);
}

/* ways, supports, whether binary, then three query lengths */
static void span_loss(struct trial *t, const size_t *sizes)
{
    const struct batch batch = batch_of(t, sizes + 3, 3);
    const size_t pairs = 3 * sizes[0], k = sizes[1], cells = batch.n_tokens * 2 * sizes[0];
    struct span_loss episode = {
        3, sizes[0], k, batch.sentences, .temperature = 3, .binary = sizes[2]
    };
    episode.targets = floats(t, cells);
    episode.weights = floats(t, pairs);
    float *losses = floats(t, pairs), *dots = wide_floats(t, cells * k, 8);
    float *d_dots = floats(t, cells * k), *cosines = floats(t, pairs * k);
    float *d_cosines = floats(t, pairs * k);
    OP(span_loss, losses, d_dots, d_cosines, dots, cosines, &episode);
    keep(t, losses, pairs);
    keep(t, d_dots, cells * k);
    keep(t, d_cosines, pairs * k);
}

/* rows, cols, tags. With many tags, some query has one that no support has. */
static void word_losses(struct trial *t, const size_t *sizes)
{
    const size_t rows = sizes[0], cols = sizes[1], n = rows * cols;
    float *losses = floats(t, rows), *dots = wide_floats(t, n, 90), *scores = floats(t, n);
    OP(neighbor_loss, losses, dots, indices(t, rows + cols, sizes[2]), rows, cols, 0.3f);
    keep(t, losses, rows);
    keep(t, dots, n);
    OP(tag_loss, losses, scores, floats(t, n), 8, rows, cols);
    keep(t, losses, rows);
    keep(t, scores, n);
}

/* rows, size. A first step and a later one; then the gate, on rows of that size. */
static void lstm_and_gate(struct trial *t, const size_t *sizes)
{
    const size_t rows = sizes[0], size = sizes[1], n = rows * size;
    float *h = floats(t, n), *c = floats(t, n), *dc = floats(t, n);
    for (int later = 0; later < 2; later++) {
        const float *before = later ? wide_floats(t, n, 3) : NULL;
        float *gates = wide_floats(t, 4 * n, later ? 4 : 100);
        OP(lstm_forward, h, c, gates, before, rows, size);
        keep(t, h, n);
        keep(t, c, n);
        OP(lstm_backward, gates, dc, floats(t, n), c, before, rows, size);
        keep(t, gates, 4 * n);
        keep(t, dc, n);
    }
    float *both = floats(t, 2 * n), *d_both = floats(t, 2 * n), *w = wide_floats(t, n, 4);
    OP(gate_forward, h, w, both, rows, size);
    keep(t, h, n);
    keep(t, w, n);
    OP(gate_backward, d_both, w, dc, both, rows, size);
    keep(t, d_both, 2 * n);
    keep(t, w, n);
}

/* tags, then three sentence lengths. The right path is all O and B, which may follow anything. */
static void crf(struct trial *t, const size_t *sizes)
{
    const struct batch batch = batch_of(t, sizes + 1, 3);
    const size_t n_tags = sizes[0], n = batch.n_tokens * n_tags,
                 n_moves = (n_tags + 1) * (n_tags + 1);
    uint32_t *tags = zeros(batch.n_tokens, sizeof *tags);
    for (size_t i = 0; i < batch.n_tokens; i++)
        tags[i] = i % 3 ? 0 : 1 + 2 * rng_below(&t->rng, n_tags / 2);
    float *moves = host_floats(t, n_moves, 2), *scores = wide_floats(t, n, 3),
          *losses = floats(t, 3);
    crf_forbid(moves, n_tags);
    struct crf shape = { 3, batch.n_tokens, n_tags, batch.sentences, .weight = 0.3f };
    shape.tags = copy_in(t, tags, batch.n_tokens, sizeof *tags);
    shape.moves.value = copy_in(t, moves, n_moves, sizeof *moves);
    shape.moves.grad = floats(t, n_moves);
    shape.forward = floats(t, n);
    shape.arrival = floats(t, n);
    OP(crf_loss, losses, scores, &shape);
    keep(t, losses, 3);
    keep(t, scores, n);
    keep(t, shape.moves.grad, n_moves);
}

/* n, how many decay. Steps: clipped, not clipped, and skipped for a NaN. */
static void optimizer(struct trial *t, const size_t *sizes)
{
    const size_t n = sizes[0];
    float *w = floats(t, n), *m = floats(t, n), *v = floats(t, n), *squares = floats(t, 1);
    OP(multiply, v, v, 1e-3f, n);
    for (size_t step = 1; step <= 3; step++) {
        float *grad = floats(t, n);
        OP(sum_squares, squares, grad, n);
        keep(t, squares, 1);
        OP(scale, squares, squares, step == 3 ? NAN : 1, 1);
        const struct adamw settings = { 0.01f, 0.9f, 0.99f, 1e-6f, 5, step == 1 ? 0.1f : 0, step };
        OP(adamw, (struct tensor){ w, grad }, m, v, squares, settings, n, sizes[1]);
        keep(t, grad, n);
        keep(t, w, n);
        keep(t, m, n);
        keep(t, v, n);
    }
}

#define CASE(function, ...)                                                                        \
#function " " #__VA_ARGS__, function,                                                          \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

const struct op_case op_cases[] = {
    { CASE(linear, 1, 9, 5), .linear = true },
    { CASE(linear, 13, 20, 60), .linear = true },
    { CASE(linear, 70, 136, 264), .linear = true, .scale = LARGE },
    { CASE(packed_linear, 1, 9, 5), .linear = true },
    { CASE(packed_linear, 23, 128, 96), .linear = true },
    { CASE(linear, 67, 790, 100), .linear = true, .scale = LARGE },
    { CASE(packed_linear, 6, 1543, 75), .linear = true, .scale = LARGE },
    { CASE(packed_linear, 270, 777, 170), .linear = true, .scale = LARGE },
    { CASE(embeddings, 20, 1, 5, 2) },
    { CASE(embeddings, 20, 1, 5, 2, 2) },
    { CASE(embeddings, 260, 33, 7, 40), .scale = LARGE },
    { CASE(norm, 1, 7, 0, 0) },
    { CASE(norm, 37, 32, 30, 1) },
    { CASE(norm, 70, 390, 10, 1), .scale = LARGE },
    { CASE(elementwise, 5) },
    { CASE(elementwise, 8200) },
    { CASE(attention, 3, 10, 20, 1, 40, 17) },
    { CASE(attention, 2, 32, 0, 31, 32, 33), .scale = LARGE },
    { CASE(attention, 2, 64, 10, 15, 65, 16), .scale = LARGE },
    { CASE(attention, 1, 40, 10, 2, 512, 3), .scale = LARGE },
    { CASE(biased_attention, 3, 10, 20, 1, 40, 17) },
    { CASE(biased_attention, 2, 64, 10, 33, 130, 2), .scale = LARGE },
    { CASE(gemm, 1, 1, 1) },
    { CASE(gemm, 5, 33, 18) },
    { CASE(cholesky, 1, 1) },
    { CASE(cholesky, 32, 5) },
    { CASE(cholesky, 101, 7), .scale = LARGE },
    { CASE(features, 20, 1, 2, 6) },
    { CASE(features, 270, 35, 1, 9), .scale = LARGE },
    { CASE(scoring, 3, 1, 1, 0, 2, 32) },
    { CASE(scoring, 5, 5, 4, 5, 6, 100) },
    { CASE(scoring, 1, 256, 255, 256, 300, 33), .scale = LARGE },
    { CASE(span_loss, 2, 5, 0, 2, 33, 9) },
    { CASE(span_loss, 3, 1, 1, 40, 2, 32) },
    { CASE(span_loss, 1, 256, 0, 512, 2, 3), .scale = LARGE },
    { CASE(word_losses, 9, 5, 8) },
    { CASE(word_losses, 6, 70, 3) },
    { CASE(optimizer, 3, 0) },
    { CASE(optimizer, 20011, 12345) },
    { CASE(lstm_and_gate, 3, 10) },
    { CASE(lstm_and_gate, 17, 260), .scale = LARGE },
    { CASE(crf, 5, 1, 6, 2) },
    { CASE(crf, 37, 9, 1, 14), .scale = LARGE },
    { CASE(linear, 1500, 768, 3072), .linear = true, .scale = FULL_SIZE },
    { CASE(packed_linear, 700, 3072, 768), .linear = true, .scale = FULL_SIZE },
    { CASE(embeddings, 768, 512, 300, 511), .scale = FULL_SIZE },
    { CASE(norm, 4100, 768, 10, 1), .scale = FULL_SIZE },
    { CASE(attention, 12, 64, 10, 512, 23, 130), .scale = FULL_SIZE },
    { CASE(biased_attention, 12, 64, 10, 512, 23, 130), .scale = FULL_SIZE },
    { CASE(cholesky, 2050, 49), .scale = FULL_SIZE },
    { CASE(optimizer, 5000011, 4000000), .scale = FULL_SIZE },
    { 0 },
};
