/* How many threads it pays to run here. */
#pragma once

#include <stddef.h>

/* OMP_NUM_THREADS, by which schedulers and other libraries say it. Or else the cores that the
 * process may run on, up to its container's CPU quota. */
size_t cores_default(void);
/* OMP_THREAD_LIMIT, or else MAX_THREADS. */
size_t cores_limit(void);

/* The least quota, in cores and rounded up, of the process's control groups and their parents;
 * SIZE_MAX if there is none. */
size_t cores_quota(void);
/* The same, with other places for /proc/self/cgroup and /sys/fs/cgroup. */
size_t cores_quota_in(const char *membership, const char *mounts);
