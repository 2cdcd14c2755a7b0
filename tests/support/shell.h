/* Running the program as a user or a script does. $EXNER names it. */
#pragma once

#include "support.h"

/* The last command's stdout and stderr. */
extern const char *out, *messages;

/* Runs a shell command with this input. $T is the test's folder. Returns the exit status. */
int run(const char *command, const char *input);
#define assert_runs(command, input) CHECK(run(command, input) == 0, "%s: %s", command, messages)
/* The peak memory, in KiB, of a shell command that must succeed. Its output is dropped. */
long peak_memory(const char *command);

size_t count_of(const char *text, const char *words);
/* The number under a key of the JSON record that starts at `text`. */
double number_at(const char *text, const char *key);
