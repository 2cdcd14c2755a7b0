/* Training and using heads, with and without a gazetteer, through the commands. */
#include "shell.h"
#include "train/episode.h"

#define TRAIN                                                                                      \
    "$EXNER train --model " TINY " --dense-size 8 --head-lr 0.03 --lr 1e-3 --drop-words 0.02 "
#define GEMNET TRAIN "--objective gemnet --train $T/train --gazetteer $T/known.tsv "
#define MODEL " --model $T/run/last.h5 "

/* Nothing but the gazetteer tells a name's type, or whether a number is a name at all. */
static void write_world(const char *corpus, const char *gazetteer, size_t first, size_t count)
{
    const char *text = "", *names = "";
    for (size_t i = first; i < first + count; i++) {
        struct rng rng = rng_stream(3, RNG_DRAW, i);
        const size_t kind = rng_below(&rng, 3);
        const char *name = format(i % 2 ? "%zu" : "%zu x", i);
        text = kind == 2
                   ? format("%swe met %s in June\n", text, name)
                   : format("%swe met [%s](%s) in June\n", text, name, kind ? "who" : "where");
        names = kind == 2 ? names : format("%s%s\t%s\n", names, name, kind ? "person" : "city");
    }
    write_text(corpus, text);
    write_text(gazetteer, names);
}

static void write_worlds(void)
{
    write_world("train", "known.tsv", 100, 96);
    write_world("test", "new.tsv", 500, 30);
}

static double f1_of(const char *flags)
{
    assert_runs(format("$EXNER eval --json --test $T/test" MODEL "%s", flags), "");
    return number_at(out, "f1");
}

static void a_swapped_gazetteer_finds_names_that_training_never_saw(void **state)
{
    (void)state;
    write_worlds();
    static const char *const shapes[] = { "--fusion concat --match-tags bio --frozen-share 0", "" };
    for (size_t i = 0; i < COUNT(shapes); i++) {
        assert_runs(format("rm -rf $T/run; " GEMNET "--epochs 8 --out $T/run %s", shapes[i]), "");
        assert_contains(messages, "step 48 of 48");
        assert_near(f1_of("--gazetteer $T/new.tsv"), 100, 0);
        assert_contains(out, "{\"scorer\": \"gemnet\", \"shots\": 0,");
    }
    assert_true(f1_of("--gazetteer $T/known.tsv") < 50);
    assert_true(f1_of("--gazetteer $T/new.tsv --coverage 0.3") < 80);
    f1_of("--shots 5");
    assert_contains(messages, "--shots has no effect on a trained head");
    f1_of("--scorer fit --pool $T/test --draws 1 --gold-names 1 --report $T/page.html");
    assert_contains(read_file(temporary("page.html"), NULL), "Coverage experiment");
    assert_true(f1_of("") < 50);
    assert_contains(messages, "warning: ");

    write_text("mine.tsv", "777 x\tcity\nx\tperson\nJune\tperson\n");
    assert_runs("$EXNER tag" MODEL "--gazetteer $T/mine.tsv --explain", "we met 777 x in May\n\n");
    assert_contains(out, "[{\"start\": 7, \"end\": 12, \"text\": \"777 x\", \"label\": \"where\"");
    assert_contains(
        out, "\"matches\": [{\"start\": 7, \"end\": 12, \"text\": \"777 x\", \"label\": \"city\"");
    const double gate = number_at(strstr(out, "{\"start\""), "gate");
    assert_true(gate > 0 && gate < 1);
    assert_runs("$EXNER tag" MODEL "--gazetteer $T/mine.tsv --explain --format text",
                "we met 777 x in June");
    assert_contains(out, "\n    matches: 777 x (city), x (person)\n    gate: 0.");
    assert_contains(out, "June (person)\n");

    /* Past the encoder's window and the BiLSTM's, each entity comes out once. */
    const char *line = "";
    for (size_t i = 0; i < 250; i++)
        line = format("%swe met 777 x in May ", line);
    assert_runs("$EXNER tag" MODEL "--gazetteer $T/mine.tsv", line);
    assert_int_equal(count_of(out, "\"text\": \"777 x\", \"label\": \"where\""), 250);

    assert_int_equal(run("$EXNER tag" MODEL "--gazetteer $T/in /dev/null", "a\tcity\nb\tCity\n"),
                     1);
    assert_contains(messages, "in:2: the model was not trained with the gazetteer type 'City'");
}

static void a_head_learns_the_types_of_all_its_files(void **state)
{
    (void)state;
    write_text("a", "[Ana](who) flew\nit rained\n");
    write_text("b", "hi to [New Rome](where)\n");
    assert_runs("cat $T/a $T/b >$T/test; " TRAIN
                "--objective tagger --train $T/a --train $T/b --dev $T/test "
                "--steps 40 --out $T/run --gazetteer absent.tsv && cp $T/run/best.h5 $T/start.h5",
                "");
    assert_contains(messages, "dev F1 100.00");
    assert_contains(messages, "--gazetteer has no effect on objective tagger");
    assert_contains(read_file(temporary("run/report.html"), NULL), "<svg");
    assert_near(f1_of("--save $T/saved --report $T/page.html"), 100, 0);
    assert_contains(read_file(temporary("saved/tagger.conll"), NULL),
                    "New\tB-where\nRome\tI-where");
    assert_contains(read_file(temporary("page.html"), NULL), "where");
    assert_near(f1_of("--threshold 1"), 0, 0);
    assert_runs("$EXNER info --json $T/run/last.h5", "");
    assert_contains(out, "\"labels\": [\"who\", \"where\"], \"gazetteer_types\": []");

    assert_int_equal(run("$EXNER tag" MODEL "--examples $T/a", ""), 1);
    assert_contains(messages, "has a trained head, and takes no examples");
    assert_runs("$EXNER tag" MODEL "--examples $T/a --scorer fit", "Ana flew");
    assert_contains(out, "\"who\"");
    f1_of("--scorer fit --pool $T/a --draws 1");
    assert_near(number_at(out, "layer"), 2, 0);
    assert_int_equal(run("$EXNER tag" MODEL "--layer 1", ""), 1);

    /* Its head goes on learning, from a corpus that has only its second type. */
    assert_runs("rm -r $T/run; $EXNER train --model $T/start.h5 --dense-size 8 --objective tagger "
                "--train $T/b --steps 2 --out $T/run",
                "");
    assert_contains(messages, "its head is trained further");
    assert_near(f1_of(""), 100, 0);
    assert_runs(
        "$EXNER train --model $T/start.h5 --objective tagger --train - --steps 1 --out $T/new",
        "[hi](word)");
    assert_contains(messages, "a new one is trained");
}

