/* The program itself, as a user or a script calls it. $EXNER names it. */
#include "base/json.h"
#include "shell.h"

#define TAG "$EXNER tag --model " TINY " --examples "
#define EVAL "$EXNER eval --model " TINY " --pool examples/news.txt --test examples/news.txt "
#define TRAIN "$EXNER train --model " TINY " --train examples/news.txt --out $T/run "

/* Even a random encoder gives a sentence the marks that it has as an example. */
static void offsets_are_code_points_of_the_original_text(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        { "Zoë flew to [Malmö](city)", "Zoë flew to Malmö",
          "12, \"end\": 17, \"text\": \"Malmö\"" },
        { "Zoë flew to [Malmö](city)", "Zoe\u0308 flew to Malmo\u0308",
          "13, \"end\": 19, \"text\": \"Malmo\u0308\"" },
        { "“[Oslo](city)” wins", "“Oslo” wins", "1, \"end\": 5, \"text\": \"Oslo\"" },
        { "🍕🍕 at [Luigi](city)", "🍕🍕 at Luigi", "6, \"end\": 11, \"text\": \"Luigi\"" },
        { "[Quillfeather](city) arrived", "Quillfeather arrived",
          "0, \"end\": 12, \"text\": \"Quillfeather\"" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_text("examples", cases[i][0]);
        assert_runs(TAG "$T/examples", cases[i][1]);
        assert_contains(out, format("{\"text\": \"%s\", \"entities\": [{\"start\": %s, \"label\": "
                                    "\"city\", \"score\": ",
                                    cases[i][1], cases[i][2]));
        assert_int_equal(count_of(out, "label"), 1);
    }
}

static void formats_and_several_spans_of_a_type(void **state)
{
    (void)state;
    write_text("examples", "[Ana](person) met [Bo](person) \\[x\\]\n");
    assert_runs(TAG "$T/examples --format text", "Ana met Bo [x]\033\n");
    assert_string_equal(out, "[Ana](person) met [Bo](person) \\[x\\]\\x1B\n");
    assert_runs(TAG "$T/examples --format conll -", "Ana met Bo [x]\r\n");
    assert_string_equal(out, "Ana\tB-person\nmet\tO\nBo\tB-person\n[\tO\nx\tO\n]\tO\n\n");
    assert_runs(TAG "$T/examples --scorer hard $T/in", "Ana met Bo [x]\n");
    assert_int_equal(count_of(out, "label"), 1);
    assert_runs(TAG "$T/examples --threshold 1", "Ana met Ana \"\\\n");
    assert_string_equal(out, "{\"text\": \"Ana met Ana \\\"\\\\\", \"entities\": []}\n");
}

static void every_line_gets_a_record_whatever_its_neighbours(void **state)
{
    (void)state;
    const char *scorers[] = { "fit", "hard", "soft", "topk-soft", "vote", "neighbor" };
    for (size_t i = 0; i < COUNT(scorers); i++) {
        const char *tag =
            format(TAG "tests/fixtures/episode.txt --scorer %s --format text", scorers[i]);
        assert_runs(tag, "we met Ana in Oslo last June");
        const char *first = out;
        assert_runs(tag, "hi\n");
        const char *second = out;
        assert_runs(tag, "\n   \nhi\nwe met Ana in Oslo last June\nhi\n");
        assert_string_equal(out, format("\n   \n%s%s%s", second, first, second));
    }
}

static void text_past_the_position_limit_is_tagged(void **state)
{
    (void)state;
    const char *filler = "";
    for (int i = 0; i < 600; i++)
        filler = format("%sx ", filler);
    write_text("examples", format("%s[Oslo](city)\n", filler));
    assert_runs("tr ' ' '\\n' >$T/words.conll; " TAG "$T/examples $T/words.conll",
                format("%sOslo\n", filler));
    assert_contains(out, "\"start\": 1200, \"end\": 1204");
    assert_int_equal(count_of(out, "label"), 1);
    assert_runs(TAG "$T/examples --scorer hard", format("%sOslo\n", filler));
    assert_int_equal(count_of(out, "\n"), 1);
    assert_runs("$EXNER encode --model " TINY, format("%sOslo\n", filler));
    assert_contains(out, "[1200, 1204], [0, 0]], \"vectors\"");
    assert_int_equal(count_of(strstr(out, "vectors"), "["), 1 + 603);
}

