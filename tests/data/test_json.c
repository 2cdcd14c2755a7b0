/* The readers of JSON. In these cases ' stands for ". */
#include "base/lines.h"
#include "reading.h"

static const char *quoted(const char *text)
{
    char *copy = format("%s", text);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

static const char *describe_json(const char *text)
{
    return describe_file(write_text("data", quoted(text)));
}

#define OSLO "{'type': 'labels', 'value': {'start': 3, 'end': 7, 'text': 'Oslo', 'labels': ['L']}}"
#define TASK(rest) "{'data': {'text': 'to Oslo'}, " rest "}"

static void each_export_is_told_by_its_content(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "jsonl",
          "{'text': 'to Oslo', 'entities': [{'start': 3, 'end': 7, 'text': 'Oslo', 'label': 'L', "
          "'score': 0.5, 'examples': [{'line': 2}]}]}\n{'text': ' ', 'entities': []}" },
        { "jsonl", "[{'text': 'to Oslo', 'annotation_id': 1, 'ner': [{'start': 3, 'end': 7, "
                   "'labels': ['L']}]}]" },
        { "spacy", "[\n [\n  'to Oslo',\n  {'entities': [[3, 7, 'L']]}\n ]\n]" },
        { "spacy", "['to Oslo', {'entities': [[3.0, 7.0, 'L']]}]\n" },
        { "prodigy", "{'text': 'to Oslo', 'tokens': [{'text': 'to'}], 'spans': [{'start': 3, "
                     "'end': 7, 'token_end': 1, 'label': 'L'}], '_input_hash': "
                     "123456789012345678901234567890, 'answer': 'accept'}" },
        { "doccano",
          "\ufeff{'id': 1, 'text': 'to Oslo', 'label': [[2, 7, 'L']], 'Comments': []}\r\n\r\n" },
        { "doccano", "{\n 'text': 'to Oslo',\n 'label': ['happy'],\n 'entities': [{'start_offset': "
                     "3, 'end_offset': 7, 'label': 'L'}]\n}" },
        { "label-studio", "[" TASK("'annotations': [{'result': [" OSLO
                                   ", {'type': 'relation'}], 'prediction': {'result': [" OSLO
                                   "]}}], 'note': '[a](b)'") "]" },
        { "label-studio",
          "[{'data': {'body': 'to Oslo', 'n': 1}, 'completions': [{'result': [" OSLO "]}]}]" },
        { "huggingface",
          "{'tokens': ['to', 'Oslo'], 'tags': ['ADP', 'NOUN'], 'ner_tags': ['O', 'U-L']}" },
        { "huggingface", "{'tags': [0, 2], 'tokens': ['to', 'Oslo']}\n{'tokens': [], 'tags': []}" },
        { "snips",
          "{'Stay': [], 'Go': [{'data': [{'text': 'to '}, {'text': 'Oslo', 'entity': 'L'}]}]}" },
        { "fsner", "{\n 'L': [\n  'to [E] Oslo [/E]'\n ]\n}" },
    };
    write_text("label.json", quoted("{'B-L': 2, 'I-L': 1, 'O': 0}"));
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        struct corpus corpus = { 0 };
        struct names types = { 0 };
        const char *const *row = cases[i / 2];
        /* The second time, it is given the format that it found. */
        const enum input_format found = corpus_read_format(
            &corpus, &types, write_text("data", quoted(row[1])), &settings, 0, &err);
        settings.format = i % 2 ? INPUT_AUTO : found;
        CHECK(found && corpus.count == 1 && !warning, "%s: %s", row[1], err.message);
        assert_string_equal(input_format_names[found], row[0]);
        assert_string_equal(corpus.items[0].text, "to Oslo");
        assert_string_equal(describe_spans(corpus.items[0].spans, corpus.items[0].n_spans, &types),
                            "1-2 L");
        corpus_free(&corpus);
        names_free(&types);
    }
}

