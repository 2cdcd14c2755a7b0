/* Raw text through the program: entities inside words, honest scores, and long lines. Even the tiny
 * random encoder gives a sentence the marks that it has as an example. */
#include "shell.h"

#define TAG "$EXNER tag --model " TINY " --format text --examples $T/examples "
#define EVAL "$EXNER eval --model " TINY " --json --pool $T/examples --test $T/test "
#define UNMARKED "sed -E 's/\\[([^]]*)\\]\\([a-z]*\\)/\\1/g' "

static const char *const joined[] = {
    "[Maren](person)'s report came\n",
    "[Tom](person)’s car\n",
    "a [London](city)-based firm\n",
    "the [Paris](city)-[Berlin](town) train\n",
    "we need [Java](skill)/[Python](tool) now\n",
    "ADMITTED:[04/17/2031](date) ward B\n",
    "vers l'[Italie](place) demain\n",
    "take [500](dose)mg daily\n",
    "[Ankara](city)'da kal\n",
    "olen [Helsingi](city)ssa nyt\n",
    "나는 [서울](city)에서 산다\n",
    "เราชอบ[ภูเก็ต](city)มาก\n",
    "[AT&T](firm) at [3:30](time) gave [CE-108255-1](code)\n",
};

static void a_marked_part_is_found_alone(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(joined); i++) {
        write_text("examples", joined[i]);
        assert_runs(UNMARKED "| " TAG, joined[i]);
        assert_string_equal(out, joined[i]);
    }
}

/* Untrained, the paper's scorers choose at random, so any one of many texts will do. */
static void every_scorer_finds_parts_of_words(void **state)
{
    (void)state;
    static const char *const scorers[] = { "fit", "hard", "soft", "topk-soft", "vote", "neighbor" };
    write_text("examples", "[Oslo](city)-[Rome](city)-[Bonn](city)\n");
    const char *texts = "Oslo-Rome-Bonn\n";
    for (int letter = 'A'; letter <= 'Z'; letter++)
        texts = format("%s%cslo-%come-%conn\n", texts, letter, letter, letter);
    for (size_t i = 0; i < COUNT(scorers); i++) {
        assert_runs(format(TAG "--scorer %s", scorers[i]), texts);
        CHECK(strstr(out, "(city)-") || strstr(out, "-["), "%s: %s", scorers[i], out);
    }
}

static void a_bank_keeps_the_cuts(void **state)
{
    (void)state;
    write_text("examples", "the [Paris](city)-[Berlin](town) train took [500](dose)mg\n");
    assert_runs(TAG "--save-bank $T/bank </dev/null && $EXNER tag --model " TINY
                    " --bank $T/bank --format text",
                "the Paris-Berlin train took 500mg\n");
    assert_string_equal(out, read_file(temporary("examples"), NULL));
}

static void a_trained_head_keeps_the_cuts_of_its_training_set(void **state)
{
    (void)state;
    const char *marked = "[Ana](who)'s train\nthe [Paris](where)-[Rome](where) line\n"
                         "take [500](dose)mg\n";
    write_text("train", marked);
    assert_runs("$EXNER train --model " TINY " --objective tagger --dense-size 8 --head-lr 0.03 "
                "--lr 1e-3 --steps 60 --train $T/train --out $T/run >&2 && " UNMARKED
                "| $EXNER tag --model $T/run/last.h5 --format text",
                marked);
    assert_string_equal(out, marked);

    /* Nothing in training cuts between two letters, so only the marks could. */
    write_text("dev", "[An](who)a's train\n");
    assert_runs("$EXNER train --model $T/run/last.h5 --objective tagger --dense-size 8 --steps 1 "
                "--train $T/train --dev $T/dev --out $T/more",
                "");
    assert_contains(messages, "dev F1 0.00");
}

static void a_gazetteer_matches_inside_joined_words(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "London's", "London" },    { "London-based", "London" }, { "Bonn-London", "London" },
        { "London/Bonn", "London" }, { "TO:London", "London" },    { "Jean-Paul", "Jean-Paul" },
        { "AT&T's", "AT&T" },        { "ไปภูเก็ตมาก", "ภูเก็ต" },      { "서울에서", "서울" },
    };
    write_text("examples", "we met [Ana](person) there\n");
    write_text("names.tsv", "London\tx\nJean-Paul\tx\nAT&T\tx\nภูเก็ต\tx\n서울\tx\n");
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_runs(TAG "--gazetteer $T/names.tsv --explain --format jsonl", cases[i][0]);
        assert_contains(out, format("\"text\": \"%s\", \"label\": \"x\"", cases[i][1]));
    }
}

