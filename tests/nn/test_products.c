/* The CPU's products at each level and precision, against plain loops in double. */
#include "nn/cpu/int8.h"
#include "nn/cpu/ops.h"
#include "op_cases.h"

struct problem {
    size_t rows, in, out;
    float *x, *weight, *bias;
    bool activated;
};

static struct problem random_problem(size_t rows, size_t in, size_t out)
{
    float *x = random_floats(rows * in), *weight = random_floats(out * in);
    return (struct problem){ rows, in, out, x, weight, random_floats(out) };
}

static float *solve(struct problem p, const struct device *dev, bool packed)
{
    struct linear layer = { { p.weight }, { p.bias }, p.in, p.out };
    struct device_arena memory = { dev };
    if (packed && dev->packed_size(dev, &layer) > 0) {
        assert_ok(layer.packed = device_alloc(&memory, dev->packed_size(dev, &layer), 1, &err));
        dev->pack(dev, &layer, p.weight, (struct range){ 0, p.out });
    }
    float *y = random_floats(p.rows * p.out);
    if (p.activated)
        dev->linear_gelu_forward(dev, y, NULL, p.x, &layer, p.rows);
    else
        dev->linear_forward(dev, y, p.x, &layer, p.rows);
    device_arena_free(&memory);
    return y;
}

/* To eight significant bits, ties to even. */
static double to_bf16(float x)
{
    int exponent;
    const double fraction = frexpf(x, &exponent);
    return ldexp(nearbyint(fraction * 256) / 256, exponent);
}

/* What int8.h says that a row of activations becomes, and one of weights. */
static void round_activations(double *to, const float *x, size_t n)
{
    float low = x[0], high = x[0];
    for (size_t i = 0; i < n; i++)
        low = fminf(low, x[i]), high = fmaxf(high, x[i]);
    const float step = (high - low) / 255 + 1e-30f;
    for (size_t i = 0; i < n; i++)
        to[i] = low + (double)step * nearbyintf((x[i] - low) * (1 / step));
}

static double weight_scale(const float *w, size_t n, bool narrow)
{
    float scale = 0;
    for (size_t i = 0; i < n; i++) {
        float same_sign = 0; /* among the four that share a sum with i */
        for (size_t j = i / 8 * 8; j < min_size(i / 8 * 8 + 8, n); j++)
            same_sign += (i & 2) == (j & 2) && w[i] * w[j] > 0 ? fabsf(w[j]) : 0;
        scale = fmaxf(scale, narrow ? same_sign / 126 : fabsf(w[i]) / 127);
    }
    return scale;
}

static void round_weights(double *to, const float *w, size_t n, bool narrow)
{
    const double scale = weight_scale(w, n, narrow);
    for (size_t i = 0; i < n; i++)
        to[i] = scale * nearbyint(w[i] / scale);
}

/* A weight halfway between two bytes may rightly become either. */
static void avoid_ties(float *w, size_t n)
{
    for (bool moved = true; moved;) {
        const double scales[] = { weight_scale(w, n, false), weight_scale(w, n, true) };
        moved = false;
        for (size_t i = 0; i < 2 * n; i++)
            if (fabs(remainder(w[i / 2] / scales[i % 2], 1)) > 0.4999)
                w[i / 2] *= 0.99f, moved = true;
    }
}

/* The exact result, from operands that are rounded as that kind of tile rounds them. */
static float *model_of(struct problem p, enum tile_kind kind)
{
    double *x = zeros(p.rows * p.in, sizeof *x), *w = zeros(p.out * p.in, sizeof *w);
    for (size_t i = 0; i < p.rows * p.in; i++)
        x[i] = kind == HALVES ? to_bf16(p.x[i]) : p.x[i];
    for (size_t i = 0; i < p.out * p.in; i++)
        w[i] = kind == FLOATS ? p.weight[i] : to_bf16(p.weight[i]);
    for (size_t i = 0; is_bytes(kind) && i < p.rows; i++)
        round_activations(x + i * p.in, p.x + i * p.in, p.in);
    for (size_t i = 0; is_bytes(kind) && i < p.out; i++)
        round_weights(w + i * p.in, p.weight + i * p.in, p.in, kind == NARROW_BYTES);
    float *y = zeros(p.rows * p.out, sizeof *y);
    for (size_t at = 0; at < p.rows * p.out; at++) {
        double sum = p.bias[at % p.out];
        for (size_t i = 0; i < p.in; i++)
            sum += x[at / p.out * p.in + i] * w[at % p.out * p.in + i];
        y[at] = (float)sum;
    }
    return y;
}

