/* Every command with --device cuda, against the same command on the CPU. */
#include "shell.h"

#include <ctype.h>

#define MODEL " --model " TINY " --json "
#define EPISODE "tests/fixtures/episode.txt"

/* The two outputs may differ only in their numbers. Returns the largest relative difference. */
static double difference(const char *command, const char *flags, const char *input)
{
    assert_runs(format("$EXNER %s", command), input);
    const char *expected = out;
    const int status = run(format("$EXNER %s --device cuda %s", command, flags), input);
    if (strstr(messages, "neither tf32 nor bf16"))
        skip();
    CHECK(status == 0, "%s: %s", command, messages);
    double largest = 0;
    for (const char *a = out, *b = expected; *a || *b;) {
        char *a_end = (char *)a + 1, *b_end = (char *)b + 1;
        if (isdigit(b[*b == '-'])) {
            const double x = strtod(a, &a_end), y = strtod(b, &b_end);
            CHECK(a_end > a && isfinite(x), "%s: no number at %.40s", command, a);
            largest = fmax(largest, fabs(x - y) / fmax(1, fabs(y)));
        } else {
            CHECK(*a == *b, "%s: %.40s is not %.40s", command, a, b);
        }
        a = a_end, b = b_end;
    }
    return largest;
}

static void tag_eval_and_encode(void **state)
{
    (void)state;
    assert_near(difference("tag" MODEL "--examples " EPISODE, "", "we met Ana in Oslo\n\nOslo"), 0,
                1e-3);
    assert_contains(out, "label");
    assert_near(difference("eval" MODEL "--pool " EPISODE " --test " EPISODE
                           " --draws 1 --shots 2 --scorer fit,topk-soft,neighbor",
                           "", ""),
                0, 1e-6);
    assert_int_equal(count_of(out, "scorer"), 3);
    /* Longer than the model's window. */
    assert_near(difference("encode" MODEL, "", format("%080d\nOslo", 1)), 0, 1e-4);
    assert_int_equal(count_of(out, "vectors"), 2);
}

/* The stand-in takes these in several lots, whose states never leave it. */
static void many_lines_with_each_kind_of_scorer(void **state)
{
    (void)state;
    const char *const ways[] = {
        "--examples " EPISODE " --threshold 0.05 --gazetteer tests/fixtures/gazetteer.tsv",
        "--examples " EPISODE " --scorer topk-soft",
        "--examples " EPISODE " --scorer structshot",
    };
    assert_runs("sed -E 's/\\[|\\]\\([a-z]*\\)//g' examples/news.txt >$T/news", "");
    for (size_t i = 0; i < COUNT(ways); i++) {
        assert_near(difference(format("tag" MODEL "%s $T/news", ways[i]), "", ""), 0, 2e-3);
        assert_true(count_of(out, "label") > 0 && count_of(out, "entities") > 60);
    }
    write_text("names.tsv", "Leeds\tcity\n");
    assert_near(difference("tag --json --model tests/fixtures/gemnet1.h5 $T/news "
                           "--gazetteer $T/names.tsv",
                           "", ""),
                0, 2e-3);
}

static void explanations_and_gemnet(void **state)
{
    (void)state;
    const char *gazetteer = " --gazetteer tests/fixtures/gazetteer.tsv ";
    assert_near(difference(format("tag" MODEL "--explain%s--examples " EPISODE, gazetteer), "",
                           "we met Ana in Oslo"),
                0, 2e-3);
    assert_contains(out, "weight");
    assert_near(difference("audit" MODEL "--examples " EPISODE, "", ""), 0, 2e-3);
    write_text("names.tsv", "777 x\tcity\n");
    assert_near(
        difference("tag --model tests/fixtures/gemnet1.h5 --explain --gazetteer $T/names.tsv", "",
                   "we met 777 x in June\n\nhi"),
        0, 2e-3);
    assert_contains(out, "\"where\"");
}

static void reduced_precisions(void **state)
{
    (void)state;
    const double error = difference("encode" MODEL, "--precision bf16", "we met Ana in Oslo");
    CHECK(error > 1e-4 && error < 0.1, "bf16: error %g", error);
    assert_near(difference("encode" MODEL, "--precision tf32", "we met Ana in Oslo"), 0, 0.02);
}

static void train_bench_and_info(void **state)
{
    (void)state;
    assert_runs("$EXNER train --device cuda:0" MODEL
                "--train examples/news.txt --dev examples/news.txt "
                "--dev-limit 5 --dev-shots 1 --ways 2 --queries 2 --steps 2 --out $T/run && "
                "$EXNER info --json $T/run/best.h5 >$T/info && tail -1 $T/run/log.jsonl >$T/last",
                "");
    assert_near(number_at(read_file(temporary("info"), NULL), "step"), 2, 0);
    assert_true(number_at(read_file(temporary("last"), NULL), "loss") > 0);
    const char *jobs[] = { "bulk", "single", "train" };
    for (size_t i = 0; i < COUNT(jobs); i++) {
        assert_runs(
            format("$EXNER bench --device cuda" MODEL "--input " EPISODE " --job %s", jobs[i]), "");
        assert_true(number_at(out, "gflops") > 0 && number_at(out, "peak_gflops") > 0);
        assert_contains(out, "(sm_");
    }
    assert_runs("$EXNER info --json", "");
    assert_contains(out, "[\"cpu\", \"cuda\"]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(tag_eval_and_encode),     TEST(many_lines_with_each_kind_of_scorer),
        TEST(explanations_and_gemnet), TEST(reduced_precisions),
        TEST(train_bench_and_info),
    };
    return cmocka_run_group_tests_name("commands", tests, NULL, NULL);
}
