/* Reading gazetteers, and matching them. */
#include "data/words.h"
#include "support.h"
#include "text/cutting.h"
#include "text/gazetteer.h"

#include <zlib.h>

static struct tokenizer uncased = { &wordpiece_family, .lowercase = true, .strip_accents = true,
                                    .split_ideographs = true };
static struct gazetteer gazetteer;

static bool load_with(struct gazetteer_source source, const struct tokenizer *tokenizer,
                      const char *first, const char *second)
{
    gazetteer_free(&gazetteer);
    source.files = &(struct option_files){ { first, second }, second ? 2 : first ? 1 : 0 };
    return gazetteer_load(&gazetteer, tokenizer, &source, &err);
}

static bool load(const char *text)
{
    return load_with((struct gazetteer_source){ 0 }, &uncased, write_text("g.tsv", text), NULL);
}

static const char *matches_of(const struct sentence *sentence)
{
    struct span_list matches = { 0 };
    assert_ok(gazetteer_match(&gazetteer, &matches, sentence, &err));
    const char *text = describe_spans(matches.items, matches.count, &gazetteer.types);
    free(matches.items);
    return text;
}

static const char *matches_in(const char *text)
{
    struct word_list words = { 0 };
    assert_ok(words_split(&words, text, 0, strlen(text), &err));
    const char *found = matches_of(&(struct sentence){ text, words.items, .n_words = words.count });
    free(words.items);
    return found;
}

