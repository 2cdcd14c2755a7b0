/* Whole training steps of a tiny model, against PyTorch (scripts/make_fixtures.py) and against
 * finite differences. */
#include "gradient.h"
#include "nn/cpu/cpu.h"
#include "store/safetensors.h"
#include "train/objective.h"

static const struct device *dev;

struct step {
    struct train_settings settings;
    struct model model, anchor;
    struct source source;
    struct episode episode;
    struct objective objective;
    struct safetensors expected;
};

static const struct objective_case {
    const char *name;
    enum objective_kind objective;
    enum loss_kind loss;
} cases[] = {
    { "ce", OBJECTIVE_SPAN, LOSS_CE },
    { "bce", OBJECTIVE_SPAN, LOSS_BCE },
    { "neighbor", OBJECTIVE_NEIGHBOR, LOSS_CE },
    { "fit", OBJECTIVE_FIT, LOSS_CE },
};

/* The fixture's episode. Its first query has two mentions of one way and one of the other, so it is
 * a negative for neither; its second has no entity. */
static struct step *begin(const struct objective_case *c, double dropout, double negative_share)
{
    static size_t types[] = { 0, 1 }, queries[] = { 0, 1, 2 };
    static struct mention supports[] = { { 3, 0 }, { 4, 0 }, { 5, 0 }, { 6, 0 } };
    struct step *s = zeros(1, sizeof *s);
    s->settings = (struct train_settings){
        .objective = c->objective,
        .loss = c->loss,
        .ways = 2,
        .supports = 2,
        .queries = 3,
        .temperature = 3,
        .negative_share = negative_share,
        .max_length = 28,
        .dropout = dropout,
        .attention_dropout = dropout,
        .anchor = 1.5,
    };
    assert_ok(model_open(&s->model, TINY, (struct progress){ 0 }, &err));
    assert_ok(model_load(&s->model, dev, 2, WEIGHTS_PLAIN, &err));
    assert_ok(params_start_training(&s->model.bert.params, &err));
    assert_ok(source_load(&s->source, "tests/fixtures/episode.txt", &s->model, &s->settings, &err));
    s->episode = (struct episode){ &s->source, 2, 3, 2, types, supports, queries };
    struct episode_limits limits = { 0 };
    episode_limits_include(&limits, &s->episode);
    /* An anchor that differs from the model, as after some training. */
    assert_ok(model_open(&s->anchor, TINY, (struct progress){ 0 }, &err));
    assert_ok(model_load(&s->anchor, dev, 2, WEIGHTS_PLAIN, &err));
    memset(s->anchor.bert.layers[1].down.weight.value, 0, sizeof(float[20][28]));
    assert_ok(
        objective_init(&s->objective, &s->model, &s->anchor.bert, &s->settings, limits, &err));
    assert_ok(safetensors_open(&s->expected, "tests/fixtures/expected.safetensors", &err));
    return s;
}

static void end(struct step *s)
{
    safetensors_close(&s->expected);
    objective_free(&s->objective);
    source_free(&s->source);
    model_free(&s->model);
    model_free(&s->anchor);
}

static double run_step(void *context)
{
    struct step *s = context;
    objective_prepare(&s->objective, &s->episode, 1);
    objective_run(&s->objective);
    return objective_loss(&s->objective, &err);
}

static float *expect(const struct step *s, const char *group, const char *name, size_t rows,
                     size_t cols)
{
    float *values = zeros(max_size(rows, 1) * cols, sizeof *values);
    assert_ok(
        safetensors_read(&s->expected, values, format("%s/%s", group, name), rows, cols, &err));
    return values;
}

static void compare_buffer(const struct step *s, const char *group, const float *buffer,
                           double tolerance)
{
    const struct params *params = &s->model.bert.params;
    assert_int_equal(params->count, 5 + 2 * 16);
    for (const struct param *p = params->items; p < params->items + params->count; p++) {
        const float *expected = expect(s, group, p->name, p->rows, p->cols);
        const float *actual = buffer + p->offset;
        /* Some gradients are only rounding, such as that of the keys' bias, which a softmax
         * ignores. */
        double largest = 0;
        for (size_t i = 0; i < param_size(p); i++)
            largest = fmax(largest, fabsf(expected[i]));
        for (size_t i = 0; i < param_size(p); i++)
            CHECK(fabsf(actual[i] - expected[i]) <= tolerance * largest + 1e-6,
                  "%s/%s[%zu] is %g, not %g", group, p->name, i, actual[i], expected[i]);
    }
}

