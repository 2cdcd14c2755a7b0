/* What only the stand-in GPU can show: that each barrier is tested, that a program around the
 * library keeps its own GPU, and what a user is told when the GPU is missing, old, full or failing.
 */
#include "base/file.h"
#include "engine/compute.h"
#include "episode_step.h"
#include "host/host_gpu.h"
#include "nn/cuda/cuda.h"
#include "op_cases.h"
#include "taggers.h"
#include "train/run.h"

#include <glob.h>
#include <pthread.h>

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
    const struct device *gpu = cuda_open(FIRST_GPU, PRECISION_FP32, &err);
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

#define assert_refused_if(field, value, precision, words)                                          \
    do {                                                                                           \
        const struct host_gpu usual = host_gpu;                                                    \
        host_gpu.field = value;                                                                    \
        assert_refused(cuda_open(FIRST_GPU, precision, &err), words);                              \
        host_gpu = usual;                                                                          \
    } while (0)

static void each_rank_takes_its_own_gpu(void **state)
{
    (void)state;
    const int counts[] = { 4, 1 }; /* the second as when Slurm shows it only its own */
    for (size_t i = 0; i < COUNT(counts); i++) {
        host_gpu.count = counts[i];
        host_gpu.started = 0;
        const struct device *gpu =
            compute_open((struct compute){ DEVICE_CUDA, .local_rank = 3 }, &err);
        assert_ok(gpu);
        assert_int_equal(host_gpu.started, 1 << (counts[i] - 1));
        compute_close(gpu);
    }
}

struct caller {
    exner_tagger *tagger;
    int gpu, gpu_after;
    bool ok;
    char found[2048];
};

static void *tag_from_another_gpu(void *context)
{
    struct caller *caller = context;
    host_gpu_make_current(caller->gpu);
    caller->ok = describe(caller->found, caller->tagger);
    caller->gpu_after = host_gpu_current();
    return NULL;
}

/* The stand-in aborts on any call that is made while another GPU is current. */
static void a_program_keeps_its_own_gpu_and_gets_all_memory_back(void **state)
{
    (void)state;
    host_gpu.count = 3;
    host_gpu.started = 0;
    host_gpu_make_current(1);
    exner_model *model = open_tiny("device=cuda:2");
    exner_tagger *tagger = tagger_with_episode(model, "threshold=0.01");
    const char *expected = found_by(tagger);
    assert_true(*expected && host_gpu.memory_used > 0);
    assert_int_equal(host_gpu_current(), 1);
    for (int gpu = NO_GPU; gpu < 3; gpu++) {
        struct caller caller = { tagger, gpu };
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, tag_from_another_gpu, &caller), 0);
        pthread_join(thread, NULL);
        assert_true(caller.ok);
        assert_string_equal(caller.found, expected);
        assert_int_equal(caller.gpu_after, gpu);
    }
    exner_tagger_free(tagger);
    exner_model_close(model);
    assert_int_equal(host_gpu_current(), 1);
    assert_int_equal(host_gpu.started, 1 << 2);
    assert_int_equal(host_gpu.memory_used, 0);
    assert_int_equal(host_gpu.n_objects, 0);
    host_gpu_make_current(NO_GPU);
    host_gpu.count = 1;
}

static void a_gpu_that_is_not_there_is_refused(void **state)
{
    (void)state;
    assert_fails_as(exner_model_open(TINY, SETTINGS("device=cuda:1"), &error), EXNER_ERROR_DEVICE,
                    "no GPU 1 among the 1 visible");
    assert_fails_as(exner_model_open(TINY, SETTINGS("device=cuda:x"), &error), EXNER_ERROR_SETTING,
                    "'x' will not do; give a whole number");
    assert_fails_as(exner_model_open(TINY, SETTINGS("device=cpu:0"), &error), EXNER_ERROR_SETTING,
                    "cpu takes no number");
}

