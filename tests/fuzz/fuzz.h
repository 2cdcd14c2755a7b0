/* What the libFuzzer targets share. They run from the repository's root. */
#pragma once

#include "base/file.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition, why)                                                                    \
    ((condition) ? (void)0 : (fprintf(stderr, "%s: %s\n", #condition, why), abort()))

/* A file in memory. Start from { 0 }; it lasts as long as the process. */
struct memory_file {
    int descriptor;
    char path[32];
};

/* Replaces its bytes, and returns its path. */
static inline const char *memory_file_set(struct memory_file *file, const void *bytes, size_t size)
{
    if (!file->path[0]) {
        file->descriptor = memfd_create("fuzz", 0);
        snprintf(file->path, sizeof file->path, "/proc/self/fd/%d", file->descriptor);
    }
    REQUIRE(ftruncate(file->descriptor, 0) == 0 &&
                pwrite(file->descriptor, bytes, size, 0) == (ssize_t)size,
            "cannot write");
    return file->path;
}
