/* libexner, through exner.h. Only the count of encoded sentences is read from inside. */
#include "api/library.h"
#include "base/threads.h"
#include "taggers.h"

#include <sys/wait.h>
#include <unistd.h>

/* One thread uses one workspace. */
static size_t encoded_so_far(const exner_model *model)
{
    return model->engine.n_encoded;
}

/* How many examples the next call encodes. */
static size_t count_encoded(const exner_model *model, exner_tagger *tagger)
{
    const size_t before = encoded_so_far(model);
    exner_result_free(exner_tag(tagger, NULL, 0, NULL));
    assert_non_null(model->engine.idle);
    return encoded_so_far(model) - before;
}

static void removing_an_example_gives_the_first_predictions_back(void **state)
{
    (void)state;
    for (size_t i = 0; i < SCORER_NEIGHBOR; i++) { /* which finds nothing with this encoder */
        exner_model *model = open_tiny(format("scorer=%s", scorer_names[i]));
        exner_tagger *tagger = tagger_with_episode(model, NULL);
        const size_t encoded = count_encoded(model, tagger);
        const char *first = found_by(tagger);
        CHECK(encoded >= 7 && *first, "%s: %s", scorer_names[i], first);

        const exner_id id = exner_add_marked(tagger, "hi [Quillfeather](bird)", &error);
        assert_int_equal(id, 8);
        assert_int_equal(count_encoded(model, tagger), 1);
        assert_string_not_equal(found_by(tagger), first);
        assert_done(exner_remove_example(tagger, id, &error));
        assert_string_equal(found_by(tagger), first);
        assert_done(exner_remove_example(tagger, 1, &error));
        assert_int_equal(count_encoded(model, tagger), 0);
        assert_string_not_equal(found_by(tagger), first);

        assert_fails_as(exner_remove_example(tagger, id, &error), EXNER_ERROR_NOT_FOUND,
                        "no example has the id 8");
        assert_int_equal(exner_add_marked(tagger, "hi", &error), 9);
        exner_tagger_free(tagger);
        exner_model_close(model);
    }
}

