/* The CUDA backend against the CPU. It runs on the host's stand-in in `make test-cuda-host`, and on
 * a GPU in scripts/gpu-check. An argument picks tests by a pattern; with none, all but the
 * full-size ones run. */
#include "episode_step.h"
#include "nn/cpu/cpu.h"
#include "nn/cuda/cuda.h"
#include "op_cases.h"
#include "train/run.h"
#include "workbench.h"

static const struct device *open_gpu(enum precision precision)
{
    const struct device *gpu = cuda_open(FIRST_GPU, precision, &err);
    if (!gpu && strstr(err.message, "neither tf32 nor bf16"))
        skip();
    assert_ok(gpu);
    return gpu;
}

static void ops_in(enum precision precision, bool full_size)
{
    const struct device *gpu = open_gpu(precision);
    assert_op_cases(gpu, full_size);
    if (precision == PRECISION_BF16)
        assert_op_cases(gpu->for_encoder, full_size);
    cuda_close(gpu);
}

static void ops_in_fp32(void **state)
{
    (void)state;
    ops_in(PRECISION_FP32, false);
}

static void ops_in_tf32_and_bf16(void **state)
{
    (void)state;
    ops_in(PRECISION_TF32, false);
    ops_in(PRECISION_BF16, false);
}

/* cuBLAS picks other algorithms at these sizes. */
static void full_size_ops(void **state)
{
    (void)state;
    ops_in(PRECISION_FP32, true);
    ops_in(PRECISION_TF32, true);
    ops_in(PRECISION_BF16, true);
}

static float *host_copy(const struct device *dev, const float *x, size_t n)
{
    float *host = zeros(n, sizeof *host);
    assert_ok(device_download(dev, host, x, n * sizeof *x, &err));
    return host;
}

/* More than the pinned buffer holds, from an array that changes after each call. */
static void uploads_take_the_bytes_of_that_moment(void **state)
{
    (void)state;
    const struct device *gpu = open_gpu(PRECISION_FP32);
    const size_t n = 1500001, parts = 4;
    struct device_arena memory = { gpu };
    float *x = device_floats(&memory, parts * n, &err), *part = zeros(n, sizeof *part);
    assert_ok(x);
    for (size_t p = 0; p < parts; p++) {
        for (size_t i = 0; i < n; i++)
            part[i] = (float)(p * n + i);
        gpu->upload(gpu, x + p * n, part, n * sizeof *part);
    }
    const float *back = host_copy(gpu, x, parts * n);
    for (size_t i = 0; i < parts * n; i++)
        assert_near(back[i], i, 0);

    assert_refused(device_floats(&memory, (size_t)1 << 42, &err), "out of memory (16777216 MiB");
    assert_near(host_copy(gpu, x + 7, 1)[0], 7, 0);
    device_arena_free(&memory);
    cuda_close(gpu);
}

/* More fetches, and more bytes, than can be on their way at once, from an array that changes. */
static void fetches_take_the_bytes_of_that_moment(void **state)
{
    (void)state;
    const struct device *gpu = open_gpu(PRECISION_FP32);
    const size_t sizes[] = { 3, 1300001 }, counts[] = { 1100, 5 };
    for (size_t c = 0; c < COUNT(sizes); c++) {
        const size_t n = sizes[c];
        struct device_arena memory = { gpu };
        float *x = device_floats(&memory, n, &err), *part = zeros(n, sizeof *part);
        float *back = zeros(counts[c] * n, sizeof *back);
        assert_ok(x);
        for (size_t p = 0; p < counts[c]; p++) {
            for (size_t i = 0; i < n; i++)
                part[i] = (float)(p * n + i);
            gpu->upload(gpu, x, part, n * sizeof *x);
            gpu->fetch(gpu, back + p * n, x, n * sizeof *x);
        }
        device_arena_free(&memory);
        assert_ok(gpu->wait(gpu, NN_ALL_FETCHES, &err));
        for (size_t i = 0; i < counts[c] * n; i++)
            assert_near(back[i], i, 0);
    }
    cuda_close(gpu);
}

