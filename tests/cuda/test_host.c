/* What only the stand-in GPU can show: that each barrier is tested, that a step never waits, and
 * what a user is told when the GPU is missing, old, full or failing. */
#include "base/file.h"
#include "episode_step.h"
#include "host/host_gpu.h"
#include "nn/cuda/cuda.h"
#include "op_cases.h"
#include "train/run.h"

#include <glob.h>

static size_t barriers_in_the_source(void)
{
    glob_t files;
    size_t count = 0;
    assert_int_equal(glob("src/nn/cuda/*.cu*", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        for (const char *at = read_file(files.gl_pathv[i], NULL);
             (at = strstr(at, "__syncthreads()")); at++)
            count++;
    globfree(&files);
    return count;
}

static bool small_cases_pass(const struct device *gpu)
{
    bool pass = true;
    for (const struct op_case *c = op_cases; pass && c->name; c++)
        for (int reversed = 0; pass && reversed < 2 && c->scale == SMALL; reversed++) {
            host_gpu.reversed = reversed;
            pass = op_case_error(c, gpu, NULL) <= 2e-5;
        }
    return pass;
}

static void removing_any_barrier_fails_a_case(void **state)
{
    (void)state;
    const struct device *gpu = cuda_open(0, PRECISION_FP32, &err);
    assert_ok(gpu);
    assert_true(small_cases_pass(gpu));
    assert_true(host_gpu.n_barriers > 0);
    assert_int_equal(host_gpu.n_barriers, barriers_in_the_source());
    for (size_t i = 0; i < host_gpu.n_barriers; i++) {
        host_gpu.skipped_barrier = i;
        CHECK(!small_cases_pass(gpu), "no case needs the barrier at %s", host_gpu_barrier_name(i));
    }
    host_gpu.skipped_barrier = SIZE_MAX;
    cuda_close(gpu);
}

static void a_step_and_the_next_batch_never_wait(void **state)
{
    (void)state;
    const struct device *gpu = cuda_open(0, PRECISION_BF16, &err);
    assert_ok(gpu);
    for (size_t i = 0; i < COUNT(objective_cases); i++) {
        struct step *s = step_open(gpu, &objective_cases[i], 0.1, 1);
        const double loss = step_run(s);
        const size_t waits = host_gpu.n_waits;
        objective_run(&s->objective);
        params_step(&s->model.bert.params, (struct adamw){ 0.01f, 0.9f, 0.999f, 1e-8f, 0, 1, 1 });
        s->episode.queries = (size_t[]){ 2, 1, 0, 6, 5, 4, 3 };
        objective_prepare(&s->objective, &s->episode, 2, 1);
        assert_int_equal(host_gpu.n_waits, waits);
        assert_near(objective_loss(&s->objective, &err), loss, 0);
        step_close(s);
    }
    cuda_close(gpu);
    assert_int_equal(host_gpu.memory_used, 0);
}

#define assert_refused_if(field, value, precision, words)                                          \
    do {                                                                                           \
        const struct host_gpu usual = host_gpu;                                                    \
        host_gpu.field = value;                                                                    \
        assert_refused(cuda_open(0, precision, &err), words);                                      \
        host_gpu = usual;                                                                          \
    } while (0)

static void each_rank_takes_its_own_gpu(void **state)
{
    (void)state;
    host_gpu.count = 4;
    cuda_close(cuda_open(3, PRECISION_FP32, &err));
    host_gpu.count = 1;
    assert_int_equal(host_gpu.chosen, 3);
    cuda_close(cuda_open(3, PRECISION_FP32, &err)); /* as when Slurm shows it only its own */
    assert_int_equal(host_gpu.chosen, 0);
}

static void an_unfit_gpu_is_refused_with_the_cure(void **state)
{
    (void)state;
    assert_refused_if(driver_version, 0, PRECISION_FP32, "no NVIDIA driver was found; install");
    assert_refused_if(driver_version, 12040, PRECISION_FP32,
                      "CUDA 12.4, and this build needs 13.0");
    assert_refused_if(count, 0, PRECISION_FP32, "CUDA_VISIBLE_DEVICES");
    assert_refused_if(major, 7, PRECISION_BF16, "use --precision fp32");
    assert_refused_if(has_pools, false, PRECISION_FP32, "unified memory");
    assert_refused_if(has_code, false, PRECISION_FP32,
                      "(sm_90, 2 GiB): no kernel image is available; build again");

    const struct device *gpu = cuda_open(0, PRECISION_FP32, &err);
    const struct bert_config wide = { bert_family, .n_layers = 1, .dim = 256, .n_heads = 2 };
    struct bert bert;
    assert_refused(bert_init(&bert, gpu, &wide, WEIGHTS_PLAIN, &err),
                   "size 128, past this device's 64");
    bert_free(&bert);
    cuda_close(gpu);
}

static bool train_on_gpu(struct train_settings *settings)
{
    size_t step;
    const struct device *gpu = cuda_open(0, PRECISION_BF16, &err);
    assert_ok(gpu);
    const bool ok = train(&step, settings, gpu, &ONE_RANK, &(struct train_hooks){ 0 }, &err);
    cuda_close(gpu);
    return ok;
}

/* The limit rises past each allocation in turn, down to the scratch memory inside a step. */
static void a_full_gpu_is_reported_wherever_it_fills(void **state)
{
    (void)state;
    const size_t usual = host_gpu.memory_limit;
    struct train_settings settings = tiny_run_settings("run", OBJECTIVE_SPAN);
    settings.steps = 1;
    size_t refusals = 0;
    for (host_gpu.memory_limit = 0; !train_on_gpu(&settings); host_gpu.memory_limit += 12000) {
        assert_refused(false, "MiB more needed");
        assert_false(path_exists(temporary("run/last.h5")));
        assert_int_equal(host_gpu.memory_used, 0);
        refusals++;
    }
    assert_true(refusals > 20);
    host_gpu.memory_limit = usual;
}

static void a_fault_stops_the_run_and_spares_the_checkpoint(void **state)
{
    (void)state;
    struct train_settings settings = tiny_run_settings("run", OBJECTIVE_SPAN);
    settings.steps = 2;
    settings.stop_after = 1;
    assert_ok(train_on_gpu(&settings));
    size_t size;
    const char *bytes = read_file(temporary("run/last.h5"), &size);
    write_bytes("before.h5", bytes, size);

    settings.stop_after = 0;
    settings.resume = true;
    host_gpu.fault_after = 30;
    assert_refused(train_on_gpu(&settings), "unspecified launch failure; check the card");
    assert_true(same_files("before.h5", "run/last.h5"));
    host_gpu_reset();
    assert_ok(train_on_gpu(&settings));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(removing_any_barrier_fails_a_case),
        TEST(a_step_and_the_next_batch_never_wait),
        TEST(each_rank_takes_its_own_gpu),
        TEST(an_unfit_gpu_is_refused_with_the_cure),
        TEST(a_full_gpu_is_reported_wherever_it_fills),
        TEST(a_fault_stops_the_run_and_spares_the_checkpoint),
    };
    return cmocka_run_group_tests_name("host", tests, NULL, NULL);
}
