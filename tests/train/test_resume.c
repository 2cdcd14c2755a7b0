/* A run's folder: resuming, and what is never overwritten. */
#include "base/version.h"
#include "episode_step.h"
#include "nn/cpu/cpu.h"
#include "train/run.h"

#include <sys/file.h>

#define NEWS "examples/news.txt"

static void a_resumed_run_gives_the_same_bits(void **state)
{
    (void)state;
    for (size_t objective = 0; objective_names[objective]; objective++) {
        const char *a = format("whole%zu", objective), *b = format("parts%zu", objective);
        struct train_settings whole = tiny_run_settings(a, objective),
                              parts = tiny_run_settings(b, objective);
        whole.dev = parts.dev = whole.train;
        whole.save_every = parts.save_every = 5;
        assert_ok(trains(&whole));
        parts.resume = true;
        parts.stop_after = 7;
        assert_ok(trains(&parts));
        /* As if it had been killed some steps after that save. */
        const char *log = format("%s/log.jsonl", b);
        write_text(log, format("%s{\"step\": 8}\n{\"st", read_file(temporary(log), NULL)));
        parts.stop_after = 0;
        assert_ok(trains(&parts));
        const char *files[] = { "log.jsonl", "last.h5", "best.h5", "config.ini" };
        for (size_t i = 0; i < COUNT(files); i++)
            CHECK(same_files(format("%s/%s", a, files[i]), format("%s/%s", b, files[i])),
                  "%s: %s differs", objective_names[objective], files[i]);
    }
}

static void a_run_is_never_overwritten_or_changed(void **state)
{
    (void)state;
    struct train_settings settings = tiny_run_settings("run", OBJECTIVE_SPAN);
    settings.stop_after = 2;
    assert_ok(trains(&settings));
    const char *log = read_file(temporary("run/log.jsonl"), NULL);
    settings.stop_after = 0;
    assert_refused(trains(&settings), "holds a run; add --resume");

    settings.resume = true;
    struct train_settings other = settings;
    other.lr = 0.5;
    assert_refused(trains(&other), "trained with `lr = 0.003`, but this run has `lr = 0.5`");
    other = settings;
    other.train.items[0] = "examples/support.txt";
    assert_refused(trains(&other), "--train examples/support.txt is not as it was");
    other = settings;
    other.train.items[other.train.count++] = "examples/support.txt";
    assert_refused(trains(&other), "--train examples/support.txt was no part of its training");
    other = settings;
    other.episodes = 2;
    assert_refused(trains(&other), "`episodes = 1`, but this run has `episodes = 2`");

    FILE *held = fopen(temporary("run/log.jsonl"), "r");
    flock(fileno(held), LOCK_EX);
    assert_refused(trains(&settings), "another run is writing here");
    fclose(held);
    assert_string_equal(read_file(temporary("run/log.jsonl"), NULL), log);

    /* A file may move, and be saved in another way. */
    other = settings;
    other.train.items[0] =
        write_text("moved.txt", format("\xef\xbb\xbf%s\r\n", read_file(NEWS, NULL)));
    assert_ok(trains(&other));

    /* Steps with no checkpoint are a run too. */
    assert_int_equal(remove(temporary("run/last.h5")), 0);
    settings.resume = false;
    assert_refused(trains(&settings), "holds a run; add --resume");
}

/* As when the disk fills between the saves of best.h5 and last.h5. */
static void a_later_best_is_kept_on_resuming(void **state)
{
    (void)state;
    struct train_settings settings = tiny_run_settings("run", OBJECTIVE_SPAN);
    settings.dev = settings.train;
    settings.resume = true;
    settings.stop_after = 2;
    assert_ok(trains(&settings));
    struct model model;
    load_model(&model, temporary("run/last.h5"));
    struct checkpoint_header header = model.checkpoint.header;
    header.best_f1 = 100;
    assert_ok(model_save(&model, temporary("run/best.h5"), header, false, &err));
    assert_ok(model_save(&model, temporary("kept.h5"), header, false, &err));
    model_free(&model);
    settings.stop_after = 0;
    assert_ok(trains(&settings));
    assert_true(same_files("run/best.h5", "kept.h5"));
}

static const char *meanwhile;

static void let_another_run_finish(const struct source *source)
{
    (void)source;
    struct train_settings other = tiny_run_settings("run", OBJECTIVE_NEIGHBOR);
    assert_ok(trains(&other));
    meanwhile = read_file(temporary("run/log.jsonl"), NULL);
}

