/* What the tests share. They run from the repository's root. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "bert/model.h"
#include "data/read.h"
#include "nn/cpu/cpu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TINY "tests/fixtures/tiny"
#define AS_FOUND (&(struct read_settings){ 0 })

/* Cleared before each test. What a test takes from `scratch` or writes under temporary() is removed
 * after it. */
extern struct error err;
extern struct arena scratch;

int test_begin(void **state);
int test_end(void **state);
#define TEST(function) cmocka_unit_test_setup_teardown(function, test_begin, test_end)

/* fail_msg(), known not to return. */
_Noreturn void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define CHECK(condition, ...) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, __VA_ARGS__))

#define assert_ok(call) CHECK(call, "%s: %s", #call, err.message)
/* The call fails, and its message holds these words. */
#define assert_refused(call, words)                                                                \
    do {                                                                                           \
        CHECK(!(call) && err.failed, "%s did not fail", #call);                                    \
        assert_contains(err.message, words);                                                       \
        err = (struct error){ 0 };                                                                 \
    } while (0)
#define assert_contains(text, words) CHECK(strstr(text, words), "'%s' is not in: %s", words, text)
/* A NaN fails these, unlike cmocka's own. */
#define assert_near(actual, expected, tolerance)                                                   \
    CHECK(fabs((double)(actual) - (double)(expected)) <= (tolerance), "%s is %.9g, not %.9g",      \
          #actual, (double)(actual), (double)(expected))
#define assert_arrays_near(actual, expected, n, tolerance)                                         \
    CHECK(relative_error(actual, expected, n) <= (tolerance), "%s: relative error %g", #actual,    \
          relative_error(actual, expected, n))

/* The largest difference over the largest expected value; NaN if any value is. */
double relative_error(const float *actual, const float *expected, size_t n);

/* Each level of the CPU backend that this processor runs. */
#define FOR_LEVELS(level)                                                                          \
    for (const struct cpu_level *(level) = cpu_levels; (level)->name; (level)++)                   \
        if ((level)->runs_here())

/* Each family but BERT has a tiny model of its own. */
extern const char *const other_families[]; /* ends with NULL */
#define FOR_FAMILIES(family)                                                                       \
    for (const char *const *(family) = other_families; *(family); (family)++)
const char *family_folder(const char *family);

void *zeros(size_t count, size_t size);
float *random_floats(size_t n); /* from -1 to 1 */
#define format(...) arena_format(&scratch, &err, __VA_ARGS__)

const char *temporary(const char *name);
/* Each writes a temporary file, with its folders, and returns its path. */
const char *write_bytes(const char *name, const void *bytes, size_t size);
const char *write_text(const char *name, const char *text);
/* NUL-terminated. `size` may be NULL. */
char *read_file(const char *path, size_t *size);
/* A temporary folder with the tiny model's files. */
const char *copy_tiny(const char *name);
size_t count_files(const char *folder);
/* Whether two temporary files hold the same bytes. */
bool same_files(const char *a, const char *b);

/* "0-2 PER, 3-4 LOC" */
const char *describe_spans(const struct span *spans, size_t count, const struct names *types);

/* $FAULTS, or `usual` if it is unset; SIZE_MAX for `all`. */
size_t faults_wanted(size_t usual);

/* The step that a temporary checkpoint holds; 0 if there is none. */
size_t saved_step(const char *name);
/* Opens and loads all of a model. */
void load_model(struct model *model, const char *name);
