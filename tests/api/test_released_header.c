/* A program that was compiled against the release's exner.h, and calls every function in it. */
#include "../fixtures/release1/exner.h"
#include "support.h"

static void a_program_of_the_release_runs_unchanged(void **state)
{
    (void)state;
    struct {
        exner_error error;
        char guard[8];
    } frame = { .guard = "intact" };
    exner_error *error = &frame.error, warning;
    const char *text = "we flew to New Rome", *names = "tests/fixtures/gazetteer.tsv";
    size_t count = 0;
    assert_true(strlen(exner_version()) >= 5);

    exner_model *model =
        exner_model_open(TINY,
                         (const char *[]){ "device=cpu", "precision=fp32", "threads=1",
                                           "scorer=fit", "layer=1", NULL },
                         error);
    assert_non_null(model);
    exner_tagger *tagger = exner_tagger_new(
        model,
        (const char *[]){ "labels=sentence", "threshold=0.3", "explain=true", "top-k=5",
                          "temperature=1", "exact-limit=8192", "centres=3072", "seed=1",
                          "encoding=UTF-8", "input-format=marked", NULL },
        error);
    assert_non_null(tagger);
    assert_int_equal(exner_add_file(tagger, "tests/fixtures/episode.txt", &count, &warning, error),
                     1);
    assert_true(count == 7 && !*warning.message);
    assert_int_equal(exner_add_marked(tagger, "[it](thing) rained", error), 8);
    assert_int_equal(exner_add_example(tagger, "hi Bo", &(exner_mark){ 3, 5, "who" }, 1, error), 9);
    assert_true(exner_remove_type(tagger, "thing", error) &&
                exner_remove_example(tagger, 8, error));
    assert_true(exner_set_gazetteer(tagger, &names, 1, error));

    exner_result *result = exner_tag(tagger, &text, 1, error);
    const exner_entity *entity = exner_entity_at(result, 0, 0),
                       *match = exner_match_at(result, 0, 0);
    assert_true(entity->start == 11 && entity->end == 19 && entity->score > 0.9 &&
                entity->gate == -1);
    assert_string_equal(entity->label, "where");
    assert_string_equal(match->label, "city");
    const exner_contribution *c = exner_contribution_at(entity, 0);
    assert_true(c->example == 3 && c->line == 3 && c->start == 11 && c->end == 19 &&
                c->weight > 0.5);
    assert_string_equal(c->file, "tests/fixtures/episode.txt");
    assert_string_equal(c->text, text);
    exner_result_free(result);

    assert_null(exner_model_open(format("/%02000d", 0), NULL, error));
    assert_in_range(strlen(error->message), 1000, sizeof error->message - 1);
    assert_string_equal(frame.guard, "intact");
    exner_tagger_free(tagger);
    exner_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = { TEST(a_program_of_the_release_runs_unchanged) };
    return cmocka_run_group_tests_name("released header", tests, NULL, NULL);
}
