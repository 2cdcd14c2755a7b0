/* Taggers and threads that share files, and HDF5. */
#include "taggers.h"

#include <dlfcn.h>
#include <hdf5.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int n_inside, n_calls, n_overlaps;

/* The library under test calls this in place of HDF5's, wherever it uses one of HDF5's constants.
 */
herr_t H5open(void)
{
    static _Thread_local int depth;
    herr_t (*real)(void) = dlsym(RTLD_NEXT, "H5open");
    if (depth++ == 0 && n_inside++ > 0)
        n_overlaps++;
    if (n_calls++ % 16 == 0)
        usleep(1);
    const herr_t status = real();
    n_inside -= --depth == 0;
    return status;
}

/* From 1.14 on, the constants call it only until HDF5 has started. */
herr_t H5Fclose(hid_t file)
{
    herr_t (*real)(hid_t) = dlsym(RTLD_NEXT, "H5Fclose");
    H5open();
    return real(file);
}

static void *open_load_and_save(void *path)
{
    bool ok = true;
    for (size_t i = 0; i < 3 && ok; i++) {
        exner_model *model =
            exner_model_open("tests/fixtures/format1.h5", SETTINGS("threads=1"), NULL);
        exner_tagger *tagger =
            model ? exner_tagger_load(model, "tests/fixtures/bank1.h5", NULL, NULL, NULL) : NULL;
        ok = tagger && exner_tagger_save(tagger, path, NULL);
        exner_tagger_free(tagger);
        exner_model_close(model);
    }
    return ok ? path : NULL;
}

static void only_one_thread_at_a_time_is_in_hdf5(void **state)
{
    (void)state;
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(
            pthread_create(&threads[i], NULL, open_load_and_save, (void *)temporary("b")), 0);
    size_t n_done = 0;
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *result;
        n_done += pthread_join(threads[i], &result) == 0 && result;
    }
    assert_true(n_done == COUNT(threads) && n_calls > 0);
    assert_int_equal(n_overlaps, 0);
}

static void a_loaded_tagger_does_not_save_over_anothers_changes(void **state)
{
    (void)state;
    const char *path = temporary("bank");
    exner_model *model = open_tiny(NULL);
    exner_tagger *first = tagger_with_episode(model, NULL);
    assert_done(exner_tagger_save(first, path, &error));
    exner_tagger *a = exner_tagger_load(model, path, NULL, NULL, &error);
    exner_tagger *b = exner_tagger_load(model, temporary("./bank"), NULL, NULL, &error);
    assert_done(exner_tagger_save(a, path, &error) && exner_add_marked(a, "a [b](c)", &error) &&
                exner_tagger_save(a, path, &error) &&
                exner_tagger_save(b, temporary("copy"), &error) &&
                exner_tagger_save(a, temporary("of a"), &error));
    assert_fails_as(
        exner_tagger_save(b, path, &error), EXNER_ERROR_FILE,
        "another writer has changed it since it was read, so it is left as it is; load it again");
    assert_true(same_files("bank", "of a"));
    assert_done(exner_tagger_save(first, path, &error));
    exner_tagger_free(first);
    exner_tagger_free(a);
    exner_tagger_free(b);
    exner_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_one_thread_at_a_time_is_in_hdf5),
        TEST(a_loaded_tagger_does_not_save_over_anothers_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
