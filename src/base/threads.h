/* Parallel loops, for a machine that other programs use too.
 *
 * Each thread that starts loops has its own team of helpers. A loop's items are dealt out in even
 * runs, and a thread that ends its run takes items from the others. The loop is over when its items
 * are, so nobody waits for a helper that the system has not let run. A child of fork() starts a
 * team of its own. */
#pragma once

#include <stddef.h>

#define MAX_THREADS 1024

/* How many threads this thread's loops use, itself included. Inside a loop it is 1. */
size_t threads_count(void);
/* Sets that, with 0 for cores_default(). Returns the setting that it replaces. */
size_t threads_use(size_t count);

typedef void item_fn(const void *job, size_t item);

/* Calls run(job, i) for each i below n, in any order. A thread takes `grain` items at a time. If
 * the system gives too few helpers, the others do their work. */
void parallel_for(size_t n, size_t grain, item_fn *run, const void *job);
/* Which of the innermost loop's threads this is. The one that started it is 0. */
size_t threads_seat(void);
