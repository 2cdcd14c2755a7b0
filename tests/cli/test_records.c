/* `tag --field`, and `--format csv`. */
#include "tagging.h"

#define JSONL TAG_BY_RULES "--field text "
#define CSV JSONL "--records csv "
#define TSV JSONL "--records tsv "

#define VALUES                                                                                     \
    "{\"z\": 12345678901234567890123, \"a\": 1.10, \"huge\": 1e999, \"text\": "                    \
    "\"Malm\\u00f6\\n\", "                                                                         \
    "\"m\": {\"b\":[1,  null],\"a\":\"\\u0000\\/\"}"

static void a_json_record_keeps_its_values(void **state)
{
    (void)state;
    assert_runs(JSONL, "\ufeff" VALUES "}\r\n\r\n{\"Text\":null}");
    assert_string_equal(out, VALUES ", \"entities\": [" ENTITY(
                                 0, 5, "Malmö", "city") "]}\n"
                                                        "{\"Text\": null, \"entities\": []}\n");
    assert_runs(JSONL, "{\"entities\": 1, \"input_entities\": 2, \"text\": \"\", \"file\": 3}");
    assert_string_equal(out, "{\"input_input_entities\": 1, \"input_entities\": 2, \"text\": \"\", "
                             "\"file\": 3, \"entities\": []}\n");
    assert_contains(messages, "own 'entities' is written as 'input_input_entities'");
    const char *python = "{\"a\": Infinity, \"b\": -Infinity, \"text\": NaN";
    assert_runs(JSONL, format("%s}", python));
    assert_string_equal(out, format("%s, \"entities\": []}\n", python));
    assert_runs(JSONL "--format redact", format("%s}", python));
    assert_string_equal(out, format("%s}", python));
}

static void a_table_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { CSV, "id,text\n007,\"Ana, 5\"\" in\nOslo\"\n2, b\"c \n" },
        { CSV, "\ufeff\"id\",\"text\"\r\n\"007\",\"Ana, 5\"\" in\nOslo\"\r\n2,\" b\"\"c \"" },
        { CSV, "sep=;\nid;text\n007;\"Ana, 5\"\" in\nOslo\"\n2; b\"c \n" },
        { CSV, "\"The \"text\",,\n,,\n\n id , text ,\n,,\n007,\"Ana, 5\"\" in\nOslo\",\n \n2, b\"c "
               ",\n,,\n" },
        { TSV, "Tickets\nid\ttext\n007\t\"Ana, 5\"\" in\nOslo\"\n2\t b\"c \n" },
        { CSV "--field TEXT", "id|text\n007|\"Ana, 5\"\" in\nOslo\"\n2| b\"c \n" },
        { "iconv -t UTF-16 -f UTF-8 | gzip >$T/A.TSV.gz && " JSONL
          "--input-encoding UTF-16 $T/A.TSV.gz",
          "id\ttext\r\n007\t\"Ana, 5\"\" in\nOslo\"\r\n2\t b\"c \r\n" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_runs(cases[i][0], cases[i][1]);
        assert_string_equal(
            out, "{\"id\": \"007\", \"text\": \"Ana, 5\\\" in\\nOslo\", \"entities\": [" ENTITY(
                     0, 3, "Ana", "person") ", " ENTITY(11, 15, "Oslo",
                                                        "city") "]}\n"
                                                                "{\"id\": \"2\", \"text\": \" "
                                                                "b\\\"c \", \"entities\": []}\n");
    }
    assert_runs(CSV, "Tickets\n,a,a,\"two\nlines\",text\n0,1,2,3,4\n");
    assert_string_equal(out, "{\"column_1\": \"0\", \"a\": \"1\", \"a_3\": \"2\", \"two\\nlines\": "
                             "\"3\", \"text\": \"4\", \"entities\": []}\n");
    assert_contains(messages, "nothing above it is tagged");
    assert_runs(JSONL "--records unquoted-tsv", "id\ttext\n1\t\"Hi\" she said\n");
    assert_contains(out, "\"\\\"Hi\\\" she said\"");
}

