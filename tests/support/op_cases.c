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

static struct linear linear_of(struct trial *t, size_t in, size_t out, double reach)
{
    struct linear layer = { .bias = tensor(t, out), .in = in, .out = out };
    layer.weight.grad = floats(t, out * in);
    layer.weight.value = wide_floats(t, out * in, reach);
    if (device_is_narrow(t->dev)) {
        assert_ok(layer.packed = device_alloc(&t->memory, out * in, 2, &err));
        OP(from_floats, layer.packed, layer.weight.value, out * in);
    }
    return layer;
}

static void keep_gradients(struct trial *t, const struct linear *layer)
{
    OP_ALONE(finish_sums);
    keep(t, layer->weight.grad, layer->out * layer->in);
    keep(t, layer->bias.grad, layer->out);
}

/* With three parts, of these lengths. */
static struct dropout dropout_of(struct trial *t, size_t percent, const size_t *lengths)
{
    const uint64_t keys[] = { 0x123456789abcdef, 77, 0xfedcba9876543210 };
    uint32_t *parts = zeros(lengths[0] + lengths[1] + lengths[2], sizeof *parts), n = 0;
    for (uint32_t part = 0; part < COUNT(keys); part++)
        for (size_t i = 0; i < lengths[part]; i++)
            parts[n++] = part;
    return (struct dropout){ 0, (float)percent / 100, copy_in(t, keys, COUNT(keys), sizeof *keys),
                             copy_in(t, parts, n, sizeof *parts) };
}

/* With the backward op of each too, if the layer has gradients. */
static void run_linear_forms(struct trial *t, const struct linear *layer, size_t rows)
{
    const size_t n = rows * layer->out, n_in = rows * layer->in;
    void *x = activations(t, n_in), *dx = activations(t, n_in);
    void *y = activations(t, n), *u = activations(t, n);
    OP(linear_forward, y, x, layer, rows);
    keep_activations(t, y, n);
    OP(linear_gelu_forward, y, NULL, x, layer, rows);
    keep_activations(t, y, n);
    OP(linear_gelu_forward, y, u, x, layer, rows);
    keep_activations(t, y, n);
    for (int add = 0; add < 2 && layer->weight.grad; add++) {
        OP(linear_backward, dx, activations(t, n), x, layer, rows, add);
        OP_ALONE(finish_sums);
        keep_activations(t, dx, n_in);
        OP(linear_gelu_backward, dx, activations(t, n), u, x, layer, rows, add);
        keep_gradients(t, layer);
        keep_activations(t, dx, n_in);
    }

    const struct norm norm = norm_of(t, layer->out);
    struct norm_input input = { u, NULL, activations(t, n) };
    OP(linear_norm_forward, y, input, x, layer, &norm, rows);
    keep_activations(t, y, n);
    input.rstd = floats(t, rows);
    input.dropout = (struct dropout){ 5, 0.25f };
    OP(linear_norm_forward, y, input, x, layer, &norm, rows);
    keep_activations(t, y, n);
    keep_activations(t, u, n);
    keep(t, input.rstd, rows);
    if (!layer->weight.grad)
        return;
    void *d = activations(t, n);
    OP(linear_norm_backward, dx, d, y, input, x, layer, &norm, rows);
    keep_gradients(t, layer);
    keep_activations(t, dx, n_in);
    keep_activations(t, d, n);
}

/* rows, in, out */
static void linear(struct trial *t, const size_t *sizes)
{
    const struct linear layer = linear_of(t, sizes[1], sizes[2], 2 / sqrt((double)sizes[1]));
    run_linear_forms(t, &layer, sizes[0]);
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
    run_linear_forms(t, &layer, rows);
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
    void *y = activations(t, batch.n_tokens * dim);
    float *d_words = tables.words.grad;
    OP(embed_forward, y, &tables, &batch);
    keep_activations(t, y, batch.n_tokens * dim);
    OP(embed_backward, y, &tables, &batch);
    OP_ALONE(finish_sums);
    tables.words.grad = NULL;
    OP(embed_backward, y, &tables, &batch);
    OP_ALONE(finish_sums);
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
    void *y = activations(t, n), *d = activations(t, n);
    struct norm_input input = { activations(t, n) };
    input.rstd = floats(t, rows);
    input.residual = sizes[3] ? activations(t, n) : NULL;
    input.dropout = dropout_of(t, sizes[2], (size_t[]){ rows / 2, 0, rows - rows / 2 });
    OP(norm_forward, y, input, &layer, rows);
    keep_activations(t, y, n);
    OP(norm_backward, y, d, input, &layer, rows);
    OP_ALONE(finish_sums);
    keep_activations(t, y, n);
    keep_activations(t, d, n);
    keep(t, layer.scale.grad, dim);
    keep(t, layer.shift.grad, dim);
    OP(dropout, d, input.dropout, rows, dim);
    keep_activations(t, d, n);
}