static void names_match_whole_words_and_may_overlap(void **state)
{
    (void)state;
    assert_ok(
        load("Apple\tCORP\nApple iPhone\tPROD\niPhone 12\tPROD\napple\tCW\nAPPLE\tCW\n"
             "Malmö  FF\tGRP\nAT & T\tCORP\nB.I.G.\tPER\n東京\tLOC\n#1\tCW\nO’Neil-Bo\tPER\n"));
    assert_int_equal(gazetteer.n_entries, 10);
    static const char *const cases[][2] = {
        { "is Apple iPhone 12", "1-2 CORP, 1-2 CW, 1-3 PROD, 2-4 PROD" },
        { "pineapple apples apple-pie iphone 120", "" },
        { "MALMO ff, Malmo\u0308\u00a0FF", "0-2 GRP, 3-5 GRP" },
        { "AT&T or at & t", "0-1 CORP, 2-5 CORP" },
        { "b.i.g. in 東京 is #1", "0-2 PER, 3-5 LOC, 6-8 CW" },
        { "O'Neil–Bo", "0-3 PER" },
        { "", "" },
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(matches_in(cases[i][0]), cases[i][1]);

    const struct tokenizer cased = { &wordpiece_family };
    assert_ok(load_with((struct gazetteer_source){ 0 }, &cased, temporary("g.tsv"), NULL));
    assert_string_equal(matches_in("apple Malmo FF Malmö FF"), "0-1 CW, 3-5 GRP");
}

/* Words as they are written, and as they should be compared. The last is invisible. */
static const char *const spellings[][2] = {
    { "a", "a|" },       { "A", "a|" }, { "\u00e1", "a|" }, { "b", "b|" }, { "ab", "ab|" },
    { "a-b", "a|-|b|" }, { "-", "-|" }, { "b.", "b|.|" },   { ".", ".|" }, { "\u200b", "" },
};

static const char *join(const size_t *words, size_t first, size_t end, bool compared)
{
    const char *text = "";
    for (size_t i = first; i < end; i++)
        text = format("%s%s%s", text, spellings[words[i]][compared], compared ? "" : " ");
    return text;
}

static void the_index_matches_a_naive_search(void **state)
{
    (void)state;
    enum { NAMES = 60, LONGEST = 4, WORDS = 12, VISIBLE = COUNT(spellings) - 1 };
    size_t n_matches = 0;
    for (size_t round = 0; round < 30; round++) {
        struct rng rng = rng_stream(7, RNG_DRAW, round);
        const char *file = "", *names[NAMES], *expected = "";
        size_t words[WORDS], types[NAMES];
        for (size_t n = 0; n < NAMES; n++) {
            const size_t length = 1 + rng_below(&rng, LONGEST);
            for (size_t i = 0; i < length; i++)
                words[i] = rng_below(&rng, i ? COUNT(spellings) : VISIBLE);
            names[n] = join(words, 0, length, true);
            types[n] = rng_below(&rng, 3);
            file = format("%s%s\tT%zu\n", file, join(words, 0, length, false), types[n]);
        }
        struct word places[WORDS];
        for (size_t i = 0, at = 0; i < WORDS; at = places[i++].end + 1) {
            words[i] = rng_below(&rng, COUNT(spellings));
            places[i] = (struct word){ at, at + strlen(spellings[words[i]][0]) };
        }
        for (size_t first = 0; first < WORDS; first++)
            for (size_t end = first + 1; end <= WORDS && words[first] != VISIBLE; end++)
                for (size_t type = 0; type < 3 && words[end - 1] != VISIBLE; type++) {
                    const char *text = join(words, first, end, true);
                    bool listed = false;
                    for (size_t n = 0; n < NAMES; n++)
                        listed |= types[n] == type && strcmp(names[n], text) == 0;
                    if (listed)
                        expected = format("%s%s%zu-%zu T%zu", expected, *expected ? ", " : "",
                                          first, end, type);
                    n_matches += listed && end > first + 1;
                }
        assert_ok(load(file));
        const struct sentence sentence = { join(words, 0, WORDS, false), places, .n_words = WORDS };
        assert_string_equal(matches_of(&sentence), expected);
    }
    assert_true(n_matches > 50);
}

static void files_read_the_same_however_they_were_saved(void **state)
{
    (void)state;
    static const char *const files[] = {
        "Oslo\tLOC\nSay \"Hi\", Bo\tCW\n",
        "Say \"Hi\", Bo\tCW\nOslo\tLOC",
        "\xef\xbb\xbfOslo\tLOC\r\n\r\nSay \"Hi\", Bo\tCW\r\n\t\r\n",
        "Name\tType\n Oslo \t LOC\t\t\nSay \"Hi\", Bo\tCW \n",
        "\"Oslo\"\t\"LOC\"\n\"Say \"\"Hi\"\", Bo\"\tCW\n",
    };
    const char *text = "name Oslo say \"hi\", bo", *expected = "1-2 LOC, 2-8 CW";
    for (size_t i = 0; i < COUNT(files); i++) {
        assert_ok(load(files[i]));
        assert_string_equal(matches_in(text), expected);
        assert_string_equal(gazetteer.types.items[0], "CW");
    }
    gzFile zipped = gzopen(temporary("more.tsv.gz"), "wb");
    gzputs(zipped, files[0]);
    gzclose(zipped);
    assert_ok(load_with((struct gazetteer_source){ 0 }, &uncased, write_text("a", "Oslo\tLOC\n"),
                        temporary("more.tsv.gz")));
    assert_string_equal(matches_in(text), expected);
    assert_ok(load("\"A\" and \"B\"\tCW\n"));
    assert_string_equal(matches_in("\"a\" and \"b\""), "0-7 CW");
    assert_ok(load(""));
    assert_string_equal(matches_in(text), "");
}

static void bad_lines_are_refused_by_file_and_line(void **state)
{
    (void)state;
    assert_refused(load("Oslo\tLOC\nRome,LOC\n"), "g.tsv:2: 'Rome,LOC' has no tab; write a name");
    assert_refused(load("\nOslo\t\n"), "g.tsv:2: 'Oslo' has no type");
    assert_refused(load("\tLOC\n"), "g.tsv:1: the name is empty");
    assert_refused(load("\u200b\tLOC\n"), "g.tsv:1: the name is empty or invisible");
    assert_refused(load("Oslo\tLOC\t0.9\n"), "g.tsv:1: more than two columns");
    assert_refused(load("Oslo\tLOC\nMalm\xf6\tLOC\n"), "g.tsv:2: not UTF-8");
    assert_refused(load(format("%01001d\tLOC\n", 1)),
                   "g.tsv:1: the name is longer than 1000 bytes");
    assert_refused(load("LOC\tOslo\nLOC\tRome\nLOC\tBern\nPER\tAna\nPER\tBo\n"),
                   "g.tsv: 5 types for 2 names; check that the name comes first");
    const char *swapped = "";
    for (size_t i = 0; i <= GAZETTEER_TYPE_LIMIT; i++)
        swapped = format("%sLOC\tplace %zu\n", swapped, i);
    assert_refused(load(swapped),
                   "g.tsv:256: more than 255 types; check that the name comes first");

    struct names known = { 0 };
    names_append(&known, "PER", 3, &err);
    names_append(&known, "LOC", 3, &err);
    const struct gazetteer_source source = { .known_types = &known };
    const char *good = write_text("good.tsv", "Oslo\tLOC\n");
    assert_ok(load_with(source, &uncased, good, NULL));
    assert_string_equal(gazetteer.types.items[0], "PER");
    assert_string_equal(matches_in("Oslo"), "0-1 LOC");
    assert_ok(!load_with(source, &uncased, good, write_text("bad.tsv", "Bo\tPER\nRome\tloc\n")));
    assert_contains(err.message, "one of its types: PER, LOC");
    assert_refused(false, "bad.tsv:2: the model was not trained with the gazetteer type 'loc'");
    names_free(&known);
}

static void shares_keep_that_part_of_the_names(void **state)
{
    (void)state;
    const char *marked = "", *all = "";
    for (size_t i = 0; i < 400; i++) {
        marked = format("%sto [n%zu](LOC) and [N%zu](LOC)\n", marked, i, i);
        all = format("%s n%zu", all, i);
    }
    struct corpus gold = { 0 };
    struct names types = { 0 };
    assert_ok(corpus_read(&gold, &types, write_text("gold", marked), AS_FOUND, 0, &err));
    struct gazetteer_source source = { .gold = &gold, .gold_types = &types, .gold_share = 1 };
    assert_ok(load_with(source, &uncased, NULL, NULL));
    assert_int_equal(gazetteer.n_entries, 400);
    source.gold_share = 0.5;
    assert_ok(load_with(source, &uncased, NULL, NULL));
    assert_near(gazetteer.n_entries, 200, 30);
    const char *half = format(", %s,", matches_in(all));
    source.left_out = 0.5;
    assert_ok(load_with(source, &uncased, NULL, NULL));
    assert_near(gazetteer.n_entries, 100, 25);
    for (char *match = strtok((char *)matches_in(all), ","); match; match = strtok(NULL, ","))
        assert_contains(half, format("%s,", match));
    gazetteer_free(&gazetteer);
    corpus_free(&gold);
    names_free(&types);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(names_match_whole_words_and_may_overlap),
        TEST(the_index_matches_a_naive_search),
        TEST(files_read_the_same_however_they_were_saved),
        TEST(bad_lines_are_refused_by_file_and_line),
        TEST(shares_keep_that_part_of_the_names),
    };
    return cmocka_run_group_tests_name("gazetteer", tests, NULL, NULL);
}
