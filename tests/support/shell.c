#include "shell.h"

#include "base/json.h"

#include <sys/wait.h>

const char *out, *messages;

int run(const char *command, const char *input)
{
    setenv("T", temporary("."), 1);
    write_text("in", input);
    const int status = system(format("(%s) <$T/in >$T/out 2>$T/err", command));
    out = read_file(temporary("out"), NULL);
    messages = read_file(temporary("err"), NULL);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

size_t count_of(const char *text, const char *words)
{
    size_t count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

double number_at(const char *text, const char *key)
{
    json_t *record = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    CHECK(json_is_number(json_object_get(record, key)), "no number %s in %s", key, text);
    const double value = json_number_value(json_object_get(record, key));
    json_decref(record);
    return value;
}
