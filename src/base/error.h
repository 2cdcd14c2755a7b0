/* Errors travel up as values: library code neither prints nor exits. */
#pragma once

#include <stdbool.h>

/* Start from { 0 }. The first failure sticks, so several calls may share one check of `failed`. */
struct error {
    bool failed;
    char message[1024]; /* one line: the file, the place, the cause and the cure */
};

/* Records a failure, unless one is recorded already. */
void error_record(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same as an expression that is false, for `return error_set(err, ...)`. */
#define error_set(...) (error_record(__VA_ARGS__), error_false())

static inline bool error_false(void)
{
    return false;
}

/* Puts the place in front of a recorded message. Returns false. */
bool error_prefix(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