static void loss_and_every_gradient_match_pytorch(void **state)
{
    (void)state;
    for (const struct objective_case *c = cases; c < cases + COUNT(cases); c++) {
        struct step *s = begin(c, 0, 1);
        const float loss = (float)run_step(s);
        assert_arrays_near(&loss, expect(s, c->name, "loss", 0, 1), 1, 1e-5);
        compare_buffer(s, c->name, s->model.bert.params.grads, 1e-4);
        end(s);
    }
}

static void ten_adamw_steps_match_pytorch(void **state)
{
    (void)state;
    struct step *s = begin(&cases[0], 0, 1);
    float losses[10];
    for (size_t i = 0; i < COUNT(losses); i++) {
        losses[i] = (float)run_step(s);
        params_step(&s->model.bert.params,
                    (struct adamw){ 0.01f, 0.9f, 0.999f, 1e-4f, 0.1f, 1, i + 1 });
    }
    assert_arrays_near(losses, expect(s, "adamw", "losses", 0, 10), 10, 1e-5);
    compare_buffer(s, "adamw", s->model.bert.params.values, 1e-4);
    end(s);
}

static void gradients_with_dropout_match_finite_differences(void **state)
{
    (void)state;
    for (const struct objective_case *c = cases; c < cases + COUNT(cases); c++) {
        struct step *s = begin(c, 0.2, 0.3);
        const struct params *params = &s->model.bert.params;
        run_step(s);
        const float *gradient =
            arena_copy(&scratch, params->grads, params->size, sizeof(float), &err);
        const double error =
            gradient_error(run_step, s, params->values, gradient, params->size, 2e-3);
        CHECK(error <= 2e-3, "%s: error %g", c->name, error);
        end(s);
    }
}

/* Of the six pairs, query 0 has both ways, query 1 neither, and query 2 the second. */
static void negative_share_reweights_the_pairs(void **state)
{
    (void)state;
    struct step *even = begin(&cases[0], 0, 1), *capped = begin(&cases[0], 0, 0.2);
    run_step(even);
    run_step(capped);
    const double factors[] = { 1.6, 1.6, 0.4, 0.4, 0.4, 1.6 };
    for (size_t i = 0; i < COUNT(factors); i++)
        assert_near(capped->objective.host_losses[i] / even->objective.host_losses[i], factors[i],
                    1e-5);
    end(even);
    end(capped);
}

static void *refuse_alloc(const struct device *device, size_t bytes, struct error *error)
{
    (void)error;
    CHECK(false, "%s: a step allocated %zu bytes", device->name, bytes);
}

static bool refuse_download(const struct device *device, void *to, const void *from, size_t bytes,
                            struct error *error)
{
    (void)to, (void)from, (void)error;
    CHECK(false, "%s: a step read %zu bytes back", device->name, bytes);
}

static void a_step_neither_allocates_nor_reads_back(void **state)
{
    (void)state;
    const struct device *real = dev;
    for (const struct objective_case *c = cases; c < cases + COUNT(cases); c++) {
        struct device watched = *real;
        dev = &watched;
        struct step *s = begin(c, 0.1, 1);
        dev = real;
        watched.alloc = refuse_alloc;
        watched.download = refuse_download;
        objective_prepare(&s->objective, &s->episode, 1);
        objective_run(&s->objective);
        params_step(&s->model.bert.params, (struct adamw){ 0.01f, 0.9f, 0.999f, 1e-8f, 0, 1, 1 });
        watched = *real;
        assert_true(params_grad_norm(&s->model.bert.params, &err) > 0);
        end(s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(loss_and_every_gradient_match_pytorch),
        TEST(ten_adamw_steps_match_pytorch),
        TEST(gradients_with_dropout_match_finite_differences),
        TEST(negative_share_reweights_the_pairs),
        TEST(a_step_neither_allocates_nor_reads_back),
    };
    dev = cpu_portable_device();
    const int failures = cmocka_run_group_tests_name("portable", tests, NULL, NULL);
    dev = cpu_device();
    return failures + cmocka_run_group_tests_name("fastest", tests, NULL, NULL);
}