static void what_a_rule_settles_is_counted_in_one_warning(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        { "{'text': 'Xboxes win', 'label': [[0, 4, 'x'], [8, 10, 'y']]}",
          "Xbox|es|w|in: 0-1 x, 3-4 y",
          "inside a word, which was cut there: 2 (first at line 1, record 1)" },
        { "{'text': '🍕 at Luigi now', 'label': [[6, 11, 'x']]}", "🍕|at|L|uigi|now: 3-4 x",
          "UTF-16" },
        { "{'text': 'a b c d', 'label': [[0, 1, 'x'], [0, 3, 'y'], [2, 5, 'z'], [6, 7, 'x'], [6, "
          "7, 'y'], [5, 6, 'x']]}",
          "a|b|c|d: 0-2 y, 3-4 x",
          "overlap one at least as long: 3 (first at line 1, record 1); entities dropped because "
          "they hold no word: 1" },
        { "{'text': 'a', 'answer': 'accept'}\n{'text': 'b', 'spans': [], 'answer': "
          "'reject'}\n{'text': 'c', 'answer': 'ignore'}",
          "a: ", "not accept: 2 (first at line 2, record 2)" },
        { "[" TASK("'annotations': [{'was_cancelled': true, 'result': []}]") "," TASK(
              "'annotations': [], 'predictions': [{'result': [" OSLO
              "]}]") "," TASK("'annotations': [{'result': []}]") "]",
          "to|Oslo: ", "not cancelled: 2" },
        { "[" TASK("'annotations': [{'result': []}, {'result': [" OSLO "]}]") "," TASK(
              "'annotations': [{'result': [], 'ground_truth': true}, {'result': [" OSLO "]}]") "]",
          "to|Oslo: 1-2 L; to|Oslo: ", "or else the last: 2" },
        { "{'tokens': ['a', '\\n', 'b', '', 'c'], 'tags': ['B-x', 'I-x', 'I-x', 'B-x', 'I-x']}",
          "a|b|c: 0-2 x, 2-3 x", "blank tokens dropped: 2" },
        { "{'tokens': ['a', 'b'], 'tags': [2, 1]}", "a|b: 0-1 x, 1-2 x",
          "another corpus's label.json: 1" },
    };
    write_text("label.json", quoted("{'0': 'O', '1': 'B-x', '2': 'I-x'}"));
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *read = describe_json(cases[i][0]);
        CHECK(read && warning, "%s: %s", cases[i][0], err.message);
        assert_string_equal(read, cases[i][1]);
        assert_contains(warning, cases[i][2]);
    }
}

static void offsets_are_code_points(void **state)
{
    (void)state;
    assert_string_equal(describe_json("{'text': '🍕🍕 at Luigi', 'label': [[6, 11, 'x']]}"),
                        "🍕|🍕|at|Luigi: 3-4 x");
    assert_refused(
        describe_json("[['a', {'entities': []}], ['🍕🍕 at Luigi', {'entities': [[8, 13, 'x']]}]]"),
        "data:1: record 2: entity 1: 8-13 runs past the text, which has 11 code points; the "
        "offsets probably count UTF-16 units");
    assert_refused(
        describe_json(
            "{'text': '🍕 Bo ran', 'spans': [{'start': 3, 'end': 5, 'text': 'Bo', 'label': 'x'}]}"),
        "but the record says 'Bo'; the offsets probably count UTF-16");
    assert_refused(describe_json("{'text': 'Malmö', 'label': [[0, 6, 'x']]}"), "may count bytes");
    assert_string_equal(describe_json("{'text': 'a\\nb ', 'spans': [{'start': 0, 'end': 4, 'text': "
                                      "'a\\\\nb', 'label': 'x'}]}"),
                        "a|b: 0-2 x");
}

