/* Errors travel up as values: library code neither prints nor exits. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

/* What a caller may want to tell apart. exner.h says what each means. */
enum error_kind {
    ERROR_NONE,
    ERROR_SETTING,
    ERROR_INPUT,
    ERROR_FILE,
    ERROR_MODEL,
    ERROR_NETWORK,
    ERROR_DEVICE,
    ERROR_MEMORY,
    ERROR_NOT_FOUND,
    ERROR_NUMERIC,
    ERROR_CANCELLED,
    ERROR_USAGE, /* settings that are missing or clash; the library calls it ERROR_SETTING */
};

#define ERROR_SIZE 1024

/* Start from { 0 }. The first failure sticks, so several calls may share one check of `failed`. */
struct error {
    bool failed;
    enum error_kind kind;
    /* One line: the file, the place, the cause and the cure. The two differ in how they name
     * settings. A format has --name or --name=value, which the first shows as a command's flag and
     * the second as `name` or `name=value`. Arguments, and so users' text, are never reworded. */
    char message[ERROR_SIZE], library_message[ERROR_SIZE];
};

/* For a part of a format that differs by more than that. Neither half may hold a %. */
#define BY_FRONT_END(command, library) "\001" command "\002" library "\003"

/* Records a failure, unless one is recorded already. */
void error_record(struct error *err, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same as an expression that is false, for `return error_set(err, ...)`. */
#define error_set(...) (error_record(__VA_ARGS__), error_false())

static inline bool error_false(void)
{
    return false;
}

/* Puts the place in front of a recorded message. Returns false. */
bool error_prefix(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Takes over any failure of `other`. Returns whether `err` is still free of one. */
bool error_merge(struct error *err, const struct error *other);
/* message = the format with its arguments as one front end words it, and then any cause. */
void error_compose(char message[ERROR_SIZE], bool for_library, const char *cause,
                   const char *format, va_list args);
/* For an allocation whose size is not known. Returns false. */
bool error_out_of_memory(struct error *err);
