/* A safetensors file less its first eight bytes: a header up to the first line end, then data. */
#include "store/safetensors.h"
#include "base/memory.h"
#include "fuzz.h"

#include <string.h>

static void try_file(const void *bytes, size_t size)
{
    static struct memory_file memory;
    static const size_t shapes[][2] = { { 0, 4 }, { 2, 2 } };
    struct safetensors file = { 0 };
    const bool opened =
        safetensors_open(&file, memory_file_set(&memory, bytes, size), &(struct error){ 0 });
    for (size_t i = 0; opened && i < COUNT(shapes); i++) {
        float read[4];
        struct mapped_tensor mapped = { 0 };
        struct error err = { 0 };
        const bool was_read = safetensors_read(&file, read, "w", shapes[i][0], shapes[i][1], &err);
        REQUIRE(was_read != err.failed, "the result and the error disagree");
        if (safetensors_map(&file, &mapped, "w", shapes[i][0], shapes[i][1], 2,
                            &(struct error){ 0 }) &&
            was_read)
            REQUIRE(memcmp((void *)read, (void *)mapped.values, sizeof read) == 0,
                    "mapping gave other values");
        safetensors_unmap(&mapped);
    }
    safetensors_close(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_file(data, size); /* for the length itself */
    const uint8_t *end = memchr(data, '\n', size);
    const uint64_t length = end ? (uint64_t)(end - data) + 1 : size;
    struct char_list bytes = { 0 };
    struct error err = { 0 };
    if (char_list_append(&bytes, (const char *)&length, sizeof length, &err) &&
        char_list_append(&bytes, (const char *)data, size, &err))
        try_file(bytes.items, bytes.count);
    free(bytes.items);
    return 0;
}
