/* scripts/reproduce and scripts/benchmark on the tiny model and the sample corpora, and `exner
 * plot`. */
#include "shell.h"

#define REPRODUCE(settings)                                                                        \
    "SIZE=small STOCK=" TINY                                                                       \
    " CONFIG=$T/tiny.ini NEIGHBOR_STEPS=1 DRAWS=2 TARGETS=mixed FOLDS=GetWeather " settings        \
    " scripts/reproduce \"$T/my data\" $T/made --threads 1 --quiet"

static void write_data(void)
{
    write_text("tiny.ini",
               "model = " TINY "\nsteps = 2 # few\nways = 2\nsupports = 2\nqueries = 2\n");
    assert_runs("$EXNER convert examples/support.txt --to conll --quiet >$T/all && "
                "for corpus in $(scripts/fetch-data --list | cut -d' ' -f1 | grep -v ^bench | "
                "uniq); do mkdir -p "
                "\"$T/my data/$corpus\"; "
                "cp $T/all \"$T/my data/$corpus/train.conll\"; cp $T/all \"$T/my "
                "data/$corpus/test.conll\"; done; "
                "gzip \"$T/my data/ontonotes5/train.conll\"",
                "");
}

static void tables_hold_what_eval_measures_and_nothing_runs_twice(void **state)
{
    (void)state;
    write_data();
    assert_runs(REPRODUCE("SHOTS='10 20'"), "");
    const char *tables = out;
    assert_int_equal(count_of(messages, "== training"), 6);
    assert_contains(tables, "| Movie | hard | The paper | 40.1 ± 1.1 | 39.5 ± 0.7 |");
    assert_contains(tables, "| GetWeather | hard | The paper | 78.0 |  |");
    assert_contains(tables, " (1 draw) |  |");
    assert_contains(tables, "span: trained until step 2");
    assert_contains(read_file(temporary("made/small/table4-mixed.svg"), NULL),
                    "neighbor, The paper");
    assert_runs("grep -c '^train.*snips' $T/made/small/snips-GetWeather-span/config.ini; "
                "! grep '^train.*GetWeather' $T/made/small/snips-GetWeather-span/config.ini",
                "");
    assert_string_equal(out, "6\n");

    assert_runs("$EXNER eval --model " TINY " --pool $T/all --test $T/all "
                "--labels mention --draws 2 --json",
                "");
    assert_true(number_at(out, "f1") > 0);
    assert_contains(read_file(temporary("made/small/table5.md"), NULL),
                    format("| Mixed | fit | " TINY " | %.1f ± %.1f |", number_at(out, "f1"),
                           number_at(out, "f1_sd")));

    /* One row's cache is damaged, and only that row runs again. */
    assert_runs("cd $T/made/small/cache && truncate -s -20 $(ls | head -1) && touch -d yesterday *",
                "");
    assert_runs(REPRODUCE("SHOTS='10 20'"), "");
    assert_string_equal(out, tables);
    assert_runs("find $T/made/small/cache -type f -mmin -60 | wc -l", "");
    assert_string_equal(out, "1\n");

    assert_int_equal(run("echo 'lr = 1' >>$T/tiny.ini; " REPRODUCE(""), ""), 1);
    assert_contains(messages, "but this run has `lr = 1`");
}

static void a_run_is_tested_part_way_and_then_trained_further(void **state)
{
    (void)state;
    write_data();
    assert_int_equal(run(REPRODUCE("PARTS=table5 METHODS=span TRAIN_PRECISION=int8"), ""), 2);
    assert_contains(messages, "int8 is only for inference");
    assert_runs(REPRODUCE("PARTS=table5 METHODS=span SHOTS=10 STOP_AFTER=1"), "");
    assert_contains(out, "span: trained until step 1");
    assert_runs(REPRODUCE("PARTS=table5 METHODS=span SHOTS=20"), "");
    assert_contains(out, "span: trained until step 1"); /* which still has the cell of 10 shots */
    assert_contains(out, "span: trained until step 2");
}

#define BENCHMARK(settings) "MODEL=" TINY " " settings " scripts/benchmark \"$T/my data\" $T/made"

static void the_benchmark_sets_systems_beside_published_figures(void **state)
{
    (void)state;
    const char *sentence =
        "{\"tokens\": [\"to\", \"Oslo\"], \"entity\": [{\"offset\": [1, 2], \"type\": \"LOC\"}]}";
    write_text("my data/benchmarks/sdnet/mit-rest/5shot.json",
               format("{\"support\": [%s]}\n", sentence));
    write_text("my data/benchmarks/sdnet/mit-rest/test.json", sentence);
    assert_int_equal(run(BENCHMARK(""), ""), 1);
    assert_contains(messages, "mit-rest/mapping.json, so Restaurant is passed over");
    assert_contains(messages, "run scripts/fetch-data");

    write_text("my data/benchmarks/sdnet/mit-rest/mapping.json", "{\"LOC\": \"place\"}");
    assert_runs(BENCHMARK("SCORER=nnshot SYSTEM=./one") " && " BENCHMARK(
                    "SCORER=proto SYSTEM=./one") " >$T/second",
                "");
    const char *table = read_file(temporary("made/sdnet.md"), NULL);
    assert_contains(table, "| ./one | nnshot | 100.0 |");
    assert_contains(table, "| ./one | proto | 100.0 |");
    assert_contains(table, "| SDNet |  | 60.7 |");
    assert_contains(table, "SDNet: fine-tuned on each draw; from Chen et al. 2022.");
}

static void missing_data_is_named_before_any_work(void **state)
{
    (void)state;
    write_data();
    assert_int_equal(run("rm \"$T/my data/snips/GetWeather/test.conll\"; " REPRODUCE(""), ""), 1);
    assert_contains(messages, "GetWeather/test.conll; run scripts/fetch-data");
    assert_int_equal(count_of(messages, "=="), 0);
    assert_int_equal(run(REPRODUCE("SHOTS=5"), ""), 2);
    assert_runs(REPRODUCE("PLAN=1 PARTS=table4") " && ! test -e $T/made", "");
}

static void plot_sorts_its_records_and_refuses_others(void **state)
{
    (void)state;
    const char *ten = "{\"scorer\": \"<b>\", \"shots\": 10, \"f1\": 20}\n",
               *one = "{\"scorer\": \"<b>\", \"shots\": 1, \"f1\": 10.0, \"f1_sd\": 0}\n";
    assert_runs("$EXNER plot", format("%s\r\n%s", ten, one));
    assert_contains(out, "\"84.0,236.0 396.0,36.0 \"");
    assert_contains(out, "&lt;b&gt;");
    const char *const cases[][2] = { { format("%s%s", ten, ten), ":2: a second record of '<b>'" },
                                     { "fit 10 shots\n", ":1: not a JSON record" },
                                     { "{\"scorer\": \"tagger\", \"shots\": 0, \"f1\": 9}",
                                       "shots must be" },
                                     { "", "no records" } };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(run("$EXNER plot", cases[i][0]), 1);
        assert_contains(messages, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(tables_hold_what_eval_measures_and_nothing_runs_twice),
        TEST(a_run_is_tested_part_way_and_then_trained_further),
        TEST(the_benchmark_sets_systems_beside_published_figures),
        TEST(missing_data_is_named_before_any_work),
        TEST(plot_sorts_its_records_and_refuses_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
