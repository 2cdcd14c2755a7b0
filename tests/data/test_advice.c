/* Other tools' files, and what comes of doing as a refusal or a warning says. */
#include "shell.h"

#define EXPORTS "tests/fixtures/exports/"
#define TAG "$EXNER tag --model " TINY " "

static void each_tools_file_reads_with_no_flag(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        { "uner.iob2", "[Ana](PER) flew to [Oslo](LOC)\n" },
        { "germeval.tsv", "Der [SV Kassel](ORG) holt [Lena](PER) .\nSie mag [Bremen](LOC)\n",
          "nested tags" },
        { "germeval-plain.tsv", "Der [SV Kassel](ORG) holt [Lena](PER) .\nSie mag [Bremen](LOC)\n",
          "nested tags" },
        { "germeval.tsv --tag-column 4", "Der SV [Kassel](LOC) holt Lena .\nSie mag Bremen\n" },
        { "notes-column.tsv", "[Ana](PER) flew to [Oslo](LOC)\n" },
        { "quoted.tsv", "[Ana](PER) flew to [Oslo](LOC)\n" },
        { "doccano-emoji.jsonl", "😀 I flew to [Oslo](city) and [Paris](city) last week\n" },
        { "ls-min-rows.json", "I [flew](city) to Oslo\n",
          "no annotation that was not cancelled: 1" },
        { "ls-min-field.json", "[Ana](PER) flew to Oslo\n" },
        { "ls-min-control.json", "[Ana](PER) flew to Oslo\n" },
        { "ls-spaced-type.conll", "[Ana](First Name) flew to [Oslo](LOC)\n" },
        { "prodigy-binary.jsonl", "Ana flew from [Oslo](city) to [Paris](city)\n",
          "--labels mention" },
        { "gliner.json", "[Ana](PER) flew to [Oslo](LOC)\n" },
        { "sdnet.jsonl", "to [Oslo](city)\n" },
        { "stockmark.json", "[田中](人名)は大阪に住む。\n" },
        { "rasa.jsonl", "Ana flew to [Oslo](city)\n" },
        { "hf-pipeline.jsonl", "[Ana](PER) flew to Oslo\n" },
        { "blank-word.conll", "[Ana](PER) left\n[Bo](PER)\n",
          "blank tokens dropped: 1 (first at line 3)" },
        { "blank-word-numbered.conll", "[Ana](PER) kam .\n[Bo](PER) ging\n",
          "blank tokens dropped: 1" },
        { "weibo.conll", "我0 在0 [北0 京1](GPE.NAM)\n", "with a number after them" },
        { "quoted-type.txt", NULL,
          "in quotation marks, which count as part of the name until you remove them: 1" },
        { "relative-link.txt", NULL, "to be plain text: 3" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_runs(format("$EXNER convert --to jsonl " EXPORTS "%s", cases[i][0]), "");
        CHECK(cases[i][2] ? strstr(messages, cases[i][2]) != NULL : !*messages, "%s: %s",
              cases[i][0], messages);
        assert_runs("$EXNER convert - --to marked", out);
        if (cases[i][1])
            assert_string_equal(out, cases[i][1]);
    }
    assert_runs("$EXNER convert - --to marked", "[a](to.city) [b](Drug/Vaccine) [c](what's new)");
    assert_string_equal(messages, "");
}

/* The message's nth flag with its value, and any that follow it directly. */
static const char *advised(size_t n)
{
    const char *flag = strstr(messages, " --");
    for (; flag && n > 0; n--)
        flag = strstr(flag + 1, " --");
    CHECK(flag, "no such advice in: %s", messages);
    const char *end = flag;
    do {
        end = strchr(end + 1, ' ') + 1;
        end += strcspn(end, " ,;\n");
    } while (!strncmp(end, " --", 3));
    return format("%.*s", (int)(end - flag), flag);
}

