/* Hugging Face's token classifiers: as they are, trained further, and exported. */
#include "engine/engine.h"
#include "exner.h"
#include "shell.h"

#define ROBERTA "tests/fixtures/families/roberta"
#define TEXT "Ana met Bo in Oslo last June\n"
#define TRAIN "$EXNER train --objective tagger --train tests/fixtures/episode.txt --steps 2 "

/* tagged.conll has PyTorch's tags, in BIO and in IO. */
static void it_gives_pytorchs_tags(void **state)
{
    (void)state;
    static const char *const families[] = { "roberta", "distilbert" };
    for (size_t i = 0; i < COUNT(families); i++) {
        const char *folder = family_folder(families[i]);
        assert_runs(format("$EXNER eval --json --model %s --test %s/tagged.conll", folder, folder),
                    "");
        assert_contains(out, "\"scorer\": \"head\"");
        assert_near(number_at(out, "f1"), 100, 0);
        assert_runs(format("$EXNER tag --model %s", folder), TEXT);
        assert_contains(out, "\"label\": \"wh");
    }
}

static const char *tags_with_labels(const char *edit)
{
    assert_runs(
        format("rm -rf $T/m && cp -r " ROBERTA " $T/m && sed -i '%s' $T/m/config.json", edit), "");
    return run("$EXNER tag --model $T/m", TEXT) == 0 ? out : messages;
}

static void labels_may_be_of_any_scheme_but_must_have_names(void **state)
{
    (void)state;
    const char *expected = tags_with_labels("");
    assert_string_equal(tags_with_labels("s/I-/M-/"), expected);
    assert_string_equal(tags_with_labels("s/[BI]-//"), tags_with_labels("s/B-/I-/"));
    const char *refusal = tags_with_labels("s/B-where/LABEL_1/");
    assert_contains(refusal, "m/config.json: id2label does not say what tag 1 is");
    assert_runs("$EXNER info $T/m && $EXNER tag --model $T/m --examples examples/support.txt && "
                "$EXNER export $T/m $T/hf && " TRAIN "--model $T/m --out $T/run",
                TEXT);
    refusal = tags_with_labels("/B-who/d");
    assert_contains(refusal, "does not say what tag 3 is");
}

/* Every word but `in` has a type here, so IO makes two entities of the line. */
static void a_tag_that_ends_an_entity_parts_it_from_the_next(void **state)
{
    (void)state;
    static const struct {
        char prefix;
        size_t n_entities;
    } cases[] = { { 'I', 2 }, { 'M', 2 }, { 'E', 6 }, { 'L', 6 }, { 'S', 6 }, { 'U', 6 } };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *edit = format("s/[BI]-wh[a-z]*/%c-x/", cases[i].prefix);
        assert_int_equal(count_of(tags_with_labels(edit), "\"label\""), cases[i].n_entities);
    }
}

static void a_label_that_is_not_understood_is_no_type(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "s/B-/B_/; s/I-/I_/", "has 'I_who', which is not O, B-type or I-type" },
        { "s/B-/b-/; s/I-/i-/", "has 'i-who'" },
        { "s/\\([BI]\\)-\\(wh[a-z]*\\)/\\2-\\1/", "has 'who-I'" },
        { "s/\\([BI]\\)-wh[a-z]*/\\1/", "has 'I'" },
        { "s/\"O\"/\"0\"/", "has '0'" },
        { "s/B-who/[PAD]/", "has '[PAD]'" },
        { "s/[BI]-//; s/\"O\"/\"other\"/", "has no tag O" },
        { "s/RobertaFor/RobertaCrfFor/", "not that of RobertaCrfForTokenClassification" },
        { "s/\"label2id\"/\"exner_cuts\"/", "exner_cuts is damaged" },
        { "s/\"label2id\": null/\"exner_cuts\": {\"a\": [1.5, 0]}/", "exner_cuts is damaged" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_contains(tags_with_labels(cases[i][0]), cases[i][1]);
        assert_runs("$EXNER tag --model $T/m --examples examples/support.txt", TEXT);
    }
}

