#include "op_cases.h"

#include "nn/cpu/cpu.h"

struct result {
    float *values;
    size_t n;
};

/* One run of a case. Its random inputs are the same on every device. */
struct trial {
    const struct device *dev;
    struct device_arena memory;
    struct rng rng;
    struct result results[24];
    size_t n_results;
};

#define OP(name, ...) t->dev->name(t->dev, __VA_ARGS__)

static void *copy_in(struct trial *t, const void *host, size_t count, size_t size)
{
    void *memory = device_copy(&t->memory, host, count, size, &err);
    assert_ok(memory);
    return memory;
}

static float *host_floats(struct trial *t, size_t n, double reach)
{
    float *host = zeros(n, sizeof *host);
    for (size_t i = 0; i < n; i++)
        host[i] = (float)(reach * (2 * rng_uniform(&t->rng) - 1));
    return host;
}

/* From -1 to 1. Outputs start so too, which shows one that is added to and should not be. */
static float *floats(struct trial *t, size_t n)
{
    return copy_in(t, host_floats(t, n, 1), n, sizeof(float));
}

static float *wide_floats(struct trial *t, size_t n, double reach)
{
    return copy_in(t, host_floats(t, n, reach), n, sizeof(float));
}

static uint32_t *indices(struct trial *t, size_t n, size_t bound)
{
    uint32_t *host = zeros(n, sizeof *host);
    for (size_t i = 0; i < n; i++)
        host[i] = (uint32_t)rng_below(&t->rng, bound);
    return copy_in(t, host, n, sizeof *host);
}

static struct tensor tensor(struct trial *t, size_t n)
{
    float *value = floats(t, n);
    return (struct tensor){ value, floats(t, n) };
}

static struct batch batch_of(struct trial *t, const size_t *lengths, size_t count)
{
    struct range *ranges = zeros(count, sizeof *ranges);
    struct batch batch = { .n_sentences = count };
    for (size_t i = 0; i < count; batch.n_tokens += lengths[i++]) {
        ranges[i] = (struct range){ batch.n_tokens, batch.n_tokens + lengths[i] };
        batch.longest = max_size(batch.longest, lengths[i]);
    }
    batch.sentences = copy_in(t, ranges, count, sizeof *ranges);
    return batch;
}

static float *keep(struct trial *t, const float *x, size_t n)
{
    assert_true(t->n_results < COUNT(t->results));
    float *host = zeros(n, sizeof *host);
    assert_ok(OP(download, host, x, n * sizeof *x, &err));
    t->results[t->n_results++] = (struct result){ host, n };
    return host;
}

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

/* dim, then three sentence lengths */
static void embeddings(struct trial *t, const size_t *sizes)
{
    const size_t dim = sizes[0], n_words = 23;
    struct batch batch = batch_of(t, sizes + 1, 3);
    batch.ids = indices(t, batch.n_tokens, n_words);
    struct embeddings tables = { .words = tensor(t, n_words * dim), .dim = dim };
    tables.positions = tensor(t, batch.longest * dim);
    tables.types = tensor(t, 2 * dim);
    float *y = floats(t, batch.n_tokens * dim), *d_words = tables.words.grad;
    OP(embed_forward, y, &tables, &batch);
    keep(t, y, batch.n_tokens * dim);
    OP(embed_backward, y, &tables, &batch);
    tables.words.grad = NULL;
    OP(embed_backward, y, &tables, &batch);
    keep(t, d_words, n_words * dim);
    keep(t, tables.positions.grad, batch.longest * dim);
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
static void attention(struct trial *t, const size_t *sizes)
{
    const struct attention shape = { sizes[0], sizes[1], { 77, (float)sizes[2] / 100 } };
    const struct batch batch = batch_of(t, sizes + 3, 3);
    const size_t n = batch.n_tokens * shape.n_heads * shape.head_size;
    float *qkv = wide_floats(t, 3 * n, 2), *y = floats(t, n), *d_qkv = floats(t, 3 * n);
    OP(attention_forward, y, qkv, &batch, shape);
    keep(t, y, n);
    OP(attention_backward, d_qkv, floats(t, n), qkv, &batch, shape);
    keep(t, d_qkv, 3 * n);
}

/* m, n, k */
static void gemm(struct trial *t, const size_t *sizes)
{
    const size_t m = sizes[0], n = sizes[1], k = sizes[2];
    float *a = floats(t, m * k), *b = floats(t, k * n), *c = floats(t, m * n);
    for (int form = 0; form < 8; form++) {
        OP(gemm, c, a, b, (struct gemm){ m, n, k, form & 1, form & 2, form & 4 });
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
    { CASE(linear, 1500, 768, 3072), .linear = true, .scale = FULL_SIZE },
    { CASE(packed_linear, 700, 3072, 768), .linear = true, .scale = FULL_SIZE },
    { CASE(embeddings, 768, 512, 300, 511), .scale = FULL_SIZE },
    { CASE(norm, 4100, 768, 10, 1), .scale = FULL_SIZE },
    { CASE(attention, 12, 64, 10, 512, 23, 130), .scale = FULL_SIZE },
    { CASE(cholesky, 2050, 49), .scale = FULL_SIZE },
    { CASE(optimizer, 5000011, 4000000), .scale = FULL_SIZE },
    { 0 },
};

static struct trial *run_case(const struct op_case *c, const struct device *dev)
{
    struct trial *t = zeros(1, sizeof *t);
    *t = (struct trial){ dev, { dev }, rng_stream(1, RNG_WEIGHTS, (size_t)(c - op_cases)) };
    c->run(t, c->sizes);
    device_arena_free(&t->memory);
    return t;
}

double op_case_error(const struct op_case *c, const struct device *dev, bool *repeats)
{
    const struct trial *expected = run_case(c, cpu_device_at(CPU_PORTABLE, PRECISION_FP32)),
                       *actual = run_case(c, dev);
    const struct trial *again = repeats ? run_case(c, dev) : NULL;
    double worst = 0;
    size_t n_same = 0;
    for (size_t i = 0; i < expected->n_results; i++) {
        const struct result result = actual->results[i];
        const double error = relative_error(result.values, expected->results[i].values, result.n);
        worst = error > worst || isnan(error) ? error : worst;
        n_same += again && !memcmp((void *)result.values, (void *)again->results[i].values,
                                   result.n * sizeof(float));
    }
    if (repeats)
        *repeats = n_same == expected->n_results;
    return worst;
}

void assert_op_cases(const struct device *dev, bool full_size)
{
    const double tolerances[] = { [PRECISION_FP32] = 2e-5,
                                  [PRECISION_TF32] = 5e-3,
                                  [PRECISION_BF16] = 2e-2,
                                  [PRECISION_INT8] = 3e-2 };
    const bool exact = dev->precision == PRECISION_FP32;
    double worst = 0;
    for (const struct op_case *c = op_cases; c->name; c++) {
        if ((!exact && !c->linear) || (c->scale == FULL_SIZE) != full_size)
            continue;
        bool repeats;
        const double error = op_case_error(c, dev, &repeats);
        CHECK(error <= tolerances[dev->precision], "%s: error %g", c->name, error);
        CHECK(repeats, "%s: a second run gave other bits", c->name);
        worst = fmax(worst, error);
    }
    CHECK(exact || worst > tolerances[PRECISION_FP32], "the reduced precision was not used");
}
