/* How slow work tells its caller where it is, and learns that it should stop. */
#pragma once

#include "base/error.h"

#include <time.h>

/* Zeroed, it reports nothing. */
struct progress {
    bool (*update)(void *context, const char *task, double done, double total); /* false cancels */
    void *context;
};

static inline bool progress_report(struct progress progress, const char *task, double done,
                                   double total, struct error *err)
{
    if (progress.update && !err->failed && !progress.update(progress.context, task, done, total))
        error_set(err, ERROR_CANCELLED, "%s: cancelled by the caller", task);
    return !err->failed;
}

static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
