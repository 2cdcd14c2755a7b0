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
        { "gliner", "{'tokenized_text': ['to', 'Oslo'], 'ner': [[1, 1, 'L']]}" },
        { "token-spans",
          "{'tokens': ['to', 'Oslo'], 'entities': [{'start': 1, 'end': 2, 'type': 'L'}]}" },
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
        { "{'text': '🍕 at Luigi now', 'label': [[7, 9, 'x']]}", "🍕|at|Lu|ig|i|now: 3-4 x",
          "UTF-16" },
        { "{'id': 1, 'text': '🍕我在北京住', 'label': [[4, 6, 'x']]}", "🍕|我|在|北|京|住: 3-5 x",
          "read in doccano's UTF-16 units" },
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
        { "{'tokens': ['a', 'b', 'c'], 'ner': [[0, 1, 'x']]}", "a|b|c: 0-1 x",
          "unless --offset-end is given: 1" },
        { "{'text': 'a', 'found': [[0, 1, 'x']]}", "a: 0-1 x", "only looks like entities" },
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
        describe_json("[['a', {'entities': []}], ['🍕🍕 at Luigi', {'entities': [[8, 14, 'x']]}]]"),
        "data:1: record 2: ");
    assert_refused(describe_json("{'text': 'Bo ran', 'label': [[3, 9, 'x']]}"),
                   "record 1: entity 1: 3-9 runs past the text, which has 6 code points; correct");
    assert_refused(
        describe_json(
            "{'text': 'a Bo ran', 'spans': [{'start': 0, 'end': 1, 'text': 'ran', 'label': 'x'}]}"),
        "0-1 is 'a', but the record says 'ran'; correct");
    assert_string_equal(describe_json("{'text': 'a\\nb ', 'spans': [{'start': 0, 'end': 4, 'text': "
                                      "'a\\\\nb', 'label': 'x'}]}"),
                        "a|b: 0-2 x");
}

static void keys_are_found_by_name_or_by_shape(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "{'sentence': 'a', 'mentions': []}\n"
          "{'sentence': 'to Oslo', 'mentions': [{'begin': 3, 'end': 7, 'category': 'L', 'entity': "
          "'Oslo'}]}",
          "a: ; to|Oslo: 1-2 L" },
        { "{'body': 'a', 'id': 'r1', 'gold': []}\n"
          "{'body': 'to Oslo', 'id': 'r2', 'gold': [{'span': [3, 7], 'name': 'Oslo', 'type': "
          "'L'}]}",
          "a: ; to|Oslo: 1-2 L" },
        { "{'text': 'to Oslo', 'entities': [[3, 7, 'L']]}\n"
          "{'text': 'to Rome', 'entities': [], 'guesses': [[0, 2, 'X']]}",
          "to|Oslo: 1-2 L; to|Rome: " },
        { "{'text': 'to Oslo', 'tokens': [{'start': 0, 'end': 2, 'tag': 'TO'}], 'ner': [[3, 7, "
          "'L']]}",
          "to|Oslo: 1-2 L" },
        { "{'rasa_nlu_data': {'regex_features': [], 'common_examples': [{'text': 'hi', 'intent': "
          "'greet'}, "
          "{'text': 'to NYC', 'entities': [{'start': 3, 'end': 6, 'value': 'New York', 'entity': "
          "'L'}]}]}}",
          "hi: ; to|NYC: 1-2 L" },
        { "{'text': 'a', 'entities': [], 'predictions': [[0, 1, 'X']]}", "a: " },
        { "{'text': 'a', 'annotation': null, 'prediction': [[0, 1, 'X']]}", "a: " },
        { "{'text': 'a', '_task_hash': 1, 'guess': [[0, 1, 'X']]}\n{'text': 'b', 'spans': [[0, 1, "
          "'L']]}",
          "a: ; b: 0-1 L" },
        { "{'text': 'a', 'label': [], 'mentions': [{'start': 0, 'end': 1, 'entity': 'a', 'class': "
          "'L'}]}",
          "a: 0-1 L" },
        { "{'classes': ['L'], 'annotations': [['to Oslo', {'entities': [[3, 7, 'L']]}]]}",
          "to|Oslo: 1-2 L" },
        { "{'support': [{'tokens': ['U.S.'], 'entity': []}], 'target_label': ['L']}\n"
          "{'support': [{'tokens': ['', 'New York'], 'entity': [{'offset': [0, 2], 'type': "
          "'L'}]}]}",
          "U.S.: ; New York: 0-1 L" },
        { "[{'tokenized_text': ['a'], 'ner': []}, {'tokenized_text': ['b', 'c'], 'ner': [[0, 1, "
          "'L']]}]",
          "a: ; b|c: 0-2 L" },
        { "[{'data': {'url': 'x', 'body': 'a'}, 'annotations': [{'result': []}]}, "
          "{'data': {'url': 'y', 'body': 'to Oslo'}, 'annotations': [{'result': [" OSLO "]}]}]",
          "a: ; to|Oslo: 1-2 L" },
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_reads(&(const char *const[2]){ quoted(cases[i][0]), cases[i][1] }, 1);
}

