/* The encoder's ops, on each set of CPU kernels: forward against plain loops in double, backward
 * against finite differences. */
#include "gradient.h"
#include "nn/cpu/cpu.h"
#include "nn/cpu/ops.h"
#include "op_cases.h"

static const struct device *dev;

/* Whatever an op's scalar function needs. */
struct op {
    size_t rows, dim;
    float *x, *y, *weights, *residual;
    struct linear linear;
    struct norm norm;
    struct embeddings tables;
    struct dropout dropout;
    struct attention attention;
    struct batch batch;
    float *saved, *rstd;
};

static struct tensor random_tensor(size_t n)
{
    return (struct tensor){ random_floats(n), zeros(n, sizeof(float)) };
}

static struct op make_op(size_t rows, size_t in, size_t out)
{
    return (struct op){ .rows = rows,
                        .dim = out,
                        .x = random_floats(rows * in),
                        .y = random_floats(rows * out),
                        .weights = random_floats(rows * out) };
}

static double keep_factor(struct dropout dropout, size_t index)
{
    const bool dropped = dropout_bits(dropout.key, (uint32_t)index) < dropout.rate * 0x1p32;
    return dropped ? 0 : 1 / (1 - (double)dropout.rate);
}

static double run_linear(void *context)
{
    struct op *op = context;
    dev->linear_forward(dev, op->y, op->x, &op->linear, op->rows);
    return project(op->y, op->weights, op->rows * op->dim);
}

static void linear_layer(void **state)
{
    (void)state;
    const size_t shapes[][3] = { { 1, 1, 1 }, { 5, 7, 3 }, { 33, 20, 130 } };
    for (size_t c = 0; c < COUNT(shapes); c++) {
        const size_t rows = shapes[c][0], in = shapes[c][1], out = shapes[c][2];
        struct op op = make_op(rows, in, out);
        op.linear = (struct linear){ random_tensor(out * in), random_tensor(out), in, out };
        float *expected = zeros(rows * out, sizeof(float)), *dx = random_floats(rows * in);
        for (size_t i = 0; i < rows * out; i++)
            expected[i] =
                (float)(op.linear.bias.value[i % out] +
                        project(op.x + i / out * in, op.linear.weight.value + i % out * in, in));
        run_linear(&op);
        assert_arrays_near(op.y, expected, rows * out, 1e-5);

        dev->linear_backward(dev, dx, op.weights, op.x, &op.linear, rows, false);
        assert_gradient(run_linear, &op, op.x, dx, rows * in);
        assert_gradient(run_linear, &op, op.linear.weight.value, op.linear.weight.grad, out * in);
        assert_gradient(run_linear, &op, op.linear.bias.value, op.linear.bias.grad, out);

        const float first_dx = dx[0], first_dw = op.linear.weight.grad[0];
        dev->linear_backward(dev, dx, op.weights, op.x, &op.linear, rows, true);
        assert_near(dx[0], 2 * first_dx, 1e-4);
        assert_near(op.linear.weight.grad[0], 2 * first_dw, 1e-4);
    }
}

static struct batch make_batch(const uint32_t *lengths, size_t n_sentences)
{
    struct range *sentences = zeros(n_sentences, sizeof *sentences);
    uint32_t end = 0;
    for (size_t i = 0; i < n_sentences; end += lengths[i++])
        sentences[i] = (struct range){ end, end + lengths[i] };
    return (struct batch){ end, n_sentences, NULL, sentences };
}

static double run_embed(void *context)
{
    struct op *op = context;
    dev->embed_forward(dev, op->y, &op->tables, &op->batch);
    return project(op->y, op->weights, op->rows * op->dim);
}

static void embeddings_restart_positions_and_add_up_repeats(void **state)
{
    (void)state;
    const size_t dim = 70;
    struct op op = make_op(5, 1, dim);
    op.batch = make_batch((uint32_t[]){ 3, 2 }, 2);
    op.batch.ids = (uint32_t[]){ 2, 0, 2, 3, 2 };
    op.tables = (struct embeddings){ random_tensor(4 * dim), random_tensor(3 * dim),
                                     random_tensor(2 * dim), dim };
    const struct embeddings *t = &op.tables;
    run_embed(&op);
    assert_near(op.y[4 * dim + 9],
                t->words.value[2 * dim + 9] + t->positions.value[dim + 9] + t->types.value[9],
                1e-6);
    dev->embed_backward(dev, op.weights, t, &op.batch);
    assert_gradient(run_embed, &op, t->words.value, t->words.grad, 4 * dim);
    assert_gradient(run_embed, &op, t->positions.value, t->positions.grad, 3 * dim);
    assert_gradient(run_embed, &op, t->types.value, t->types.grad, 2 * dim);
}