static const enum precision precisions[] = { PRECISION_FP32, PRECISION_BF16, PRECISION_INT16,
                                             PRECISION_INT8 };

static void assert_tiles_match_their_model(struct problem p)
{
    const float *models[NARROW_BYTES + 1] = { 0 };
    for (size_t i = 0; i < p.out; i++)
        avoid_ties(p.weight + i * p.in, p.in);
    FOR_LEVELS (level)
        for (size_t form = 0; form < 2 * COUNT(precisions); form++) {
            const struct device *dev = cpu_device_at(level, precisions[form / 2]);
            if (dev == &level->int16) /* its rounding hangs on a sum's last bit: see its own test */
                continue;
            const bool packed = form % 2 && (dev != &level->int8 || p.in <= INT8_MAX_IN);
            const enum tile_kind kind =
                (packed ? state_of(dev)->packed : state_of(dev)->plain)->kind;
            models[kind] = models[kind] ? models[kind] : model_of(p, kind);
            const double error =
                relative_error(solve(p, dev, form % 2), models[kind], p.rows * p.out);
            CHECK(error <= 2e-5, "%s, form %zu, %zu x %zu x %zu: error %g", level->name, form,
                  p.rows, p.in, p.out, error);
        }
}

static void every_tile_matches_its_model_at_every_edge(void **state)
{
    (void)state;
    for (size_t i = 1; i <= 66; i++)
        assert_tiles_match_their_model(random_problem(1 + i * 7 % 18, i, 1 + i * 11 % 66));
    const size_t shapes[][3] = {
        { 131, 64, 140 }, { 9, 769, 49 },         { 5, 1537, 97 },
        { 70, 3080, 20 }, { 13, INT8_MAX_IN, 3 }, { 2, INT8_MAX_IN + 1, 3 }
    };
    for (size_t i = 0; i < COUNT(shapes); i++)
        assert_tiles_match_their_model(random_problem(shapes[i][0], shapes[i][1], shapes[i][2]));
}

static float *transposed(const float *x, size_t rows, size_t cols)
{
    float *to = zeros(rows * cols, sizeof *to);
    for (size_t i = 0; i < rows * cols; i++)
        to[i % cols * rows + i / cols] = x[i];
    return to;
}

/* As in the gradients. The last a is too large to be packed at once. */
static void either_operand_may_be_transposed(void **state)
{
    (void)state;
    const size_t shapes[][3] = { { 1, 1, 1 },     { 1, 33, 17 }, { 17, 1, 50 },
                                 { 67, 801, 99 }, { 33, 31, 1 }, { 1100, 4000, 2 } };
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const struct problem p = random_problem(shapes[i][0], shapes[i][1], shapes[i][2]);
        memset(p.bias, 0, p.out * sizeof *p.bias);
        const float *a[] = { p.x, transposed(p.x, p.rows, p.in) };
        const float *b[] = { transposed(p.weight, p.out, p.in), p.weight };
        const float *models[NARROW_BYTES + 1] = { 0 };
        FOR_LEVELS (level)
            for (size_t form = 0; form < 8; form++) {
                const struct tiles *tiles = state_of(form & 4 ? &level->bf16 : &level->fp32)->plain;
                if (!models[tiles->kind])
                    models[tiles->kind] = model_of(p, tiles->kind);
                float *c = random_floats(p.rows * p.out);
                cpu_gemm_on(&level->fp32, tiles, c, a[form & 1], b[form >> 1 & 1],
                            (struct gemm){ p.rows, p.out, p.in, form & 1, form & 2 });
                assert_arrays_near(c, models[tiles->kind], p.rows * p.out, 2e-5);
            }
    }
}

