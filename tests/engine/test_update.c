/* Changing a tagger updates its solve, gives a fresh tagger's bits, and holds up no other thread.
 */
#include "api/library.h"
#include "engine/edition.h"
#include "episode_step.h"
#include "infer/fit/fit.h"
#include "taggers.h"

#include <semaphore.h>
#include <unistd.h>

/* Sentence i has seven words. 147 of them settle the moments. */
static const char *line_of(size_t i)
{
    const char *who[] = { "Ana", "Bo", "Zoë" }, *where[] = { "Oslo", "Rome", "Malmo", "Fort" };
    return format("%c [%s](who) flew to [%s](%s) last %zu", (char)('a' + i % 26), who[i % 3],
                  where[i % 4], i % 50 == 49 ? "port" : "where", i);
}

static exner_tagger *tagger_of(exner_model *model, size_t count)
{
    exner_tagger *tagger = exner_tagger_new(
        model, SETTINGS("threshold=0.01", "explain=true", "exact-limit=2000", "centres=100"),
        &error);
    for (size_t i = 0; i < count; i++)
        assert_done(exner_add_marked(tagger, line_of(i), &error));
    return tagger;
}

static const struct fit *fit_of(exner_tagger *tagger)
{
    found_by(tagger);
    return tagger->tagger->edition->finder.scorer.state;
}

static void assert_same_coefficients(const struct ridge_model *a, const struct ridge_model *b)
{
    assert_true(a->n_columns == b->n_columns && a->keys.count == b->keys.count);
    assert_memory_equal(a->coefficients, b->coefficients,
                        a->n_columns * a->keys.count * sizeof(float));
    assert_memory_equal(a->keys.features, b->keys.features,
                        a->keys.count * a->keys.width * sizeof(float));
}

static void assert_like_fresh(exner_model *model, exner_tagger *tagger, const char *gazetteer)
{
    exner_tagger *fresh = tagger_of(model, 0);
    exner_examples *list = exner_list_examples(tagger, &error);
    const exner_example *e;
    for (size_t i = 0; (e = exner_example_at(list, i)); i++)
        assert_done(exner_add_example(fresh, e->text, e->marks, e->n_marks, &error));
    assert_done(exner_set_gazetteer(fresh, &gazetteer, gazetteer != NULL, &error));
    assert_same_coefficients(&fit_of(tagger)->model, &fit_of(fresh)->model);
    assert_same_coefficients(&fit_of(tagger)->marks, &fit_of(fresh)->marks);
    assert_string_equal(found_by(tagger), found_by(fresh));
    assert_contains(found_by(tagger), "/where/");
    exner_examples_free(list);
    exner_tagger_free(fresh);
}

