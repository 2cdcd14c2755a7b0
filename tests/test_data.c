/* Readers, the word splitter and the metrics. */
#include "base/lines.h"
#include "data/metrics.h"
#include "data/read.h"
#include "data/words.h"
#include "support.h"

static const char *join_words(const char *text, const struct word *words, size_t count)
{
    const char *joined = "";
    for (size_t i = 0; i < count; i++)
        joined = format("%s%s%.*s", joined, i ? "|" : "", (int)(words[i].end - words[i].start),
                        text + words[i].start);
    return joined;
}

/* "Ana|ran: 0-1 PER; ..."; NULL if the file is refused. */
static const char *describe_file(const char *path)
{
    struct corpus corpus = { 0 };
    struct names types = { 0 };
    const char *text =
        corpus_read(&corpus, &types, path, AS_FOUND, READ_PLAIN_TOO, &err) ? "" : NULL;
    for (size_t i = 0; text && i < corpus.count; i++) {
        const struct sentence *s = &corpus.items[i];
        text = format("%s%s%s: %s", text, i ? "; " : "", join_words(s->text, s->words, s->n_words),
                      describe_spans(s->spans, s->n_spans, &types));
    }
    corpus_free(&corpus);
    names_free(&types);
    return text;
}

static void check_reads(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *read = describe_file(write_text("data", cases[i][0]));
        CHECK(read, "%s: %s", cases[i][0], err.message);
        assert_string_equal(read, cases[i][1]);
    }
}

static void conll_as_published(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "-DOCSTART- -X- -X- O\n\nAna NNP B-NP B-PER\n", "Ana: 0-1 PER" },
        { "# id 7\tdomain=dev\n#\tO\n#Oslo\tB-LOC\n", "#|#Oslo: 1-2 LOC" },
        { "# sent_id = 1\n# _ _ O\nx _ _ B-A/B\n", "#|x: 1-2 A/B" },
        { "a I-PER\nb I-PER\nc B-PER\nd O\n", "a|b|c|d: 0-2 PER, 2-3 PER" },
        { "a I-PER\nb I-LOC\n\nc I-LOC\n", "a|b: 0-1 PER, 1-2 LOC; c: 0-1 LOC" },
        { "in\tO\n\u200b\tO\nOslo\tB-LOC\n", "in|\u200b|Oslo: 2-3 LOC" },
        { "in\tO\n\ufeff\tO\n\u00a0\tO\nOslo\tB-LOC\n", "in|\ufeff|\u00a0|Oslo: 3-4 LOC" },
        { "New York\tB-big city\n\t\nx\tB-from.city-name\n",
          "New York: 0-1 big city; x: 0-1 from.city-name" },
        { "[\tO\n](\tO\nx\tB-A\n", "[|](|x: 2-3 A" },
        { "# a = 1\n# b = 2\n# c = 3\nOslo\tB- LOC\n", "Oslo: 0-1 LOC" },
        { "[ O\nx B-A\n", "[|x: 1-2 A" },
        { "{ O\nx B-A\n", "{|x: 1-2 A" },
    };
    check_reads(cases, COUNT(cases));
}

static void files_as_people_save_them(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "Ana\tB-PER\nran\tO\n\nhi\tO\n\n",
        "Ana\tB-PER\r\nran\tO\r\n\r\nhi\tO\r\n",
        "Ana\tB-PER\rran\tO\r\rhi\tO\r",
        "Ana\tB-PER\r\r\nran\tO\r\r\n\r\r\nhi\tO\r\r\n",
        "\ufeffAna\tB-PER\nran\tO\n\n\ufeffhi\tO",
        "\n\n Ana   B-PER  \nran O\t\n \n\n\nhi \tO\n\n\n",
    };
    for (size_t i = 0; i < COUNT(forms); i++)
        check_reads(&(const char *const[2]){ forms[i], "Ana|ran: 0-1 PER; hi: " }, 1);
}

static void typed_examples(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "[Ana](person) met [Bo](person)", "Ana|met|Bo: 0-1 person, 2-3 person" },
        { "on my [Xbox One](device).\n\nthanks!\n", "on|my|Xbox|One|.: 2-4 device; thanks|!: " },
        { "[Xbox](device)'s [ 0x1 ]( error code )", "Xbox|'|s|0x1: 0-1 device, 3-4 error code" },
        { "a \\[b\\](c) [d](x) C:\\e", "a|[|b|]|(|c|)|d|C|:|\\|e: 7-8 x" },
        { "blood type O\n[Ana](person) has it", "blood|type|O: ; Ana|has|it: 0-1 person" },
        { "no entity here\nnor in type O\nor this",
          "no|entity|here: ; nor|in|type|O: ; or|this: " },
        { "a B-movie ends\n[Up](film)\n", "a|B-movie|ends: ; Up: 0-1 film" },
        { "[\"Up\"](film) won", "\"|Up|\"|won: 0-3 film" },
        { "[東京](city)に行く", "東|京|に|行|く: 0-2 city" },
    };
    check_reads(cases, COUNT(cases));
}