static void a_resumed_run_gives_the_same_bits_in_either_stage(void **state)
{
    (void)state;
    write_worlds();
#define RUN GEMNET "--epochs 2 --drop-matches 0.2 --train-share 0.9 --coverage 0.9 --save-every 0 "
    assert_runs(RUN "--out $T/whole && " RUN "--out $T/parts --stop-after 2 && "
                    "$EXNER train --out $T/parts --resume --stop-after 7 && $EXNER train --out "
                    "$T/parts --resume",
                "");
    assert_true(same_files("whole/last.h5", "parts/last.h5"));
    assert_true(same_files("whole/log.jsonl", "parts/log.jsonl"));
    assert_int_equal(
        run("echo 'met\tcity' >>$T/known.tsv; $EXNER train --out $T/parts --resume", ""), 1);
    assert_contains(messages, "known.tsv is not as it was");
}

static void stage_one_leaves_the_encoder_alone(void **state)
{
    (void)state;
    write_worlds();
    assert_runs("echo Oslo | $EXNER encode --model " TINY, "");
    const char *stock = out;
    write_text("config.ini", "epochs = 50\nfrozen-share = 0.5\nweight-decay = 0.1\n");
    assert_runs(GEMNET "$T/config.ini --steps 6 --stop-after 3 --out $T/run && $EXNER encode" MODEL,
                "Oslo");
    assert_string_equal(out, stock);
    assert_runs("$EXNER train --out $T/run --resume && $EXNER encode" MODEL, "Oslo");
    assert_contains(messages, "step 6 of 6");
    assert_string_not_equal(out, stock);
}

static void an_epoch_has_each_sentence_once(void **state)
{
    (void)state;
    const struct train_settings settings = { .objective = OBJECTIVE_TAGGER, .batch = 4, .seed = 1 };
    const struct source source = { .corpus.count = 10 };
    struct episode episode;
    assert_ok(episode_init(&episode, &source, 1, &settings, &scratch, &err));
    size_t seen[2][10] = { 0 };
    for (size_t step = 6; step > 0; step--) { /* backwards: a step depends on no earlier one */
        episode_draw(&episode, &source, 1, &settings, step);
        assert_int_equal(episode.n_queries, step % 3 ? 4 : 2);
        for (size_t i = 0; i < episode.n_queries; i++) {
            assert_int_equal(seen[step > 3][episode.queries[i]], 0);
            seen[step > 3][episode.queries[i]] = 1 + (step - 1) % 3;
        }
    }
    assert_memory_not_equal(seen[0], seen[1], sizeof seen[0]);
}

static void unusable_settings_are_refused(void **state)
{
    (void)state;
    write_worlds();
    static const struct {
        int status;
        const char *flags, *input, *words;
    } cases[] = {
        { 2, "--objective gemnet --train $T/train", "", "--gazetteer is needed" },
        { 1, "--objective gemnet --train $T/train --gazetteer $T/in", "\n",
          "needs names to learn" },
        { 2, "--objective tagger --train $T/train --steps 3 --epochs 1", "", "not both" },
        { 2, "--objective fit --train $T/train --epochs 1", "", "epochs are for" },
        { 1, "--objective tagger --train $T/train --train-share 0.001", "", "no mention is left" },
        { 1, "--objective tagger --train - --max-length 2", "[a b c](x) d", "no mention is left" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(run(format(TRAIN "--out $T/run %s", cases[i].flags), cases[i].input),
                         cases[i].status);
        assert_contains(messages, cases[i].words);
    }
    assert_int_equal(run("seq 256 | sed 's/.*/[a](t&)/' | " TRAIN
                         "--objective tagger --train - --out $T/run",
                         ""),
                     1);
    assert_contains(messages, "256 types, but a head has at most 255");
}

/* Pins the head's part of checkpoint format 1. */
static void a_stored_model_still_tags(void **state)
{
    (void)state;
    write_worlds();
    assert_runs("mkdir $T/run; cp tests/fixtures/gemnet1.h5 $T/run/last.h5", "");
    assert_near(f1_of("--gazetteer $T/new.tsv"), 100, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_swapped_gazetteer_finds_names_that_training_never_saw),
        TEST(a_head_learns_the_types_of_all_its_files),
        TEST(a_resumed_run_gives_the_same_bits_in_either_stage),
        TEST(stage_one_leaves_the_encoder_alone),
        TEST(an_epoch_has_each_sentence_once),
        TEST(unusable_settings_are_refused),
        TEST(a_stored_model_still_tags),
    };
    return cmocka_run_group_tests_name("heads", tests, NULL, NULL);
}