/* In JSON, ' stands for ". */
static const char *with_quotes(const char *text)
{
    char *copy = format("%s", text);
    for (char *at = copy; strchr("{[", *copy) && (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

static void each_flag_that_a_reader_advises_gives_the_right_entities(void **state)
{
    (void)state;
    /* A file, and what it reads as with each flag that its refusal names. */
    static const char *const cases[][3] = {
        { "a B-x O\nb O B-y\nc O I-y\n", "a [b c](y)\n", "[a](x) b c\n" },
        { "a B-x B-x\nb B-y O\nc O O\n", "[a](x) [b](y) c\n", "[a](x) b c\n" },
        { "B-x a O\nO b B-y\n", "[a](x) b\n", "a [b](y)\n" },
        { "北 B-n B-LOC\n京 E-n I-LOC\n大 S-a O\n", "[北 京](LOC) 大\n" },
        { "my O\nThinkPad B-PC\nX1 I-PC\n", "my [ThinkPad X1](PC)\n" },
        { "Ana B-First Name\nLee B-Last Name\n", "[Ana](First Name) [Lee](Last Name)\n" },
        { "{'source': 'Al ran', 'masked': '(FIRSTNAME) ran', 'spans': [[0, 2, 'x']]}",
          "[Al](x) ran\n" },
        { "{'text': '在北京工作', 'entities': [{'start_idx': 1, 'end_idx': 2, 'type': 'x', "
          "'entity': '北京'}]}",
          "在[北京](x)工作\n" },
        { "Ana NNP B-NP\nran VBD B-VP\n", "[Ana](NP) [ran](VP)\n" },
        { "Ana\tname\nLi\tname\nof\tO\nOslo\tcity\n", "[Ana Li](name) of [Oslo](city)\n" },
        { "a O\nb E-mail\nc name\n", "a [b](E-mail) [c](name)\n" },
        { "a O\nc name\nb E-mail\n", "a [c](name) [b](E-mail)\n" },
        { "Ana B-First Name\nran O\n", "[Ana](First Name) ran\n", "[Ana](First) ran\n" },
        { "Ana B-PER sure\nran O\nto O unsure\n", "[Ana](PER) ran to\n" },
        { "0 Ana B-PER\n4 ran O\n", "[Ana](PER) ran\n", "[0](PER) 4\n" },
        { "t1 Ana B-PER\nt2 ran O\nt3 a O\nt4 lap O\n", "[Ana](PER) ran a lap\n",
          "[t1](PER) t2 t3 t4\n" },
        { "[Up](film)\n[Big](film)\na B-movie\n", "[Up](film)\n[Big](film)\na B-movie\n" },
        { "{'tokens': ['Ana', 'Li', 'of', 'Oslo'], 'tags': ['name', 'name', 'O', 'city']}",
          "[Ana Li](name) of [Oslo](city)\n" },
        { "{'text': 'a b', 'label': [[0, 1, 'x']], 'spans': [[2, 3, 'y']]}", "[a](x) b\n",
          "a [b](y)\n" },
        { "{'text': 'a b', 'gold': [[0, 1, 'x']], 'guess': []}\n{'text': 'c', 'gold': [], 'guess': "
          "[[0, 1, 'y']]}",
          "[a](x) b\nc\n", "a b\n[c](y)\n" },
        { "{'by': 'ann', 'body': 'to Oslo', 'label': [[3, 7, 'x']]}", "to [Oslo](x)\n" },
        { "{'text': 'A title', 'body': 'to Oslo', 'spans': [{'start': 3, 'end': 7, 'text': 'Oslo', "
          "'label': 'x'}]}",
          "to [Oslo](x)\n" },
        { "[{'data': {'by': 'ann', 'body': 'to Oslo'}, 'annotations': [{'result': [{'value': "
          "{'start': 3, 'end': 7, 'labels': ['x']}}]}]}]",
          "to [Oslo](x)\n" },
        { "['🍕 at Luigi now', {'entities': [[6, 11, 'x']]}]", "🍕 at [Luigi](x) now\n",
          "🍕 at L[uigi](x) now\n" },
        { "{'text': '🍕 Bo ran', 'spans': [{'start': 3, 'end': 5, 'text': 'Bo', 'label': 'x'}]}",
          "🍕 [Bo](x) ran\n" },
        { "{'text': '🍕北京是', 'entities': [{'span': [2, 4], 'name': '北京', 'type': 'x'}]}",
          "🍕[北京](x)是\n" },
        { "{'text': 'in Malmö', 'label': [[3, 9, 'x']]}", "in [Malmö](x)\n" },
        { "{'text': 'Ana in Oslo', 'label': [[0, 2, 'x'], [7, 10, 'y']]}",
          "[Ana](x) in [Oslo](y)\n", "[An](x)a in [Osl](y)o\n" },
        { "{'text': 'Zoë in Malmö', 'label': [[0, 3, 'x'], [8, 13, 'y']]}",
          "[Zoë](x) in [Malmö](y)\n" },
        { "{'tokens': ['to', 'Oslo'], 'ner': [[1, 1, 'x']]}", "to [Oslo](x)\n" },
        { "{'tokenized_text': ['to', 'Oslo'], 'ner': [[1, 2, 'x']]}", "to [Oslo](x)\n" },
        { "{'tokens': ['to', 'Oslo'], 'spans': [[3, 7, 'x']]}", "to [Oslo](x)\n" },
        { "{'text': 'Maren flew to Oslo', 'entities': [[0, 1, 'x'], [3, 4, 'y']]}",
          "[Maren](x) flew to [Oslo](y)\n" },
        { "{'text': 'Maren flew to Oslo today', 'entities': [[0, 1, 'x'], [3, 4, 'y']]}",
          "[Maren](x) flew to [Oslo](y) today\n" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *file = with_quotes(cases[i][0]);
        CHECK(run("$EXNER convert - --to marked", file) == 1, "%s was read as %s", file, out);
        const char *const flags[] = { advised(0), cases[i][2] ? advised(1) : NULL };
        for (size_t f = 0; f < COUNT(flags) && flags[f]; f++) {
            assert_runs(format("$EXNER convert - --to marked%s", flags[f]), file);
            CHECK(!strcmp(out, cases[i][1 + f]), "%s with%s gave %s", file, flags[f], out);
        }
    }
}

static void the_advice_on_other_files_can_be_followed_too(void **state)
{
    (void)state;
    write_text("seq.in", "Ana Li of Oslo\n");
    write_text("seq.out", "name name O city\n");
    assert_int_equal(run("$EXNER convert $T/seq.in --to marked", ""), 1);
    assert_runs(format("$EXNER convert $T/seq.in --to marked%s", advised(0)), "");
    assert_string_equal(out, "[Ana Li](name) of [Oslo](city)\n");

    assert_int_equal(run("$EXNER convert - --to marked", "[Malm\xf6](city)"), 1);
    assert_contains(messages, "--encoding, such as cp1252");
    assert_runs("$EXNER convert - --to marked --encoding cp1252", "[Malm\xf6](city)");
    assert_string_equal(out, "[Malmö](city)\n");

    /* INPUT, with a rule that finds Oslo. */
    static const char *const cases[][3] = {
        { "a.tsv", "id\ttext\n1\t\"to\" Oslo\n", "--field text" },
        { "a.txt", "id,text\n1,to Oslo\n", "--field text" },
        { "a.conll", "Oslo O\n", "--format redact" },
    };
    write_text("rules", "always\tcity\tOslo\n");
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *command = format(
            TAG
            "--examples examples/support.txt --threshold 1 --rules $T/rules --format redact %s %s",
            cases[i][2], write_text(cases[i][0], cases[i][1]));
        CHECK(run(command, "") != 0, "%s", command);
        assert_runs(format("%s%s", command, advised(0)), "");
        CHECK(strstr(out, "[city]") && !strstr(out, "Oslo"), "%s", out);
    }
}

static void no_flag_is_advised_that_would_misread(void **state)
{
    (void)state;
    static const char *const files[] = {
        "Oslo\tcity\nAna\tperson\n",
        "Ana\tB-PER\nran\t_\nto\t_\nit\t_\n",
        "a\tO\nb\tB_PER\nc\tI_PER\n",
        "a\tO\nb\tB-PER\nc\tperson\n",
        "Ana\tNNP\nsaw\tVBD\nthe\tDT\nO\tO\n",
        "O B-x I-x\nO O O\n",
        "1-1\t0-3\tAna\tPER[1]\n1-2\t4-7\tran\t_\n",
        "Ana\tPER\nran\t0\nto\t0\n",
        "{'tokens': ['Ana', 'runs'], 'tags': ['NNP', 'VBZ']}",
        "{'text': 'Bo ran', 'label': [[3, 9, 'x']]}",
    };
    for (size_t i = 0; i < COUNT(files); i++)
        CHECK(run("$EXNER check -", with_quotes(files[i])) == 1 && !strstr(messages, " --"),
              "%s: %s", files[i], messages);
}

static void flags_for_one_file_leave_exners_own_alone(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "{'by': 'a', 'body': '🍕 at Luigi now', 'gold': [[6, 10, 'x']], 'guess': [[0, 1, 'x']]}",
          "--text-key body --spans-key gold --offset-unit utf-16 --offset-end inclusive" },
        { "t1 Ana B-PER O\nt2 ran O B-x\n", "--word-column 2 --tag-column 3" },
        { "{'toks': ['Ana'], 'ner_tags': ['O'], 'fine': ['B-x']}",
          "--text-key toks --spans-key fine" },
    };
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        assert_runs(
            format("F='%s'; $EXNER convert $T/in --to %s $F | $EXNER score $T/in - --json $F",
                   cases[i / 2][1], i % 2 ? "conll" : "jsonl"),
            with_quotes(cases[i / 2][0]));
        assert_near(number_at(out, "f1"), 100, 0);
    }
    assert_runs("$EXNER check - --spans-key glod",
                with_quotes("{'text': 'a', 'label': [[0, 1, 'x']]}"));
    assert_contains(out, "those that no record has");
}

