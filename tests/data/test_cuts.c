/* How raw text is cut into words and into passages. */
#include "base/json.h"
#include "data/passages.h"
#include "reading.h"

/* From the text of a labelled file; "" is no example. */
static struct cuts cuts_of(const char *examples)
{
    struct corpus corpus = { 0 };
    struct names types = { 0 };
    struct cuts cuts = { 0 };
    assert_ok(!*examples ||
              corpus_read(&corpus, &types, write_text("examples", examples), AS_FOUND, 0, &err));
    assert_ok(cuts_learn(&cuts, corpus.items, corpus.count, &err));
    corpus_free(&corpus);
    names_free(&types);
    return cuts;
}

static const char *words_by(const struct cuts *cuts, const char *text)
{
    struct word_list words = { 0 };
    assert_ok(cutter_split((struct cutter){ .cuts = cuts }, &words, text, &err));
    const char *joined = join_words(text, words.items, words.count);
    free(words.items);
    return joined;
}

/* The examples, a text, and its words. */
static const char *const cut_cases[][3] = {
    { "", "Maren's Tom’s London-based Java/Python",
      "Maren|'s|Tom|’s|London|-|based|Java|/|Python" },
    { "", "DUE:09/09/2032 Munich.Peter l'Italie", "DUE|:|09/09/2032|Munich|.|Peter|l'|Italie" },
    { "", "Ankara'da 서울에서 ไปกิน", "Ankara|'da|서울|에서|ไป|กิ|น" },
    { "", "AT&T 3:30 CE-108255-1 don't O'Neil U.S. a.m",
      "AT&T|3:30|CE-108255-1|don't|O'Neil|U.S.|a.m" },
    { "", "J. Voss of St. Louis, Mo., on Dec. 5", "J.|Voss|of|St.|Louis|,|Mo.|,|on|Dec.|5" },
    { "", "Plan B. The end of Acme Ltd. It was Dec. Ana of Acme Inc.",
      "Plan|B|.|The|end|of|Acme|Ltd|.|It|was|Dec|.|Ana|of|Acme|Inc|." },
    { "", "Paris-Berlin well-known 500mg x.org", "Paris-Berlin|well-known|500mg|x.org" },
    { "", "\033[1;32mPeter\033[0m \033]8;;http://x\033\\Lund\033(B", "Peter|Lund" },
    { "", "(https://x.org/wiki/München_Ost?a=1), WWW.Oslo.No/Bo/ www. a_b@c",
      "(|https://x.org/wiki/München|_|Ost|?|a|=|1|)|,|WWW.Oslo.No/Bo|/|www|.|a|_|b|@|c" },
    { "", "<Ana.Voss+x@mail.example.com>, a_b@c.de's. @bo",
      "<|Ana.Voss+x@mail.example.com|>|,|a_b@c.de|'s|.|@|bo" },
    { "[ana](a)@[x.org](b)", "bo@y.net", "bo|@|y.net" },
    { "see https://[x.org](a)/[ana](b)", "http://y.net/bo", "http|://|y.net|/|bo" },
    /* A mark's edge teaches a cut at every seam of its kind, and at no other. */
    { "[Paris](a)-[Berlin](a)", "Vienna-Prague CE-108255-1", "Vienna|-|Prague|CE-108255-1" },
    { "take [500](dose)mg", "20ml 3:30 B12", "20|ml|3:30|B12" },
    { "to the [U.S](a).", "U.K.", "U.K|." },
    { "[AT](a)&[T](a) [3](a):[30](a)", "AT&T 4:45", "AT|&|T|4|:|45" },
    { "[Helsingi](a)ssä", "Tallinnassä Turku", "Tallinna|ssä|Turku" },
    /* A seam inside a mark teaches the opposite. */
    { "[Rolls-royce](a) [Unix/Linux](a)", "London-based Java/Python", "London-based|Java/Python" },
    { "[Oslo](a)-[Rome](a) [Jean-Paul](b)", "Jean-Paul Bonn-Bern", "Jean-Paul|Bonn|-|Bern" },
    /* Given words show what their corpus keeps whole. */
    { "London-based B-a\nfirm O\n's O\n", "Oslo-born Maren's", "Oslo-born|Maren|'s" },
    { "McDonald's B-a\nis O\n", "McDonald's Maren's", "McDonald's|Maren|'s" },
    { "we O\n're O\nOslo B-a\n", "they're don't", "they|'re|don't" },
};

