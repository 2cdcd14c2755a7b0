/* The names of types, in a tiny model that has learnt those of examples/news.txt. */
#include "api/library.h"
#include "engine/edition.h"
#include "episode_step.h"
#include "infer/fit/fit.h"
#include "taggers.h"
#include "tagging.h"

#define NEWS "examples/news.txt"
#define STEPS 1000 /* in which it learns them */
#define TAG_NAMES "$EXNER tag --threads 1 --model $T/names/last.h5 "
#define LINE(a, b) "[Maren Oakhollow](" a ") was named chief executive on [Monday](" b ")."

static exner_tagger *tagger_with(exner_model *model, const char *line, const char *setting)
{
    exner_tagger *tagger = exner_tagger_new(model, SETTINGS("threshold=0.01", setting), &error);
    assert_done(tagger && exner_add_marked(tagger, line, &error));
    found_by(tagger);
    return tagger;
}

static const struct fit *fit_of(exner_tagger *tagger)
{
    return tagger->tagger->edition->finder.scorer.state;
}

static double f1_with(const char *flags)
{
    assert_runs(
        format("$EXNER eval --threads 1 --model $T/names/last.h5 --json --test " NEWS " %s", flags),
        "");
    return number_at(out, "f1");
}

static void names_find_entities_and_are_trusted_as_far_as_examples_agree(void **state)
{
    (void)state;
    exner_model *model = exner_model_open(train_for_names(STEPS), NULL, &error);
    exner_tagger *right = tagger_with(model, LINE("person", "date"), NULL);
    exner_tagger *swapped = tagger_with(model, LINE("date", "person"), NULL);
    const float *high = fit_of(right)->prior.trust, *low = fit_of(swapped)->prior.trust;
    CHECK(high[0] + high[1] > 1.3 * (low[0] + low[1]), "%g %g, %g %g", high[0], high[1], low[0],
          low[1]);
    exner_tagger_free(right);
    exner_tagger_free(swapped);
    exner_model_close(model);

    const double alone = f1_with("--types 'person, organisation,place,date,money,job,share'");
    assert_contains(out, "\"shots\": 0");
    assert_contains(messages, "was trained on this file");
    CHECK(alone > 30, "%g", alone);
    const double with_names = f1_with("--pool " NEWS " --shots 1 --draws 3");
    assert_true(with_names > f1_with("--pool " NEWS " --shots 1 --draws 3 --no-names"));

    /* One type by its name, beside another's example. */
    write_text("one.txt", "[Maren Oakhollow](person) was named chief executive.\n");
    assert_runs(TAG_NAMES "--examples $T/one.txt --types date --explain",
                "Maren Oakhollow was named chief executive.\nWe left on Monday.");
    const char *person = strstr(out, "\"label\": \"person\""),
               *date = strstr(out, "\"label\": \"date\"");
    CHECK(person && date, "%s", out);
    const double share = strtod(strchr(strstr(person, "name_share"), ' '), NULL);
    assert_in_range(100 * share, 5, 70);
    assert_near(share + strtod(strchr(strstr(person, "weight"), ' '), NULL), 1, 2e-4);
    assert_contains(date, "\"examples\": [], \"name_share\": 1.0");
    assert_runs(TAG_NAMES "--types date --explain --format text", "We left on Monday.");
    assert_contains(out, "the type's name: 100%");
    assert_runs(TAG_NAMES
                "--types date --explain --examples $T/plain.txt $(echo it rained >$T/plain.txt)",
                "We left on Monday.");
    assert_contains(out, "\"label\": \"date\"");
}

static void without_names_a_type_may_be_called_anything(void **state)
{
    (void)state;
    exner_model *model = exner_model_open(train_for_names(10), NULL, &error);
    const char *settings[] = { NULL, "no-names=true" };
    for (size_t off = 0; off < 2; off++) {
        exner_tagger *a = tagger_with(model, LINE("person", "date"), settings[off]);
        exner_tagger *b = tagger_with(model, LINE("Fort", "Oslo"), settings[off]);
        const struct ridge_model *x = &fit_of(a)->model, *y = &fit_of(b)->model;
        assert_int_equal(
            relative_error(x->coefficients, y->coefficients, x->n_columns * x->keys.count) == 0,
            off);
        exner_tagger_free(a);
        exner_tagger_free(b);
    }
    exner_model_close(model);
}