static void bad_files_name_the_place_and_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "", "data: the file is empty" },
        { "[a](x)\nsee [Oslo(city)\n", "data:2: column 5: this mark is not closed" },
        { "é [Oslo](city\n", "data:1: column 3: this mark's (type) is not closed" },
        { "[Oslo] (city)\n", "data:1: column 1: this mark has no (type)" },
        { "Oslo](city)\n", "data:1: column 5: this ] closes no mark" },
        { "[a [b](x)](y)\n", "this mark is not closed" },
        { "[](city)\n", "has no words" },
        { "[Oslo]()\n", "has no type" },
        { "a\tO\nb\nc\tO\n", "data:2: 'b' has no tag" },
        { "a\tO\nb\tS-PER\n", "data:2: 'S-PER' is a BIOES" },
        { "a\tO\nb\tperson\n", "data:2: 'person' is not O, B-type or I-type" },
        { "B-PER\tAna\nO\tran\n", "data:1: 'Ana' is not O" },
        { "B-PER Ana\nO ran\n", "data:1: 'Ana' is not O" },
        { "Ana B-PER NNP\nsaw O VBD\n", "data:1: 'NNP' is not O" },
        { "bn/abc   0   0   Ana   (PERSON)   -\n", "data:1: '-' is not O" },
        { "[a](x)\n[b](x)\nAna\tB-PER\n", "data:3: a CoNLL line among typed examples" },
        { "a\tO\n# id 2\nb\tO\n", "data:2: a comment inside a sentence" },
        { "[NYC](city:New York)\n", "type has a colon" },
        { "a\tB-x,B-y\n", "several tags" },
        { "a b\tB-x O\n", "several tags" },
        { "a O\nNew York B-LOC\n", "data:2: 3 columns, where earlier lines have 2" },
        { "Ana,B-PER\nran,O\n", "data:1: 'Ana,B-PER' has no tag" },
        { "Ana|NNP|B-PER ran|VBD|O\n", "data:1: 'ran|VBD|O' is not O" },
        { "\n{\"text\": \"a\"}\n", "data:2: JSON is not" },
        { "[\n  {\"text\": \"a\"}\n]\n", "data:1: JSON is not" },
        { "a\tO\nMalm\xf6\tB-LOC\n", "data:2: not UTF-8 text (0xF6 at byte 5" },
        { "a\tO\n\xed\xa0\xbc\tO\n", "data:2: not UTF-8" },
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused(describe_file(write_text("data", cases[i][0])), cases[i][1]);
    assert_refused(describe_file(write_bytes("data", "a\0\t\0O\0", 6)), "data:1: not UTF-8");
    assert_refused(describe_file(temporary("absent")), "absent: cannot open");
    assert_refused(describe_file(temporary(".")), "cannot read (Is a directory)");

    char *line = memset(zeros(LINE_LIMIT + 2, 1), 'x', LINE_LIMIT + 1);
    assert_refused(describe_file(write_text("data", line)),
                   "data:1: the line is longer than 1 MiB");
}

static void gzip_whole_and_cut(void **state)
{
    (void)state;
    gzFile file = gzopen(temporary("data.gz"), "wb");
    gzputs(file, "Ana\tB-PER\n\nhi\tO\n");
    gzclose(file);
    assert_string_equal(describe_file(temporary("data.gz")), "Ana: 0-1 PER; hi: ");
    size_t size;
    const char *bytes = read_file(temporary("data.gz"), &size);
    for (size_t cut = 3; cut < size; cut++)
        assert_refused(describe_file(write_bytes("cut.gz", bytes, cut)), "cut short or damaged");
}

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(conll_as_published), TEST(files_as_people_save_them),
        TEST(typed_examples),     TEST(bad_files_name_the_place_and_the_cause),
        TEST(gzip_whole_and_cut), TEST(the_word_rule),
        TEST(exact_span_scores),  TEST(mean_and_deviation_over_draws),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
