/* How slow work tells its caller where it is. */
#pragma once

#include <time.h>

/* Zeroed, it reports nothing. */
struct progress {
    void (*update)(const char *task, double done, double total);
};

static inline void progress_report(struct progress progress, const char *task, double done,
                                   double total)
{
    if (progress.update)
        progress.update(task, done, total);
}

static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
