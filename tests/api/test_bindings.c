/* What exner.h has for bindings: records in memory, packs, and calls that can be watched. */
#include "taggers.h"

#include <stdlib.h>
#include <string.h>

static const char rows[] = "{\"tokens\": [\"to\", \"New\", \"Rome\"], \"ner_tags\": [0, 1, 2]}\n"
                           "{\"tokens\": [\"U.S.\", \"wins\"], \"ner_tags\": [1, 0]}";

static void records_in_memory_become_examples(void **state)
{
    (void)state;
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = tagger_with_episode(model, NULL);
    exner_corpus *corpus = exner_corpus_new(&error);
    assert_fails_as(
        exner_corpus_add_records(corpus, rows, SETTINGS("O", "B-where"), NULL, NULL, &error),
        EXNER_ERROR_INPUT, "corpus:1: record 1: tag 2 has no name; give tag_names");
    assert_fails(exner_corpus_add_records(corpus, rows, SETTINGS("\xff"), NULL, NULL, &error),
                 "tag_names[0] is not UTF-8");
    assert_fails(exner_corpus_add_records(corpus, "[\"\xff\"]", NULL, NULL, NULL, &error),
                 "not UTF-8 at byte 2");
    assert_fails(exner_corpus_add_records(corpus, "to [Oslo](where)", NULL, NULL, NULL, &error),
                 "JSON");
    assert_fails_as(
        exner_corpus_add_records(corpus, rows, NULL, SETTINGS("input-format=pair"), NULL, &error),
        EXNER_ERROR_SETTING, "`input-format=pair` is no format of records");
    assert_done(exner_corpus_add_records(corpus, rows, SETTINGS("O", "B-where", "I-where"), NULL,
                                         NULL, &error));

    size_t count;
    assert_int_equal(exner_add_corpus(tagger, corpus, &count, &error), 8);
    assert_int_equal(count, 2);
    exner_corpus_free(corpus);
    exner_examples *examples = exner_list_examples(tagger, &error);
    const exner_example *first = exner_example_at(examples, 7);
    assert_string_equal(
        format("%s %zu-%zu %s", first->text, first->marks->start, first->marks->end, first->file),
        "to New Rome 3-11 corpus");
    exner_examples_free(examples);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

static void a_pack_gives_the_same_tagger(void **state)
{
    (void)state;
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = tagger_with_episode(model, "threshold=who=0.7");
    assert_done(exner_remove_example(tagger, 2, &error) && exner_remove_example(tagger, 7, &error));
    char *pack = exner_tagger_pack(tagger, &error);
    exner_error warning;
    exner_tagger *twin = exner_tagger_unpack(model, pack, NULL, &warning, &error);
    assert_done(twin);
    assert_string_equal(warning.message, "");
    assert_string_equal(found_by(twin), found_by(tagger));
    char *again = exner_tagger_pack(twin, &error);
    assert_string_equal(again, pack);
    assert_fails(exner_remove_example(twin, 2, &error), "no example has the id 2");
    assert_int_equal(exner_add_marked(twin, "hi", &error), 8);
    exner_pack_free(again);
    exner_tagger_free(twin);

    exner_model *other = open_tiny("scorer=hard");
    exner_tagger_free(exner_tagger_unpack(other, pack, NULL, &warning, &error));
    assert_contains(warning.message, "the tagger was saved with another");
    exner_pack_free(pack);
    exner_tagger_free(tagger);
    exner_model_close(other);
    exner_model_close(model);
}

/* Each byte in turn becomes a 9, which moves offsets out of their text and breaks names. */
static void a_damaged_pack_is_refused_or_sound(void **state)
{
    (void)state;
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = exner_tagger_new(model, NULL, &error);
    assert_done(exner_add_marked(tagger, "hi [Zoë](who) !", &error));
    char *pack = exner_tagger_pack(tagger, &error);
    size_t n_refused = 0, n_opened = 0;
    for (char *at = pack; *at; at++) {
        const char was = *at;
        *at = '9';
        exner_tagger *twin = exner_tagger_unpack(model, pack, NULL, NULL, &error);
        if (twin)
            assert_non_null(found_by(twin));
        else
            assert_int_equal(exner_error_kind(&error), EXNER_ERROR_MODEL);
        *(twin ? &n_opened : &n_refused) += 1;
        exner_tagger_free(twin);
        *at = was;
    }
    assert_true(n_opened > 20 && n_refused > 100);
    strstr(pack, "\"spans\":[[1,2,0]]")[12] = '4';
    assert_fails(exner_tagger_unpack(model, pack, NULL, NULL, &error), "is damaged");
    strstr(pack, "\"format_version\":1")[17] = '2';
    assert_fails(exner_tagger_unpack(model, pack, NULL, NULL, &error), "upgrade exner");
    exner_pack_free(pack);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

static bool cancel_at(void *task, const exner_progress *progress)
{
    return strcmp(progress->task, task) != 0;
}

static bool keep_warnings(void *warnings, const exner_progress *progress)
{
    const size_t used = strlen(warnings);
    if (progress->warning)
        snprintf((char *)warnings + used, 2048 - used, "%s\n", progress->warning);
    return true;
}

/* A released program's function is told only of progress. */
static void evaluating_and_training_warn_only_on_request(void **state)
{
    (void)state;
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = tagger_with_episode(model, NULL);
    exner_corpus *test = exner_corpus_new(&error);
    assert_done(exner_corpus_add_marked(test, "hi [Ana](PER)", &error));
    char warnings[2048] = "";
    for (size_t asks = 0; asks < 2; asks++) {
        const char *setting = asks ? "warn=true" : NULL;
        assert_string_equal(warnings, "");
        exner_report_free(
            exner_evaluate(tagger, test, SETTINGS(setting), keep_warnings, warnings, &error));
        assert_done(
            exner_train(NULL, NULL,
                        SETTINGS("train=examples/news.txt", "model=tests/fixtures/tiny", "steps=1",
                                 format("out=%s", temporary(format("run%zu", asks))), setting),
                        keep_warnings, warnings, &error));
    }
    assert_contains(warnings, "a type that the tagger lacks, such as 'PER'\n");
    assert_contains(warnings, "too few to improve an encoder; give them to a tagger");
    exner_corpus_free(test);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

static void tagging_can_be_cancelled_and_warns(void **state)
{
    (void)state;
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = tagger_with_episode(model, NULL);
    exner_tagger *unbroken = tagger_with_episode(model, NULL);
    assert_fails_as(exner_tag_watched(tagger, texts, 4, cancel_at, "encoding", &error),
                    EXNER_ERROR_CANCELLED, "encoding");
    assert_fails_as(exner_suggest_watched(tagger, texts, 4, 1, cancel_at, "tagging", &error),
                    EXNER_ERROR_CANCELLED, "tagging");
    assert_string_equal(found_by(tagger), found_by(unbroken));

    char warnings[2048] = "";
    exner_result *result = exner_tag_watched(tagger, NULL, 0, keep_warnings, warnings, &error);
    assert_string_equal(warnings, "");
    exner_result_free(
        exner_tag_watched(tagger, SETTINGS("ሰላም ለዓለም"), 1, keep_warnings, warnings, &error));
    assert_contains(warnings, "such as `model=multilingual`");
    assert_string_equal(exner_type_at(result, 2), "when");
    assert_null(exner_type_at(result, 3));
    assert_int_equal(exner_model_name(model)[0], '/');
    exner_result_free(result);
    exner_tagger_free(unbroken);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(records_in_memory_become_examples),
        TEST(a_pack_gives_the_same_tagger),
        TEST(a_damaged_pack_is_refused_or_sound),
        TEST(evaluating_and_training_warn_only_on_request),
        TEST(tagging_can_be_cancelled_and_warns),
    };
    return cmocka_run_group_tests_name("bindings", tests, NULL, NULL);
}