/* Past the moments, across the edges of panels, onto centres and back. */
static void take_every_route(exner_model *model)
{
    exner_tagger *tagger = tagger_of(model, 144);
    const size_t counts[] = { 145, 146, 147, 148, 164, 165, 205, 206, 250 };
    exner_id last = 144;
    for (size_t i = 0; i < COUNT(counts); i++) {
        while (last < counts[i])
            last = exner_add_marked(tagger, line_of(last), &error);
        assert_like_fresh(model, tagger, NULL);
    }
    const char *before = found_by(tagger), *names = write_text("names.tsv", "last 200\tday\n");
    for (size_t n_more = 1; n_more <= 64; n_more *= 8) { /* the last pass the exact limit */
        const exner_id first = last + 1;
        for (size_t i = 0; i < n_more; i++)
            last = exner_add_marked(tagger, line_of(1000 + i), &error);
        assert_like_fresh(model, tagger, NULL);
        assert_string_not_equal(found_by(tagger), before);
        for (exner_id id = first; id <= last; id++)
            assert_done(exner_remove_example(tagger, id, &error));
        assert_string_equal(found_by(tagger), before);
    }
    const exner_id removed[] = { 250, 220, 170, 3 };
    for (size_t i = 0; i < COUNT(removed); i++) {
        assert_done(exner_remove_example(tagger, removed[i], &error));
        assert_like_fresh(model, tagger, NULL);
    }
    assert_done(
        exner_replace_example(tagger, 200, "hi Bo", &(exner_mark){ 3, 5, "pilot" }, 1, &error));
    assert_like_fresh(model, tagger, NULL);
    assert_done(
        exner_replace_example(tagger, 200, "hi Bo", &(exner_mark){ 0, 2, "pilot" }, 1, &error));
    assert_like_fresh(model, tagger, NULL);
    assert_done(exner_remove_type(tagger, "port", &error));
    assert_like_fresh(model, tagger, NULL);
    assert_done(exner_set_gazetteer(tagger, &names, 1, &error));
    assert_like_fresh(model, tagger, names);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

static void every_route_to_the_same_examples_gives_the_same_bits(void **state)
{
    (void)state;
    take_every_route(open_tiny(NULL));
}

static void so_it_does_with_the_names_of_types(void **state)
{
    (void)state;
    take_every_route(exner_model_open(train_for_names(20), NULL, &error));
}

static size_t n_compared; /* pairs of words */
static __typeof__(*cpu_device()->kernel) *plain_kernel;

static void count_kernel(const struct device *dev, float *dots, struct kernel kernel, size_t rows,
                         size_t cols)
{
    n_compared += rows * cols;
    plain_kernel(dev, dots, kernel, rows, cols);
}

/* A model whose device has this in place of its op `kernel`. */
static exner_model *open_watched(__typeof__(plain_kernel) kernel)
{
    static struct device watched;
    exner_model *model = open_tiny(NULL);
    watched = *model->dev;
    plain_kernel = watched.kernel;
    watched.kernel = kernel;
    model->engine.model.bert.dev = &watched;
    return model;
}

static size_t count_compared(exner_tagger *tagger)
{
    n_compared = 0;
    exner_result_free(exner_tag(tagger, NULL, 0, NULL));
    return n_compared;
}

static void one_more_example_meets_each_word_once(void **state)
{
    (void)state;
    const size_t n = 250 * 7L, corner = PANEL * PANEL;
    exner_model *model = open_watched(count_kernel);
    exner_tagger *tagger = tagger_of(model, 250);
    assert_true(count_compared(tagger) > n * n / 2);
    for (size_t i = 0; i < 3; i++) {
        const struct fit_words keys = fit_of(tagger)->model.keys;
        const exner_id id = exner_add_marked(tagger, line_of(250 + i), &error);
        assert_in_range(count_compared(tagger), 7 * (n - PANEL), 7 * n + corner);
        assert_ptr_equal(fit_of(tagger)->model.keys.features, keys.features);
        assert_done(exner_remove_example(tagger, id, &error));
        assert_in_range(count_compared(tagger), 1, corner);
    }
    /* Nor does scoring the tagger solve again. */
    exner_corpus *test = exner_corpus_new(&error);
    assert_done(exner_corpus_add_marked(test, line_of(0), &error));
    n_compared = 0;
    exner_report_free(exner_evaluate(tagger, test, NULL, NULL, NULL, &error));
    assert_in_range(n_compared, 7 * n, 14 * n); /* its words, and again those explained */
    exner_corpus_free(test);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

static _Thread_local bool is_changer;
static sem_t solving, may_go_on;

static void pause_changer(const struct device *dev, float *dots, struct kernel kernel, size_t rows,
                          size_t cols)
{
    if (is_changer) {
        is_changer = false;
        sem_post(&solving);
        sem_wait(&may_go_on);
    }
    plain_kernel(dev, dots, kernel, rows, cols);
}

static void *add_a_bird(void *tagger)
{
    /* Several changes in a row, with no call between them. */
    const bool ok = exner_remove_example(tagger, exner_add_marked(tagger, "hi", NULL), NULL);
    is_changer = true;
    return ok && exner_add_marked(tagger, "hi [Quillfeather](bird)", NULL) ? tagger : NULL;
}

static void *audit(void *tagger)
{
    is_changer = true;
    exner_report *report = exner_audit(tagger, NULL);
    exner_report_free(report);
    return report ? tagger : NULL;
}

/* The changer stops in the middle of its solve. If tagging waited for it, the alarm would ring. */
static void tagging_goes_on_while_a_change_is_solved(void **state)
{
    (void)state;
    exner_model *model = open_watched(pause_changer);
    exner_tagger *tagger = tagger_of(model, 200);
    const char *before = found_by(tagger);
    sem_init(&solving, 0, 0);
    sem_init(&may_go_on, 0, 0);
    pthread_t changer;
    void *added;
    alarm(60);
    assert_int_equal(pthread_create(&changer, NULL, add_a_bird, tagger), 0);
    sem_wait(&solving);
    assert_string_equal(found_by(tagger), before);
    sem_post(&may_go_on);
    pthread_join(changer, &added);
    assert_ptr_equal(added, tagger);
    assert_contains(found_by(tagger), "Quillfeather/bird/");

    /* Nor does a change wait for an audit. */
    assert_int_equal(pthread_create(&changer, NULL, audit, tagger), 0);
    sem_wait(&solving);
    assert_done(exner_remove_example(tagger, 202, &error));
    assert_string_equal(found_by(tagger), before);
    sem_post(&may_go_on);
    pthread_join(changer, &added);
    assert_ptr_equal(added, tagger);
    alarm(0);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

struct saver {
    pthread_t thread;
    exner_model *model;
    exner_tagger *tagger;
    const char *path;
    size_t n_whole;
};

static void *save_and_load(void *context)
{
    struct saver *s = context;
    for (size_t i = 0; i < 30 && exner_tagger_save(s->tagger, s->path, NULL); i++) {
        exner_tagger *loaded = exner_tagger_load(s->model, s->path, NULL, NULL, NULL);
        s->n_whole += loaded != NULL;
        exner_tagger_free(loaded);
    }
    return NULL;
}

static void threads_that_save_to_one_path_leave_it_whole(void **state)
{
    (void)state;
    exner_model *model = open_tiny("threads=1");
    struct saver savers[2];
    for (size_t i = 0; i < COUNT(savers); i++)
        savers[i] = (struct saver){ 0, model, tagger_of(model, 20 + i), temporary("bank") };
    for (size_t i = 0; i < COUNT(savers); i++)
        assert_int_equal(pthread_create(&savers[i].thread, NULL, save_and_load, &savers[i]), 0);
    for (size_t i = 0; i < COUNT(savers); i++) {
        pthread_join(savers[i].thread, NULL);
        exner_tagger_free(savers[i].tagger);
    }
    assert_int_equal(savers[0].n_whole + savers[1].n_whole, 60);
    exner_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_route_to_the_same_examples_gives_the_same_bits),
        TEST(so_it_does_with_the_names_of_types),
        TEST(one_more_example_meets_each_word_once),
        TEST(tagging_goes_on_while_a_change_is_solved),
        TEST(threads_that_save_to_one_path_leave_it_whole),
    };
    return cmocka_run_group_tests_name("update", tests, NULL, NULL);
}
