/* `tag` on paragraphs, files and folders; and its warnings. */
#include "tagging.h"

static void a_wrapped_name_is_one_entity(void **state)
{
    (void)state;
    write_text("examples", "The firm hired [Clara Voss](person) in [New York](city) last week.\n");
    assert_runs(TAG_TINY "--examples $T/examples --unit file",
                "The firm hired Clara\nVoss in New\nYork last week.\n");
    assert_contains(out, "{\"start\": 15, \"end\": 25, \"text\": \"Clara\\nVoss\"");
    assert_contains(out, "{\"start\": 29, \"end\": 37, \"text\": \"New\\nYork\"");
    assert_int_equal(count_of(out, "label"), 2);
}

static void offsets_count_the_text_as_it_is_stored(void **state)
{
    (void)state;
    const char *text = "\ufeff\r\n🍕 Ana\r\nVoss\r\n \t\r\n\r\nin Oslo\r\n";
    assert_runs(TAG_BY_RULES "--unit paragraph", text);
    assert_string_equal(out,
                        "{\"line\": 2, \"text\": \"🍕 Ana\\r\\nVoss\", \"entities\": [" ENTITY(
                            2, 11, "Ana\\r\\nVoss",
                            "person") "]}\n"
                                      "{\"line\": 6, \"text\": \"in Oslo\", \"entities\": [" ENTITY(
                                          3, 7, "Oslo", "city") "]}\n");
    assert_runs(TAG_BY_RULES "--unit file", text);
    assert_contains(out, "{\"file\": \"stdin\", \"text\": \"\\r\\n🍕 Ana");
    assert_contains(
        out, "Oslo\\r\\n\", \"entities\": [" ENTITY(4, 13, "Ana\\r\\nVoss", "person") ", " ENTITY(
                 24, 28, "Oslo", "city") "]}\n");
    assert_runs(TAG_BY_RULES "--unit paragraph --format text", text);
    assert_string_equal(out, "🍕 [Ana Voss](person)\nin [Oslo](city)\n");
    assert_runs(TAG_BY_RULES "--unit file", "");
    assert_string_equal(out, "{\"file\": \"stdin\", \"text\": \"\", \"entities\": []}\n");
}

static void files_and_folders_go_in_order(void **state)
{
    (void)state;
    write_text("d/b.txt", "x\nOslo");
    write_text("d/a/z.txt", "Ana\n");
    write_text("d/.git/HEAD", "Oslo\n");
    write_text("c.conll", "Ana\tO\nVoss\tO\n");
    assert_runs("ln -s .. $T/d/a/loop && echo Malmö | gzip >$T/d/c.gz && " TAG_BY_RULES
                "--format csv $T/d - $T/c.conll >$T/d/out.csv && sed \"s|$T/||\" $T/d/out.csv",
                "in Oslo\n");
    assert_string_equal(out, "file,line,start,end,text,label,score\n"
                             "d/a/z.txt,1,0,3,Ana,person,1.0000\n"
                             "d/b.txt,2,0,4,Oslo,city,1.0000\n"
                             "d/c.gz,1,0,5,Malmö,city,1.0000\n"
                             "stdin,1,3,7,Oslo,city,1.0000\n"
                             "c.conll,1,0,8,Ana Voss,person,1.0000\n");
    assert_runs(TAG_BY_RULES "$T/d/a/z.txt $T/d/b.txt", "");
    assert_contains(out, "/d/b.txt\", \"line\": 2, \"text\": \"Oslo\"");
    assert_runs(TAG_BY_RULES "--format text $T/d/a/z.txt $T/d/b.txt", "");
    assert_contains(out, "/d/b.txt <==\nx\n[Oslo](city)\n");

    assert_stops(1, "mkdir $T/none && " TAG_BY_RULES "$T/none", "", "the folder holds no file");
    assert_stops(1, TAG_BY_RULES "$T/d/b.txt >>$T/d/b.txt", "", "the INPUT is also the output");
    assert_stops(1, TAG_BY_RULES "$T/d absent", "", "absent: no such file");
    assert_string_equal(out, "");
    assert_stops(2, TAG_BY_RULES "- -", "", "give - only once");
}

static void a_bad_text_stops_the_run_or_is_skipped(void **state)
{
    (void)state;
    static const char text[] = "Oslo\n\nAna\0\nVoss\n\nMalm\xf6\n\nAna\n";
    write_bytes("bad", text, sizeof text - 1);
    assert_stops(1, TAG_BY_RULES "$T/bad", "", "bad:3: a NUL character at byte 4");
    assert_int_equal(count_of(out, "\n"), 2);

    assert_runs(TAG_BY_RULES "--bad-lines skip <$T/bad", "");
    assert_int_equal(count_of(out, "\n"), 8);
    assert_contains(out, "{\"text\": \"\", \"entities\": [], \"error\": \"stdin:6: not UTF-8");
    assert_contains(messages, "skipped 2 of 8 texts");
    assert_runs(TAG_BY_RULES "--bad-lines skip --unit paragraph --quiet $T/bad", "");
    assert_int_equal(count_of(out, "label"), 2);
    assert_string_equal(messages, "skipped 2 of 4 texts, which could not be read\n");
    assert_runs(TAG_BY_RULES "--bad-lines skip --unit file $T/bad -", "Oslo");
    assert_contains(messages, "skipped 1 of 2 texts");
    assert_contains(out, ENTITY(0, 4, "Oslo", "city"));
    assert_runs(TAG_BY_RULES "--bad-lines skip --format redact $T/bad", "");
    assert_string_equal(out, "[city]\n\n\nVoss\n\n\n\n[person]\n");
    assert_stops(1,
                 "seq 9999 | gzip | head -c 99 >$T/cut && " TAG_BY_RULES
                 "--quiet --bad-lines skip $T/cut",
                 "", "cut short or damaged");
}

