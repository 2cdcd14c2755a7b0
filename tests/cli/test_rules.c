/* Rules and thresholds for each type, in `tag` and in the library. */
#include "taggers.h"
#include "tagging.h"

/* Even a random encoder gives a sentence the marks that it has as an example. */
#define EXAMPLE "we met [Ana Voss](person) in [Oslo](city) and [Rome](city)"
#define TEXT "we met Ana Voss in Oslo and Rome"
#define TAG TAG_TINY "--examples $T/examples "
#define TAG_WITH_RULES TAG "--rules $T/rules "

static void write_rules(const char *rules)
{
    write_text("examples", EXAMPLE);
    write_text("rules", rules);
}

static void always_wins_and_never_drops(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "always\tx\toss in\n", "we met Ana V[oss in](x) [Oslo](city) and [Rome](city)" },
        { "always\tx\twe\nalways\ty\twe met \nalways\tz\twe met|et\n",
          "[we met](y) [Ana Voss](person) in [Oslo](city) and [Rome](city)" },
        { "never\tcity\tR.*|Ana Voss|Osl\n", "we met [Ana Voss](person) in [Oslo](city) and Rome" },
        { "never\t*\t(?i)ana|ana voss|oslo\n", "we met Ana Voss in Oslo and [Rome](city)" },
        { "always\tx\tin \\K\\w+|we|q*\nnever\tx\twe\n",
          "we met [Ana Voss](person) in [Oslo](x) and [Rome](city)" },
        { "\ufeff# title\t\t\r\n\t\t\r\n Never \t city \t Rome\t\r\n",
          "we met [Ana Voss](person) in [Oslo](city) and Rome" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_rules(cases[i][0]);
        assert_runs(TAG_WITH_RULES "--format text", TEXT);
        assert_string_equal(out, format("%s\n", cases[i][1]));
        assert_string_equal(messages, "");
    }
    write_rules("always\tx\te m|et\n");
    assert_runs(TAG_WITH_RULES "--format conll", TEXT);
    assert_contains(out, "we\tB-x\nmet\tI-x\nAna\tB-person\n");
}

static void the_spelling_of_an_accent_does_not_count(void **state)
{
    (void)state;
    /* Letters with accents, a Korean syllable, and a letter whose composed form is the longer. */
    static const char *const spellings[][3] = {
        { "Zo\u00eb", "\ud55c", "\u0958" },
        { "Zoe\u0308", "\u1112\u1161\u11ab", "\u0915\u093c" },
    };
    for (size_t i = 0; i < 4; i++) {
        const char *const *rule = spellings[i / 2], *const *text = spellings[i % 2];
        write_rules(
            format("always\tx\t%s|%s|%s|Bo\nnever\tx\t%s\n", rule[0], rule[1], rule[2], rule[1]));
        assert_runs(TAG_WITH_RULES "--threshold 1 --format text --quiet",
                    format("%s %s %s Bo Zoe", text[0], text[1], text[2]));
        assert_string_equal(out,
                            format("[%s](x) %s [%s](x) [Bo](x) Zoe\n", text[0], text[1], text[2]));
    }
    write_rules("always\tx\t\u0915\n");
    assert_runs(TAG_WITH_RULES "--threshold 1 --format text --quiet", "a \u0958 b");
    assert_string_equal(out, "a [\u0958](x) b\n");
}

static void colours_and_no_break_spaces_hide_no_match(void **state)
{
    (void)state;
    write_rules("always\tid\t\\bT-\\d+\nalways\tmail\t\\w+@\\w+\nalways\tprice\t\\d+ €\n"
                "never\tid\tT-99\n");
    assert_runs(TAG_WITH_RULES "--threshold 1 --format redact",
                "\033[1m\033[32mT-1\033[0m \033[32ma@\033[1mb\033[0m T-\033[1m99\n\033[0m\n"
                "5\u00a0€ or 6\u202f€\n");
    assert_string_equal(out, "\033[1m\033[32m[id]\033[0m \033[32m[mail]\033[0m T-\033[1m99\n"
                             "\033[0m\n[price] or [price]\n");
}

static void no_rule_uncovers_what_another_finding_hides(void **state)
{
    (void)state;
    write_rules("always\tx\tAna\nalways\ty\tone two\nalways\tz\ttwo three\nalways\tname\tvoss\n");
    assert_runs(TAG_WITH_RULES "--format redact", TEXT "\n");
    assert_string_equal(out, "we met [x] in [city] and [city]\n");
    assert_runs(TAG_WITH_RULES "--threshold 1 --format redact",
                "one two three, maren.voss@x.org (http://x.org/a_voss?b=c)\n");
    assert_string_equal(out, "[y], [name] ([name])\n");
}

static void explanations_name_the_rule(void **state)
{
    (void)state;
    write_rules("always\tx\t(?<a>we)\nnever\t*\tRome\n");
    assert_runs(TAG_WITH_RULES "--explain", TEXT);
    assert_contains(out, "\"score\": 1.0, \"examples\": [], \"rule\": {\"file\": ");
    assert_contains(out, "rules\", \"line\": 1, \"pattern\": \"(?<a>we)\"}");
    assert_contains(out, "\"dropped\": [{\"start\": 28, \"end\": 32, \"text\": \"Rome\"");
    assert_runs(TAG_WITH_RULES "--explain --format text", TEXT);
    assert_contains(out, "  we (x) 1.00\n    by the rule at ");
    assert_contains(out, "\n  dropped: Rome (city), by the rule at ");
    assert_runs(TAG_WITH_RULES "--explain --format html", TEXT);
    assert_contains(out, "rules:1  (?&lt;a&gt;we)");
    assert_contains(out, "rules:2  Rome");
}

