#include "nn/cpu/memory.h"

#include "nn/cpu/ops.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Huge pages spare large blocks most of their page faults and TLB misses. */
#define HUGE_PAGE ((size_t)2 << 20)

static bool out_of_memory(size_t bytes, struct error *err)
{
    return error_set(err, ERROR_MEMORY,
                     "cpu: out of memory (%.0f MiB more needed); use a smaller model, shorter "
                     "sentences or fewer of them",
                     (double)bytes / (1 << 20));
}

/* calloc() leaves a large block's pages untouched until they are used. Its own address is kept just
 * before the aligned one. */
static void *allocate(size_t bytes, size_t alignment)
{
    char *block = calloc(bytes + alignment, 1);
    if (!block)
        return NULL;
    char **memory = (char **)(block + alignment - (uintptr_t)block % alignment);
    memory[-1] = block;
    if (alignment == HUGE_PAGE)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void release(void *memory)
{
    if (memory)
        free(((char **)memory)[-1]);
}

void *cpu_alloc(const struct device *dev, size_t bytes, struct error *err)
{
    (void)dev;
    void *memory = allocate(bytes, bytes >= 2 * HUGE_PAGE ? HUGE_PAGE : NN_ALIGNMENT);
    if (!memory)
        out_of_memory(bytes, err);
    return memory;
}

void cpu_release(const struct device *dev, void *memory)
{
    (void)dev;
    release(memory);
}

static pthread_key_t scratch_key; /* so that it is freed when its thread ends */
static bool has_scratch_key;
static _Thread_local size_t scratch_size, scratch_missed;

static void make_scratch_key(void)
{
    has_scratch_key = pthread_key_create(&scratch_key, release) == 0;
}

void *cpu_scratch(size_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_scratch_key);
    void *memory = has_scratch_key ? pthread_getspecific(scratch_key) : NULL;
    if (memory && bytes <= scratch_size)
        return memory;
    const size_t size = count_parts(bytes, HUGE_PAGE) * HUGE_PAGE;
    void *larger = has_scratch_key ? allocate(size, HUGE_PAGE) : NULL;
    if (!larger || pthread_setspecific(scratch_key, larger) != 0) {
        release(larger);
        scratch_missed = size;
        return NULL;
    }
    release(memory);
    scratch_size = size;
    return larger;
}

void cpu_upload(const struct device *dev, void *to, const void *from, size_t bytes)
{
    (void)dev;
    if (bytes > 0)
        memcpy(to, from, bytes);
}

uint64_t cpu_fetch(const struct device *dev, void *to, const void *from, size_t bytes)
{
    cpu_upload(dev, to, from, bytes);
    return 0;
}

bool cpu_wait(const struct device *dev, uint64_t fetch, struct error *err)
{
    (void)dev, (void)fetch;
    const size_t missed = scratch_missed;
    scratch_missed = 0;
    return missed == 0 || out_of_memory(missed, err);
}

void cpu_zero(const struct device *dev, void *memory, size_t bytes)
{
    (void)dev;
    memset(memory, 0, bytes);
}
