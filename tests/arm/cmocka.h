/* As much of cmocka as the op tests use, so that a cross build needs no library of the other
 * architecture. The first failure ends the program. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
    int (*begin)(void **state), (*end)(void **state);
};

static inline void fail_at(const char *file, int line)
{
    fprintf(stderr, "%s:%d: failed\n", file, line);
    exit(1);
}

static inline int run_group(const char *group, const struct CMUnitTest *tests, size_t count)
{
    for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
        if (test->begin(NULL) != 0)
            return 1;
        test->run(NULL);
        if (test->end(NULL) != 0)
            return 1;
        printf("[ OK ] %s: %s\n", group, test->name);
    }
    return 0;
}

#define cmocka_unit_test_setup_teardown(test, begin, end)                                          \
    ((struct CMUnitTest){ #test, test, begin, end })
#define cmocka_run_group_tests_name(group, tests, begin, end)                                      \
    run_group(group, tests, sizeof(tests) / sizeof *(tests))
#define cmocka_run_group_tests(tests, begin, end)                                                  \
    cmocka_run_group_tests_name(__FILE__, tests, begin, end)

#define _fail fail_at /* NOLINT(bugprone-reserved-identifier) */
#define print_error(...) fprintf(stderr, __VA_ARGS__)
#define vprint_error(format, arguments) vfprintf(stderr, format, arguments)
#define assert_true(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__))
#define assert_int_equal(a, b) assert_true((size_t)(a) == (size_t)(b))
#define assert_memory_equal(a, b, size)                                                            \
    assert_true(memcmp((const void *)(a), (const void *)(b), size) == 0)
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)