static void a_bad_record_names_its_place_and_can_be_skipped(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        { JSONL, "{\"id\": 1}", "2: the record has no field 'text', only 'id'" },
        { JSONL, "{\"text\": NaNa}", "2: not a JSON record (a comma" },
        { JSONL, "{\"text\": 1}", "2: the field 'text' is not a string" },
        { JSONL, "{\"text\": \"a\", \"text\": \"b\"}", "2: two fields are named 'text'" },
        { JSONL, "{\"text\": \"a\\u0000\"}", "2: the field 'text' holds a NUL" },
        { JSONL, "{\"text\": \"a\"} x", "2: not a JSON record (more follows" },
        { JSONL, "{\"text\": \"a\",}", "2: not a JSON record (a key" },
        { JSONL, "{\"text\": \"a", "2: not a JSON record (" },
        { JSONL, "[{\"text\": \"a\"}]", "2: a JSON array" },
        { JSONL, "id,text", "give --records csv" },
        { CSV, "1,a,b", "3: the row has 3 cells, but the header on line 1 has 2" },
        { CSV, "1", "3: the row has 1 cell," },
        { CSV, "1,\"a\nb\" c", "3 (to line 4): cell 2 goes on after its closing quote" },
        { CSV, "1,a\rb", "3: a carriage return" },
        { CSV, "1,\"Malm\xf6\nb\"", "3: not UTF-8" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const bool is_table = strstr(cases[i][0], "csv");
        const char *good = is_table ? "1,Oslo" : "{\"text\": \"Oslo\"}";
        const char *input =
            format("%s%s\n%s\n%s\n", is_table ? "id,text\n" : "", good, cases[i][1], good);
        assert_stops(1, cases[i][0], input, cases[i][2]);
        assert_int_equal(count_of(out, "\n"), 1);
        assert_runs(format("%s --bad-lines skip", cases[i][0]), input);
        assert_int_equal(count_of(out, "\"city\""), 2);
        assert_int_equal(count_of(out, "\"entities\": [], \"error\": \"stdin:"), 1);
        assert_contains(messages, "skipped 1 of 3 texts");
        assert_runs(format("%s --bad-lines skip --format redact", cases[i][0]), input);
        assert_string_equal(out, is_table ? "id,text\n1,[city]\n1,[city]\n"
                                          : "{\"text\": \"[city]\"}\n{\"text\": \"[city]\"}\n");
    }
}

static void a_table_that_cannot_be_read_names_the_cause(void **state)
{
    (void)state;
    assert_stops(1, CSV "--bad-lines skip", "Tickets\nid;kind;body\n1;text;Oslo\n",
                 "stdin:2: the header has no column 'text', only 'id', 'kind', 'body'");
    assert_stops(1, CSV, "text,text\n", "stdin:1: two fields are named 'text'");
    assert_stops(1, CSV, "id,text\n1,\"a\n2,b\n",
                 "stdin:2 (to line 3): the quote that opens cell 2 is never closed");
    assert_stops(1, TSV, "id\ttext\n1\t\"Hi\" she said\n", "--records unquoted-tsv");
    assert_stops(1, "iconv -f UTF-8 -t UTF-16 | " CSV "--bad-lines skip", "id,text\n",
                 "--input-encoding, such as cp1252 or UTF-16");
    assert_stops(1, CSV, "id,text\r1,\"a\nb\"\r", "stdin:1: a carriage return lies outside quotes");
    assert_stops(1, JSONL, "PK\3\4\x14\xff", "a zip archive, such as .xlsx");
    assert_stops(1, CSV, "PAR1\x15\xff", "a Parquet file");
    assert_stops(0, CSV, "", "the input holds no record");
    assert_stops(0, CSV, "id,text\n", "the input holds no record");
    assert_stops(2, TAG_BY_RULES "--records csv", "", "--records needs --field");
    assert_stops(2, CSV "--unit file", "", "leave out --unit");
}