/* With dropout, so the masks must be the CPU's too. */
static void step_in(enum precision precision, double tolerance)
{
    const struct device *gpu = open_gpu(precision);
    for (size_t i = 0; i < COUNT(objective_cases); i++) {
        struct step *ours = step_open(gpu, &objective_cases[i], 0.2, 0.4);
        struct step *cpu = step_open(cpu_device(), &objective_cases[i], 0.2, 0.4);
        const double loss = step_run(cpu);
        assert_near(step_run(ours), loss, tolerance * loss);
        for (size_t part = 0; part < cpu->n_params; part++) {
            struct params *params = ours->params[part], *expected = cpu->params[part];
            const float *grads = host_copy(gpu, params->grads, params->size);
            assert_arrays_near(grads, expected->grads, params->size, tolerance);

            const struct adamw adamw = { 0.01f, 0.9f, 0.999f, 1e-2f, 0.1f, 1, 1 };
            params_step(params, adamw);
            params_step(expected, adamw);
            const float *values = host_copy(gpu, params->values, params->size);
            assert_arrays_near(values, expected->values, params->size, tolerance / 20);
        }
        step_close(ours);
        step_close(cpu);
    }
    cuda_close(gpu);
}

static void step_of_every_objective_in_fp32(void **state)
{
    (void)state;
    step_in(PRECISION_FP32, 1e-4);
}

static void step_of_every_objective_in_bf16(void **state)
{
    (void)state;
    step_in(PRECISION_BF16, 5e-2);
}

/* Eight episodes, each with its own dropout, and their queries in turning order. */
static double run_eight(struct step *s, size_t in_a_pass)
{
    static size_t queries[] = { 0, 1, 2, 0, 1 };
    step_widen(s, 2);
    assert_int_equal(s->group.capacity, in_a_pass);
    double loss = 0;
    for (size_t number = 1; number <= 8; number++) {
        s->episode.queries = queries + number % 3;
        group_add(&s->group, &s->episode, number, 0.5);
        if (s->group.count == in_a_pass) {
            group_run(&s->group);
            group_clear(&s->group);
            loss += group_loss(&s->group, &err);
        }
    }
    return loss;
}

/* The first pass runs plainly, the second is recorded, and the others are replays. */
static void shared_and_replayed_passes_match_the_cpu(void **state)
{
    (void)state;
    const enum precision precisions[] = { PRECISION_FP32, PRECISION_BF16 };
    for (size_t p = 0; p < COUNT(precisions); p++) {
        const struct device *gpu = open_gpu(precisions[p]);
        const double tolerance = p ? 5e-2 : 1e-4;
        struct step *ours = step_open(gpu, &objective_cases[0], 0.2, 1);
        struct step *cpu = step_open(cpu_device(), &objective_cases[0], 0.2, 1);
        const double loss = run_eight(cpu, 1), own_loss = run_eight(ours, 2);
        assert_near(own_loss, loss, tolerance * loss);
        assert_int_equal(ours->group.pass.n_shapes, 1);
        const size_t n = cpu->params[0]->size;
        const float *grads = host_copy(gpu, ours->params[0]->grads, n);
        assert_arrays_near(grads, cpu->params[0]->grads, n, tolerance);
        step_close(ours);
        step_close(cpu);
        cuda_close(gpu);
    }
}

static void assert_rounded_follow(const struct params *params)
{
    const struct device *dev = params->memory.dev->for_encoder;
    struct device_arena memory = { dev };
    float *wide = device_floats(&memory, params->n_decayed, &err);
    const size_t first = param_size(&params->items[0]), n = params->n_decayed - first;
    assert_ok(wide);
    dev->to_floats(dev, wide, params->rounded + first, n); /* the words are never multiplied by */
    const float *rounded = host_copy(dev, wide, n),
                *exact = host_copy(dev, params->values + first, n);
    for (size_t i = 0; i < n; i++)
        assert_near(rounded[i], exact[i], fabsf(exact[i]) / 256);
    device_arena_free(&memory);
}

static void the_rounded_weights_follow_adamw_and_an_adapter(void **state)
{
    (void)state;
    const struct device *gpu = open_gpu(PRECISION_BF16);
    struct step *s = step_open(gpu, &objective_cases[0], 0, 1);
    const struct adamw adamw = { 0.1f, 0.9f, 0.999f, 1e-8f, 0, 1, 1 };
    assert_rounded_follow(s->params[0]);
    params_freeze_first(s->params[0]);
    step_run(s);
    params_step(s->params[0], adamw);
    assert_rounded_follow(s->params[0]);

    struct adapter adapter;
    assert_ok(adapter_init(&adapter, &s->model.bert, 2, 2, gpu, &err) &&
              adapter_randomize(&adapter, 1, &err) && adapter_start_training(&adapter, &err));
    step_run(s);
    adapter_backward(&adapter);
    params_step(&adapter.params, adamw);
    adapter_apply(&adapter);
    assert_rounded_follow(s->params[0]);
    adapter_free(&adapter);
    step_close(s);
    cuda_close(gpu);
}