static void every_precision_is_near_fp32(void **state)
{
    (void)state;
    FOR_LEVELS (level) {
        assert_op_cases(&level->bf16, false);
        assert_op_cases(&level->int16, false);
        assert_op_cases(&level->int8, false);
    }
}

/* Rounding by adding to the bits would carry this NaN, a GPU's, into zero. */
static void bf16_keeps_nan_visible(void **state)
{
    (void)state;
    struct problem p = random_problem(2, 40, 2);
    memcpy(p.x + 37, &(uint32_t){ 0x7fffffff }, sizeof *p.x);
    memcpy(p.weight + 5, p.x + 37, sizeof *p.x);
    FOR_LEVELS (level)
        for (int packed = 0; packed < 2; packed++) {
            const float *y = solve(p, &level->bf16, packed);
            assert_true(isnan(y[1]) && isnan(y[2]) && isfinite(y[3]));
        }
}

/* Every activation but one is 255, and the weights are as large and as alike as can be. */
static void int8_never_saturates(void **state)
{
    (void)state;
    struct problem p = random_problem(1, 64, 2 * 256);
    for (size_t i = 0; i < p.in; i++)
        p.x[i] = i > 0 ? 1 : 0;
    for (size_t j = 0; j < p.out; j++)
        for (size_t i = 0; i < p.in; i++) /* j's bits say which of each 8 are not 0, and the sign */
            p.weight[j * p.in + i] = (j >> i % 8 & 1 ? 1.0f : 0.0f) * (j >> 8 ? -1.0f : 1.0f);
    const float *expected = model_of(p, FLOATS);
    FOR_LEVELS (level) {
        const float *actual = solve(p, &level->int8, true);
        assert_arrays_near(actual, expected, p.out, 0.02);
    }
}

static void int8_keeps_scales_apart_and_nan_visible(void **state)
{
    (void)state;
    struct problem p = random_problem(4, 40, 4);
    memset(p.bias, 0, p.out * sizeof *p.bias);
    for (size_t i = 0; i < p.in; i++) {
        p.x[i] *= 1e4f, p.weight[i] *= 1e4f;
        p.x[2 * p.in + i] = 3, p.weight[2 * p.in + i] = 0;
    }
    p.x[3 * p.in + 37] = p.weight[3 * p.in + 5] = NAN;
    const float *expected = model_of(p, FLOATS);
    FOR_LEVELS (level) {
        const float *y = solve(p, &level->int8, true);
        assert_near(y[1 * 4 + 1], expected[1 * 4 + 1], 0.05); /* beside a large row and output */
        assert_near(y[2 * 4 + 1], expected[2 * 4 + 1], 0.3);  /* a row with no range */
        assert_near(y[1 * 4 + 2], 0, 0);
        assert_true(isnan(y[3 * 4 + 1]) && isnan(y[1 * 4 + 3]));
    }
}

static double length_of(const float *x, size_t n)
{
    double squares = 0;
    for (size_t i = 0; i < n; i++)
        squares += (double)x[i] * x[i];
    return sqrt(squares);
}

