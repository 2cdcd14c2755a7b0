/* What a step and a tagging cost on the stand-in GPU, in launches, waits and bytes. None of these
 * counts depends on the encoder's width, so twelve narrow layers stand for BERT-base. */
#include "episode_step.h"
#include "host/host_gpu.h"
#include "nn/cuda/cuda.h"
#include "taggers.h"
#include "train/run.h"
#include "workbench.h"

#define STEPS 30

static struct host_counts since(struct host_counts before)
{
    const struct host_counts now = host_gpu.counts;
    return (struct host_counts){ now.kernels - before.kernels,       now.launches - before.launches,
                                 now.copies - before.copies,         now.waits - before.waits,
                                 now.idle_waits - before.idle_waits, now.bytes_up - before.bytes_up,
                                 now.bytes_down - before.bytes_down };
}

static const char *twelve_layers(void)
{
    struct model model;
    assert_ok(model_open(&model, TINY, (struct progress){ 0 }, &err));
    model.config.n_layers = 12;
    assert_ok(bert_init(&model.bert, cpu_device(), &model.config, WEIGHTS_PLAIN, &err));
    const struct checkpoint_header header = { .objective = "span", .recipe = "" };
    assert_ok(model_save(&model, temporary("twelve.h5"), header, false, &err));
    model_free(&model);
    return temporary("twelve.h5");
}

struct watch {
    struct host_counts before, steps[STEPS + 1];
};

static void on_step(void *context, const struct step_report *report)
{
    struct watch *watch = context;
    watch->steps[report->step] = since(watch->before);
    watch->before = host_gpu.counts;
}

/* The most of each count in a step, but the fewest launches. The first step loads, and the last
 * saves. */
static struct host_counts count_steps(enum objective_kind objective, size_t episodes)
{
    struct train_settings settings =
        tiny_run_settings(format("run-%d-%zu", objective, episodes), objective);
    settings.model = twelve_layers();
    settings.layer = 12;
    settings.steps = STEPS;
    settings.episodes = episodes;
    struct watch watch = { 0 };
    size_t step;
    host_gpu.only_counts = true;
    const struct device *gpu = cuda_open(FIRST_GPU, PRECISION_BF16, &err);
    assert_ok(gpu && train(&step, &settings, gpu, &ONE_RANK,
                           &(struct train_hooks){ .on_step = on_step, .context = &watch }, &err));
    cuda_close(gpu);
    host_gpu.only_counts = false;

    struct host_counts most = { .launches = SIZE_MAX };
    for (const struct host_counts *c = watch.steps + 2; c < watch.steps + STEPS; c++) {
        most.kernels = max_size(most.kernels, c->kernels);
        most.launches = min_size(most.launches, c->launches);
        most.copies = max_size(most.copies, c->copies);
        most.waits = max_size(most.waits, c->waits);
    }
    return most;
}

