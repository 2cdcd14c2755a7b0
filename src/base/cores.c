#include "base/cores.h"

#include "base/memory.h"
#include "base/threads.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The positive number that the text starts with, or 0. */
static size_t number_in(const char *text)
{
    const long number = text ? strtol(text, NULL, 10) : 0;
    return number > 0 ? (size_t)number : 0;
}

/* Word 0 or 1 of a file, as such a number. */
static size_t read_number(const char *folder, const char *name, int index)
{
    char path[2 * PATH_MAX], words[2][32] = { 0 };
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    const int n_words = fscanf(file, "%31s %31s", words[0], words[1]);
    fclose(file);
    return index < n_words ? number_in(words[index]) : 0;
}

/* A group with no quota says "max" in version 2 of control groups, and -1 in version 1. */
static size_t quota_of(const char *group, bool version_2)
{
    const size_t quota = read_number(group, version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    const size_t period =
        read_number(group, version_2 ? "cpu.max" : "cpu.cfs_period_us", version_2);
    return quota && period ? count_parts(quota, period) : SIZE_MAX;
}

/* A line is "id:controllers:path", and names no controller in version 2. A container may have its
 * own group mounted as the root, which the walk up the path reaches too. */
size_t cores_quota_in(const char *membership, const char *mounts)
{
    size_t least = SIZE_MAX;
    FILE *file = fopen(membership, "re");
    for (char line[PATH_MAX], group[PATH_MAX]; file && fgets(line, sizeof line, file);) {
        char *path = line;
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path || (*controllers && !strstr(controllers, "cpu")))
            continue;
        snprintf(group, sizeof group, "%s/%s%.*s/", mounts, controllers, (int)strcspn(path, "\n"),
                 path);
        for (char *end; (end = strrchr(group, '/')) && end >= group + strlen(mounts);) {
            *end = '\0';
            least = min_size(least, quota_of(group, !*controllers));
        }
    }
    if (file)
        fclose(file);
    return least;
}

size_t cores_quota(void)
{
    return cores_quota_in("/proc/self/cgroup", "/sys/fs/cgroup");
}

static size_t usual, limit;

static void count_cores(void)
{
    cpu_set_t allowed[8]; /* for up to 8,192 cores */
    const size_t cores = sched_getaffinity(getpid(), sizeof allowed, allowed) == 0
                             ? (size_t)CPU_COUNT_S(sizeof allowed, allowed)
                             : 1;
    usual = number_in(getenv("OMP_NUM_THREADS"));
    usual = usual ? usual : min_size(cores, cores_quota());
    limit = number_in(getenv("OMP_THREAD_LIMIT"));
    limit = limit ? min_size(limit, MAX_THREADS) : MAX_THREADS;
}

static pthread_once_t counted = PTHREAD_ONCE_INIT;

size_t cores_default(void)
{
    pthread_once(&counted, count_cores);
    return usual;
}

size_t cores_limit(void)
{
    pthread_once(&counted, count_cores);
    return limit;
}
