/* Reads a .safetensors file: a u64 length, a JSON header of that length, then the tensors. */
#pragma once

#include "base/json.h"

#include <stddef.h>
#include <sys/stat.h>

/* Start from { 0 }. */
struct safetensors {
    const char *path;
    FILE *file;
    json_t *header;
    size_t data_start, data_size;
};

/* `path` must outlive the file. Call safetensors_close() whatever this returns. */
bool safetensors_open(struct safetensors *file, const char *path, struct error *err);
bool safetensors_has(const struct safetensors *file, const char *name);
/* Reads an F32, F16 or BF16 tensor as floats. It must be [rows, cols], or [cols] if rows is 0. */
bool safetensors_read(const struct safetensors *file, float *values, const char *name, size_t rows,
                      size_t cols, struct error *err);

/* A tensor in memory of its own. Start from { 0 }. */
struct mapped_tensor {
    float *values;
    void *start;
    size_t size;
    int descriptor; /* of the file behind it, or -1 */
    struct stat status;
};

/* The same as safetensors_read(), but an aligned F32 tensor is not copied: its pages come from the
 * file as they are used. The values may be changed, and have room for `spare` more after them. They
 * outlast the file's closing. Call safetensors_unmap() whatever this returns. */
bool safetensors_map(const struct safetensors *file, struct mapped_tensor *tensor, const char *name,
                     size_t rows, size_t cols, size_t spare, struct error *err);
/* False once its file has been written to, when the values may have changed or be gone. */
bool safetensors_unchanged(const struct mapped_tensor *tensor);
void safetensors_unmap(struct mapped_tensor *tensor);

void safetensors_close(struct safetensors *file);