static void words_are_cut_where_the_examples_are(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(cut_cases); i++) {
        struct cuts cuts = cuts_of(cut_cases[i][0]), stored = { 0 };
        assert_string_equal(words_by(&cuts, cut_cases[i][1]), cut_cases[i][2]);
        json_t *json = cuts_json(&cuts);
        assert_ok(cuts_from_json(&stored, json, &err));
        assert_string_equal(words_by(&stored, cut_cases[i][1]), cut_cases[i][2]);
        json_decref(json);
        cuts_free(&stored);
        cuts_free(&cuts);
    }
}

static bool has_edge(const struct word_list *words, size_t byte)
{
    for (size_t i = 0; i < words->count; i++)
        if (words->items[i].start < byte && byte < words->items[i].end)
            return false;
    return true;
}

/* Every span of code points, in texts with each kind of seam. */
static void whatever_is_marked_is_cut_in_its_own_sentence(void **state)
{
    (void)state;
    static const char *const texts[] = { "McDonald's",  "l’été",     "CE-108255-1", "U.S.A.",
                                         "5mg/dl",      "AT&T:3",    "서울에서",    "ไปกิน",
                                         "Rene\u0301e", "so\u00adft" };
    for (size_t i = 0; i < COUNT(texts); i++)
        for (size_t start = 0, length = strlen(texts[i]); start < length; start++)
            for (size_t end = start + 1; end <= length; end++) {
                struct corpus corpus = { 0 };
                struct names types = { 0 };
                struct cuts cuts = { 0 };
                struct word_list words = { 0 };
                const struct mark mark = { start, end, "a" };
                if (corpus_add_text(&corpus, &types, texts[i], &mark, 1, &(struct error){ 0 })) {
                    const struct word bytes =
                        span_bytes(corpus.items[0].words, corpus.items[0].spans[0]);
                    assert_ok(
                        cuts_learn(&cuts, corpus.items, 1, &err) &&
                        cutter_split((struct cutter){ .cuts = &cuts }, &words, texts[i], &err));
                    CHECK(has_edge(&words, bytes.start) && has_edge(&words, bytes.end),
                          "%zu-%zu of %s", start, end,
                          join_words(texts[i], words.items, words.count));
                }
                free(words.items);
                cuts_free(&cuts);
                corpus_free(&corpus);
                names_free(&types);
            }
}

static void offsets_at_a_seam_get_no_warning(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "{\"text\": \"Maren's\", \"label\": [[0, 5, \"x\"]]}", NULL },
        { "{\"text\": \"Java/Python\", \"label\": [[0, 4, \"x\"], [5, 11, \"x\"]]}", NULL },
        { "{\"text\": \"ไปภูเก็ตมาก\", \"label\": [[2, 8, \"x\"]]}", NULL },
        { "{\"text\": \"Maren's\", \"label\": [[0, 4, \"x\"]]}", "inside a word" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_non_null(describe_file(write_text("data", cases[i][0])));
        CHECK(cases[i][1] ? warning && strstr(warning, cases[i][1]) : !warning, "%s", cases[i][0]);
    }
}

static void damaged_cuts_are_refused(void **state)
{
    (void)state;
    static const char *const cases[] = { "[]", "{\"a\": [1]}", "{\"a\": [1, -1]}", "{\"a\": 1}" };
    for (size_t i = 0; i < COUNT(cases); i++) {
        json_t *json = json_loads(cases[i], 0, NULL);
        struct cuts cuts = { 0 };
        CHECK(!cuts_from_json(&cuts, json, &err), "%s was read", cases[i]);
        cuts_free(&cuts);
        json_decref(json);
    }
}