static double run_norm(void *context)
{
    struct op *op = context;
    memcpy(op->saved, op->x, op->rows * op->dim * sizeof(float));
    dev->norm_forward(dev, op->y,
                      (struct norm_input){ op->saved, op->rstd, op->residual, op->dropout },
                      &op->norm, op->rows);
    return project(op->y, op->weights, op->rows * op->dim);
}

static void norm_with_dropout_and_residual(void **state)
{
    (void)state;
    const size_t rows = 6, dims[] = { 7, 8, 77 };
    for (size_t c = 0; c < COUNT(dims); c++) {
        const size_t dim = dims[c], n = rows * dim;
        struct op op = make_op(rows, dim, dim);
        op.norm = (struct norm){ random_tensor(dim), random_tensor(dim), dim, 1e-3f };
        op.dropout = (struct dropout){ 99, c ? 0.3f : 0 };
        op.residual = random_floats(n);
        op.saved = random_floats(n);
        op.rstd = random_floats(rows);
        float *sum = random_floats(n), *expected = random_floats(n);
        for (size_t i = 0; i < n; i++)
            sum[i] = (float)(op.x[i] * keep_factor(op.dropout, i) + op.residual[i]);
        for (size_t i = 0; i < n; i++) {
            const float *row = sum + i / dim * dim;
            double mean = 0;
            for (size_t j = 0; j < dim; j++)
                mean += row[j] / (double)dim;
            const double variance = project(row, row, dim) / (double)dim - mean * mean;
            expected[i] =
                (float)((sum[i] - mean) / sqrt(variance + 1e-3) * op.norm.scale.value[i % dim] +
                        op.norm.shift.value[i % dim]);
        }
        run_norm(&op);
        assert_arrays_near(op.y, expected, n, 1e-5);

        float *dx = random_floats(n),
              *d_residual = arena_copy(&scratch, op.weights, n, sizeof(float), &err);
        dev->norm_backward(dev, dx, d_residual,
                           (struct norm_input){ op.saved, op.rstd, .dropout = op.dropout },
                           &op.norm, rows);
        assert_gradient(run_norm, &op, op.x, dx, n);
        assert_gradient(run_norm, &op, op.residual, d_residual, n);
        assert_gradient(run_norm, &op, op.norm.scale.value, op.norm.scale.grad, dim);
        assert_gradient(run_norm, &op, op.norm.shift.value, op.norm.shift.grad, dim);
    }
}

static double run_gelu(void *context)
{
    struct op *op = context;
    const struct linear identity = { { (float[]){ 1 } }, { (float[]){ 0 } }, 1, 1 };
    dev->linear_gelu_forward(dev, op->y, NULL, op->x, &identity, op->dim);
    return project(op->y, op->weights, op->dim);
}

static void gelu_is_the_erf_form(void **state)
{
    (void)state;
    struct op op = make_op(1, 4099, 4099);
    for (size_t i = 0; i < op.dim; i++)
        op.x[i] *= i % 100 ? 4 : 40;
    run_gelu(&op);
    for (size_t i = 0; i < op.dim; i++) /* the tanh form is off by up to 5e-4 */
        assert_near(op.y[i], op.x[i] * 0.5 * erfc(-op.x[i] / sqrt(2)), 2e-6);
    float *dx = arena_copy(&scratch, op.weights, op.dim, sizeof *dx, &err);
    cpu_gelu_backward(dev, dx, op.x, op.dim);
    assert_gradient(run_gelu, &op, op.x, dx, op.dim);

    op.x[5] = NAN;
    run_gelu(&op);
    assert_true(isnan(op.y[5]));
}

static void dropout_drops_its_share_independently(void **state)
{
    (void)state;
    const size_t n = 100003;
    float *a = zeros(n, sizeof *a), *b = zeros(n, sizeof *b);
    for (size_t i = 0; i < n; i++)
        a[i] = b[i] = 1;
    const struct dropout first = { rng_stream(1, RNG_DROPOUT, 1).key, 0.25f };
    dev->dropout(dev, a, first, 1, n);
    dev->dropout(dev, b, (struct dropout){ rng_stream(1, RNG_DROPOUT, 2).key, 0.25f }, 1, n);
    double dropped = 0, in_both = 0, adjacent = 0;
    for (size_t i = 1; i < n; i++) {
        assert_near(a[i], keep_factor(first, i), 1e-6);
        dropped += a[i] == 0;
        in_both += a[i] == 0 && b[i] == 0;
        adjacent += a[i] == 0 && a[i - 1] == 0;
    }
    assert_near(dropped / (double)n, 0.25, 0.005);
    assert_near(in_both / (double)n, 0.0625, 0.004);
    assert_near(adjacent / (double)n, 0.0625, 0.004);
}