#define ROW(id, annotation, rest)                                                                  \
    "{'text': 'a b', 'id': " #id ", 'annotation_id': " #annotation rest "}\n"
#define MARK(start, end) ", 'ner': [{'start': " #start ", 'end': " #end ", 'labels': ['L']}]"
#define ANSWER(hash, answer, start, end)                                                           \
    "{'text': 'a b', '_input_hash': " #hash ", 'answer': '" #answer "', 'spans': [[" #start        \
    ", " #end ", 'L']]}\n"

static void records_of_one_text_become_one_sentence(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { ROW(1, 1, MARK(0, 1)) ROW(2, 2, "") ROW(1, 3, MARK(2, 3))
              ROW(3, null, "") "{'text': 'd', 'id': 4, 'annotation_id': ''}"
                               "{'text': 'c', 'id': 5}",
          "a|b: ; a|b: 1-2 L" },
        { ROW(1, 1, MARK(0, 1) ", 'ground_truth': true") ROW(1, 2, MARK(2, 3)), "a|b: 0-1 L" },
        { ROW(1, 1, MARK(0, 1)) ROW(1, 2, ", 'was_cancelled': true"), "a|b: 0-1 L" },
        { ANSWER(1, reject, 0, 3) ANSWER(1, accept, 2, 3) ANSWER(2, accept, 0, 3)
              ANSWER(1, accept, 0, 1) ANSWER(1, accept, 0, 1),
          "a|b: 0-1 L, 1-2 L; a|b: 0-2 L" },
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_reads(&(const char *const[2]){ quoted(cases[i][0]), cases[i][1] }, 1);
    CHECK(strstr(warning, "_input_hash: 2") && !strstr(warning, "overlap") &&
              !strstr(warning, "mention"),
          "%s", warning);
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
        { "{'text': 'ab', 'entities': [[0, 1, 'x']], 'words': [[0, 2]]}",
          "the record's words or tokens" },
        { "{'text': 'ab', 'entities': [], 'words': [[0, 2], [1, 2]]}", "word 2 does not fit" },
        { "{'tokens': ['a', 'b'], 'tags': ['O']}", "2 tokens but 1 tags" },
        { "{'tokens': ['Ana', 'runs'], 'tags': ['NNP', 'VBZ']}", "may not be entity tags" },
        { "{'text': 'ab', 'label': [[0, 1, 'x']], 'notes': [{'start_offset': 0, 'end_offset': 2, "
          "'label': 'y'}]}",
          "could be the entities" },
        { "{'text': 'Ana', 'entities': [{'entity': 'B-PER', 'index': 1, 'start': 0, 'end': 3}]}",
          "aggregation_strategy" },
        { "{'train': [{'text': 'a', 'label': []}], 'test': [{'text': 'b', 'label': []}]}",
          "no text with a list" },
        { "{'tokens': ['a'], 'ner': []}", "1 tokens but 0 tags" },
        { "{'tokens': ['a'], 'tags': ['0']}", "a number in quotes" },
        { "{'tokens': ['a'], 'tags': [0]}", "label.json to name them" },
        { "{'x': ['[E] a [/E]',\n'[E] b']}", "data:2: record 2: no whole mark" },
        { "{'Go': [{'data': []}, {'data': [{'entity': 'x'}]}]}", "data:1: record 2: part 1" },
        { "[{'data': {'a': 'x', 'b': 'y'}, 'annotations': []}]", "no \"text\"" },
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
        READING_TEST(keys_are_found_by_name_or_by_shape),
        READING_TEST(records_of_one_text_become_one_sentence),
        READING_TEST(bad_records_name_the_place_and_the_cause),
        READING_TEST(a_sentence_knows_the_line_of_its_record),
        READING_TEST(one_line_of_many_mebibytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