static void a_text_past_the_limit_is_refused(void **state)
{
    (void)state;
    assert_stops(1, "yes $(seq 999) | " TAG_BY_RULES "--unit file", "",
                 "stdin:1: the file is longer than 64 MiB; give --unit paragraph");
    assert_runs("(yes \"$(printf %99999s)\" | head -700; echo Oslo) | " TAG_BY_RULES
                "--unit paragraph --format csv",
                "");
    assert_contains(out, "Oslo");
    assert_runs("(head -c 68000000 /dev/zero | tr '\\0' x; echo; echo Oslo) | " TAG_BY_RULES
                "--bad-lines skip",
                "");
    assert_contains(out, "stdin:1: the line is longer than 64 MiB");
    assert_contains(out, "}\n{\"text\": \"Oslo\"");
    assert_runs(
        "(head -c 2000000 /dev/zero | tr '\\0' ' '; echo Oslo) | " TAG_BY_RULES "--format csv", "");
    assert_contains(out, "\n1,2000000,2000004,Oslo,");
}

static void a_copy_keeps_all_but_the_entities_words(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "\ufeffAna\tin  Oslo.\r\n\r\n [x] \033\r\r\nMalmö",
          "\ufeff[person]\tin  [city].\r\n\r\n [x] \033\r\r\n[city]" },
        { "Ana\rOslo\r", "[person]\r[city]\r" },
        { "Ana's, Ana-Li and (d’Oslo)\n", "[person], [person] and ([city])\n" },
        { "Oslo/Malmö xOslo-y-Malmöz OsloAna\n", "[city]/[city] [city]-[city] [city][person]\n" },
        { "Oslo\u0359 Oslo\u00adx\n", "[city] [city]\n" },
        { "เราชอบภูเก็ตมาก 在Oslo住\n", "เราชอบ[city]มาก 在[city]住\n" },
    };
    const char *units[] = { "line", "paragraph", "file" };
    for (size_t i = 0; i < COUNT(cases) * COUNT(units); i++) {
        assert_runs(format(TAG_BY_RULES "--format redact --unit %s", units[i % COUNT(units)]),
                    cases[i / COUNT(units)][0]);
        assert_string_equal(out, cases[i / COUNT(units)][1]);
    }
    assert_runs(TAG_BY_RULES "--format redact --input-encoding cp1252", "Zo\xeb in Malm\xf6\n");
    assert_string_equal(out, "Zo\xeb in [city]\n");
    assert_runs(TAG_BY_RULES "--format redact --input-encoding SHIFT_JISX0213", "Oslo \x82\xa9");
    assert_string_equal(out, "[city] \x82\xa9");
    write_text("a.conll", "Ana\tO\n");
    assert_stops(2, TAG_BY_RULES "--format redact $T/a.conll", "", "columns cannot be redacted");
    assert_stops(2, TAG_BY_RULES "--format redact --explain", "", "--explain needs");
}

static void a_terminal_gets_a_progress_bar(void **state)
{
    (void)state;
    /* The bar waits a tenth of a second, which the slow reader of the output provides. */
    assert_runs("seq 20000 >$T/text && script -qec \"" TAG_BY_RULES
                "$T/text | (head -c 1; sleep 0.2; cat) >$T/result\" /dev/null",
                "");
    assert_contains(out, "tagging: [#");
    assert_int_equal(count_of(read_file(temporary("result"), NULL), "\n"), 20000);
}

static void what_will_disappoint_gets_a_warning_with_its_cure(void **state)
{
    (void)state;
    write_text("names", "[Ana](person)\n[Oslo](city), [Rome](city).\n");
    write_text("a.CSV", "text\nOslo\n");
    static const char *const cases[][3] = {
        { TAG_BY_RULES, "{\"id\": 1, \"text\": \"Ana met\"}\n", "give --field" },
        { TAG_BY_RULES, "id;text\n1;Ana met\n", "give --field" },
        { TAG_BY_RULES "$T/a.CSV", "", "give --field" },
        { TAG_TINY "--examples $T/names", "Ana met", "no word outside a mark" },
        { TAG_BY_RULES, "张伟昨天从深圳飞往广州开会\n", "--model multilingual" },
        { "yes we met | head -100 | " TAG_BY_RULES, "", "0 entities were found in 200 words" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_stops(0, cases[i][0], cases[i][1], cases[i][2]);
        assert_runs(format("%s --quiet", cases[i][0]), cases[i][1]);
        assert_string_equal(messages, "");
    }
    const char *plain[] = { "hi, we met\nAna, in Oslo\n", "{we} met\n", "Ana\tOslo\nAna\tOslo\n",
                            "🍕🥨🥯🧇🧆🥙🫔 hi\n" };
    for (size_t i = 0; i < COUNT(plain); i++) {
        assert_runs(TAG_BY_RULES, plain[i]);
        assert_string_equal(messages, "");
    }
    assert_runs("(echo Oslo; yes we met | head -100) | " TAG_BY_RULES, "");
    assert_string_equal(messages, "");
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    const struct CMUnitTest tests[] = {
        TEST(a_wrapped_name_is_one_entity),
        TEST(offsets_count_the_text_as_it_is_stored),
        TEST(files_and_folders_go_in_order),
        TEST(a_bad_text_stops_the_run_or_is_skipped),
        TEST(a_text_past_the_limit_is_refused),
        TEST(a_copy_keeps_all_but_the_entities_words),
        TEST(a_terminal_gets_a_progress_bar),
        TEST(what_will_disappoint_gets_a_warning_with_its_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