static void a_trained_head_gets_matches_inside_joined_words(void **state)
{
    (void)state;
    write_text("train", "we met [Ana](person) in [London](city)\n");
    write_text("names.tsv", "London\tx\n");
    assert_runs("$EXNER train --model " TINY " --objective gemnet --dense-size 8 --steps 1 "
                "--gazetteer $T/names.tsv --train $T/train --out $T/run >&2 && $EXNER tag "
                "--model $T/run/last.h5 --gazetteer $T/names.tsv --explain",
                "London's\nLondon-based\nBonn-London\nLondoner\n");
    assert_int_equal(count_of(out, "\"text\": \"London\", \"label\": \"x\""), 3);
}

static void given_words_stay_as_they_are(void **state)
{
    (void)state;
    write_text("examples", "[Maren](person)'s London-based firm\n");
    write_text("words.conll", "Maren's\nLondon-based\nfirm\n");
    assert_runs(TAG "--format conll $T/words.conll | cut -f1", "");
    assert_string_equal(out, "Maren's\nLondon-based\nfirm\n\n");
}

static void examples_in_columns_serve_raw_text(void **state)
{
    (void)state;
    write_text("examples", "Maren B-person\n's O\nreport O\non O\nU.S. B-place\nfirms O\n");
    assert_runs(TAG, "Maren's report on U.S. firms\n");
    assert_string_equal(out, "[Maren](person)'s report on [U.S.](place) firms\n");
}

static void eval_scores_what_tag_finds(void **state)
{
    (void)state;
    const char *all = "";
    for (size_t i = 0; i < COUNT(joined); i++)
        all = format("%s%s", all, joined[i]);
    write_text("examples", all);
    write_text("test",
               format("%sa [Lon](city)don firm\nso. [Oslo](city).[Bo](person) left\n", all));
    assert_runs(UNMARKED "$T/test | " TAG "--format jsonl >$T/found && "
                         "$EXNER score --json $T/test $T/found",
                "");
    const double f1 = number_at(out, "f1");
    assert_true(f1 > 50 && f1 < 100);
    /* With more than one draw it keeps the encoder's states. */
    for (size_t draws = 1; draws <= 2; draws++) {
        assert_runs(format(EVAL "--shots 99 --draws %zu --save $T/saved", draws), "");
        assert_near(number_at(out, "f1"), f1, 0);
    }
    assert_runs(UNMARKED "$T/test | $EXNER tag --model " TINY
                         " --examples $T/saved/examples-99shot-draw1.jsonl | cmp - $T/found",
                "");
    assert_runs("$EXNER score --json $T/test $T/saved/fit-99shot-draw2.jsonl", "");
    assert_near(number_at(out, "f1"), f1, 0);
}

/* The pieces are those of `to Oslo x`, so a cut at the mark would find it. */
static void eval_and_audit_do_not_cut_at_the_marks(void **state)
{
    (void)state;
    write_text("examples", "to [Oslo](city) x\n");
    static const char *const tests[] = {
        "to [Oslo](city)x\n",
        "{\"text\": \"to Oslox\", \"entities\": [{\"start\": 3, \"end\": 7, \"label\": \"city\"}], "
        "\"words\": [[0, 2], [3, 7], [7, 8]]}\n",
    };
    for (size_t i = 0; i < COUNT(tests); i++) {
        write_text("test", tests[i]);
        assert_runs(EVAL "--draws 1", "");
        assert_near(number_at(out, "recall"), 0, 0);
    }
    const char *audit = "$EXNER audit --json --model " TINY " --examples $T/in";
    assert_runs(audit, "to [Oslo](city) x\nto [Oslo](city)x\n");
    assert_near(number_at(out, "recall"), 50, 0);
    assert_runs(audit, "to [Oslo](city)x\nto [Oslo](city)x\n");
    assert_near(number_at(out, "recall"), 100, 0);
}

static void convert_warns_of_columns_that_give_marks_away(void **state)
{
    (void)state;
    const char *text = "[Maren](person)'s son\nto [Oslo](city).\nit's [AT&T](firm)\n";
    assert_runs("$EXNER convert --to conll $T/in", text);
    assert_contains(messages, "eval would score too high: 1;");
    assert_runs("$EXNER convert --to jsonl $T/in", text);
    assert_string_equal(messages, "");
}