static void types_come_and_go(void **state)
{
    (void)state;
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = exner_tagger_new(model, NULL, &error);
    assert_string_equal(found_by(tagger), "");
    const exner_mark marks[] = { { 13, 21, "where" }, { 0, 4, "who" } };
    assert_done(exner_add_example(tagger, texts[2], marks, 2, &error));
    assert_contains(found_by(tagger), "Zoë/who/");
    assert_contains(found_by(tagger), "New Rome/where/");

    assert_done(exner_remove_type(tagger, "who", &error));
    assert_int_equal(count_encoded(model, tagger), 0);
    exner_tagger *fresh = exner_tagger_new(model, NULL, &error);
    assert_done(exner_add_example(fresh, texts[2], marks, 1, &error));
    assert_string_equal(found_by(tagger), found_by(fresh));
    assert_fails(exner_remove_type(tagger, "who", &error), "no example has the type 'who'");
    assert_done(exner_remove_type(tagger, "where", &error));
    assert_string_equal(found_by(tagger), "");
    exner_tagger_free(fresh);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

static void examples_can_be_listed_and_replaced(void **state)
{
    (void)state;
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = tagger_with_episode(model, NULL);
    const char *first = found_by(tagger);
    exner_examples *before = exner_list_examples(tagger, &error);
    const exner_mark bird = { 3, 15, "bird" };
    assert_done(exner_replace_example(tagger, 3, texts[3], &bird, 1, &error));
    assert_int_equal(count_encoded(model, tagger), 1);
    assert_contains(found_by(tagger), "Quillfeather/bird/");
    assert_fails_as(exner_replace_example(tagger, 9, texts[3], NULL, 0, &error),
                    EXNER_ERROR_NOT_FOUND, "id 9");
    assert_fails_as(exner_replace_example(tagger, 3, "hi", &bird, 1, &error), EXNER_ERROR_INPUT,
                    "marks[0]");

    exner_examples *after = exner_list_examples(tagger, &error);
    const exner_example *old = exner_example_at(before, 2), *new = exner_example_at(after, 2);
    assert_true(old->id == 3 && old->line == 3 && old->n_marks == 1 && old->marks->start == 11 &&
                old->marks->end == 19);
    assert_string_equal(old->file, EPISODE);
    assert_true(new->id == 3 && !new->file &&new->n_marks == 1 &&
                !strcmp(new->marks->label, "bird"));
    assert_true(exner_example_at(after, 6)->id == 7 && !exner_example_at(after, 7));
    assert_done(exner_replace_example(tagger, 3, old->text, old->marks, old->n_marks, &error));
    assert_string_equal(found_by(tagger), first);
    exner_tagger_free(tagger);
    exner_model_close(model);
    assert_string_equal(new->text, texts[3]);
    exner_examples_free(before);
    exner_examples_free(after);
}

static void a_saved_tagger_loads_here_and_in_the_command(void **state)
{
    (void)state;
    const char *path = temporary("bank"), *scorers[] = { "scorer=fit", "scorer=soft" };
    exner_error warning;
    for (size_t i = 0; i < COUNT(scorers); i++) {
        exner_model *model = open_tiny(scorers[i]);
        exner_tagger *tagger = tagger_with_episode(model, "labels=mention");
        assert_done(exner_add_marked(tagger, "hi [Quillfeather](bird)", &error) &&
                    exner_tagger_save(tagger, path, &error));
        exner_model *same = exner_model_open(NULL, SETTINGS(format("bank=%s", path)), &error);
        assert_done(same);
        exner_tagger *loaded = exner_tagger_load(same, path, NULL, &warning, &error);
        assert_done(loaded);
        assert_string_equal(warning.message, "");
        assert_int_equal(count_encoded(same, loaded), 0);
        assert_string_equal(found_by(loaded), found_by(tagger));
        exner_examples *list = exner_list_examples(loaded, &error);
        assert_true(exner_example_at(list, 0)->file && !exner_example_at(list, 7)->file);
        exner_examples_free(list);
        exner_tagger_free(loaded);

        loaded = exner_tagger_load(same, path, SETTINGS("threshold=1"), NULL, &error);
        assert_string_equal(found_by(loaded), "");
        exner_tagger_free(loaded);
        exner_model_close(same);
        if (i == 0) {
            assert_runs("$EXNER tag --bank $T/bank --explain", texts[3]);
            assert_contains(out, "\"file\": \"(memory)\"");
            assert_string_equal(messages, "");
        }
        exner_tagger_free(tagger);
        exner_model_close(model);
    }

    const char *others[][2] = { { "layer=1", "another model or layer" },
                                { "layer=2", "another scorer" } };
    for (size_t i = 0; i < COUNT(others); i++) {
        exner_model *model = open_tiny(others[i][0]);
        exner_tagger *loaded = exner_tagger_load(model, path, NULL, &warning, &error);
        assert_contains(warning.message, others[i][1]);
        assert_contains(found_by(loaded), "Quillfeather/bird/");
        assert_fails_as(exner_tagger_save(loaded, write_text("notes", "mine"), &error),
                        EXNER_ERROR_FILE, "give another path");
        assert_fails_as(exner_tagger_load(model, EPISODE, NULL, NULL, &error), EXNER_ERROR_MODEL,
                        "exner_add_file()");
        exner_tagger *empty = exner_tagger_new(model, NULL, &error);
        assert_fails(exner_tagger_save(empty, path, &error), "no example with a mark");
        exner_tagger_free(empty);
        exner_tagger_free(loaded);
        exner_model_close(model);
    }
}

static void a_result_outlasts_its_tagger_and_names_its_examples(void **state)
{
    (void)state;
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = tagger_with_episode(model, "explain=true");
    assert_done(exner_add_marked(tagger, "hi [Quillfeather](bird)", &error));
    exner_result *result = exner_tag(tagger, texts, COUNT(texts), &error);
    exner_tagger_free(tagger);
    exner_model_close(model);

    const exner_entity *oslo = exner_entity_at(result, 0, 2), *bird = exner_entity_at(result, 3, 0);
    assert_true(oslo && bird && oslo->gate == -1);
    assert_string_equal(oslo->label, "where");
    const exner_contribution *c = exner_contribution_at(oslo, 0);
    assert_string_equal(c->file, EPISODE);
    assert_string_equal(c->text, texts[0]);
    assert_true(c->example == 1 && c->line == 1 && c->start == 14 && c->end == 18 &&
                c->weight > 0.5);
    c = exner_contribution_at(bird, 0);
    assert_true(c->example == 8 && !c->file && c->weight == 1);
    assert_null(exner_contribution_at(bird, 1));
    assert_null(exner_entity_at(result, 1, 0));
    assert_null(exner_entity_at(result, COUNT(texts), 0));
    exner_result_free(result);
}

static void a_gazetteer_can_be_swapped(void **state)
{
    (void)state;
    exner_model *model = open_tiny(NULL);
    exner_tagger *tagger = tagger_with_episode(model, "explain=true");
    const char *plain = found_by(tagger), *good = "tests/fixtures/gazetteer.tsv";
    assert_done(exner_set_gazetteer(tagger, &good, 1, &error));
    assert_int_equal(count_encoded(model, tagger), 0);
    const char *listed = found_by(tagger), *bad = write_text("bad.tsv", "Oslo\tcity\nRome\n");
    assert_string_not_equal(listed, plain);
    exner_result *result = exner_tag(tagger, texts + 2, 1, &error);
    const exner_entity *match = exner_match_at(result, 0, 0);
    assert_true(match && match->start == 13 && match->end == 21 && !strcmp(match->label, "city"));
    exner_result_free(result);
    assert_fails(exner_set_gazetteer(tagger, &bad, 1, &error), "bad.tsv:2: 'Rome' has no tab");
    assert_string_equal(found_by(tagger), listed);
    assert_done(exner_set_gazetteer(tagger, NULL, 0, &error));
    assert_string_equal(found_by(tagger), plain);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

static void a_failure_says_why_and_changes_nothing(void **state)
{
    (void)state;
    assert_fails_as(exner_model_open("absent.h5", NULL, &error), EXNER_ERROR_FILE,
                    "absent.h5: no such file");
    assert_fails_as(exner_model_open(TINY, SETTINGS("layer=3"), &error), EXNER_ERROR_SETTING,
                    "there is no layer 3");
    assert_fails(exner_model_open(TINY, SETTINGS("threshold=0.5"), &error), "is no setting here");
    assert_fails_as(exner_model_open(TINY, SETTINGS("precision=tf32"), &error), EXNER_ERROR_SETTING,
                    "needs `device=cuda`");
    assert_fails_as(exner_model_open(EPISODE, NULL, &error), EXNER_ERROR_MODEL,
                    "not an exner checkpoint");
    assert_fails_as(exner_model_open(TINY, SETTINGS("device=cuda"), &error), EXNER_ERROR_DEVICE,
                    "or use `device=cpu`");
    assert_fails_as(exner_model_open(format("/%02000d", 0), NULL, &error), EXNER_ERROR_FILE,
                    "/000");
    assert_null(exner_model_open(TINY, SETTINGS("threads"), NULL));
    exner_model *model = open_tiny("precision=int8");
    assert_fails(exner_tagger_new(model, SETTINGS("threshold=2"), &error),
                 "threshold: '2' will not");
    assert_fails(exner_tagger_new(model, SETTINGS("layer=1"), &error), "a setting of the model");

    exner_tagger *tagger = tagger_with_episode(model, NULL);
    const char *first = found_by(tagger), *file = write_text("bad.txt", "[Bo](new)\n[Ana](\n");
    assert_fails_as(exner_add_marked(tagger, "[Bo](new) [Ana", &error), EXNER_ERROR_INPUT,
                    "not closed");
    assert_fails(exner_add_file(tagger, file, NULL, NULL, &error), "bad.txt:2");
    assert_false(exner_add_example(tagger, "Zoë", &(exner_mark){ 0, 3, "new" }, 1, &error));
    assert_false(exner_add_example(tagger, "Bo", &(exner_mark){ 0, 3, "new" }, 1, &error));
    assert_false(exner_add_example(tagger, "Bo", &(exner_mark){ 0, 2, NULL }, 1, &error));
    assert_fails(exner_tag(tagger, SETTINGS("hi", "Malm\xf6"), 2, &error),
                 "texts[1]: not UTF-8 at byte 4");
    assert_fails(exner_tag(tagger, SETTINGS(format("%0*d", (64 << 20) + 1, 0)), 1, &error),
                 "64 MiB");
    assert_fails(exner_tag(tagger, SETTINGS("hi"), 2, &error), "texts[1]: NULL");
    assert_string_equal(found_by(tagger), first);

    exner_error warning;
    file = write_text("overlap.jsonl",
                      "{\"text\": \"New Rome\", \"label\": [[0, 8, \"a\"], [4, 8, \"b\"]]}\n");
    assert_done(exner_add_file(tagger, file, NULL, &warning, &error));
    assert_contains(warning.message, "overlap");
    exner_tagger_free(tagger);
    exner_model_close(model);
}

struct caller {
    pthread_t thread;
    exner_tagger *tagger;
    const char *expected[2];
    size_t n_right;
};

enum { ROUNDS = 25 };

static void *tag_repeatedly(void *context)
{
    struct caller *caller = context;
    char text[2048];
    for (size_t i = 0; i < ROUNDS; i++)
        caller->n_right += describe(text, caller->tagger) && (!strcmp(text, caller->expected[0]) ||
                                                              !strcmp(text, caller->expected[1]));
    return NULL;
}

/* Each thread sees the shared tagger before a change or after it, and never between. */
static void one_model_serves_many_threads(void **state)
{
    (void)state;
    exner_model *model = open_tiny("threads=1");
    exner_tagger *shared = tagger_with_episode(model, NULL),
                 *other = tagger_with_episode(model, "labels=mention");
    const size_t threads = threads_count();
    const char *line = "hi [Quillfeather](bird)", *without = found_by(shared),
               *own = found_by(other);
    assert_int_equal(threads_count(), threads);
    exner_id id = exner_add_marked(shared, line, &error);
    const char *with = found_by(shared);

    struct caller callers[6];
    for (size_t i = 0; i < COUNT(callers); i++) {
        callers[i] = i < 4 ? (struct caller){ .tagger = shared, .expected = { with, without } }
                           : (struct caller){ .tagger = other, .expected = { own, own } };
        assert_int_equal(pthread_create(&callers[i].thread, NULL, tag_repeatedly, &callers[i]), 0);
    }
    size_t n_changes = 0;
    for (char text[2048]; n_changes < ROUNDS && exner_remove_example(shared, id, NULL) &&
                          describe(text, shared) && (id = exner_add_marked(shared, line, NULL));)
        n_changes++;
    for (size_t i = 0; i < COUNT(callers); i++)
        pthread_join(callers[i].thread, NULL);
    assert_int_equal(n_changes, ROUNDS);
    for (size_t i = 0; i < COUNT(callers); i++)
        assert_int_equal(callers[i].n_right, ROUNDS);
    exner_tagger_free(shared);
    exner_tagger_free(other);
    exner_model_close(model);
}

/* Enough text for the threads to take batches of their own, and then little enough to share ops. */
static bool tags_as_before(exner_tagger *tagger, const char *expected)
{
    const char *many[400];
    for (size_t i = 0; i < COUNT(many); i++)
        many[i] = texts[0];
    exner_result *result = exner_tag(tagger, many, COUNT(many), NULL);
    char text[2048];
    const bool ok = result && describe(text, tagger) && !strcmp(text, expected);
    exner_result_free(result);
    return ok;
}

static void a_forked_child_can_tag_and_solve(void **state)
{
    (void)state;
    exner_model *model = open_tiny("threads=3");
    exner_tagger *tagger = tagger_with_episode(model, NULL);
    assert_done(exner_add_file(tagger, "examples/news.txt", NULL, NULL, &error));
    const char *expected = found_by(tagger);
    assert_true(tags_as_before(tagger, expected));
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!(tags_as_before(tagger, expected) &&
                exner_remove_example(tagger, exner_add_marked(tagger, "[Bo](x)", NULL), NULL) &&
                tags_as_before(tagger, expected)));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(tags_as_before(tagger, expected));
    exner_tagger_free(tagger);
    exner_model_close(model);
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    const struct CMUnitTest tests[] = {
        TEST(removing_an_example_gives_the_first_predictions_back),
        TEST(types_come_and_go),
        TEST(examples_can_be_listed_and_replaced),
        TEST(a_saved_tagger_loads_here_and_in_the_command),
        TEST(a_result_outlasts_its_tagger_and_names_its_examples),
        TEST(a_gazetteer_can_be_swapped),
        TEST(a_failure_says_why_and_changes_nothing),
        TEST(one_model_serves_many_threads),
        TEST(a_forked_child_can_tag_and_solve),
    };
    return cmocka_run_group_tests_name("library", tests, NULL, NULL);
}
