/* Models written as Hugging Face folders, and read back. */
#include "base/json.h"
#include "bert/export.h"
#include "engine/objectives.h"
#include "shell.h"

#define NO_HEAD ((struct exported_head){ 0 })
#define TEXT "Zoë met <e> Ana </e> in [SEP] Oslo\n"

static void assert_same_output(const char *command, const char *model, const char *exported)
{
    assert_runs(format("$EXNER %s --model %s", command, model), TEXT);
    const char *expected = out;
    assert_runs(format("$EXNER %s --model %s", command, exported), TEXT);
    assert_string_equal(out, expected);
}

static void a_checkpoint_and_its_export_behave_alike(void **state)
{
    (void)state;
    /* The last field is the default scorer. Two layers tell the middle from the last. */
    static const char *const cases[][3] = {
        { "fit", "2", "fit" },
        { "fit", "1", "fit" },
        { "span", "2", "hard" },
        { "neighbor", "2", "neighbor" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_runs(
            format("rm -rf $T/run $T/new && $EXNER train --model " TINY " --out $T/run "
                   "--train examples/news.txt --steps 2 --lr 0.01 --objective %s --layer %s "
                   "&& $EXNER export $T/run/last.h5 $T/new/hf --json",
                   cases[i][0], cases[i][1]),
            "");
        assert_contains(out, format("\"layers\": %s}", cases[i][1]));
        assert_same_output("encode", "$T/run/last.h5", "$T/new/hf");
        assert_same_output("tag --examples examples/support.txt --threshold 0 examples/news.txt",
                           "$T/run/last.h5", "$T/new/hf");
        assert_runs("$EXNER info $T/new/hf --json", "");
        assert_contains(out, format("\"scorer\": \"%s\"", cases[i][2]));
    }
}

static void markers_keep_their_rows_and_text_never_yields_them(void **state)
{
    (void)state;
    struct model model, again;
    load_model(&model, TINY);
    float *markers = model.bert.embeddings.words.value + model.open_marker * model.config.dim;
    memcpy(markers, random_floats(2 * model.config.dim), 2 * model.config.dim * sizeof *markers);
    assert_ok(
        export_model(&model, model.checkpoint.header.objective, NO_HEAD, temporary("a"), &err));
    load_model(&again, temporary("a"));
    assert_int_equal(again.config.n_words, model.config.n_words);
    assert_int_equal(again.open_marker, model.open_marker);
    assert_memory_equal(again.bert.params.values, model.bert.params.values,
                        model.bert.params.size * sizeof(float));
    assert_same_output("encode", TINY, "$T/a");
    assert_null(
        strstr(format("%.*s", (int)strcspn(out, "]"), out), format("%u", model.open_marker)));

    assert_ok(
        export_model(&again, again.checkpoint.header.objective, NO_HEAD, temporary("b"), &err));
    assert_true(same_files("a/model.safetensors", "b/model.safetensors") &&
                same_files("a/vocab.txt", "b/vocab.txt") &&
                same_files("a/config.json", "b/config.json"));
    model_free(&model);
    model_free(&again);
}

static void the_folder_has_what_transformers_needs(void **state)
{
    (void)state;
    copy_tiny("cased");
    write_text("cased/tokenizer_config.json", "{\"do_lower_case\": false}");
    assert_runs("sed -i 's/^\\[MASK\\]$/two words/; $s/.*/[PAD]/' $T/cased/vocab.txt && "
                "mkdir $T/hf && $EXNER export $T/cased $T/hf",
                "");
    assert_same_output("encode", "$T/cased", "$T/hf");
    const char *settings = read_file(temporary("hf/tokenizer_config.json"), NULL);
    assert_contains(settings, "\"do_lower_case\": false");
    assert_contains(settings, "\"split_special_tokens\": true");
    assert_contains(settings, "\"mask_token\": null");
    const char *config = read_file(temporary("hf/config.json"), NULL);
    assert_near(number_at(config, "vocab_size"), 237 + 2, 0);
    assert_near(number_at(config, "pad_token_id"), 236, 0);
    assert_null(strstr(config, OBJECTIVE_KEY));
    assert_runs("sort -u $T/hf/vocab.txt | grep -vc ' '", "");
    assert_string_equal(out, "239\n");

    struct safetensors file;
    float pooler[20][20];
    assert_ok(safetensors_open(&file, temporary("hf/model.safetensors"), &err) &&
              safetensors_read(&file, *pooler, "pooler.dense.weight", 20, 20, &err));
    assert_true(pooler[7][7] == 1 && pooler[7][8] == 0 && file.data_start % 8 == 0);
    safetensors_close(&file);
}

static void an_objective_with_a_head_reads_back_as_a_stock_encoder(void **state)
{
    (void)state;
    struct model model, again;
    load_model(&model, TINY);
    model.checkpoint.header.objective = "tagger";
    assert_ok(
        export_model(&model, model.checkpoint.header.objective, NO_HEAD, temporary("hf"), &err));
    load_model(&again, temporary("hf"));
    assert_true(!objective_name_of(&again) && scorer_of(&again) == SCORER_FIT);
    model_free(&model);
    model_free(&again);
}

static void nothing_is_replaced_or_left_half_written(void **state)
{
    (void)state;
    write_text("mine/tokenizer.json", "mine");
    assert_int_equal(run("$EXNER export " TINY " $T/mine", ""), 1);
    assert_contains(messages, "mine: it already holds tokenizer.json");
    assert_int_equal(run("$EXNER export " TINY " $T/mine/tokenizer.json", ""), 1);
    assert_contains(messages, "Not a directory");
    assert_int_equal(run("$EXNER export " TINY " ''", ""), 1);
    assert_contains(messages, "name is empty");
    assert_string_equal(read_file(temporary("mine/tokenizer.json"), NULL), "mine");
    assert_int_equal(count_files(temporary("mine")), 1);

    /* The weights fit under the limit, and this vocabulary does not. */
    copy_tiny("wordy");
    assert_int_equal(run("sed -i \"6,\\$s/$/$(printf %04000d 0)/\" $T/wordy/vocab.txt && "
                         "ulimit -f 400 && $EXNER export $T/wordy $T/full",
                         ""),
                     1);
    assert_contains(messages, "full/vocab.txt: cannot write");
    assert_int_equal(count_files(temporary("full")), 0);
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    setenv("HF_HUB_OFFLINE", "1", 1);
    const struct CMUnitTest tests[] = {
        TEST(a_checkpoint_and_its_export_behave_alike),
        TEST(markers_keep_their_rows_and_text_never_yields_them),
        TEST(the_folder_has_what_transformers_needs),
        TEST(an_objective_with_a_head_reads_back_as_a_stock_encoder),
        TEST(nothing_is_replaced_or_left_half_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
