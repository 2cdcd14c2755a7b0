/* Config files and flags. */
#include "support.h"
#include "train/settings.h"

#include <glob.h>

static struct train_settings settings;
static struct options options;

static bool parse(const char *config, char **argv)
{
    options_free(&options);
    options = (struct options){ 0 };
    settings = (struct train_settings){ 0 };
    options_add(&options, sitting_options, &settings);
    options_add(&options, file_options, &settings);
    options_add(&options, recipe_options, &settings);
    int argc = 0, first;
    while (argv[argc])
        argc++;
    return options_read_flags(&options, argc, argv, &first, &err) &&
           options_read_config(&options, write_text("c.ini", config), &err);
}

#define FLAGS(...) ((char *[]){ "train", __VA_ARGS__, NULL })

static void flags_win_over_keys_and_keys_over_defaults(void **state)
{
    (void)state;
    const char *config =
        "\ufeff; note\r\n[any]\r\nsteps = 1e3 # why\r\n  Save_Every: 7\r\nlr = 0.5\r\n"
        "train = a b\r\ntrain = \"c\"\r\ndev = d\r\nloss = bce\r\nresume = yes";
    assert_ok(parse(config, FLAGS("--lr=0.25", "--dev", "e", "--dev", "f")));
    assert_true(settings.steps == 1000 && settings.save_every == 7 && settings.lr == 0.25);
    assert_true(settings.loss == LOSS_BCE && settings.resume && settings.clip == 1);
    assert_true(settings.train.count == 2 && settings.dev.count == 2);
    assert_string_equal(settings.train.items[0], "a b");
    assert_string_equal(settings.train.items[1], "c");
    assert_string_equal(settings.dev.items[0], "e");
}

static void a_long_path_is_read_whole_or_refused(void **state)
{
    (void)state;
    assert_ok(parse(format("train = %03000d\n", 1), FLAGS("--resume")));
    assert_int_equal(strlen(settings.train.items[0]), 3000);
    assert_refused(parse(format("train = %0*d\n", 1 << 20, 1), FLAGS("--resume")),
                   "c.ini:1: the line is longer");
}

static void a_value_keeps_the_signs_inside_it(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "a#b;c ; why", "a#b;c" }, { "'a ; b' # why", "a ; b" }, { "\" a \"", " a " },
        { "c:\\x=y", "c:\\x=y" },   { "it's", "it's" },           { "\"a\" b", "\"a\" b" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_ok(parse(format("out = %s\n", cases[i][0]), FLAGS("--resume")));
        assert_string_equal(settings.out, cases[i][1]);
    }
}

static void bad_settings(void **state)
{
    (void)state;
    static const char *const configs[][2] = {
        { "\nlearning_rate = 1\n", "c.ini:2: learning_rate: unknown key" },
        { "lr = 1\nlr = 2\n", "c.ini:2: lr: set twice" },
        { "lr = 0,5\n", "'0,5' will not do" },
        { "lr = nan\n", "'nan' will not do" },
        { "steps = 1.5\n", "give a whole number" },
        { "steps = -1\n", "'-1' will not do" },
        { "steps =\n", "the value is empty" },
        { "loss = mse\n", "choose from ce, bce" },
        { "steps = 1\nlr 2\n", "c.ini:2: not a setting" },
        { "[run\nnope = 1\n", "c.ini:1: not a setting" },
        { "= 1\n", "c.ini:1: not a setting" },
    };
    for (size_t i = 0; i < COUNT(configs); i++)
        assert_refused(parse(configs[i][0], FLAGS("--resume")), configs[i][1]);
    assert_refused(parse("", FLAGS("--nope")), "unknown flag --nope");
    assert_refused(parse("", FLAGS("--temp", "1")), "did you mean --temperature");
    assert_refused(parse("", FLAGS("--lr")), "--lr needs a value");
    assert_refused(parse("", FLAGS("--dropout", "1")), "--dropout: '1' will not do");
}

static void the_shipped_configs_parse(void **state)
{
    (void)state;
    glob_t found;
    assert_int_equal(glob("configs/*.ini", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        assert_ok(parse(read_file(found.gl_pathv[i], NULL), FLAGS("--resume")));
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(flags_win_over_keys_and_keys_over_defaults),
        TEST(a_long_path_is_read_whole_or_refused),
        TEST(a_value_keeps_the_signs_inside_it),
        TEST(bad_settings),
        TEST(the_shipped_configs_parse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