static void with_examples_it_is_an_encoder_and_says_so(void **state)
{
    (void)state;
    assert_runs("$EXNER tag --model " ROBERTA " --examples examples/support.txt", TEXT);
    assert_contains(messages, "only its encoder is used");
    const char *expected = out;
    assert_runs("$EXNER tag --model " ROBERTA " --examples examples/support.txt --scorer fit",
                TEXT);
    assert_string_equal(out, expected);
    assert_null(strstr(messages, "encoder"));

    assert_int_equal(
        run("$EXNER tag --model " ROBERTA " --examples examples/support.txt --scorer head", TEXT),
        1);
    assert_contains(messages, "takes no examples");
    assert_int_equal(run("$EXNER tag --model " TINY " --scorer head", TEXT), 1);
    assert_contains(messages, "has no trained head");
    assert_int_equal(run("$EXNER eval --model " ROBERTA
                         " --scorer fit,head --pool examples/news.txt "
                         "--test examples/news.txt",
                         ""),
                     1);
    assert_contains(messages, "runs alone");
}

static void the_library_takes_it_as_scorer_head(void **state)
{
    (void)state;
    exner_error error;
    exner_model *model = exner_model_open(ROBERTA, (const char *[]){ "scorer=head", NULL }, &error);
    CHECK(model, "%s", error.message);
    exner_tagger *tagger = exner_tagger_new(model, NULL, &error);
    exner_result *result =
        exner_tag(tagger, (const char *[]){ "Ana met Bo in Oslo last June" }, 1, &error);
    CHECK(result, "%s", error.message);
    size_t count = 0;
    while (exner_entity_at(result, 0, count))
        count++;
    assert_runs("$EXNER tag --model " ROBERTA, TEXT);
    assert_true(count > 0 && count == count_of(out, "\"label\""));
    exner_result_free(result);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

static void open_head_of(struct engine *engine, const char *name)
{
    assert_ok(engine_open(engine, &(struct engine_choice){ name, .no_types = true },
                          (struct progress){ 0 }, &err) &&
              engine_load(engine, cpu_device(), &err));
}

/* Its outputs are I-who, B-where, O, B-who and I-where, and the CRF's tags start with O, B-who. */
static void training_starts_from_its_head(void **state)
{
    (void)state;
    assert_runs("$EXNER train --objective tagger --train " ROBERTA "/tagged.conll --steps 1 --lr 0 "
                "--head-lr 0 --model " ROBERTA " --out $T/run",
                "");
    assert_contains(messages, "its head is trained further");
    struct engine before, after;
    open_head_of(&before, ROBERTA);
    open_head_of(&after, temporary("run/last.h5"));
    const size_t outputs[] = { 2, 3, 0, 1, 4 }, dim = before.head.dim;
    assert_true(after.head.first_piece && !after.head.lacks_crf);
    for (size_t tag = 0; tag < COUNT(outputs); tag++) {
        assert_memory_equal(after.head.output.weight.value + tag * dim,
                            before.head.output.weight.value + outputs[tag] * dim,
                            dim * sizeof(float));
        assert_near(after.head.output.bias.value[tag], before.head.output.bias.value[outputs[tag]],
                    0);
    }
    engine_close(&before);
    engine_close(&after);

    assert_runs(TRAIN "--model " ROBERTA " --out $T/other", "");
    assert_contains(messages, "so a new one is trained");
}

/* Equal encoders and equal layers over equal pooling give equal scores for each word. */
static void an_exported_tagger_keeps_its_layer_and_labels(void **state)
{
    (void)state;
    assert_runs(TRAIN "--model " TINY " --out $T/run && $EXNER export $T/run/last.h5 $T/hf --json",
                "");
    assert_contains(messages, "no CRF");
    assert_contains(out, "\"labels\": [\"who\", \"where\", \"when\"]");
    const char *config = read_file(temporary("hf/config.json"), NULL);
    assert_contains(config, "\"BertForTokenClassification\"");
    assert_contains(config, "\"4\": \"I-where\"");
    assert_contains(config, "\"I-where\": 4");

    struct engine trained, exported;
    open_head_of(&trained, temporary("run/last.h5"));
    open_head_of(&exported, temporary("hf"));
    const struct linear *own = &trained.head.output, *read = &exported.head.output;
    assert_true(read->out == 7 && exported.head.lacks_crf && !exported.head.first_piece);
    assert_memory_equal(read->weight.value, own->weight.value, own->in * own->out * sizeof(float));
    assert_memory_equal(read->bias.value, own->bias.value, own->out * sizeof(float));
    for (size_t i = 0; i < read->out; i++)
        assert_int_equal(exported.head.meanings[i].tag, i);
    engine_close(&trained);
    engine_close(&exported);
    assert_runs("$EXNER encode --model $T/run/last.h5", TEXT);
    const char *states = out;
    assert_runs("$EXNER encode --model $T/hf", TEXT);
    assert_string_equal(out, states);
}

static void a_tagger_with_no_crf_loses_nothing_in_export(void **state)
{
    (void)state;
    assert_runs(TRAIN "--no-crf --model " TINY " --out $T/run && $EXNER info --json $T/run/last.h5",
                "");
    assert_near(number_at(out, "format_version"), 2, 0);
    assert_runs("$EXNER tag --model $T/run/last.h5", TEXT);
    const char *expected = out;
    assert_contains(expected, "\"score\"");
    assert_runs("$EXNER export $T/run/last.h5 $T/hf && $EXNER tag --model $T/hf", TEXT);
    assert_string_equal(out, expected);
    assert_null(strstr(messages, "note:"));
}

static void an_exported_tagger_cuts_words_as_it_learnt_to(void **state)
{
    (void)state;
    write_text("cut.txt", "[rome](where)-[oslo](where) is far\n");
    assert_runs(
        "$EXNER train --objective tagger --no-crf --train $T/cut.txt --steps 60 --head-lr 0.1 "
        "--model " TINY
        " --out $T/run && $EXNER export $T/run/last.h5 $T/hf && $EXNER export $T/hf $T/again",
        "");
    static const char *const models[] = { "run/last.h5", "hf", "again" };
    for (size_t i = 0; i < COUNT(models); i++) {
        assert_runs(format("$EXNER tag --format text --model $T/%s", models[i]),
                    "rome-oslo is far\n");
        assert_string_equal(out, "[rome](where)-[oslo](where) is far\n");
    }
}

static void a_classifier_survives_its_own_export(void **state)
{
    (void)state;
    assert_runs("$EXNER tag --model " ROBERTA, TEXT);
    const char *expected = out;
    assert_runs("$EXNER export " ROBERTA " $T/hf && $EXNER tag --model $T/hf", TEXT);
    assert_string_equal(out, expected);
    assert_null(strstr(messages, "no CRF"));
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    setenv("HF_HUB_OFFLINE", "1", 1);
    const struct CMUnitTest tests[] = {
        TEST(it_gives_pytorchs_tags),
        TEST(labels_may_be_of_any_scheme_but_must_have_names),
        TEST(a_tag_that_ends_an_entity_parts_it_from_the_next),
        TEST(a_label_that_is_not_understood_is_no_type),
        TEST(with_examples_it_is_an_encoder_and_says_so),
        TEST(the_library_takes_it_as_scorer_head),
        TEST(training_starts_from_its_head),
        TEST(an_exported_tagger_keeps_its_layer_and_labels),
        TEST(a_tagger_with_no_crf_loses_nothing_in_export),
        TEST(an_exported_tagger_cuts_words_as_it_learnt_to),
        TEST(a_classifier_survives_its_own_export),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