static void every_family_matches_pytorch(void **state)
{
    (void)state;
    const struct device *gpu = open_gpu(PRECISION_FP32);
    assert_step_matches_pytorch(gpu, &objective_cases[0]);
    assert_adamw_matches_pytorch(gpu, NULL);
    assert_families_match_pytorch(gpu);
    cuda_close(gpu);
}

static void assert_same_entities(const struct workbench *actual, const struct workbench *expected)
{
    size_t count = 0;
    for (size_t i = 0; i < expected->test.count; i++) {
        const struct span_list a = actual->taggings[i].found, b = expected->taggings[i].found;
        assert_string_equal(describe_spans(a.items, a.count, NULL),
                            describe_spans(b.items, b.count, NULL));
        for (size_t s = 0; s < b.count; s++, count++)
            assert_near(a.items[s].score, b.items[s].score, 2e-3);
    }
    assert_true(count > 0);
}

static void every_scorer_finds_the_same(void **state)
{
    (void)state;
    const char *pool = "tests/fixtures/episode.txt", *test = "examples/support.txt";
    const struct device *gpu = open_gpu(PRECISION_FP32);
    struct workbench *both[] = { workbench_open_on(gpu, pool, test), workbench_open(pool, test) };
    /* After the scorers: `fit` with relabelling, on centres, and with both. */
    for (size_t round = 0; round < N_SCORERS + 3; round++) {
        const size_t extra = round < N_SCORERS ? 0 : round - N_SCORERS + 1;
        for (size_t i = 0; i < COUNT(both); i++) {
            struct workbench *w = both[i];
            w->settings.top_k = 2;
            w->settings.threshold = 0.01;
            w->settings.exact_limit = w->settings.centres = extra & 2 ? 40 : 8192;
            struct finder *finder =
                workbench_draw(w, 3, extra & 1 ? LABELS_MENTION : LABELS_SENTENCE, 0);
            workbench_tag(w, extra ? SCORER_FIT : round, finder);
        }
        assert_same_entities(both[0], both[1]);
    }
    workbench_close(both[0]);
    workbench_close(both[1]);
    cuda_close(gpu);
}

/* Four steps, of which the first two are on one device and the rest on another. */
static float *train_on(const char *out, const struct device *first, const struct device *second,
                       size_t *size)
{
    struct train_settings settings = tiny_run_settings(out, OBJECTIVE_FIT);
    settings.steps = 4;
    settings.epsilon = 1e-3; /* or AdamW makes whole steps of gradients that are only rounding */
    settings.resume = true;
    size_t step;
    settings.stop_after = second ? 2 : 0;
    assert_ok(train(&step, &settings, first, &ONE_RANK, &(struct train_hooks){ 0 }, &err));
    settings.stop_after = 0;
    assert_ok(!second ||
              train(&step, &settings, second, &ONE_RANK, &(struct train_hooks){ 0 }, &err));
    assert_int_equal(step, 4);

    struct model model;
    load_model(&model, temporary(format("%s/last.h5", out)));
    *size = model.bert.params.size;
    float *weights = host_copy(cpu_device(), model.bert.params.values, *size);
    model_free(&model);
    return weights;
}

static void runs_repeat_and_resume_on_the_other_device(void **state)
{
    (void)state;
    const struct device *gpu = open_gpu(PRECISION_FP32), *cpu = cpu_device();
    size_t n;
    const float *expected = train_on("cpu", cpu, NULL, &n);
    const float *there = train_on("there", cpu, gpu, &n), *back = train_on("back", gpu, cpu, &n);
    assert_arrays_near(there, expected, n, 1e-5);
    assert_arrays_near(back, expected, n, 1e-5);
    train_on("whole", gpu, NULL, &n);
    train_on("halves", gpu, gpu, &n);
    assert_true(same_files("whole/last.h5", "halves/last.h5"));
    assert_true(same_files("whole/log.jsonl", "halves/log.jsonl"));
    cuda_close(gpu);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(ops_in_fp32),
        TEST(ops_in_tf32_and_bf16),
        TEST(uploads_take_the_bytes_of_that_moment),
        TEST(fetches_take_the_bytes_of_that_moment),
        TEST(step_of_every_objective_in_fp32),
        TEST(step_of_every_objective_in_bf16),
        TEST(shared_and_replayed_passes_match_the_cpu),
        TEST(the_rounded_weights_follow_adamw_and_an_adapter),
        TEST(every_family_matches_pytorch),
        TEST(every_scorer_finds_the_same),
        TEST(runs_repeat_and_resume_on_the_other_device),
        TEST(full_size_ops),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    else
        cmocka_set_skip_filter("full_size_*");
    return cmocka_run_group_tests_name("cuda", tests, NULL, NULL);
}
