/* What a release offered and stored still works. scripts/pin-release recorded it. */
#include "base/json.h"
#include "shell.h"

#define RELEASE "tests/fixtures/release1"

/* Takes the next line off a text. */
static char *take_line(char **text)
{
    return **text ? strsep(text, "\n") : NULL;
}

/* The help of one flag, on one line. */
static const char *help_of(const char *command, const char *flag)
{
    assert_runs(
        format("$EXNER %s --help | sed -z 's/\\n   \\+/  /g' | grep -e '^  %s '", command, flag),
        "");
    return out;
}

static void every_flag_takes_what_it_took_and_keeps_its_default(void **state)
{
    (void)state;
    size_t count = 0;
    char *text = read_file(RELEASE "/flags.tsv", NULL);
    for (char *line; (line = take_line(&text)); count++) {
        const char *command = strsep(&line, "\t"), *flag = strsep(&line, "\t");
        char *took = strsep(&line, "\t");
        const char *help = help_of(command, flag), *after = help + strlen(flag) + 3;
        const char *takes = format("|%.*s|", (int)strcspn(after, " "), after);
        for (char *comma; (comma = strchr(takes, ','));)
            *comma = '|';
        for (const char *choice; (choice = strsep(&took, "|,"));)
            CHECK(strstr(takes, format("|%s|", choice)), "%s %s: no '%s' in %s", command, flag,
                  choice, help);
        /* A better default model is a better prediction, and no break. */
        if (*line && strcmp(flag, "--model") != 0)
            assert_contains(help, format("[%s]\n", line));
    }
    assert_true(count > 200);
}

enum likeness { SAME_VALUES, SAME_KINDS };

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a record */
static void assert_holds(json_t *actual, json_t *pinned, enum likeness likeness, const char *place)
{
    const char *key;
    json_t *value;
    const bool both_boolean = json_is_boolean(actual) && json_is_boolean(pinned);
    CHECK(actual && (json_typeof(actual) == json_typeof(pinned) || both_boolean),
          "%s is missing, or of another kind", place);
    json_object_foreach(pinned, key, value)
        assert_holds(json_object_get(actual, key), value, likeness, format("%s.%s", place, key));
    for (size_t i = 0; i < json_array_size(pinned); i++)
        assert_holds(json_array_get(actual, i), json_array_get(pinned, i), likeness,
                     format("%s[%zu]", place, i));
    if (likeness == SAME_KINDS || json_is_object(pinned))
        return;
    if (json_is_array(pinned))
        CHECK(json_array_size(actual) == json_array_size(pinned), "%s has more items", place);
    else if (json_is_real(pinned)) /* processors round differently */
        CHECK(fabs(json_real_value(actual) - json_real_value(pinned)) <= 2e-3, "%s is %g, not %g",
              place, json_real_value(actual), json_real_value(pinned));
    else
        CHECK(json_equal(actual, pinned), "%s has another value", place);
}

/* Runs each command of a transcript again. Returns how many records it compared. */
static size_t replay(const char *path, enum likeness likeness)
{
    char *transcript = read_file(path, NULL), *output = "";
    const char *command = "";
    size_t count = 0;
    for (const char *line; (line = take_line(&transcript));) {
        if (*line == '$') {
            CHECK(!*output, "%s wrote more: %s", command, output);
            command = line + 2;
            if (likeness == SAME_VALUES && strstr(command, " tag "))
                command = format("%s --no-tuning", command); /* which changes fit's scores */
            assert_runs(command, "");
            output = format("%s", out);
            continue;
        }
        json_t *pinned = json_loads(line, 0, NULL),
               *actual = json_loads(take_line(&output), 0, NULL);
        assert_non_null(pinned);
        assert_holds(actual, pinned, likeness, format("%s: record", command));
        json_decref(pinned);
        json_decref(actual);
        count++;
    }
    return count;
}

static void stored_checkpoints_and_banks_tag_as_they_did(void **state)
{
    (void)state;
    assert_int_equal(replay(RELEASE "/values.txt", SAME_VALUES), 32);
}

static void every_record_keeps_its_keys(void **state)
{
    (void)state;
    assert_true(replay(RELEASE "/keys.txt", SAME_KINDS) > 20);
}

static void every_config_key_is_still_read_and_written(void **state)
{
    (void)state;
    assert_runs("$EXNER train $R/config.ini --stop-after 1 --out $T/run", "");
    const char *written = format("\n%s", read_file(temporary("run/config.ini"), NULL));
    char *text = read_file(RELEASE "/config.ini", NULL);
    size_t count = 0;
    for (const char *line; (line = take_line(&text)); count++)
        if (*line != '#')
            assert_contains(written, format("\n%s\n", line));
    assert_true(count > 40);
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    setenv("R", RELEASE, 1);
    const struct CMUnitTest tests[] = {
        TEST(every_flag_takes_what_it_took_and_keeps_its_default),
        TEST(stored_checkpoints_and_banks_tag_as_they_did),
        TEST(every_record_keeps_its_keys),
        TEST(every_config_key_is_still_read_and_written),
    };
    return cmocka_run_group_tests_name("release", tests, NULL, NULL);
}
