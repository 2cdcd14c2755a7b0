#include "op_trial.h"

#include "nn/cpu/cpu.h"

void *copy_in(struct trial *t, const void *host, size_t count, size_t size)
{
    void *memory = device_copy(&t->memory, host, count, size, &err);
    assert_ok(memory);
    return memory;
}

float *host_floats(struct trial *t, size_t n, double reach)
{
    float *host = zeros(n, sizeof *host);
    for (size_t i = 0; i < n; i++)
        host[i] = (float)(reach * (2 * rng_uniform(&t->rng) - 1));
    return host;
}

float *floats(struct trial *t, size_t n)
{
    return copy_in(t, host_floats(t, n, 1), n, sizeof(float));
}

float *wide_floats(struct trial *t, size_t n, double reach)
{
    return copy_in(t, host_floats(t, n, reach), n, sizeof(float));
}

void *activations(struct trial *t, size_t n)
{
    void *x = device_alloc(&t->memory, n, t->dev->activation_size, &err);
    assert_ok(x);
    OP(from_floats, x, floats(t, n), n);
    return x;
}

uint32_t *indices(struct trial *t, size_t n, size_t bound)
{
    uint32_t *host = zeros(n, sizeof *host);
    for (size_t i = 0; i < n; i++)
        host[i] = (uint32_t)rng_below(&t->rng, bound);
    return copy_in(t, host, n, sizeof *host);
}

struct tensor tensor(struct trial *t, size_t n)
{
    float *value = floats(t, n);
    return (struct tensor){ value, floats(t, n) };
}

struct batch batch_of(struct trial *t, const size_t *lengths, size_t count)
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

float *keep(struct trial *t, const float *x, size_t n)
{
    assert_true(t->n_results < COUNT(t->results));
    float *host = zeros(n, sizeof *host);
    assert_ok(device_download(t->dev, host, x, n * sizeof *x, &err));
    t->results[t->n_results++] = (struct result){ host, n };
    return host;
}

void keep_activations(struct trial *t, const void *x, size_t n)
{
    float *wide = device_floats(&t->memory, n, &err);
    assert_ok(wide);
    OP(to_floats, wide, x, n);
    keep(t, wide, n);
}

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
    const struct trial *expected = run_case(c, &cpu_levels[0].fp32), *actual = run_case(c, dev);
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
                                  [PRECISION_INT16] = 1e-3,
                                  [PRECISION_INT8] = 3e-2 };
    const bool exact = dev->precision == PRECISION_FP32;
    double worst = 0;
    for (const struct op_case *c = op_cases; c->name; c++) {
        const bool is_reduced = c->linear || (c->has_activations && device_is_narrow(dev));
        if ((!exact && !is_reduced) || (c->scale == FULL_SIZE) != full_size)
            continue;
        bool repeats;
        const double error = op_case_error(c, dev, &repeats);
        CHECK(error <= tolerances[dev->precision], "%s: error %g", c->name, error);
        CHECK(repeats, "%s: a second run gave other bits", c->name);
        worst = fmax(worst, error);
    }
    CHECK(exact || worst > tolerances[PRECISION_FP32], "the reduced precision was not used");
}