/* Two lots are in flight when it fails. */
static void a_fault_in_any_lot_ends_the_tagging_cleanly(void **state)
{
    (void)state;
    const char *lines[60];
    for (size_t i = 0; i < COUNT(lines); i++)
        lines[i] = "a b c d e f g h i j k l m n o p q r s t";
    for (size_t kernels = 0; kernels < 50; kernels += 12) {
        exner_model *model = open_tiny("device=cuda");
        exner_tagger *tagger = tagger_with_episode(model, NULL);
        found_by(tagger);
        host_gpu.fault_after = kernels;
        assert_fails_as(exner_tag(tagger, lines, COUNT(lines), &error), EXNER_ERROR_DEVICE,
                        "unspecified launch failure");
        exner_tagger_free(tagger);
        exner_model_close(model);
        assert_int_equal(host_gpu.memory_used + host_gpu.n_objects, 0);
        host_gpu_reset();
    }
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

    const struct device *gpu = cuda_open(FIRST_GPU, PRECISION_FP32, &err);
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
    const struct device *gpu = cuda_open(FIRST_GPU, PRECISION_BF16, &err);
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
    const struct device *gpu = cuda_open(FIRST_GPU, PRECISION_BF16, &err);
    size_t own = host_gpu.memory_used, refusals = 0;
    cuda_close(gpu);
    for (host_gpu.memory_limit = own / 4; host_gpu.memory_limit < own; host_gpu.memory_limit *= 3)
        assert_refused(cuda_open(FIRST_GPU, PRECISION_BF16, &err), "MiB more needed");
    for (host_gpu.memory_limit = own; !train_on_gpu(&settings); host_gpu.memory_limit += 12000) {
        assert_refused(false, "MiB more needed");
        assert_false(path_exists(temporary("run/last.h5")));
        assert_int_equal(host_gpu.memory_used + host_gpu.n_objects, 0);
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

static void gpu_check_skips_a_missing_sanitizer_and_reports(void **state)
{
    (void)state;
    assert_runs("SANITIZER=$T/none scripts/gpu-check sanitizer | sed -n '/paste from/,$p'", "");
    assert_contains(out, "start: passed");
    assert_contains(out, "sanitizer: skipped");
    assert_contains(out, "no compute-sanitizer");
    assert_int_equal(run("GPU_TESTS=$T scripts/gpu-check parity", ""), 1);
    assert_contains(out, "parity: FAILED");
}

/* With a program that needs version 98, on a host that has 97. */
static void gpu_check_refuses_another_version_of_cublas(void **state)
{
    (void)state;
    write_text("main.c", "int main(void) { return 0; }\n");
    assert_runs("cd $T && cc -shared -Wl,-soname,libcublas.so.98 -o libcublas.so.97 main.c && "
                "cc -o program main.c -Wl,--no-as-needed ./libcublas.so.97",
                "");
    assert_int_equal(run("LD_LIBRARY_PATH=$T EXNER=$T/program scripts/gpu-check parity", ""), 1);
    assert_contains(out, "needs libcublas.so.98, and the host has ");
    assert_contains(out, "libcublas.so.97");
    assert_null(strstr(out, "== parity"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(removing_any_barrier_fails_a_case),
        TEST(each_rank_takes_its_own_gpu),
        TEST(a_program_keeps_its_own_gpu_and_gets_all_memory_back),
        TEST(a_gpu_that_is_not_there_is_refused),
        TEST(a_fault_in_any_lot_ends_the_tagging_cleanly),
        TEST(an_unfit_gpu_is_refused_with_the_cure),
        TEST(a_full_gpu_is_reported_wherever_it_fills),
        TEST(a_fault_stops_the_run_and_spares_the_checkpoint),
        TEST(gpu_check_skips_a_missing_sanitizer_and_reports),
        TEST(gpu_check_refuses_another_version_of_cublas),
    };
    return cmocka_run_group_tests_name("host", tests, NULL, NULL);
}
