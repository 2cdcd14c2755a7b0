/* Tokenizers from tokenizer.json, against Hugging Face's (scripts/make_family_fixtures.py). */
#include "base/json.h"
#include "base/lines.h"
#include "base/text.h"
#include "data/words.h"
#include "support.h"
#include "text/tokenizer_files.h"
#include "text/tokenizer_json.h"

static struct tokenizer tokenizer;

static void open_family(const char *family)
{
    tokenizer_free(&tokenizer);
    assert_ok(tokenizer_read_folder(&tokenizer, family_folder(family), "BertTokenizer", &err));
}

static void assert_case(const char *family, const json_t *expected)
{
    const char *text = json_string_value(json_object_get(expected, "text"));
    const json_t *ids = json_object_get(expected, "ids"),
                 *offsets = json_object_get(expected, "offsets");
    struct piece_list pieces = { 0 };
    assert_ok(tokenizer_split(&tokenizer, &pieces, text, &err));
    CHECK(pieces.count + 2 == json_array_size(ids), "%s: %zu pieces of '%s'", family, pieces.count,
          text);
    for (size_t i = 0; i < pieces.count; i++) {
        const struct piece piece = pieces.items[i];
        json_t *own = json_pack("[II]", (json_int_t)text_count_code_points(text, piece.start),
                                (json_int_t)text_count_code_points(text, piece.end));
        CHECK(piece.id == json_integer_value(json_array_get(ids, i + 1)) &&
                  json_equal(own, json_array_get(offsets, i + 1)),
              "%s: piece %zu of '%s' is %u at bytes %zu to %zu", family, i, text, piece.id,
              piece.start, piece.end);
        json_decref(own);
    }
    assert_int_equal(tokenizer.special.start, json_integer_value(json_array_get(ids, 0)));
    assert_int_equal(tokenizer.special.end,
                     json_integer_value(json_array_get(ids, pieces.count + 1)));
    free(pieces.items);
}

static void assert_cases(const char *family)
{
    struct lines cases;
    assert_ok(lines_open(&cases, format("%s/tokens.jsonl", family_folder(family)), NULL, &err));
    while (lines_next(&cases, &err)) {
        json_t *expected = json_loads(cases.text, 0, NULL);
        assert_case(family, expected);
        json_decref(expected);
    }
    assert_true(cases.number >= 30);
    lines_close(&cases);
}

static void save_and_read_again(bool for_words)
{
    struct char_list saved = { 0 };
    assert_ok(tokenizer_to_json(&saved, &tokenizer, for_words, &err));
    tokenizer_free(&tokenizer);
    assert_ok(tokenizer_from_json(&tokenizer, format("%s", saved.items), saved.count, NULL, "saved",
                                  &err));
    free(saved.items);
}

static void ids_and_offsets_match_hugging_face(void **state)
{
    (void)state;
    FOR_FAMILIES (family) {
        open_family(*family);
        assert_cases(*family);
        if (!tokenizer_is_plain(&tokenizer)) {
            save_and_read_again(false);
            assert_cases(*family);
        }
    }
}

/* Each word's pieces, with | between words. */
static const char *describe_words(const char *text)
{
    struct word_list words = { 0 };
    struct tokens tokens;
    assert_ok(words_split(&words, text, 0, strlen(text), &err));
    assert_ok(tokenizer_sentence(&tokenizer, &tokens,
                                 &(struct sentence){ text, words.items, .n_words = words.count },
                                 &scratch, &err));
    const char *all = "";
    for (size_t word = 0; word < words.count; word++) {
        all = format("%s%s", all, word ? "|" : "");
        for (size_t i = tokens.words[word].first; i < tokens.words[word].end; i++)
            all = format("%s%s", all, tokenizer.vocabulary.items[tokens.ids[i]]);
    }
    free(words.items);
    return all;
}

static void a_word_has_a_space_unless_it_touches_the_one_before(void **state)
{
    (void)state;
    open_family("roberta");
    assert_string_equal(describe_words("Ana  (Bo). <s>"), "ĠAna|Ġ(|Bo|)|.|Ġ<|s|>");
    open_family("xlm-roberta");
    assert_string_equal(describe_words("Ana, Bo… ok."), "▁Ana|,|▁Bo|...|▁o<unk>|.");
    struct piece_list pieces = { 0 };
    assert_ok(tokenizer_split(&tokenizer, &pieces, "a<mask></s><s><pad>", &err));
    for (size_t i = 0; i < pieces.count; i++)
        assert_true(pieces.items[i].id == tokenizer.special.unknown ||
                    pieces.items[i].id > tokenizer.special.mask);
    free(pieces.items);
}

