/* The word rule, sentences from memory, and the metrics. */
#include "data/metrics.h"
#include "data/words.h"
#include "reading.h"

static void the_word_rule(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "   ", "" },
        { "don't, it’s 3:30 at AT&T/x.y-z.", "don't|,|it’s|3:30|at|AT&T/x.y-z|." },
        { "-a- b--c 'd' e_f $5", "-|a|-|b|-|-|c|'|d|'|e|_|f|$|5" },
        { "“Oslo” wins", "“|Oslo|”|wins" },
        { "Zoe\u0308 नई दिल्ली", "Zoe\u0308|नई|दिल्ली" },
        { "🍕🍕👍🏽👨\u200d👩 at", "🍕|🍕|👍🏽|👨\u200d👩|at" },
        { "a東京タワb 서울", "a|東|京|タ|ワ|b|서울" },
        { "so\u00adft a\u200bb\u00a0c \u200e", "so\u00adft|a|b|c" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct word_list words = { 0 };
        assert_ok(words_split(&words, cases[i][0], 0, strlen(cases[i][0]), &err));
        assert_string_equal(join_words(cases[i][0], words.items, words.count), cases[i][1]);
        free(words.items);
    }
}

static void exact_span_scores(void **state)
{
    (void)state;
    static const struct {
        const char *gold, *predicted;
        bool strict;
        struct tally tally;
        double f1;
    } cases[] = {
        { "a B-PER\nb I-PER\nc O\nd B-LOC",
          "a I-PER\nb I-PER\nc O\nd B-LOC",
          false,
          { 2, 2, 2 },
          100 },
        { "a B-PER\nb I-PER\nc O\nd B-LOC",
          "a I-PER\nb I-PER\nc O\nd B-LOC",
          true,
          { 2, 1, 1 },
          66.667 },
        { "a I-PER\nb I-PER\nc B-PER\nd O",
          "a I-PER\nb I-PER\nc I-PER\nd O",
          false,
          { 2, 1, 0 },
          0 },
        { "a B-LOC\nb I-LOC\nc I-LOC", "a B-LOC\nb I-LOC\nc O", false, { 1, 1, 0 }, 0 },
        { "a B-LOC", "a B-PER", false, { 1, 1, 0 }, 0 },
        { "a O", "a O", false, { 0, 0, 0 }, 0 },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct corpus both = { 0 };
        struct names types = { 0 };
        assert_ok(corpus_read(&both, &types, write_text("a", cases[i].gold), AS_FOUND,
                              cases[i].strict, &err));
        assert_ok(corpus_read(&both, &types, write_text("b", cases[i].predicted), AS_FOUND,
                              cases[i].strict, &err));
        struct tally by_type[2] = { 0 };
        const struct sentence *s = both.items;
        tally_sentence(by_type, s[0].spans, s[0].n_spans, s[1].spans, s[1].n_spans);
        const struct tally sum = tally_sum(by_type, 2);
        assert_memory_equal(&sum, &cases[i].tally, sizeof sum);
        assert_near(tally_scores(sum).f1, cases[i].f1, 1e-3);
        corpus_free(&both);
        names_free(&types);
    }
}

static void mean_and_deviation_over_draws(void **state)
{
    (void)state;
    const struct tally tallies[] = { { 4, 4, 4 }, { 6, 6, 0 }, { 4, 4, 2 }, { 6, 6, 6 } };
    const struct summary all = tally_summary(tallies, 2, 2, NOT_FOUND);
    assert_near(all.mean.f1, 60, 1e-9);
    assert_near(all.f1_sd, sqrt(800), 1e-9);
    assert_near(tally_summary(tallies, 2, 2, 0).mean.recall, 75, 1e-9);
}

static void sentences_from_memory(void **state)
{
    (void)state;
    struct corpus corpus = { 0 };
    struct names types = { 0 };
    const struct mark marks[] = { { 13, 19, "city" }, { 0, 4, "person" } };
    assert_ok(corpus_add_marked(&corpus, &types, " [Xbox](device)'s \\[1\\]\n", &err));
    assert_ok(corpus_add_text(&corpus, &types, "Zoë flew to\nMalmö", marks, 2, &err));
    assert_ok(corpus_add_text(&corpus, &types, "[no](mark)", NULL, 0, &err));
    const struct sentence *s = corpus.items;
    assert_string_equal(s[0].text, "Xbox's [1]");
    assert_string_equal(describe_spans(s[0].spans, s[0].n_spans, &types), "0-1 device");
    assert_string_equal(describe_spans(s[1].spans, s[1].n_spans, &types), "0-1 person, 3-4 city");
    assert_int_equal(s[2].n_spans, 0);

    static const char *const lines[][2] = {
        { "[a](new) [b", "column 10: this mark is not closed" },
        { "[a](new)\n[b](new)", "several lines" },
        { "[Malm\xf6](new)", "not UTF-8" },
        { "[a](new) [b](x\033)", "control character" },
        { "  ", "holds no word" },
        { NULL, "NULL" },
    };
    for (size_t i = 0; i < COUNT(lines); i++)
        assert_refused(corpus_add_marked(&corpus, &types, lines[i][0], &err), lines[i][1]);
    static const struct {
        struct mark mark;
        const char *words;
    } seconds[] = {
        { { 5, 9, "x" }, "marks[1]: bytes 5-9 are no part" },
        { { 6, 6, "x" }, "no part" },
        { { 5, 6, "x" }, "cut a character" },
        { { 2, 7, "x" }, "overlap" },
        { { 4, 5, "x" }, "holds no word" },
        { { 5, 8, " " }, "no type" },
        { { 5, 8, "\xff" }, "not UTF-8" },
        { { 5, 8, NULL }, "NULL" },
    };
    for (size_t i = 0; i < COUNT(seconds); i++) {
        const struct mark both[] = { { 0, 4, "new" }, seconds[i].mark };
        assert_refused(corpus_add_text(&corpus, &types, "Zoë ås", both, 2, &err), seconds[i].words);
    }
    assert_int_equal(corpus.count, 3);
    assert_int_equal(types.count, 3);
    assert_int_equal(names_find(&types, "new", 3), NOT_FOUND);
    assert_int_equal(names_find(&types, "city", 4), 2);
    corpus_free(&corpus);
    names_free(&types);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_word_rule),
        TEST(exact_span_scores),
        TEST(mean_and_deviation_over_draws),
        TEST(sentences_from_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