static void a_gazetteer_is_read_by_its_heading(void **state)
{
    (void)state;
    const char *command = TAG "--examples tests/fixtures/episode.txt --explain --gazetteer ";
    write_text("names.tsv", "Oslo\tcity\nNew York\tcity\nClara\tperson\n");
    assert_runs(format("%s $T/names.tsv", command), "Clara left New York");
    const char *expected = out;
    assert_contains(out, "\"text\": \"New York\", \"label\": \"city\"");
    assert_runs(format("%s" EXPORTS "swapped.tsv", command), "Clara left New York");
    assert_string_equal(out, expected);
}

static void written_text_reads_back_or_warns(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        { "city", "to \\ [Oslo]\n{\"a\": 1}\n", NULL },
        { "a:b", "to Oslo\n", "stdin:1: the type 'a:b' has a bracket, a parenthesis or a colon" },
        { "city", "hi\nto\033 Oslo\n\033\n", "stdin:2: a control character" },
        { "city", "{\"to\": \"Oslo\"}\n", "--input-format marked" },
        { "city", "# so\n\n{ \"to\" Oslo\n", "--input-format marked" },
        { "city", "Oslo\nOslo\na B-movie\n", "--input-format marked" },
        { "city", "Oslo\na\tO\nb\tO\n", "--input-format marked" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_text("rules", format("always\t%s\tOslo\n", cases[i][0]));
        const char *command = TAG "--examples examples/support.txt --threshold 1 --rules $T/rules";
        assert_runs(format("%s --format text >$T/text", command), cases[i][1]);
        CHECK(cases[i][2] ? count_of(messages, cases[i][2]) == 1 : !strstr(messages, "read"),
              "%s: %s", cases[i][1], messages);
        if (cases[i][2] && cases[i][2][0] != '-')
            continue;
        assert_runs(
            format(
                "%s >$T/json && $EXNER convert $T/text --json %s | $EXNER score - $T/json --json",
                command, cases[i][2] ? cases[i][2] : ""),
            cases[i][1]);
        assert_near(number_at(out, "f1"), 100, 0);
    }
    assert_runs("$EXNER convert - --to marked",
                with_quotes("{'text': '{} a', 'label': [[3, 4, 'x']]}"));
    assert_contains(messages, "--input-format marked");
}

int main(void)
{
    setenv("HF_HUB_OFFLINE", "1", 1);
    const struct CMUnitTest tests[] = {
        TEST(each_tools_file_reads_with_no_flag),
        TEST(each_flag_that_a_reader_advises_gives_the_right_entities),
        TEST(the_advice_on_other_files_can_be_followed_too),
        TEST(no_flag_is_advised_that_would_misread),
        TEST(flags_for_one_file_leave_exners_own_alone),
        TEST(a_gazetteer_is_read_by_its_heading),
        TEST(written_text_reads_back_or_warns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
