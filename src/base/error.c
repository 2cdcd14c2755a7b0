#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-%"

/* Writes the format's next piece as one front end words it. Returns the length of that piece. */
static size_t reword_piece(char *to, size_t room, const char *format, bool for_library)
{
    if (*format == '\001') {
        const int split = (int)strcspn(format, "\002"), end = (int)strcspn(format, "\003");
        snprintf(to, room, "%.*s", for_library ? end - split - 1 : split - 1,
                 format + (for_library ? split : 0) + 1);
        return (size_t)end + 1;
    }
    if (strncmp(format, "--", 2) != 0) {
        snprintf(to, room, "%c", *format);
        return 1;
    }
    const int name = (int)strspn(format, NAME_LETTERS), all = (int)strspn(format, NAME_LETTERS "=");
    if (for_library)
        snprintf(to, room, "`%.*s`", all - 2, format + 2);
    else if (name < all)
        snprintf(to, room, "%.*s %.*s", name, format, all - name - 1, format + name + 1);
    else
        snprintf(to, room, "%.*s", name, format);
    return (size_t)all;
}

void error_compose(char message[ERROR_SIZE], bool for_library, const char *cause,
                   const char *format, va_list args)
{
    char worded[ERROR_SIZE] = "";
    for (size_t used = 0; *format; used += strlen(worded + used))
        format += reword_piece(worded + used, sizeof worded - used, format, for_library);
    va_list own;
    va_copy(own, args);
    vsnprintf(message, ERROR_SIZE, worded, own);
    va_end(own);
    const size_t used = strlen(message);
    if (cause)
        snprintf(message + used, ERROR_SIZE - used, ": %s", cause);
}

void error_record(struct error *err, enum error_kind kind, const char *format, ...)
{
    if (err->failed)
        return;
    va_list args;
    va_start(args, format);
    error_compose(err->message, false, NULL, format, args);
    error_compose(err->library_message, true, NULL, format, args);
    va_end(args);
    err->failed = true;
    err->kind = kind;
}

bool error_prefix(struct error *err, const char *format, ...)
{
    const struct error cause = *err;
    va_list args;
    va_start(args, format);
    error_compose(err->message, false, cause.message, format, args);
    error_compose(err->library_message, true, cause.library_message, format, args);
    va_end(args);
    err->failed = true;
    return false;
}

bool error_merge(struct error *err, const struct error *other)
{
    if (other->failed && !err->failed)
        *err = *other;
    return !err->failed;
}

bool error_out_of_memory(struct error *err)
{
    return error_set(err, ERROR_MEMORY, "out of memory; close other programs and try again");
}