static void a_line_is_answered_before_the_next_arrives(void **state)
{
    (void)state;
    assert_runs(
        "(echo Oslo; n=0; while [ ! -s $T/out ] && [ $n -lt 600 ]; do sleep 0.1; n=$((n+1)); done;"
        " [ -s $T/out ] && echo Rome) | " TAG "tests/fixtures/episode.txt",
        "");
    assert_int_equal(count_of(out, "\n"), 2);
}

static void a_model_written_over_while_in_use_is_an_error(void **state)
{
    (void)state;
    copy_tiny("m");
    assert_int_equal(run("(echo Oslo; until [ -s $T/out ] || [ -s $T/err ]; do sleep 0.05; done; : "
                         ">$T/m/model.safetensors; echo Oslo 東) | "
                         "$EXNER tag --model $T/m --examples examples/news.txt",
                         ""),
                     1);
    assert_int_equal(count_of(out, "entities"), 1);
    assert_contains(messages, "written over while in use");
}

static void a_thread_limit_is_respected(void **state)
{
    (void)state;
    assert_runs("export OMP_THREAD_LIMIT=2 OMP_NUM_THREADS=4 OMP_DYNAMIC=true; timeout 60 " TAG
                "examples/news.txt >/dev/null && $EXNER info --json",
                "Oslo");
    assert_near(number_at(out, "threads"), 2, 0);
}

static void each_level_can_be_forced_and_auto_takes_its_fastest(void **state)
{
    (void)state;
    FOR_LEVELS (level) {
        const char *exner = format("EXNER_CPU=%s $EXNER", level->name);
        assert_runs(format("%s info --precision int8 --json", exner), "");
        assert_contains(out, format("\"products\": \"%s\"", cpu_products_name(&level->int8)));
        assert_contains(strstr(out, "cpu_levels"), level->name);
        const char *bench = format("%s bench --model " TINY " --input $T/in "
                                   "--threads 1 --precision auto --json",
                                   exner);
        const bool has_fast_int8 = strcmp(cpu_products_name(&level->int8), "portable") != 0;
        assert_runs(bench, "we met Ana");
        assert_contains(out, has_fast_int8 ? "\"int8\"" : "\"fp32\"");
        assert_runs(format("%s --job train", bench), "we met Ana");
        assert_contains(out, !strcmp(level->name, "avx512-bf16") ? "\"bf16\"" : "\"fp32\"");
    }
}

static void training_in_16_bits_follows_fp32(void **state)
{
    (void)state;
    const char *precisions[] = { "fp32", "bf16", "int16" };
    double losses[3];
    for (size_t i = 0; i < COUNT(precisions); i++) {
        assert_runs(format("rm -rf $T/run; " TRAIN
                           "--layer 2 --steps 6 --lr 0.001 --precision %s && "
                           "tail -1 $T/run/log.jsonl",
                           precisions[i]),
                    "");
        losses[i] = number_at(out, "loss");
    }
    assert_near(losses[1], losses[0], 0.02 * losses[0]);
    assert_near(losses[2], losses[0], 0.002 * losses[0]);
    assert_true(losses[1] != losses[0] && losses[2] != losses[0]);
}

static void encode_gives_ids_and_offsets(void **state)
{
    (void)state;
    assert_runs("$EXNER encode --ids-only --json --model " TINY, "Zoë \r“Oslo\n\n");
    assert_string_equal(
        out,
        "{\"ids\": [2, 180, 193, 165, 3], \"offsets\": [[0, 0], [0, 3], [5, 6], [6, 10], [0, 0]]}\n"
        "{\"ids\": [2, 3], \"offsets\": [[0, 0], [0, 0]]}\n");
}