/* With each operand by rows and by columns. */
static void assert_int16_within(struct problem p, double share_of_lengths)
{
    memset(p.bias, 0, p.out * sizeof *p.bias);
    const float *a[] = { p.x, transposed(p.x, p.rows, p.in) };
    const float *b[] = { transposed(p.weight, p.out, p.in), p.weight };
    const float *expected = model_of(p, FLOATS);
    double *lengths = zeros(p.rows * p.out, sizeof *lengths);
    for (size_t at = 0; at < p.rows * p.out; at++)
        lengths[at] = length_of(p.x + at / p.out * p.in, p.in) *
                      length_of(p.weight + at % p.out * p.in, p.in);
    FOR_LEVELS (level)
        for (size_t form = 0; form < 4; form++) {
            float *c = random_floats(p.rows * p.out);
            cpu_gemm_on(&level->fp32, state_of(&level->int16)->plain, c, a[form & 1], b[form >> 1],
                        (struct gemm){ p.rows, p.out, p.in, form & 1, form & 2 });
            for (size_t at = 0; at < p.rows * p.out; at++)
                CHECK(fabs((double)c[at] - expected[at]) <= share_of_lengths * lengths[at],
                      "%s, form %zu, %zu x %zu x %zu: %g at %zu, and not %g", level->name, form,
                      p.rows, p.in, p.out, c[at], at, expected[at]);
        }
}

/* By shorts.h, an output's error has a deviation of sqrt(2 / 12) / 32700 of the product of its
 * operands' lengths. This is six of those. */
#define INT16_ERROR 7.5e-5

static void int16_keeps_to_its_error_at_every_edge(void **state)
{
    (void)state;
    for (size_t i = 1; i <= 66; i++)
        assert_int16_within(random_problem(1 + i * 7 % 18, i, 1 + i * 11 % 66), INT16_ERROR);
    const size_t shapes[][3] = { { 131, 64, 140 }, { 5, 1537, 97 }, { 70, 3080, 20 } };
    for (size_t i = 0; i < COUNT(shapes); i++)
        assert_int16_within(random_problem(shapes[i][0], shapes[i][1], shapes[i][2]), INT16_ERROR);
}

/* A sum is largest where its operands are parallel, and a short where it is all of a row. */
static void int16_never_overflows(void **state)
{
    (void)state;
    struct problem p = random_problem(4, 1536, 4);
    for (size_t i = 0; i < p.in; i++) {
        p.x[i] = 1, p.x[p.in + i] = -1;
        p.x[2 * p.in + i] = i == 7 ? 3 : 0, p.x[3 * p.in + i] = i == 7 ? -3 : 0;
    }
    p.weight = p.x;
    assert_int16_within(p, sqrt(1536) / 32700); /* equal values all round one way */
}

static void int16_keeps_scales_apart_and_nan_visible(void **state)
{
    (void)state;
    struct problem p = random_problem(4, 40, 4);
    for (size_t i = 0; i < p.in; i++) {
        p.x[i] *= 1e12f, p.weight[i] *= 1e12f;
        p.x[p.in + i] *= 1e-15f, p.weight[p.in + i] *= 1e-15f;
        p.x[2 * p.in + i] = p.weight[2 * p.in + i] = 0;
    }
    assert_int16_within(p, INT16_ERROR);
    for (int infinite = 0; infinite < 2; infinite++) {
        p.x[3 * p.in + 37] = p.weight[3 * p.in + 5] = infinite ? INFINITY : NAN;
        FOR_LEVELS (level) {
            const float *y = solve(p, &level->int16, false);
            assert_true(!isfinite(y[3 * 4 + 1]) && !isfinite(y[1 * 4 + 3]) && isfinite(y[0]));
        }
    }
}

/* Each count of rows has a tile of its own, and the last panel has its own stores. */
static void a_row_gets_the_same_bits_in_any_tile(void **state)
{
    (void)state;
    FOR_LEVELS (level)
        for (size_t out = 17; out < 100; out += 9) {
            struct problem p = random_problem(16, 40, out);
            p.activated = out % 2;
            for (size_t i = 0; i < COUNT(precisions); i++) {
                const struct device *dev = cpu_device_at(level, precisions[i]);
                const float *expected = solve(p, dev, true);
                for (struct problem some = p; --some.rows > 0;)
                    assert_memory_equal(solve(some, dev, true), expected,
                                        some.rows * out * sizeof(float));
            }
        }
}

