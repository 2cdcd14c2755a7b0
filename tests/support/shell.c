#include "shell.h"

#include "base/json.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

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

long peak_memory(const char *command)
{
    setenv("T", temporary("."), 1);
    const char *line =
        format("export ASAN_OPTIONS=quarantine_size_mb=1; (%s) >/dev/null 2>&1", command);
    const pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", line, NULL);
        _exit(1);
    }
    int status;
    struct rusage usage;
    CHECK(wait4(child, &status, 0, &usage) == child && status == 0, "%s", command);
    return usage.ru_maxrss;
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