static void score_ignores_what_cannot_be_seen(void **state)
{
    (void)state;
    write_text("gold.conll", "we\u200bmet\tO\n\u00ad\tO\nNew\u00a0Rome\tB-city\n");
    assert_runs("$EXNER score --json $T/gold.conll -", "we\u200bmet [New Rome](city)\n");
    assert_near(number_at(out, "f1"), 100, 0);
}

static void eval_saves_what_score_and_tag_can_read(void **state)
{
    (void)state;
    assert_runs(
        EVAL "--shots 2,4 --scorer hard --scorer fit --draws 2 --limit 30 --json --save $T/saved",
        "");
    assert_int_equal(count_of(out, "\n"), 4);
    const char *record = strstr(out, "{\"scorer\": \"fit\", \"shots\": 4");
    assert_non_null(record);
    assert_contains(record, "\"types\": {\"person\": {\"f1\": ");
    double f1[2];
    for (int draw = 0; draw < 2; draw++) {
        assert_runs(format("head -30 examples/news.txt | $EXNER score - "
                           "$T/saved/fit-4shot-draw%d.conll --json",
                           draw + 1),
                    "");
        f1[draw] = number_at(out, "f1");
    }
    assert_true(f1[0] > 0);
    assert_near(number_at(record, "f1"), (f1[0] + f1[1]) / 2, 1e-3);
    assert_near(number_at(record, "f1_sd"), fabs(f1[0] - f1[1]) / sqrt(2), 1e-3);

    assert_runs("head -30 examples/news.txt | sed 's/\\[\\([^]]*\\)\\]([a-z]*)/\\1/g' | " TAG
                "$T/saved/examples-4shot-draw1.conll --format conll",
                "");
    assert_string_equal(out, read_file(temporary("saved/fit-4shot-draw1.conll"), NULL));
}

static void eval_joins_files_and_drops_duplicates(void **state)
{
    (void)state;
    assert_runs(EVAL "--test examples/news.txt --test examples/support.txt --draws 1 --json", "");
    assert_near(number_at(out, "sentences"), 70 + 70 + 16, 0);
    assert_runs(EVAL "--test examples/news.txt --draws 1 --json --drop-duplicates", "");
    assert_near(number_at(out, "sentences"), 70, 0);
    assert_runs(EVAL "--draws 2 --shots 1 --per-type --labels mention", "");
    assert_contains(out, "organisation\n");
}

static void train_then_use_the_checkpoint(void **state)
{
    (void)state;
    write_text("a #1/dev", read_file("examples/support.txt", NULL));
    assert_runs(TRAIN "--objective span --steps 4 --dev \"$T/a #1/dev\" --stop-after 2", "");
    assert_runs("$EXNER train --out $T/run --resume --quiet", "");
    assert_string_equal(messages, "");
    assert_int_equal(count_of(read_file(temporary("run/log.jsonl"), NULL), "\"loss\""), 4);
    assert_runs("$EXNER info $T/run/best.h5 --json", "");
    assert_contains(out, "\"scorer\": \"hard\"");
    assert_near(number_at(out, "step"), 4, 0);
    assert_runs(
        "$EXNER tag --model $T/run/last.h5 --examples examples/support.txt examples/requests.txt",
        "");
    assert_int_equal(count_of(out, "\"entities\""), 6);
}

static void bench_counts_every_token(void **state)
{
    (void)state;
    write_text("shape/config.json", read_file(TINY "/config.json", NULL));
    const char *jobs[] = { "bulk --model " TINY, "single --model " TINY,
                           "train --random-weights --model $T/shape" };
    for (size_t i = 0; i < COUNT(jobs); i++) {
        assert_runs(format("$EXNER bench --input - --limit 2 --json --job %s", jobs[i]),
                    "hi Ana\nOslo\nRome\n");
        assert_near(number_at(out, "tokens"), 7, 0);
        assert_true(number_at(out, "tokens_per_second") > 0 && number_at(out, "peak_gflops") > 0);
    }
}