static void a_row_gets_the_same_bits_with_any_threads_and_neighbours(void **state)
{
    (void)state;
    const struct problem p = random_problem(131, 800, 130);
    struct problem tail = p;
    tail.rows = 3, tail.x += (p.rows - 3) * p.in;
    FOR_LEVELS (level)
        for (size_t form = 0; form < 7; form++) {
            const struct device *dev = cpu_device_at(level, precisions[form / 2]);
            const bool packed = form % 2 == 0;
            threads_use(1);
            const float *expected = solve(p, dev, packed);
            for (size_t threads = 2; threads < 30; threads = 3 * threads + 1) {
                threads_use(threads);
                assert_memory_equal(solve(p, dev, packed), expected,
                                    p.rows * p.out * sizeof(float));
                assert_memory_equal(solve(tail, dev, packed), expected + (p.rows - 3) * p.out,
                                    3 * p.out * sizeof(float));
            }
        }
    threads_use(0);
}

/* a [rows, n] times b [n, n] or its transpose. With `lower`, b is only its lower triangle. */
static float *square_product(const float *a, const float *b, size_t rows, size_t n, bool lower,
                             bool transpose_b)
{
    float *c = zeros(rows * n, sizeof *c);
    for (size_t at = 0; at < rows * n; at++) {
        double sum = 0;
        for (size_t k = 0, j = at % n; k < n; k++)
            if (!lower || (transpose_b ? k <= j : j <= k))
                sum += (double)a[at / n * n + k] * b[transpose_b ? j * n + k : k * n + j];
        c[at] = (float)sum;
    }
    return c;
}

/* The upper triangles hold NaN, which no op may let in. */
static void check_cholesky(const struct device *dev, const float *z, const float *a, size_t n)
{
    const size_t rows = 37, bytes = n * n * sizeof(float);
    float *l = zeros(n * n, sizeof *l), *identity = zeros(n * n, sizeof *l);
    for (size_t i = 0; i < n * n; i++)
        l[i] = i % n > i / n ? NAN : (identity[i] = (float)(i % n == i / n));
    dev->add_gram(dev, l, z, n, n);
    dev->cholesky(dev, l, n);
    float *clean = arena_copy(&scratch, l, 1, bytes, &err);
    for (size_t i = 0; i < n * n; i++)
        clean[i] = i % n > i / n ? 0 : l[i];
    assert_arrays_near(square_product(clean, l, n, n, true, true), a, n * n, 1e-5);
    for (int flip = 0; flip < 2; flip++) {
        const float *x = random_floats(rows * n);
        float *b = square_product(x, l, rows, n, true, flip);
        dev->triangular_solve(dev, b, l, rows, n, flip);
        assert_arrays_near(b, x, rows * n, 1e-4);
    }
    dev->cholesky_invert(dev, l, n);
    assert_arrays_near(square_product(a, l, n, n, false, false), identity, n * n, 1e-4);
}

static void cholesky_factors_solves_and_inverts(void **state)
{
    (void)state;
    const size_t sizes[] = { 1, 2, 31, 33, 65, 193, 290 };
    for (const size_t *n = sizes; n < sizes + COUNT(sizes); n++) {
        const float *z = random_floats(*n * *n);
        float *a = square_product(transposed(z, *n, *n), z, *n, *n, false, false);
        cpu_add_diagonal(NULL, a, NULL, 1, *n);
        FOR_LEVELS (level)
            check_cholesky(&level->fp32, z, a, *n);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_tile_matches_its_model_at_every_edge),
        TEST(either_operand_may_be_transposed),
        TEST(every_precision_is_near_fp32),
        TEST(bf16_keeps_nan_visible),
        TEST(int8_never_saturates),
        TEST(int8_keeps_scales_apart_and_nan_visible),
        TEST(int16_keeps_to_its_error_at_every_edge),
        TEST(int16_never_overflows),
        TEST(int16_keeps_scales_apart_and_nan_visible),
        TEST(a_row_gets_the_same_bits_in_any_tile),
        TEST(a_row_gets_the_same_bits_with_any_threads_and_neighbours),
        TEST(cholesky_factors_solves_and_inverts),
    };
    FOR_LEVELS (level)
        printf("level %s\n", level->name);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