static void a_saved_tokenizer_keeps_its_new_tokens_and_never_yields_them(void **state)
{
    (void)state;
    static const char *const families[] = { "roberta", "xlm-roberta", "mpnet" };
    const char *text = "Zoë met Luigi's, <e> in ﬁne Oslo";
    for (size_t i = 0; i < COUNT(families); i++) {
        open_family(families[i]);
        const char *before = describe_words(text);
        const size_t marker = tokenizer.vocabulary.count;
        names_append(&tokenizer.vocabulary, "<e>", 3, &err);
        save_and_read_again(true);
        assert_int_equal(tokenizer_id(&tokenizer, "<e>"), marker);
        assert_string_equal(describe_words(text), before);
        assert_null(strstr(before, "<e>"));
    }
}

/* With one key of a family's file, or of its model, set to this JSON. */
static bool reads_with(const char *family, bool in_model, const char *key, const char *value)
{
    json_t *root = json_load_file(format("%s/tokenizer.json", family_folder(family)), 0, NULL);
    json_object_set_new(in_model ? json_object_get(root, "model") : root, key,
                        json_loads(value, JSON_DECODE_ANY, NULL));
    write_text("m/config.json", "{}");
    assert_int_equal(
        json_dump_file(root, temporary("m/tokenizer.json"), JSON_INDENT(1) | JSON_ENSURE_ASCII), 0);
    json_decref(root);
    tokenizer_free(&tokenizer);
    return tokenizer_read_folder(&tokenizer, temporary("m"), "BertTokenizer", &err);
}

static void what_exner_lacks_is_refused_by_name(void **state)
{
    (void)state;
    assert_ok(reads_with("roberta", false, "decoder", "{\"type\": \"Anything\"}"));
    assert_string_equal(describe_words("Ana."), "ĠAna|.");
    assert_refused(reads_with("roberta", false, "normalizer", "{\"type\": \"NFKC\"}"),
                   "tokenizer.json: exner lacks the normalizer NFKC");
    assert_refused(reads_with("roberta", false, "pre_tokenizer", "{\"type\": \"Split\"}"),
                   "lacks the pre_tokenizer Split");
    assert_refused(reads_with("roberta", false, "post_processor", "{\"type\": \"Other\"}"),
                   "lacks the post_processor Other");
    assert_refused(reads_with("roberta", true, "byte_fallback", "true"),
                   "BPE with this byte_fallback");
    assert_refused(reads_with("roberta", true, "type", "\"WordLevel\""),
                   "lacks the model WordLevel");
    assert_refused(
        reads_with("xlm-roberta", false, "pre_tokenizer",
                   "{\"type\": \"Metaspace\", \"replacement\": \"▁\", \"split\": false}"),
        "Metaspace with this split");
    write_text("m/tokenizer_config.json", "{\"tokenizer_class\": \"CamembertTokenizer\"}");
    assert_refused(reads_with("xlm-roberta", false, "decoder", "null"), "CamembertTokenizer");
}

static void damage_is_refused(void **state)
{
    (void)state;
    assert_refused(reads_with("roberta", true, "merges", "[[\"q\", \"qq\"]]"), "merges[0]");
    assert_refused(reads_with("xlm-roberta", true, "unk_id", "9999"), "unk_id");
    assert_refused(
        reads_with("xlm-roberta", false, "normalizer",
                   "{\"type\": \"Precompiled\", \"precompiled_charsmap\": \"////////\"}"),
        "precompiled_charsmap");
    assert_refused(reads_with("mpnet", false, "added_tokens", "[{\"special\": false}]"),
                   "added_tokens[0]");
    tokenizer_free(&tokenizer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(ids_and_offsets_match_hugging_face),
        TEST(a_word_has_a_space_unless_it_touches_the_one_before),
        TEST(a_saved_tokenizer_keeps_its_new_tokens_and_never_yields_them),
        TEST(what_exner_lacks_is_refused_by_name),
        TEST(damage_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