static double run_attention(void *context)
{
    struct op *op = context;
    cpu_attention_forward(dev, op->y, op->x, &op->batch, op->attention);
    return project(op->y, op->weights, op->rows * op->dim);
}

static void attend_plainly(float *y, const struct op *op, struct range keys, size_t t, size_t head)
{
    const size_t size = op->attention.head_size, dim = op->dim;
    const float *qkv = op->x + head * size;
    double p[NN_MAX_SENTENCE], sum = 0;
    for (size_t j = keys.first; j < keys.end; j++)
        sum += p[j - keys.first] =
            exp(project(qkv + t * 3 * dim, qkv + j * 3 * dim + dim, size) / sqrt((double)size));
    for (size_t j = keys.first; j < keys.end; j++) {
        const size_t index = (t * op->attention.n_heads + head) * NN_MAX_SENTENCE + j - keys.first;
        const double weight = p[j - keys.first] / sum * keep_factor(op->attention.dropout, index);
        for (size_t d = 0; d < size; d++)
            y[t * dim + head * size + d] += (float)(weight * qkv[j * 3 * dim + 2 * dim + d]);
    }
}

static void attention_over_packed_sentences(void **state)
{
    (void)state;
    static const struct {
        size_t heads, size, n_sentences;
        uint32_t lengths[3];
        float rate;
    } cases[] = {
        { 1, 4, 1, { 1 }, 0 },               /* one token */
        { 3, 10, 3, { 3, 40, 17 }, 0.2f },   /* ragged, an odd head size */
        { 2, 32, 3, { 31, 32, 33 }, 0 },     /* around a block of queries */
        { 1, 64, 3, { 15, 16, 129 }, 0.1f }, /* around a tile, and past a panel */
        { 1, 8, 1, { NN_MAX_SENTENCE }, 0.1f },
    };
    for (size_t c = 0; c < COUNT(cases); c++) {
        const struct batch batch = make_batch(cases[c].lengths, cases[c].n_sentences);
        const size_t dim = cases[c].heads * cases[c].size, n = batch.n_tokens * dim;
        struct op op = make_op(batch.n_tokens, 3 * dim, dim);
        op.batch = batch;
        op.attention = (struct attention){ cases[c].heads, cases[c].size, { 7, cases[c].rate } };
        float *expected = zeros(n, sizeof(float)), *d_qkv = random_floats(3 * n);
        for (const struct range *s = batch.sentences; s < batch.sentences + batch.n_sentences; s++)
            for (size_t t = s->first; t < s->end; t++)
                for (size_t head = 0; head < cases[c].heads; head++)
                    attend_plainly(expected, &op, *s, t, head);
        run_attention(&op);
        assert_arrays_near(op.y, expected, n, 1e-5);
        cpu_attention_backward(dev, d_qkv, op.weights, op.x, &batch, op.attention);
        assert_gradient(run_attention, &op, op.x, d_qkv, 3 * n);
    }
}

static void adamw_changes_nothing_on_a_non_finite_gradient(void **state)
{
    (void)state;
    const size_t n = 3 * 4096 + 5;
    const struct tensor w = { random_floats(n), random_floats(n) };
    const float *before = arena_copy(&scratch, w.value, n, sizeof(float), &err);
    float *m = zeros(n, sizeof *m), *v = zeros(n, sizeof *v), squares;
    dev->sum_squares(dev, &squares, w.grad, n);
    assert_near(squares, project(w.grad, w.grad, n), 1e-2);

    w.grad[n - 1] = NAN;
    dev->sum_squares(dev, &squares, w.grad, n);
    dev->adamw(dev, w, NULL, m, v, &squares, (struct adamw){ 0.1f, 0.9f, 0.99f, 1e-8f, 0.1f, 1, 1 },
               n, n);
    assert_memory_equal(w.value, before, n * sizeof(float));
    assert_true(m[0] == 0 && v[0] == 0);
}

static void every_op_matches_the_portable_one_and_repeats(void **state)
{
    (void)state;
    assert_op_cases(dev, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(linear_layer),
        TEST(embeddings_restart_positions_and_add_up_repeats),
        TEST(norm_with_dropout_and_residual),
        TEST(gelu_is_the_erf_form),
        TEST(dropout_drops_its_share_independently),
        TEST(attention_over_packed_sentences),
        TEST(adamw_changes_nothing_on_a_non_finite_gradient),
        TEST(every_op_matches_the_portable_one_and_repeats),
    };
    int failures = 0;
    FOR_LEVELS (level) {
        if (dev && !strcmp(cpu_kernels_name(dev), cpu_kernels_name(&level->fp32)))
            continue; /* it adds only tiles of other precisions */
        dev = &level->fp32;
        failures += cmocka_run_group_tests_name(level->name, tests, NULL, NULL);
    }
    return failures;
}