static void spellings_of_a_name_share_a_key(void **state)
{
    (void)state;
    struct model model;
    load_model(&model, train_for_names(1));
    const char *names[] = { "new rome", "NewRome", "NEW_ROME", "new-rome.", "old rome", "?" };
    const size_t width = model.config.dim + 1;
    float *keys = zeros(COUNT(names) * width, sizeof *keys);
    assert_ok(name_head_keys(keys, &model, names, COUNT(names), &err));
    for (size_t i = 1; i < 4; i++)
        assert_arrays_near(keys + i * width, keys, width, 0);
    for (size_t i = 4; i < COUNT(names); i++)
        assert_true(relative_error(keys + i * width, keys, width) > 0.1);
    model_free(&model);
}

static void a_name_in_any_script_is_read_in_small_letters(void **state)
{
    (void)state;
    struct model model;
    assert_runs(format("$EXNER train --objective names --steps 1 --layer 2 --train " NEWS
                       " --model %s --out $T/cased",
                       family_folder("roberta")),
                "");
    load_model(&model, temporary("cased/last.h5"));
    const char *names[] = { "белый город", "БелыйГород", "БЕЛЫЙ_ГОРОД", "белыйгород" };
    const size_t width = model.config.dim + 1;
    float *keys = zeros(COUNT(names) * width, sizeof *keys);
    assert_ok(name_head_keys(keys, &model, names, COUNT(names), &err));
    for (size_t i = 1; i < 3; i++)
        assert_arrays_near(keys + i * width, keys, width, 0);
    assert_true(relative_error(keys + 3 * width, keys, width) > 0.01);
    model_free(&model);
}

/* The solve learns Y - g, so scores with g added back are those that an example was given. */
static void examples_overrule_names_in_every_solve(void **state)
{
    (void)state;
    train_for_names(40);
    write_text("swapped.txt", LINE("date", "person") "\n" LINE("date", "person") " Hi.\n" LINE(
                                  "date", "person") " Yes.\n" LINE("date", "person") " No.\n");
    const char *flags[] = { "", "--labels mention", "--exact-limit 0 --centres 12" };
    for (size_t i = 0; i < COUNT(flags); i++) {
        assert_runs(format(TAG_NAMES "--examples $T/swapped.txt --format text %s", flags[i]),
                    "Maren Oakhollow was named chief executive on Monday.");
        assert_contains(out, "[Maren Oakhollow](date) ");
        assert_contains(out, " on [Monday](person).");
    }
    assert_runs("$EXNER audit --model $T/names/last.h5 --json --examples $T/swapped.txt", "");
    assert_near(number_at(out, "recall"), 100, 0);
}

static void an_audit_may_suggest_a_type_that_has_only_a_name(void **state)
{
    (void)state;
    train_for_names(STEPS);
    write_text("two.txt", "Shares rose on [Friday](date).\n"
                          "Maren Oakhollow was named chief executive on [Monday](date).\n");
    assert_runs("$EXNER audit --model $T/names/last.h5 --json --examples $T/two.txt "
                "--types person,date",
                "");
    assert_contains(out, "\"text\": \"Maren Oakhollow\", \"label\": \"person\"");
    assert_contains(out, "\"person\": {");
}

