/* What a run says when its figures would mislead. */
#include "tagging.h"

#define NEWS "examples/news.txt"
#define TRAIN "$EXNER train --threads 1 --model " TINY " --out $T/run --train " NEWS " "

static void scoring_the_training_data_is_warned_of(void **state)
{
    (void)state;
    assert_runs(TRAIN "--steps 2 && cp " NEWS " $T/copy.txt", "");
    const char *commands[] = { "eval --shots 1 --draws 1 --limit 9 --pool " NEWS " --test",
                               "audit --examples" };
    for (size_t i = 0; i < COUNT(commands); i++) {
        assert_runs(format("$EXNER %s $T/copy.txt --model $T/run/last.h5", commands[i]), "");
        assert_contains(messages, "last.h5 was trained on this file, so its F1 here is too high");
        assert_runs(format("$EXNER %s examples/support.txt --model $T/run/last.h5", commands[i]),
                    "");
        assert_null(strstr(messages, "was trained on"));
        assert_runs(format("$EXNER %s $T/copy.txt --model " TINY, commands[i]), "");
        assert_null(strstr(messages, "was trained on"));
    }
}

static void a_run_that_ends_worse_than_it_began_says_so(void **state)
{
    (void)state;
    assert_runs(TRAIN "--steps 6 --save-every 3 --dev " NEWS " --dev-shots 3 --lr 1", "");
    const double start = number_at(read_file(temporary("run/log.jsonl"), NULL), "start_dev_f1");
    const char *verdict = format("dev F1 fell from %.2f before training", start);
    assert_contains(messages, verdict);
    assert_contains(messages, "no step beat the starting model");
    const char *page = read_file(temporary("run/report.html"), NULL);
    assert_contains(page, verdict);
    assert_contains(page, format("best %.2f at step 0", start));

    assert_runs("rm -r $T/run; " TRAIN "--objective tagger --steps 150 --lr 1e-2 --dev " NEWS, "");
    assert_null(strstr(messages, "fell"));
}

static void too_little_data_is_warned_of(void **state)
{
    (void)state;
    assert_runs(TRAIN "--steps 1 --min-mentions 30", "");
    assert_contains(messages,
                    "sentences are too few to improve an encoder; give them to `exner tag");
    assert_contains(messages, "types; mark more of the others, or lower --min-mentions");
    assert_runs("rm -r $T/run; " TRAIN "--objective tagger --epochs 2", "");
    assert_contains(messages, "make only 20 steps, too few for a head to learn");
    assert_contains(messages, "raise --epochs to 10");
    assert_runs("rm -r $T/run; " TRAIN "--objective tagger --epochs 10", "");
    assert_null(strstr(messages, "warning"));
}

static void a_layer_past_the_depth_is_told_the_usual_one(void **state)
{
    (void)state;
    assert_stops(1, TRAIN "--quiet --layer 6", "", "from 1 to 2. The usual choice for fit is 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(scoring_the_training_data_is_warned_of),
        TEST(a_run_that_ends_worse_than_it_began_says_so),
        TEST(too_little_data_is_warned_of),
        TEST(a_layer_past_the_depth_is_told_the_usual_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
