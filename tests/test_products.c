/* The CPU's own products: int8, and sharing the work among threads. */
#include "nn/cpu/cpu.h"
#include "nn/cpu/int8.h"
#include "op_cases.h"

#include <omp.h>

struct problem {
    size_t rows, in, out;
    float *x, *weight, *bias;
};

static struct problem random_problem(size_t rows, size_t in, size_t out)
{
    float *x = random_floats(rows * in), *weight = random_floats(out * in);
    return (struct problem){ rows, in, out, x, weight, random_floats(out) };
}

static float *solve(struct problem p, enum cpu_level level, enum precision precision, bool packed)
{
    const struct device *dev = cpu_device_at(level, precision);
    struct linear layer = { { p.weight }, { p.bias }, p.in, p.out };
    struct device_arena memory = { dev };
    if (packed && dev->packed_size(dev, &layer) > 0) {
        assert_ok(layer.packed = device_alloc(&memory, dev->packed_size(dev, &layer), 1, &err));
        dev->pack(dev, &layer, p.weight, (struct range){ 0, p.out });
    }
    float *y = random_floats(p.rows * p.out);
    dev->linear_forward(dev, y, p.x, &layer, p.rows);
    device_arena_free(&memory);
    return y;
}

static void int8_is_near_fp32(void **state)
{
    (void)state;
    for (enum cpu_level level = 0; level <= cpu_best_level(); level++)
        assert_op_cases(cpu_device_at(level, PRECISION_INT8), false);
}

static void int8_kernels_agree_at_every_edge(void **state)
{
    (void)state;
    const size_t shapes[][3] = { { 1, 1, 1 },
                                 { 2, 7, 15 },
                                 { 3, 8, 16 },
                                 { 4, 9, 17 },
                                 { 5, 31, 33 },
                                 { 7, 33, 8 },
                                 { 131, 64, 40 },
                                 { 70, 3080, 20 },
                                 { 13, INT8_MAX_IN, 3 },
                                 { 2, INT8_MAX_IN + 1, 3 } };
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const struct problem p = random_problem(shapes[i][0], shapes[i][1], shapes[i][2]);
        const float *expected = solve(p, CPU_PORTABLE, PRECISION_INT8, true);
        const float *actual = solve(p, cpu_best_level(), PRECISION_INT8, true);
        assert_arrays_near(actual, expected, p.rows * p.out, 2e-5);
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
    const float *expected = solve(p, CPU_PORTABLE, PRECISION_FP32, false);
    for (enum cpu_level level = 0; level <= cpu_best_level(); level++) {
        const float *actual = solve(p, level, PRECISION_INT8, true);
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
    const float *expected = solve(p, CPU_PORTABLE, PRECISION_FP32, false);
    for (enum cpu_level level = 0; level <= cpu_best_level(); level++) {
        const float *y = solve(p, level, PRECISION_INT8, true);
        assert_near(y[1 * 4 + 1], expected[1 * 4 + 1], 0.05); /* beside a large row and output */
        assert_near(y[2 * 4 + 1], expected[2 * 4 + 1], 0.3);  /* a row with no range */
        assert_near(y[1 * 4 + 2], 0, 0);
        assert_true(isnan(y[3 * 4 + 1]) && isnan(y[1 * 4 + 3]));
    }
}

static void a_row_gets_the_same_bits_with_any_threads_and_neighbours(void **state)
{
    (void)state;
    if (cpu_best_level() < CPU_AVX2)
        skip();
    const int usual = omp_get_max_threads();
    const struct problem p = random_problem(331, 800, 230);
    struct problem tail = p;
    tail.rows = 3, tail.x += (p.rows - 3) * p.in;
    for (int form = 0; form < 3; form++) {
        const enum precision precision = form == 2 ? PRECISION_INT8 : PRECISION_FP32;
        omp_set_num_threads(1);
        const float *expected = solve(p, CPU_AVX2, precision, form > 0);
        for (int threads = 2; threads < 30; threads += threads / 2) {
            omp_set_num_threads(threads);
            assert_memory_equal(solve(p, CPU_AVX2, precision, form > 0), expected,
                                p.rows * p.out * sizeof(float));
            assert_memory_equal(solve(tail, CPU_AVX2, precision, form > 0),
                                expected + (p.rows - 3) * p.out, 3 * p.out * sizeof(float));
        }
    }
    omp_set_num_threads(usual);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(int8_is_near_fp32),
        TEST(int8_kernels_agree_at_every_edge),
        TEST(int8_never_saturates),
        TEST(int8_keeps_scales_apart_and_nan_visible),
        TEST(a_row_gets_the_same_bits_with_any_threads_and_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