/* Enough words that a text is too long to be scored whole. */
static const char *repeated(const char *text, size_t times)
{
    const size_t length = strlen(text);
    char *all = zeros(length * times + 1, 1);
    for (size_t i = 0; i < times; i++)
        memcpy(all + i * length, text, length + 1);
    return all;
}

static const char *passages_of(const char *examples, const char *text)
{
    struct cuts cuts = cuts_of(examples);
    struct word_list words = { 0 };
    assert_ok(cutter_split((struct cutter){ .cuts = &cuts }, &words, text, &err));
    const char *all = "";
    for (struct passage passage = { 0 }; passage_next(&passage, text, &words, &cuts);) {
        const size_t start = words.items[passage.first].start;
        all = format("%s%.*s|", all, (int)(words.items[passage.end - 1].end - start), text + start);
    }
    free(words.items);
    cuts_free(&cuts);
    return all;
}

static void walls_part_any_text(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "Clara Voss\tPeter Lund\tMunich", "Clara Voss|Peter Lund|Munich|" },
        { "Clara\n\nVoss\r\n \r\nLund\r\rOslo\fRome", "Clara|Voss|Lund|Oslo|Rome|" },
        { "Clara\nVoss in New\r\nYork", "Clara\nVoss in New\r\nYork|" },
        { "to Munich.Peter Lund", "to Munich.|Peter Lund|" },
        { "in St.Louis at x.org", "in St.Louis at x.org|" },
        { " \n", "" },
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(passages_of("", cases[i][0]), cases[i][1]);
}

static void a_long_text_is_cut_into_sentences(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        { "", "We left. They\nstayed? \"Yes!\" Fine. ", "We left.|They\nstayed?|\"Yes!\"|Fine.|" },
        { "", "Dr. J. Voss met U.S. Steel. ", "Dr. J. Voss met U.S. Steel.|" },
        { "", "Go to the U.S. They sold Acme Ltd. But why? ",
          "Go to the U.S.|They sold Acme Ltd.|But why?|" },
        { "", "It cost 3.50 or so, etc. and more. ", "It cost 3.50 or so, etc. and more.|" },
        { "", "我们走了。他们留下！", "我们走了。|他们留下！|" },
        { "", "Ask Yahoo! Answers. ", "Ask Yahoo!|Answers.|" },
        { "[Yahoo! Mail](a)", "Ask Yahoo! Answers. ", "Ask Yahoo! Answers.|" },
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(passages_of(cases[i][0], repeated(cases[i][1], 60)),
                            repeated(cases[i][2], 60));
}

static void passages_are_short_and_own_each_word_once(void **state)
{
    (void)state;
    static const char *const units[] = { "word ", "東", "!", ". ", "x", "ก", "a-", "\u0301", "é" };
    for (size_t i = 0; i < COUNT(units); i++) {
        const char *text = repeated(units[i], 20000);
        const struct cuts cuts = { 0 };
        struct word_list words = { 0 };
        assert_ok(cutter_split((struct cutter){ .cuts = &cuts }, &words, text, &err));
        assert_true(words.count > 1);
        for (size_t w = 0; w < words.count; w++)
            assert_in_range(words.items[w].end - words.items[w].start, 1, LONGEST_WORD + 3);
        size_t done = 0;
        for (struct passage p = { 0 }; passage_next(&p, text, &words, &cuts); done = p.own_end)
            CHECK(p.first <= done && p.own_first == done && done < p.own_end &&
                      p.own_end <= p.end && p.end - p.first <= 256,
                  "'%s': words %zu-%zu own %zu-%zu", units[i], p.first, p.end, p.own_first,
                  p.own_end);
        assert_int_equal(done, words.count);
        free(words.items);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(words_are_cut_where_the_examples_are),
        TEST(whatever_is_marked_is_cut_in_its_own_sentence),
        READING_TEST(offsets_at_a_seam_get_no_warning),
        TEST(damaged_cuts_are_refused),
        TEST(walls_part_any_text),
        TEST(a_long_text_is_cut_into_sentences),
        TEST(passages_are_short_and_own_each_word_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
