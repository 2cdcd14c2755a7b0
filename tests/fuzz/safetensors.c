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
        float read[4], row[4];
        struct stored_tensor stored;
        struct error err = { 0 };
        const size_t rows = shapes[i][0], cols = shapes[i][1], last = max_size(rows, 1) - 1;
        const bool was_read = safetensors_read(&file, read, "w", rows, cols, &err);
        REQUIRE(was_read != err.failed, "the result and the error disagree");
        REQUIRE(!was_read ||
                    (safetensors_find(&file, &stored, "w", rows, cols, &err) &&
                     stored_tensor_read(&stored, row, last, 1, &err) &&
                     memcmp((void *)row, (void *)(read + last * cols), cols * sizeof *row) == 0),
                "one row is not that of the whole");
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