static void failures_are_one_line_and_the_right_status(void **state)
{
    (void)state;
    static const struct {
        int status;
        const char *command, *input, *words;
    } cases[] = {
        { 2, "$EXNER fly", "", "unknown command 'fly'" },
        { 2, "$EXNER tag", "", "--examples is needed" },
        { 2, TAG "-", "[a](b)", "stdin cannot be more than one" },
        { 1, "$EXNER train --out $T/none --resume", "", "no run here" },
        { 1, EVAL "--test examples/requests.txt", "", "requests.txt: no entity is marked" },
        { 1, "gzip | " TAG "examples/news.txt", "a", "gzip data in a pipe" },
        { 2, "$EXNER score a", "", "expected GOLD PREDICTED" },
        { 2, EVAL "--shots 5,x", "", "--shots: 'x'" },
        { 2, EVAL "extra.conll", "", "unexpected 'extra.conll'" },
        { 1, EVAL "--layer 3", "", "give --layer from 1 to 2" },
        { 1, "CUDA_VISIBLE_DEVICES= " EVAL "--device cuda", "", "exner: cuda: " },
        { 2, TRAIN "--precision int8", "", "only for inference" },
        { 2, EVAL "--precision int8 --device cuda", "", "needs --device cpu" },
        { 2, TRAIN "--precision int16 --device cuda", "", "int16 needs --device cpu" },
        { 2, EVAL "--precision tf32", "", "needs --device cuda" },
        { 1, "EXNER_CPU=avx9 " EVAL, "", "no level 'avx9'; unset it, or give one of portable" },
        { 1, TAG "absent.txt", "", "absent.txt: cannot open" },
        { 1, TAG "examples/news.txt absent.txt", "", "absent.txt: no such file" },
        { 1, TAG "examples/requests.txt", "", "no entity is marked" },
        { 1, TAG "$T/in", "a [b\033[2J\n", "in:1: column 3" },
        { 1, TAG "examples/news.txt >/dev/full", "a\n", "No space left" },
        { 1, TRAIN "$T/in", "rounds = 3\n", "in:1: rounds: unknown key" },
        { 1, "$EXNER score examples/news.txt -", "[Maren](person)\n",
          "stdin:1: this sentence's words differ" },
        { 1, "head -2 examples/news.txt | $EXNER score examples/news.txt -", "",
          "2 sentences, but" },
        { 1, TAG "examples/news.txt", "fine\nMalm\xf6\n", "stdin:2: not UTF-8" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        CHECK(run(cases[i].command, cases[i].input) == cases[i].status, "%s: %s", cases[i].command,
              messages);
        assert_contains(messages, cases[i].words);
        assert_int_equal(count_of(messages, "\n"), 1);
    }
    assert_contains(out, "\"fine\""); /* the line before the bad one */
}

static void every_command_has_help_with_an_example(void **state)
{
    (void)state;
    const char *commands[] = { "tag",     "train",  "eval",  "score",  "audit", "check",
                               "convert", "encode", "bench", "export", "info",  "manual" };
    for (size_t i = 0; i < COUNT(commands); i++) {
        assert_runs(format("$EXNER %s --help", commands[i]), "");
        assert_contains(out, "\nexample:\n");
    }
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    setenv("HF_HUB_OFFLINE", "1", 1);
    const struct CMUnitTest tests[] = {
        TEST(offsets_are_code_points_of_the_original_text),
        TEST(formats_and_several_spans_of_a_type),
        TEST(every_line_gets_a_record_whatever_its_neighbours),
        TEST(text_past_the_position_limit_is_tagged),
        TEST(a_line_is_answered_before_the_next_arrives),
        TEST(a_model_written_over_while_in_use_is_an_error),
        TEST(a_thread_limit_is_respected),
        TEST(each_level_can_be_forced_and_auto_takes_its_fastest),
        TEST(training_in_16_bits_follows_fp32),
        TEST(encode_gives_ids_and_offsets),
        TEST(score_ignores_what_cannot_be_seen),
        TEST(eval_saves_what_score_and_tag_can_read),
        TEST(eval_joins_files_and_drops_duplicates),
        TEST(train_then_use_the_checkpoint),

        TEST(bench_counts_every_token),
        TEST(failures_are_one_line_and_the_right_status),
        TEST(every_command_has_help_with_an_example),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
