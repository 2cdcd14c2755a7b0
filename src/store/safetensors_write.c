#include "store/safetensors_write.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/outfile.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ALIGNMENT 8 /* of the data; spaces after the header make it up */

static size_t byte_size(const struct named_tensor *tensor)
{
    return max_size(tensor->rows, 1) * tensor->cols * sizeof *tensor->values;
}

/* The caller frees it. NULL if memory ran out. */
static char *header_text(const struct named_tensor *tensors, size_t count)
{
    json_t *header = json_pack("{s{ss}}", "__metadata__", "format", "pt");
    json_int_t start = 0;
    for (const struct named_tensor *t = tensors; t < tensors + count; t++) {
        const json_int_t rows = (json_int_t)t->rows, cols = (json_int_t)t->cols;
        const json_int_t end = start + (json_int_t)byte_size(t);
        json_t *shape = rows ? json_pack("[II]", rows, cols) : json_pack("[I]", cols);
        json_put(
            &header, t->name,
            json_pack("{ss so s[II]}", "dtype", "F32", "shape", shape, "data_offsets", start, end));
        start = end;
    }
    char *text = json_dumps(header, JSON_COMPACT);
    json_decref(header);
    return text;
}

bool safetensors_write(const char *path, const struct named_tensor *tensors, size_t count,
                       struct error *err)
{
    char *header = header_text(tensors, count);
    if (!header)
        return error_set(err, ERROR_MEMORY,
                         "%s: out of memory while saving; free some and try again", path);
    struct outfile file;
    if (outfile_begin(&file, path, err)) {
        const uint64_t length = (strlen(header) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        fwrite(&length, sizeof length, 1, file.stream);
        fprintf(file.stream, "%-*s", (int)length, header);
        for (size_t i = 0; i < count && !ferror(file.stream); i++)
            fwrite(tensors[i].values, byte_size(&tensors[i]), 1, file.stream);
        outfile_finish(&file, err);
    }
    free(header);
    return !err->failed;
}
