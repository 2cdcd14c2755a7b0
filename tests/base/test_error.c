/* Errors have a kind, and a wording for each front end. */
#include "support.h"

static void settings_are_named_as_each_front_end_knows_them(void **state)
{
    (void)state;
    assert_false(error_set(&err, ERROR_SETTING,
                           "'%s': raise --max-length, or use --device=cpu. " BY_FRONT_END(
                               "See --help", "See exner.h") "!",
                           "a --b=c \001"));
    assert_false(error_prefix(&err, "%s: --%s", "--file", "top-k"));
    assert_string_equal(
        err.message,
        "--file: --top-k: 'a --b=c \001': raise --max-length, or use --device cpu. See --help!");
    assert_string_equal(
        err.library_message,
        "--file: `top-k`: 'a --b=c \001': raise `max-length`, or use `device=cpu`. See exner.h!");
    assert_int_equal(err.kind, ERROR_SETTING);
}

static void the_first_failure_sticks(void **state)
{
    (void)state;
    struct error other = { 0 };
    assert_true(error_merge(&err, &other));
    error_set(&other, ERROR_FILE, "%02000d", 0);
    assert_false(error_merge(&err, &other));
    error_out_of_memory(&err);
    error_prefix(&err, "%0600d", 1);
    assert_int_equal(err.kind, ERROR_FILE);
    assert_int_equal(strlen(err.message), ERROR_SIZE - 1);
    assert_contains(err.message, "01: 00");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(settings_are_named_as_each_front_end_knows_them),
        TEST(the_first_failure_sticks),
    };
    return cmocka_run_group_tests_name("error", tests, NULL, NULL);
}
