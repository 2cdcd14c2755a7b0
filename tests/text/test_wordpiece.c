/* The tokenizer, against Hugging Face's fast one (scripts/make_fixtures.py). */
#include "base/lines.h"
#include "base/text.h"
#include "support.h"
#include "text/tokenizer_files.h"

static const char *line_of(const char *text, size_t number)
{
    while (--number > 0)
        text = strchr(text, '\n') + 1;
    return format("%.*s", (int)strcspn(text, "\n"), text);
}

/* As JSON: [id, start, end] of each piece, in code points. */
static const char *describe_pieces(const struct tokenizer *tokenizer, const char *text)
{
    struct piece_list pieces = { 0 };
    assert_ok(tokenizer_split(tokenizer, &pieces, text, &err));
    const char *list = "";
    for (size_t i = 0; i < pieces.count; i++)
        list = format("%s%s[%u,%zu,%zu]", list, i ? "," : "", pieces.items[i].id,
                      text_count_code_points(text, pieces.items[i].start),
                      text_count_code_points(text, pieces.items[i].end));
    free(pieces.items);
    return format("[%s]", list);
}

static void ids_and_offsets_match_hugging_face(void **state)
{
    (void)state;
    struct tokenizer tokenizer = { 0 };
    assert_ok(tokenizer_read_folder(&tokenizer, TINY, "BertTokenizer", &err));
    const char *samples = read_file("tests/fixtures/scripts.txt", NULL);
    struct lines cases;
    assert_ok(lines_open(&cases, "tests/fixtures/tokens.jsonl", NULL, &err));
    while (lines_next(&cases, &err)) {
        json_t *json = json_loads(cases.text, 0, NULL), *pieces;
        int line, lower, strip;
        assert_ok(!json_unpack(json, "{si sb sb so}", "line", &line, "lower", &lower, "strip",
                               &strip, "pieces", &pieces));
        tokenizer.lowercase = lower;
        tokenizer.strip_accents = strip;
        char *expected = json_dumps(pieces, JSON_COMPACT);
        assert_string_equal(describe_pieces(&tokenizer, line_of(samples, (size_t)line)), expected);
        free(expected);
        json_decref(json);
    }
    assert_true(cases.number > 80);
    lines_close(&cases);
    tokenizer_free(&tokenizer);
}

static void a_word_that_normalises_to_nothing_keeps_its_place(void **state)
{
    (void)state;
    struct tokenizer tokenizer = { 0 };
    assert_ok(tokenizer_read_folder(&tokenizer, TINY, "BertTokenizer", &err));
    const struct word words[] = { { 0, 2 }, { 3, 6 }, { 7, 19 } };
    struct tokens tokens;
    assert_ok(tokenizer_sentence(
        &tokenizer, &tokens, &(struct sentence){ "in \u200b Quillfeather", words, .n_words = 3 },
        &scratch, &err));
    const struct range ranges[] = { { 1, 2 }, { 2, 3 }, { 3, 5 } };
    assert_memory_equal(tokens.words, ranges, sizeof ranges);
    assert_int_equal(tokens.ids[2], tokenizer.special.unknown);
    assert_int_equal(tokens.n_ids, 6);
    tokenizer_free(&tokenizer);
}

static const char *tokenise_with(const char *text)
{
    struct tokenizer tokenizer = { 0 };
    const bool ok = tokenizer_read_folder(&tokenizer, temporary("m"), "BertTokenizer", &err);
    const char *pieces = ok ? describe_pieces(&tokenizer, text) : NULL;
    tokenizer_free(&tokenizer);
    return pieces;
}

#define VOCAB                                                                                      \
    "\"vocab\": {\"##s\": 5, \"[UNK]\": 0, \"[CLS]\": 1, \"[SEP]\": 2, \"é\": 3, \"e\": 4}"

static void tokenizer_files(void **state)
{
    (void)state;
    write_text("m/config.json", "{}");
    assert_refused(tokenise_with(""), "no vocab.txt or tokenizer.json");
    write_text("m/vocab.txt", "[CLS]\n[SEP]\n");
    assert_refused(tokenise_with(""), "vocab.txt: the vocabulary has no [UNK]");
    write_text("m/vocab.txt", "\ufeff[UNK]\r\n[CLS]\r\n[SEP]\r\ne \r\n##s");
    assert_string_equal(tokenise_with("És"), "[[3,0,1],[4,1,2]]");

    write_text("m/tokenizer.json",
               "{\"model\": {" VOCAB "}, \"normalizer\": {\"lowercase\": false}}");
    assert_string_equal(tokenise_with("És és"), "[[0,0,2],[3,3,4],[5,4,5]]");
    write_text("m/tokenizer_config.json",
               "{\"do_lower_case\": true, \"model_max_length\": 1000000000000000019884624838656}");
    assert_string_equal(tokenise_with("És"), "[[4,0,1],[5,1,2]]");

    write_text("m/tokenizer.json",
               "{\"model\": {\"type\": \"BPE\", " VOCAB "}, \"normalizer\": {}}");
    assert_refused(tokenise_with(""), "tokenizer.json: exner lacks the model BPE");
    write_text("m/tokenizer.json",
               "{\"model\": {\"vocab\": {\"a\": 0, \"b\": 7}}, \"normalizer\": {}}");
    assert_refused(tokenise_with(""), "no token has id 1");
    write_text("m/tokenizer.json", "{\"model\": {" VOCAB "}, \"normalizer\": {}, "
                                   "\"added_tokens\": [{\"special\": false}]}");
    assert_refused(tokenise_with(""), "added_tokens[0]");
    write_text("m/tokenizer.json", "{\"model\":\n{");
    assert_refused(tokenise_with(""), "tokenizer.json:2:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(ids_and_offsets_match_hugging_face),
        TEST(a_word_that_normalises_to_nothing_keeps_its_place),
        TEST(tokenizer_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