static void a_bad_rule_names_its_line_and_cause(void **state)
{
    (void)state;
    static const struct {
        int status;
        const char *rules, *words;
    } cases[] = {
        { 1, "\nalways;x;a\n", "rules:2: the line has no tab" },
        { 1, "kind\ttype\tpattern\n", "a title or a header starts with #" },
        { 1, "always\tx\t\"a{1,2}\"\n", "as a spreadsheet saves it" },
        { 1, "always\tx\n", "the pattern is missing" },
        { 1, "always\tx\ta\tb\n", "remove the fourth column" },
        { 1, "always\t*\ta\n", "only `never` takes the type *" },
        { 1, "always\tx\té(\n", "missing closing parenthesis, after character 2" },
        { 1, "always\tx\t\\C\n", "rules:1: " },
        { 0, "never\tCity\ta\n", "the type 'City' is not 'city'" },
        { 0, "never\ttown\ta\n", "there is no type 'town'" },
        { 0, "# none\n", "holds no rule" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_rules(cases[i].rules);
        assert_stops(cases[i].status, TAG_WITH_RULES, TEXT, cases[i].words);
    }
}

static void no_pattern_can_hang_a_run(void **state)
{
    (void)state;
    /* The first backtracks without end; the second reads to the end from every place. */
    const char *patterns[] = { "(0+)+[xy]", "(?=0*[xy])." };
    for (size_t i = 0; i < COUNT(patterns); i++) {
        write_rules(format("always\tx\t%s\n", patterns[i]));
        assert_stops(1, TAG_WITH_RULES, format("%0*d", i ? 300000 : 99, 0),
                     "rules:1 takes too much time");
        assert_contains(messages, "stdin:1: the rule at ");
    }
}

static void a_type_has_its_own_threshold(void **state)
{
    (void)state;
    write_rules("");
    const char *scorers[] = { "fit", "neighbor" };
    for (size_t i = 0; i < COUNT(scorers); i++) {
        const char *tag = format(TAG "--format text --scorer %s", scorers[i]);
        assert_runs(tag, TEXT);
        CHECK(strstr(out, "(person)") && strstr(out, "(city)"), "%s", out);
        assert_runs(format("%s --threshold city=1", tag), TEXT);
        CHECK(strstr(out, "(person)") && !strstr(out, "(city)"), "%s", out);
        assert_runs(format("%s --threshold city=0.1 --threshold 1", tag), TEXT);
        CHECK(!strstr(out, "(person)") && strstr(out, "(city)"), "%s", out);
    }
    assert_runs(
        TAG "--threshold city=1 --threshold person=1 --save-bank $T/bank </dev/null && " TAG_TINY
            "--bank $T/bank --threshold person=0.2 --format text",
        TEXT);
    assert_string_equal(out, "we met [Ana Voss](person) in Oslo and Rome\n");
    assert_stops(1, TAG "--threshold town=0.5", TEXT,
                 "no type 'town'; choose from 'person', 'city'");
    assert_stops(2, TAG "--threshold city=2", TEXT, "--threshold: '2'");
    assert_stops(2, TAG "--threshold =1", TEXT, "no name before its =");
}

static void the_library_has_both(void **state)
{
    (void)state;
    write_rules("always\tx\twe\nnever\t*\tRome\n");
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger =
        exner_tagger_new(model, SETTINGS("explain=true", "threshold=person=1"), &error);
    assert_done(exner_add_marked(tagger, EXAMPLE, &error));
    assert_done(exner_set_rules(tagger, SETTINGS(temporary("rules")), 1, &error));
    assert_fails_as(exner_set_rules(tagger, SETTINGS(temporary("examples")), 1, &error),
                    EXNER_ERROR_INPUT, "examples:1: the line has no tab");
    exner_result *ruled = exner_tag(tagger, SETTINGS(TEXT), 1, &error);
    assert_done(exner_set_rules(tagger, NULL, 0, &error));
    exner_result *plain = exner_tag(tagger, SETTINGS(TEXT), 1, &error);
    exner_tagger_free(tagger);
    exner_model_close(model);

    assert_string_equal(exner_entity_at(ruled, 0, 0)->label, "x");
    assert_string_equal(exner_rule_of(exner_entity_at(ruled, 0, 0))->pattern, "we");
    assert_int_equal(exner_entity_at(ruled, 0, 1)->start, 19);
    assert_null(exner_rule_of(exner_entity_at(ruled, 0, 1)));
    assert_null(exner_entity_at(ruled, 0, 2));
    assert_int_equal(exner_rule_of(exner_dropped_at(ruled, 0, 0))->line, 2);
    assert_int_equal(exner_entity_at(plain, 0, 1)->start, 28);
    assert_null(exner_dropped_at(plain, 0, 0));
    exner_result_free(ruled);
    exner_result_free(plain);
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    const struct CMUnitTest tests[] = {
        TEST(always_wins_and_never_drops),
        TEST(no_rule_uncovers_what_another_finding_hides),
        TEST(explanations_name_the_rule),
        TEST(a_bad_rule_names_its_line_and_cause),
        TEST(no_pattern_can_hang_a_run),
        TEST(a_type_has_its_own_threshold),
        TEST(the_library_has_both),
        TEST(the_spelling_of_an_accent_does_not_count),
        TEST(colours_and_no_break_spaces_hide_no_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