static void bad_records_name_the_place_and_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "[]", "no sentence" },
        { "{'text': 'a', 'label': []}\n{'text': 'b',\n 'label': [,]}", "data:3: not valid JSON" },
        { "[{'text': 'a', 'label': []},\n{'text': 'b", "data:2: record 2: " },
        { "[{'text': 'a', 'label': []},\n{'text': 'b', ",
          "data:2: record 2: the JSON is cut short" },
        { "[{'text': 'a', 'label': []}\n", "neither a comma nor ] follows" },
        { "{'text': 'a\\u0000', 'label': []}", "holds \\u0000" },
        { "{'text': 'a', 'label': [], 'label': []}", "duplicate object key" },
        { "{'text': 'a', 'label': [[0, 1, 7]]}", "entity 1: no \"label\"" },
        { "{'text': 'a', 'label': [[0, 1, '']]}", "has no type" },
        { "{'text': 'a', 'label': [[0, 1, 'x\\ny']]}", "control character" },
        { "{'text': 'a', 'label': [[1, 0, 'x']]}", "no start and end" },
        { "{'text': 'a', 'label': [[-1, 0.5, 'x']]}", "no start and end" },
        { "{'text': 'a', 'label': [[0, 1, 'x']], 'spans': [[0, 1, 'y']]}",
          "could be the entities" },
        { "{'text': 'ab', 'entities': [[0, 1, 'x']], 'words': [[0, 2]]}", "remove that key" },
        { "{'text': 'ab', 'entities': [], 'words': [[0, 2], [1, 2]]}", "word 2 does not fit" },
        { "{'tokens': ['a', 'b'], 'tags': ['O']}", "2 tokens but 1 tags" },
        { "{'tokens': ['Ana', 'runs'], 'tags': ['NNP', 'VBZ']}", "may not be entity tags" },
        { "{'text': 'ab', 'label': [[0, 1, 'x']], 'notes': [{'start_offset': 0, 'end_offset': 2, "
          "'label': 'y'}]}",
          "could be the entities" },
        { "{'tokens': ['a'], 'tags': ['0']}", "a number in quotes" },
        { "{'tokens': ['a'], 'tags': [0]}", "label.json to name them" },
        { "{'x': ['[E] a [/E]',\n'[E] b']}", "data:2: record 2: no whole mark" },
        { "{'Go': [{'data': []}, {'data': [{'entity': 'x'}]}]}", "data:1: record 2: part 1" },
        { "[{'data': {'a': 'x', 'b': 'y'}, 'annotations': []}]", "2 strings and none is" },
        { "[{'data': {'text': null, 'b': 'y'}, 'annotations': []}]", "is not a string" },
        { TASK("'annotations': [{'result': [{'type': 'hypertextlabels'}]}]"), "Labels on a Text" },
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_refusals(&(const char *const[2]){ quoted(cases[i][0]), cases[i][1] }, 1);
    write_text("label.json", quoted("{'O': 0}"));
    assert_refused(describe_json("{'tokens': ['a'], 'tags': [3]}"), "tag 3 is not in label.json");
    write_text("label.json", quoted("{'O': 0, 'B-x': 0}"));
    assert_refused(describe_json("{'tokens': ['a'], 'tags': [0]}"), "no number of its own");
    assert_refused(describe_file(write_text("data", memset(zeros(5001, 1), '[', 5000))),
                   "deeper than 2048");
}

static void a_sentence_knows_the_line_of_its_record(void **state)
{
    (void)state;
    static const char *const files[] = {
        "\n{'text': 'a\\nb',\n'label': []}\n\n{'text': 'c', 'label': []}",
        "[\n['a',\n{'entities': []}],\n\n['c', {'entities': []}]]",
        "{'x': [\n'[E] a [/E]'\n],\n'y': [\n'[E] c [/E]']}",
        "# id 1\na O\nb O\n\nc O\n",
    };
    for (size_t i = 0; i < COUNT(files); i++) {
        struct corpus corpus = { 0 };
        struct names types = { 0 };
        assert_ok(
            corpus_read(&corpus, &types, write_text("data", quoted(files[i])), AS_FOUND, 0, &err));
        CHECK(corpus.count == 2 && corpus.items[0].line == 2 && corpus.items[1].line == 5, "%s",
              files[i]);
        corpus_free(&corpus);
        names_free(&types);
    }
}

static void one_line_of_many_mebibytes(void **state)
{
    (void)state;
    const char *record = quoted(format("['%01000d', {'entities': [[0, 1000, 'x']]}],", 0));
    const size_t count = 3 * LINE_LIMIT / strlen(record);
    gzFile file = gzopen(temporary("data.gz"), "wb1");
    gzputs(file, "[");
    for (size_t i = 0; i < count; i++)
        gzputs(file, record);
    gzputs(file, quoted("['a', {'entities': []}]]"));
    gzclose(file);
    struct corpus corpus = { 0 };
    struct names types = { 0 };
    assert_ok(corpus_read(&corpus, &types, temporary("data.gz"), AS_FOUND, 0, &err));
    assert_int_equal(corpus_count_spans(&corpus), count);
    corpus_free(&corpus);
    names_free(&types);
    assert_refused(describe_json(format("{'text': '%0*d', 'label': []}", (int)TEXT_LIMIT + 1, 0)),
                   "record 1: the sentence is longer than 1 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        READING_TEST(each_export_is_told_by_its_content),
        READING_TEST(what_a_rule_settles_is_counted_in_one_warning),
        READING_TEST(offsets_are_code_points),
        READING_TEST(bad_records_name_the_place_and_the_cause),
        READING_TEST(a_sentence_knows_the_line_of_its_record),
        READING_TEST(one_line_of_many_mebibytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