static void only_the_field_is_redacted(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        { JSONL,
          "\ufeff{ \"a\":\"Ana\",\"text\" : \"\\ud83c\\udf55\\\" Malm\\u00f6\\tAna\\nVoss "
          "\\u00e9\"}\r\n\n{\"text\":null}",
          "\ufeff{ \"a\":\"Ana\",\"text\" : \"\\ud83c\\udf55\\\" [city]\\t[person] "
          "\\u00e9\"}\r\n\n{\"text\":null}" },
        { CSV,
          "\ufeffAna's\r\nwho;text;n\r\n\"Ana\"\"\";\"\"\"Ana\r\nVoss\"\" x\";1\r\n;;\r\nAna;5\" "
          "Oslo;2",
          "\ufeffAna's\r\nwho;text;n\r\n\"Ana\"\"\";\"\"\"[person]\"\" x\";1\r\n;;\r\nAna;5\" "
          "[city];2" },
        { CSV "--rules $T/rules", "text\n5\" Bo\n\"Bo\"\n",
          "text\n\"5\"\" [a,\"\"b]\"\n\"[a,\"\"b]\"\n" },
        { JSONL "--rules $T/rules", "{\"text\": \"Bo\"}", "{\"text\": \"[a,\\u0022b]\"}" },
    };
    write_text("rules", "always\ta,\"b\tBo\n");
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_runs(format("%s --format redact", cases[i][0]), cases[i][1]);
        assert_string_equal(out, cases[i][2]);
    }
    assert_runs("iconv -f UTF-8 -t UTF-16 | " CSV
                "--input-encoding UTF-16 --format redact | iconv -f UTF-16 -t UTF-8",
                "text\r\nZoë in Oslo\r\n");
    assert_string_equal(out, "text\r\nZoë in [city]\r\n");
}

static void csv_has_a_safe_row_for_each_entity(void **state)
{
    (void)state;
    write_text("rules", "always\t@sum\t=\\S+\n");
    assert_runs(
        CSV "--format csv --rules $T/rules",
        "=id,text,label\n-1.5,\"Ana\nVoss, =1+1\",\"a \"\"b\"\"\"\n2,none,\n -2+3,Oslo,\t=A1\n");
    assert_string_equal(out, "'=id,input_label,line,start,end,text,label,score\n"
                             "-1.5,\"a \"\"b\"\"\",2,0,8,\"Ana\nVoss\",person,1.0000\n"
                             "-1.5,\"a \"\"b\"\"\",2,10,14,'=1+1,'@sum,1.0000\n"
                             "' -2+3,\"'\t=A1\",5,0,4,Oslo,city,1.0000\n");
    assert_runs(JSONL "--format csv --bad-lines skip",
                "oops\n{\"id\": 12345678901234567890, \"n\": null, \"text\": \"Ana\"}\n"
                "{\"text\": \"Oslo\", \"new\": [1], \"n\": \"\\u00e9\"}\n");
    assert_string_equal(out, "id,n,other_fields,line,start,end,text,label,score\n"
                             "12345678901234567890,,,2,0,3,Ana,person,1.0000\n"
                             ",é,\"{\"\"new\"\": [1]}\",3,0,4,Oslo,city,1.0000\n");
    assert_runs(CSV "--format csv", "id,text\n");
    assert_string_equal(out, "id,line,start,end,text,label,score\n");
}

static void a_record_is_answered_before_the_next_arrives(void **state)
{
    (void)state;
    assert_runs(
        "(echo text; echo Oslo; n=0; while [ ! -s $T/out ] && [ $n -lt 600 ]; do sleep 0.05;"
        " n=$((n+1)); done; [ -s $T/out ] && echo Ana) | " CSV,
        "");
    assert_int_equal(count_of(out, "label"), 2);
}

/* To keep the records would take 40 MB more. */
static void records_stream_in_flat_memory(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "$T/table | " CSV,
        "$T/table | " CSV "--format redact",
        "$T/json | " JSONL "--format csv",
    };
    assert_runs("id=$(printf %02000d 7); (echo id,text; yes $id,Oslo | head -n 25000) >$T/table;"
                "yes '{\"id\": \"'$id'\", \"text\": \"Oslo\"}' | head -n 25000 >$T/json",
                "");
    for (size_t i = 0; i < COUNT(commands); i++) {
        const long few = peak_memory(format("head -n 5000 %s", commands[i]));
        const long all = peak_memory(format("cat %s", commands[i]));
        CHECK(all - few < 10 << 10, "%s: %ld KiB, and then %ld", commands[i], few, all);
    }
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    const struct CMUnitTest tests[] = {
        TEST(a_json_record_keeps_its_values),
        TEST(a_table_reads_the_same_however_it_was_saved),
        TEST(a_bad_record_names_its_place_and_can_be_skipped),
        TEST(a_table_that_cannot_be_read_names_the_cause),
        TEST(only_the_field_is_redacted),
        TEST(csv_has_a_safe_row_for_each_entity),
        TEST(a_record_is_answered_before_the_next_arrives),
        TEST(records_stream_in_flat_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