static void entities_cross_a_line_end_but_no_wall(void **state)
{
    (void)state;
    static const struct {
        const char *gap;
        double recall;
    } cases[] = { { " ", 100 }, { "\\n", 100 }, { "\\r\\n", 100 }, { "\\t", 0 }, { "\\n\\n", 0 } };
    write_text("examples", "hi [Clara Voss](person)\n");
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_text("test", format("{\"text\": \"hi Clara%sVoss\", \"entities\": [{\"start\": 3, "
                                  "\"end\": %zu, \"label\": \"person\"}]}\n",
                                  cases[i].gap, 12 + (strlen(cases[i].gap) + 1) / 2));
        assert_runs(EVAL "--draws 1", "");
        assert_near(number_at(out, "recall"), cases[i].recall, 0);
    }
}

static void a_tab_parts_two_names(void **state)
{
    (void)state;
    write_text("examples", "[Clara Voss](person)\n[Peter Lund](person)\n"
                           "[Clara Voss Peter Lund](firm)\nwe met\n");
    assert_runs(TAG, "Clara Voss Peter Lund\nClara Voss\tPeter Lund\n");
    assert_contains(out, "[Clara Voss Peter Lund](firm)\n[Clara Voss](person)");
    assert_contains(out, "[Peter Lund](person)\n");
}

static void a_full_stop_or_a_colour_is_no_part_of_a_name(void **state)
{
    (void)state;
    write_text("examples", "to [Munich](place).\n[Peter Lund](person) stayed\n");
    assert_runs(TAG, "to Munich.Peter Lund stayed\n");
    assert_string_equal(out, "to [Munich](place).[Peter Lund](person) stayed\n");
    assert_runs(TAG "--format jsonl", "\033[32mPeter Lund stayed\033[0m\n");
    assert_contains(out, "[{\"start\": 5, \"end\": 15, \"text\": \"Peter Lund\"");
}

static void a_long_text_gets_the_entities_of_its_sentences(void **state)
{
    (void)state;
    write_text("examples", "We met [Ana](person)'s son in [New Rome](city).\n");
    assert_runs("yes \"We met Ana's son in New Rome.\" | head -n 2000 | tr '\\n' ' ' | " TAG, "");
    assert_int_equal(count_of(out, "We met [Ana](person)'s son in [New Rome](city)."), 2000);
}

/* The peak memory, in KiB, of tagging one line that repeats `unit`. */
static long peak_for(const char *unit, size_t bytes)
{
    assert_runs(format("yes '%s' | head -n %zu | tr -d '\\n' >$T/line", unit, bytes / strlen(unit)),
                "");
    return peak_memory(TAG "--threads 1 --threshold 1 $T/line");
}

/* A word takes 16 bytes. Its states and features would take over 300, even in the tiny model. */
static void memory_grows_only_by_the_text_and_its_words(void **state)
{
    (void)state;
    static const char *const units[] = { "a b c ", "東", "!" };
    const size_t small = 48 << 10, large = 192 << 10;
    write_text("examples", "to [Oslo](city)\n");
    for (size_t i = 0; i < COUNT(units); i++) {
        const long growth = peak_for(units[i], large) - peak_for(units[i], small);
        CHECK(growth * 1024 < 64 * (long)(large - small), "'%s': %ld KiB more", units[i], growth);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_marked_part_is_found_alone),
        TEST(every_scorer_finds_parts_of_words),
        TEST(a_bank_keeps_the_cuts),
        TEST(a_trained_head_keeps_the_cuts_of_its_training_set),
        TEST(a_gazetteer_matches_inside_joined_words),
        TEST(a_trained_head_gets_matches_inside_joined_words),
        TEST(given_words_stay_as_they_are),
        TEST(examples_in_columns_serve_raw_text),
        TEST(eval_scores_what_tag_finds),
        TEST(eval_and_audit_do_not_cut_at_the_marks),
        TEST(convert_warns_of_columns_that_give_marks_away),
        TEST(entities_cross_a_line_end_but_no_wall),
        TEST(a_tab_parts_two_names),
        TEST(a_full_stop_or_a_colour_is_no_part_of_a_name),
        TEST(a_long_text_gets_the_entities_of_its_sentences),
        TEST(memory_grows_only_by_the_text_and_its_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
