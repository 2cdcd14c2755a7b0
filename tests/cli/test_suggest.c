/* Choosing texts to label: the command, the library, and the server's pool. */
#include "api/library.h"
#include "engine/pool.h"
#include "taggers.h"

#define SUGGEST "$EXNER suggest --model " TINY " --examples " EPISODE " "
#define N_TEXTS 600

/* No two are near copies. */
static const char **many_texts(void)
{
    static const char *const words[] = {
        "we",   "met",  "Ana", "Bo",  "in",  "Oslo", "Rome", "the",
        "left", "town", "Cy",  "and", "old", "new",  "June", "on"
    };
    const char **all = zeros(N_TEXTS, sizeof *all);
    struct rng rng = rng_stream(1, RNG_DRAW, 0);
    for (size_t i = 0; i < N_TEXTS; i++) {
        all[i] = format("x%c%c", (int)('a' + i % 26), (int)('a' + i / 26));
        for (size_t n = 0; n < 8; n++)
            all[i] = format("%s %s", all[i], words[rng_below(&rng, COUNT(words))]);
    }
    return all;
}

static void the_library_and_the_command_choose_the_worthiest(void **state)
{
    (void)state;
    const char **all = many_texts(), *lines = "";
    for (size_t i = 0; i < N_TEXTS; i++)
        lines = format("%s%s\n", lines, all[i]);
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = tagger_with_episode(model, NULL);
    exner_result_free(exner_tag(tagger, NULL, 0, NULL));
    const size_t before = model->engine.n_encoded;
    exner_result *result = exner_suggest(tagger, all, N_TEXTS, 5, &error);
    assert_done(result);
    assert_int_equal(model->engine.n_encoded - before, N_TEXTS);

    assert_runs(SUGGEST "--count 5 --json", lines);
    const char *record = out;
    for (size_t i = 0; i < 5; i++, record = strchr(record, '\n') + 1) {
        const exner_suggestion *one = exner_suggestion_at(result, i);
        size_t n_better = 0;
        for (size_t other = 0; other < N_TEXTS; other++)
            n_better += text_worth(&result->texts[other]) > one->worth;
        assert_int_equal(n_better, i);
        CHECK(one->worth > 0 && one->worth < 1, "worth %g", one->worth);
        assert_near(number_at(record, "line"), one->text + 1, 0);
        assert_near(number_at(record, "worth"), one->worth, 1e-4);
    }
    assert_string_equal(record, "");
    assert_null(exner_suggestion_at(result, 5));
    exner_result_free(result);
    assert_fails(exner_suggest(tagger, all, N_TEXTS, 1001, &error), "1000");
    assert_fails_as(exner_suggest(tagger, SETTINGS("fine", "\xff"), 2, 1, &error),
                    EXNER_ERROR_INPUT, "texts[1]: not UTF-8");
    exner_tagger_free(tagger);
    exner_model_close(model);
}

static void examples_and_near_copies_stay_out(void **state)
{
    (void)state;
    write_text("mine", "we met [Ana](person) in [Oslo](city)\n");
    const char *input = "we  met Ana in Oslo \n\n"
                        "Order 17 of Bo left Rome on the late train\n"
                        "order 20394 of Bo left Rome on the late train\n"
                        "Order 17 of Bo left Rome on the early train\n"
                        "it [rained] in June\n";
    assert_runs("$EXNER suggest --model " TINY " --examples $T/mine", input);
    assert_int_equal(count_of(out, "\n"), 2);
    assert_int_equal(count_of(out, "train"), 1);
    assert_contains(messages, "only 2 of the");

    assert_runs("$EXNER suggest --model " TINY " --examples $T/mine >$T/next", input);
    assert_runs("$EXNER convert $T/next --json", "");
    assert_contains(out, "\"it [rained] in June\"");
    assert_runs("$EXNER suggest --model " TINY " --examples $T/mine --examples $T/next",
                "it [rained] in June\n");
    assert_string_equal(out, "");
}

static void a_round_encodes_only_what_is_new_and_a_sweep_finds_the_best(void **state)
{
    (void)state;
    const char **all = many_texts();
    struct sentence *sentences = zeros(N_TEXTS, sizeof *sentences);
    for (size_t i = 0; i < N_TEXTS; i++)
        sentences[i] = (struct sentence){ .text = all[i], .is_raw = true };
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = tagger_with_episode(model, NULL);
    exner_result *whole = exner_suggest(tagger, all, N_TEXTS, 2, &error);
    const size_t before = model->engine.n_encoded;

    struct pool pool;
    assert_ok(pool_init(&pool, sentences, N_TEXTS, 1, &err));
    bool *is_met = zeros(N_TEXTS, sizeof *is_met);
    size_t n_met = 0, n_rounds = 0, best = 0;
    for (; n_met < N_TEXTS; n_rounds++) {
        assert_in_range(model->engine.n_encoded - before, 0, n_met);
        struct round round = { 0 };
        assert_ok(pool_suggest(&round, &pool, tagger->tagger, 1, &err));
        for (size_t i = 0; i < round.texts.count; i++) {
            n_met += !is_met[round.texts.items[i]];
            is_met[round.texts.items[i]] = true;
        }
        best = round.texts.items[round.list.best.items[0].index];
        round_free(&round);
    }
    CHECK(n_rounds > 5, "%zu rounds", n_rounds);
    assert_int_equal(best, exner_suggestion_at(whole, 0)->text);

    pool_skip(&pool, best, true);
    struct round round = { 0 };
    assert_ok(pool_suggest(&round, &pool, tagger->tagger, 1, &err));
    const struct candidate *next = &round.list.best.items[0];
    assert_int_equal(round.texts.items[next->index], exner_suggestion_at(whole, 1)->text);
    assert_near(next->worth, exner_suggestion_at(whole, 1)->worth, 1e-5);
    round_free(&round);
    pool_free(&pool);
    exner_result_free(whole);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    const struct CMUnitTest tests[] = {
        TEST(the_library_and_the_command_choose_the_worthiest),
        TEST(examples_and_near_copies_stay_out),
        TEST(a_round_encodes_only_what_is_new_and_a_sweep_finds_the_best),
    };
    return cmocka_run_group_tests_name("suggest", tests, NULL, NULL);
}
