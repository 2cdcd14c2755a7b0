#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_record(struct error *err, const char *format, ...)
{
    if (err->failed)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->failed = true;
}

bool error_prefix(struct error *err, const char *format, ...)
{
    const struct error cause = *err;
    char place[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(place, sizeof place, format, args);
    va_end(args);
    err->failed = false;
    return error_set(err, "%s: %s", place, cause.message);
}