static void types_that_cannot_be_used_are_refused(void **state)
{
    (void)state;
    train_for_names(1);
    assert_stops(1, TAG_TINY "--types city", "",
                 "was not trained on the names of types; give --model general");
    assert_stops(1, TAG_NAMES "--types city --no-names", "", "give one of the two");
    assert_stops(1, TAG_NAMES "--types city --scorer neighbor", "",
                 "only scorer fit reads names, at layer 2");
    assert_stops(1, TAG_NAMES "--types city --layer 1", "", "leave out --scorer and --layer");
    assert_stops(1, TAG_NAMES "--types Who --examples " EPISODE, "hi", "write 'Who' as 'who'");
    assert_stops(1,
                 "$EXNER eval --model $T/names/last.h5 --types city --scorer fit,neighbor --quiet "
                 "--test " NEWS " --pool " NEWS,
                 "", "only scorer fit reads names");
    assert_string_equal(out, "");
    assert_stops(1, TAG_NAMES "--types 'city, ,date'", "", "a name is empty");
    assert_stops(1, TAG_NAMES "--types \"$(printf 'a\\377')\"", "", "not UTF-8");
    assert_stops(1, TAG_NAMES "--types $(printf %0300d 1)", "", "longer than 256 bytes");
    assert_stops(1, TAG_NAMES "--types city --threshold town=0.5", "hi", "there is no type 'town'");
}

static void a_bank_keeps_its_types(void **state)
{
    (void)state;
    train_for_names(10);
    assert_runs(TAG_NAMES "--examples " EPISODE
                          " --types date --threshold 0.001 --save-bank $T/a.bank " NEWS,
                "");
    const char *before = out;
    assert_contains(before, "\"label\": \"date\"");
    assert_runs("$EXNER tag --threads 1 --bank $T/a.bank " NEWS, "");
    assert_string_equal(out, before);
    assert_runs("$EXNER tag --threads 1 --bank $T/a.bank --no-names=false " NEWS, "");
    assert_string_equal(out, before);
    assert_runs("$EXNER tag --threads 1 --bank $T/a.bank --no-names " NEWS, "");
    assert_null(strstr(out, "\"label\": \"date\""));

    write_text("plain.txt", "it rained\n");
    assert_runs(TAG_NAMES "--examples $T/plain.txt --types date --threshold 0.001 --save-bank "
                          "$T/a.bank --gazetteer tests/fixtures/gazetteer.tsv </dev/null",
                "");
    assert_contains(messages, "until an example marks one of its names");
    assert_runs("$EXNER tag --threads 1 --bank $T/a.bank " NEWS, "");
    assert_contains(out, "\"label\": \"date\"");
}

static void training_says_when_it_forgets_names(void **state)
{
    (void)state;
    train_for_names(1);
    const char *objectives[] = { "names+fit", "fit" };
    for (size_t i = 0; i < COUNT(objectives); i++) {
        assert_runs(format("$EXNER train --model $T/names/last.h5 --train " NEWS
                           " --steps 1 --out $T/%zu --objective %s",
                           i, objectives[i]),
                    "");
        assert_int_equal(strstr(messages, "forget the names of types") != NULL, i);
    }
}

static void other_names_are_read_and_checked(void **state)
{
    (void)state;
    const char *train =
        "$EXNER train --model " TINY " --train " NEWS " --objective names --steps 3 --quiet";
    write_text("plain.tsv", "person\thuman\tsomeone\ndate\tday\n");
    write_text("saved.tsv", "\xef\xbb\xbf# names\r\nperson\t human\t\tsomeone \r\n\r\ndate\tday");
    write_text("wrong.tsv", "date\tday\npersons\thuman\n");
    assert_runs(format("%s --out $T/none && %s --out $T/a --type-names $T/plain.tsv && %s --out "
                       "$T/b --type-names $T/saved.tsv",
                       train, train, train),
                "");
    assert_true(same_files("a/log.jsonl", "b/log.jsonl"));
    assert_false(same_files("a/log.jsonl", "none/log.jsonl"));
    assert_stops(1, format("%s --out $T/c --type-names $T/wrong.tsv", train), "",
                 "wrong.tsv:2: no training corpus has the type `persons`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(names_find_entities_and_are_trusted_as_far_as_examples_agree),
        TEST(without_names_a_type_may_be_called_anything),
        TEST(spellings_of_a_name_share_a_key),
        TEST(a_name_in_any_script_is_read_in_small_letters),
        TEST(examples_overrule_names_in_every_solve),
        TEST(an_audit_may_suggest_a_type_that_has_only_a_name),
        TEST(types_that_cannot_be_used_are_refused),
        TEST(a_bank_keeps_its_types),
        TEST(training_says_when_it_forgets_names),
        TEST(other_names_are_read_and_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