#define assert_within(count, least, most)                                                          \
    CHECK((count) >= (least) && (count) <= (most), "%s is %zu", #count, (size_t)(count))

static void the_papers_step_is_300_kernels_and_one_wait_for_any_episodes(void **state)
{
    (void)state;
    const struct host_counts one = count_steps(OBJECTIVE_SPAN, 1);
    assert_within(one.kernels, 12 * 12, 300); /* a layer has twelve products */
    assert_within(one.launches, 3, 20);
    assert_within(one.copies, 1, 16);
    assert_int_equal(one.waits, 1);
    const size_t episodes[] = { 2, 64 };
    for (size_t i = 0; i < COUNT(episodes); i++) {
        const struct host_counts many = count_steps(OBJECTIVE_SPAN, episodes[i]);
        assert_memory_equal(&many, &one, sizeof one);
    }
}

/* Each episode's own loss still has its own kernels. */
static void the_other_objectives_share_the_encoder_and_wait_once(void **state)
{
    (void)state;
    const enum objective_kind others[] = { OBJECTIVE_NEIGHBOR, OBJECTIVE_PROTO, OBJECTIVE_TAGGER,
                                           OBJECTIVE_NAMES,    OBJECTIVE_FIT,   OBJECTIVE_GEMNET };
    for (size_t i = 0; i < COUNT(others); i++) {
        const struct host_counts four = count_steps(others[i], 4);
        assert_int_equal(four.waits, 1);
        if (others[i] != OBJECTIVE_FIT && others[i] != OBJECTIVE_GEMNET)
            assert_within(four.kernels, 12 * 12, 280 + 4 * 30);
    }
}

static void episodes_that_do_not_fit_together_still_wait_once(void **state)
{
    (void)state;
    const size_t usual = host_gpu.memory_limit;
    host_gpu.memory_limit = (size_t)80 << 20;
    const struct host_counts counts = count_steps(OBJECTIVE_SPAN, 64);
    host_gpu.memory_limit = usual;
    assert_within(counts.kernels, 400, 1200);
    assert_int_equal(counts.waits, 1);
}

static void a_crowded_gpu_takes_fewer_episodes_in_a_pass(void **state)
{
    (void)state;
    const size_t usual = host_gpu.memory_limit;
    const struct device *gpu = cuda_open(FIRST_GPU, PRECISION_BF16, &err);
    assert_ok(gpu);
    struct step *s = step_open(gpu, &objective_cases[3], 0, 1);
    const size_t with_one = host_gpu.memory_used;
    step_widen(s, 16);
    assert_int_equal(s->group.capacity, 16);
    host_gpu.memory_limit = with_one + (host_gpu.memory_used - with_one) / 3;
    step_widen(s, 16);
    assert_int_equal(s->group.capacity, 4);
    assert_true(step_run(s) > 0);
    step_close(s);
    cuda_close(gpu);
    host_gpu.memory_limit = usual;
}

static void the_library_records_no_graph(void **state)
{
    (void)state;
    const struct host_counts before = host_gpu.counts;
    host_gpu.only_counts = true;
    assert_done(
        exner_train(NULL, NULL,
                    SETTINGS("device=cuda", format("model=%s", TINY), "train=examples/news.txt",
                             "steps=20", format("out=%s", temporary("run"))),
                    NULL, NULL, &error));
    host_gpu.only_counts = false;
    assert_true(since(before).kernels > 1000);
    assert_int_equal(since(before).launches, since(before).kernels);
}

/* Each word is one token, so only [CLS] and [SEP] have no scores. */
static struct host_counts count_tagging(exner_tagger *tagger, size_t n_texts, size_t *n_tokens)
{
    const char **lines = zeros(n_texts, sizeof *lines);
    for (size_t i = 0; i < n_texts; i++)
        lines[i] = "a b c d e f g h i j k l m n o p q r s t";
    *n_tokens = 22 * n_texts;
    exner_result_free(exner_tag(tagger, lines, 1, &error)); /* which solves */
    const struct host_counts before = host_gpu.counts;
    exner_result *result = exner_tag(tagger, lines, n_texts, &error);
    assert_done(result);
    exner_result_free(result);
    return since(before);
}

static void tagging_moves_only_ids_and_scores_and_keeps_the_gpu_busy(void **state)
{
    (void)state;
    const char *model_name = train_for_names(1);
    const char *const scorers[] = { "scorer=fit", "scorer=hard", "scorer=neighbor",
                                    "scorer=nnshot" };
    host_gpu.only_counts = true;
    host_gpu.reversed = false;
    for (size_t i = 0; i < COUNT(scorers); i++) {
        exner_model *model = exner_model_open(
            model_name, SETTINGS("device=cuda", "precision=bf16", "layer=2", scorers[i]), &error);
        assert_done(model);
        exner_tagger *tagger = exner_tagger_new(model, NULL, &error);
        for (int type = 'a'; type < 'a' + 8; type++)
            assert_done(exner_add_marked(tagger, format("we met [%c](%c)", type, type), &error));
        size_t n_tokens;
        const struct host_counts counts = count_tagging(tagger, 400, &n_tokens);
        assert_within(counts.bytes_down, 9 * 4 * n_tokens * 20 / 22, 200 * n_tokens - 1);
        /* One token's state would be 4 * TINY_DIM. */
        assert_within(counts.bytes_up, 4 * n_tokens, 32 * n_tokens);
        assert_within(counts.waits, 10, 100);
        assert_int_equal(counts.idle_waits, 1);
        exner_tagger_free(tagger);
        exner_model_close(model);
    }
    host_gpu.only_counts = false;
}

static void leaving_out_brings_back_only_the_scores(void **state)
{
    (void)state;
    const struct device *gpu = cuda_open(FIRST_GPU, PRECISION_FP32, &err);
    assert_ok(gpu);
    host_gpu.only_counts = true;
    for (int on_centres = 0; on_centres < 2; on_centres++) {
        struct workbench *w = workbench_open_on(gpu, "examples/news.txt", EPISODE);
        w->settings.exact_limit = w->settings.centres = on_centres ? 40 : 8192;
        w->settings.leave_out = true;
        struct finder *finder = workbench_all(w);
        workbench_tag(w, SCORER_FIT, finder); /* which encodes the examples */
        const struct host_counts before = host_gpu.counts;
        workbench_tag(w, SCORER_FIT, finder);
        assert_true(w->pool.count > 50);
        assert_within(since(before).waits, 2, 6);
        workbench_close(w);
    }
    cuda_close(gpu);
    host_gpu.only_counts = false;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_papers_step_is_300_kernels_and_one_wait_for_any_episodes),
        TEST(the_other_objectives_share_the_encoder_and_wait_once),
        TEST(episodes_that_do_not_fit_together_still_wait_once),
        TEST(a_crowded_gpu_takes_fewer_episodes_in_a_pass),
        TEST(the_library_records_no_graph),
        TEST(tagging_moves_only_ids_and_scores_and_keeps_the_gpu_busy),
        TEST(leaving_out_brings_back_only_the_scores),
    };
    return cmocka_run_group_tests_name("counts", tests, NULL, NULL);
}