static void a_run_that_loads_slowly_spares_a_quicker_one(void **state)
{
    (void)state;
    struct train_settings settings = tiny_run_settings("run", OBJECTIVE_SPAN);
    size_t step;
    settings.resume = true;
    assert_refused(train(&step, &settings, cpu_device(), &ONE_RANK,
                         &(struct train_hooks){ .loading.on_source = let_another_run_finish },
                         &err),
                   "another run has written here meanwhile");
    assert_string_equal(read_file(temporary("run/log.jsonl"), NULL), meanwhile);
}

static void the_log_is_cut_by_step_and_leftovers_go(void **state)
{
    (void)state;
    struct train_settings settings = tiny_run_settings("run", OBJECTIVE_SPAN);
    settings.resume = true;
    settings.stop_after = 3;
    assert_ok(trains(&settings));
    write_text("run/log.jsonl", "{\"step\": 3}\n{\"step\": 4}\n{\"step\": 5}\n");
    write_text("run/last.h5.123.tmp", "");
    write_text("run/last.h5.mine.tmp", "");
    assert_ok(trains(&settings));
    assert_string_equal(read_file(temporary("run/log.jsonl"), NULL), "{\"step\": 3}\n");
    assert_false(path_exists(temporary("run/last.h5.123.tmp")));
    assert_true(path_exists(temporary("run/last.h5.mine.tmp")));
    const char *about = read_file(temporary("run/run.json"), NULL);
    assert_contains(about, "\"version\": \"" EXNER_VERSION "\", \"seed\": 1");
    assert_contains(about, "\"name\": \"" NEWS "\", \"count\": 70, \"digest\": \"");
}

/* The recipe of a checkpoint from before `episodes` and the digests of single files. */
static void an_earlier_recipe_resumes_with_the_defaults_only(void **state)
{
    (void)state;
    struct train_settings settings = { 0 };
    options_add(&(struct options){ 0 }, recipe_options, &settings);
    struct digests digests = { &(struct digest){ "train", NEWS, 70, 5 }, 1, .all = 255 };
    const char *saved = "steps = 9\ndigest of the data and the anchor = 00000000000000ff\n";
    settings.steps = 9;
    assert_ok(recipe_check(saved, &settings, &digests, "old.h5", &err));
    digests.all++;
    assert_refused(recipe_check(saved, &settings, &digests, "old.h5", &err), "digest of the data");
    settings.episodes = 2;
    assert_refused(recipe_check(saved, &settings, &digests, "old.h5", &err), "`episodes = 1`");
}

static void a_diverged_run_saves_nothing_more(void **state)
{
    (void)state;
    for (size_t objective = 0; objective_names[objective]; objective++) {
        struct train_settings settings = tiny_run_settings(objective_names[objective], objective);
        settings.lr = settings.head_lr = 1e30;
        settings.frozen_share = 0;
        settings.resume = true;
        assert_refused(trains(&settings),
                       "step 2: the loss is not finite; start again with a lower --lr");
        settings.save_every = 1;
        assert_refused(trains(&settings), "step 1: the model's output is not finite");
        assert_false(path_exists(format("%s/last.h5", settings.out)));

        /* This decay multiplies the weights by -99 at each step, so the first few are sound. */
        settings.lr = settings.head_lr = settings.weight_decay = 10;
        assert_refused(trains(&settings), "is not finite");
        struct model model;
        load_model(&model, format("%s/last.h5", settings.out));
        assert_contains(read_file(format("%s/log.jsonl", settings.out), NULL),
                        format("\"step\": %zu,", model.checkpoint.header.step));
        const struct params *params = &model.bert.params;
        assert_arrays_near(params->values, params->values, params->size, 0); /* finite */
        model_free(&model);
    }
}

static void a_folder_with_other_files_is_left_alone(void **state)
{
    (void)state;
    struct train_settings settings = tiny_run_settings("mine", OBJECTIVE_SPAN);
    write_text("mine/config.ini", "# my notes\n");
    assert_refused(trains(&settings), "would replace the config.ini");

    settings = tiny_run_settings("run", OBJECTIVE_SPAN);
    settings.dev = settings.train;
    assert_ok(trains(&settings));
    assert_int_equal(remove(temporary("run/last.h5")), 0);
    settings.resume = true;
    settings.steps = 1;
    assert_refused(trains(&settings), "best.h5: it was trained with `steps = 20`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_resumed_run_gives_the_same_bits),
        TEST(a_run_is_never_overwritten_or_changed),
        TEST(a_later_best_is_kept_on_resuming),
        TEST(a_run_that_loads_slowly_spares_a_quicker_one),
        TEST(the_log_is_cut_by_step_and_leftovers_go),
        TEST(an_earlier_recipe_resumes_with_the_defaults_only),
        TEST(a_diverged_run_saves_nothing_more),
        TEST(a_folder_with_other_files_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