/* n */
static void elementwise(struct trial *t, const size_t *sizes)
{
    const size_t n = sizes[0];
    float *x = wide_floats(t, n, 6), *y = floats(t, n);
    OP(dropout, x, (struct dropout){ 0xfedcba9876543210, 0.3f }, 1, n);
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
    struct attention shape = { sizes[0], sizes[1], dropout_of(t, sizes[2], sizes + 3) };
    const struct batch batch = batch_of(t, sizes + 3, 3);
    const size_t n_biases = NN_DISTANCES * shape.n_heads, dim = shape.n_heads * shape.head_size;
    shape.log_sums = floats(t, batch.n_tokens * shape.n_heads);
    if (biased) {
        shape.bias = tensor(t, n_biases);
        shape.bias_room = floats(t, batch.n_tokens * n_biases);
    }
    const size_t in = 24, n = batch.n_tokens * dim;
    const struct linear layer = linear_of(t, in, 3 * dim, 0.6);
    void *x = activations(t, batch.n_tokens * in), *dx = activations(t, batch.n_tokens * in);
    void *y = activations(t, n), *dy = activations(t, n), *kept = activations(t, 3 * n);
    OP(linear_attention_forward, y, kept, x, &layer, &batch, shape);
    keep_activations(t, y, n);
    OP(linear_attention_backward, dx, activations(t, 3 * n), dy, y, kept, x, &layer, &batch, shape);
    keep_gradients(t, &layer);
    keep_activations(t, dx, batch.n_tokens * in);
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

static struct span_loss span_episode(struct trial *t, struct span_loss episode, size_t n_tokens)
{
    const size_t pairs = episode.n_queries * episode.n_ways, cells = n_tokens * 2 * episode.n_ways;
    episode.targets = floats(t, cells);
    episode.weights = floats(t, pairs);
    episode.losses = floats(t, pairs);
    episode.dots.value = wide_floats(t, cells * episode.n_supports, 8);
    episode.dots.grad = floats(t, cells * episode.n_supports);
    episode.cosines = tensor(t, pairs * episode.n_supports);
    return episode;
}

/* ways, supports, whether binary, then three query lengths. A second episode has the last alone. */
static void span_loss(struct trial *t, const size_t *sizes)
{
    const struct batch batch = batch_of(t, sizes + 3, 3);
    const size_t tokens[] = { batch.n_tokens, sizes[5] };
    struct span_loss both[] = {
        { 3, sizes[0], sizes[1], batch.sentences, .temperature = 3, .binary = sizes[2] },
        { 1, 1, 2, batch.sentences + 2, .temperature = 1 },
    };
    for (size_t i = 0; i < COUNT(both); i++)
        both[i] = span_episode(t, both[i], tokens[i]);
    OP(span_loss, copy_in(t, both, COUNT(both), sizeof *both), COUNT(both), 3 * sizes[0]);
    for (size_t i = 0; i < COUNT(both); i++) {
        const size_t pairs = both[i].n_queries * both[i].n_ways;
        keep(t, both[i].losses, pairs);
        keep(t, both[i].dots.grad, tokens[i] * 2 * both[i].n_ways * both[i].n_supports);
        keep(t, both[i].cosines.grad, pairs * both[i].n_supports);
    }
}

/* dim, then the rows of a and of b in two pairings. Row 0 of a is in neither. */
static void paired_dots(struct trial *t, const size_t *sizes)
{
    const uint32_t dim = sizes[0], a1 = 1 + sizes[1], a2 = a1 + sizes[3];
    const uint32_t b1 = sizes[2], b2 = b1 + sizes[4];
    const size_t at = sizes[1] * sizes[2], n = at + sizes[3] * sizes[4];
    const struct pairing two[] = { { { 1, a1 }, { 0, b1 }, 0 }, { { a1, a2 }, { b1, b2 }, at } };
    const struct pairings pairings = { copy_in(t, two, 2, sizeof *two), 2, max_size(a2, b2) };
    const struct tensor a = tensor(t, (size_t)a2 * dim), b = tensor(t, (size_t)b2 * dim);
    float *dots = floats(t, n);
    OP(paired_dots_forward, dots, a.value, b.value, pairings, dim);
    keep(t, dots, n);
    OP(paired_dots_backward, a.grad, b.grad, dots, a.value, b.value, pairings, dim);
    keep(t, a.grad, (size_t)a2 * dim);
    keep(t, b.grad, (size_t)b2 * dim);
}

/* columns, then the sizes of two blocks: first in a whole matrix, and then end to end */
static void solve_blocks(struct trial *t, const size_t *sizes)
{
    const uint32_t cols = sizes[0], cut = sizes[1], n = cut + sizes[2], dim = 40;
    float *z = floats(t, (size_t)n * dim), *a = floats(t, (size_t)n * n);
    float *x = floats(t, (size_t)n * cols), *shift = host_floats(t, n, 1);
    struct pairing two[] = { { { 0, cut }, { 0, cut } },
                             { { cut, n }, { cut, n }, (size_t)cut * (n + 1) } };
    struct pairings blocks = { copy_in(t, two, 2, sizeof *two), 2, max_size(cut, n - cut) };
    dots_forward(t->dev, a, z, z, n, n, dim);
    OP(add_diagonal, a, NULL, 10, n);
    OP(solve_blocks, x, a, n, NULL, blocks, n, cols);
    keep(t, x, (size_t)n * cols);

    for (size_t i = 0; i < n; i++)
        shift[i] += 10;
    two[1].at = (size_t)cut * cut;
    blocks.items = copy_in(t, two, 2, sizeof *two);
    OP(paired_dots_forward, a, z, z, blocks, dim);
    OP(solve_blocks, x, a, 0, copy_in(t, shift, n, sizeof *shift), blocks, n, cols);
    keep(t, x, (size_t)n * cols);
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
        OP(adamw, (struct tensor){ w, grad }, NULL, m, v, squares, settings, n, sizes[1]);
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
    { CASE(embeddings, 20, 1, 5, 2), .has_activations = true },
    { CASE(embeddings, 20, 1, 5, 2, 2), .has_activations = true },
    { CASE(embeddings, 260, 33, 7, 40), .has_activations = true, .scale = LARGE },
    { CASE(norm, 1, 7, 0, 0), .has_activations = true },
    { CASE(norm, 37, 32, 30, 1), .has_activations = true },
    { CASE(norm, 70, 390, 10, 1), .has_activations = true, .scale = LARGE },
    { CASE(norm, 2500, 16, 10, 1), .has_activations = true, .scale = LARGE },
    { CASE(norm, 3, 1032, 0, 1), .has_activations = true, .scale = LARGE },
    { CASE(elementwise, 5) },
    { CASE(elementwise, 8200) },
    { CASE(attention, 3, 10, 20, 1, 40, 17), .linear = true },
    { CASE(attention, 2, 32, 0, 31, 32, 33), .linear = true, .scale = LARGE },
    { CASE(attention, 2, 64, 10, 15, 65, 16), .linear = true, .scale = LARGE },
    { CASE(attention, 1, 40, 10, 2, 512, 3), .linear = true, .scale = LARGE },
    { CASE(biased_attention, 3, 10, 20, 1, 40, 17), .linear = true },
    { CASE(biased_attention, 2, 64, 10, 33, 130, 2), .linear = true, .scale = LARGE },
    { CASE(gemm, 1, 1, 1) },
    { CASE(gemm, 5, 33, 18) },
    { CASE(cholesky, 1, 1) },
    { CASE(cholesky, 32, 5) },
    { CASE(cholesky, 101, 7), .scale = LARGE },
    { CASE(features, 20, 1, 2, 6) },
    { CASE(features, 270, 35, 1, 9), .scale = LARGE },
    { CASE(features, 9, 500, 30, 250), .scale = LARGE },
    { CASE(scoring, 3, 1, 1, 0, 2, 32) },
    { CASE(scoring, 5, 5, 4, 5, 6, 100) },
    { CASE(scoring, 1, 256, 255, 256, 300, 33), .scale = LARGE },
    { CASE(span_loss, 2, 5, 0, 2, 33, 9) },
    { CASE(span_loss, 3, 1, 1, 40, 2, 32) },
    { CASE(span_loss, 1, 256, 0, 512, 2, 3), .scale = LARGE },
    { CASE(paired_dots, 20, 3, 5, 9, 2) },
    { CASE(paired_dots, 270, 40, 1, 2, 33), .scale = LARGE },
    { CASE(solve_blocks, 3, 1, 40) },
    { CASE(solve_blocks, 300, NN_MAX_BLOCK, 7), .scale = LARGE },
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
    { CASE(embeddings, 768, 512, 300, 511), .has_activations = true, .scale = FULL_SIZE },
    { CASE(norm, 4100, 768, 10, 1), .has_activations = true, .scale = FULL_SIZE },
    { CASE(attention, 12, 64, 10, 512, 23, 130), .linear = true, .scale = FULL_SIZE },
    { CASE(biased_attention, 12, 64, 10, 512, 23, 130), .linear = true, .scale = FULL_SIZE },
    { CASE(cholesky, 2050, 49), .scale = FULL_SIZE },
    { CASE(optimizer, 5000011, 4000000), .scale = FULL_SIZE },
    { 0 },
};
