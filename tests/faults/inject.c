/* Linked into build/exner-faulty, where the linker's --wrap sends exner's own calls here.
 *
 *   FAIL_ALLOCATION=N   the Nth allocation of exner or jansson fails
 *   FAIL_WRITE=N        the Nth write fails: a flush, sync, rename and the like, or one of HDF5's
 *   FILL_DISK=N         so do all after it
 *   LIST_CALLS=FILE     gets a line for each: `a` or `w`, and a digest of exner's call stack */
#include "base/random.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses) */

static _Atomic long allocations, writes;
static long failed_allocation, failed_write, full_from;

static FILE *calls;

static void list_call(char kind)
{
    extern char __executable_start, etext;
    void *frames[64];
    uint64_t stack = 0;
    for (int i = calls ? backtrace(frames, 64) : 0; i-- > 0;)
        if ((char *)frames[i] >= &__executable_start && (char *)frames[i] < &etext)
            stack = hash_bytes(stack, &frames[i], sizeof *frames);
    if (calls)
        fprintf(calls, "%c%016" PRIx64 "\n", kind, stack);
}

static bool allocation_fails(void)
{
    list_call('a');
    return ++allocations == failed_allocation && (errno = ENOMEM);
}

static bool write_fails(void)
{
    list_call('w');
    const long number = ++writes;
    return (number == failed_write || (full_from > 0 && number >= full_from)) && (errno = ENOSPC);
}

#define WRAP(type, name, parameters, arguments, fails, failure)                                    \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails ? failure : __real_##name arguments;                                          \
    }

WRAP(void *, malloc, (size_t size), (size), allocation_fails(), NULL)
WRAP(void *, calloc, (size_t n, size_t size), (n, size), allocation_fails(), NULL)
WRAP(void *, reallocarray, (void *old, size_t n, size_t size), (old, n, size), allocation_fails(),
     NULL)
WRAP(FILE *, open_memstream, (char **text, size_t *size), (text, size), allocation_fails(), NULL)
WRAP(int, fsync, (int file), (file), write_fails(), -1)
WRAP(int, ftruncate, (int file, off_t size), (file, size), write_fails(), -1)
WRAP(int, rename, (const char *from, const char *to), (from, to), write_fails(), -1)
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), write_fails(), -1)

/* A stream writes inside libc, out of reach. So it is pointed at /dev/full, and fails for real. */
static bool spoil(FILE *stream)
{
    if (fileno(stream) >= 0 && __fpending(stream) > 0 && write_fails()) {
        const int full = open("/dev/full", O_WRONLY);
        dup2(full, fileno(stream));
        close(full);
    }
    return false;
}

WRAP(int, fflush, (FILE * stream), (stream), spoil(stream), EOF)
WRAP(int, fclose, (FILE * stream), (stream), spoil(stream), EOF)

/* HDF5 is a shared library, so it finds this before libc's. */
ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset)
{
    return write_fails() ? -1 : syscall(SYS_pwrite64, file, bytes, size, offset);
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    return pwrite64(file, bytes, size, offset);
}

/* HDF5 1.10 cannot close a file that it failed to write, and keeps its memory. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libhdf5";
}

static long setting(const char *name)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

__attribute__((constructor)) static void start(void)
{
    failed_allocation = setting("FAIL_ALLOCATION");
    failed_write = setting("FAIL_WRITE");
    full_from = setting("FILL_DISK");
    const char *path = getenv("LIST_CALLS");
    calls = path ? fopen(path, "w") : NULL;
}

/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */
