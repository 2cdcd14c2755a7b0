/* Reads a .safetensors file: a u64 length, a JSON header of that length, then the tensors. */
#pragma once

#include "base/json.h"

#include <stddef.h>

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

/* Where such a tensor lies, so that it can be read in parts while its file is open. */
struct stored_tensor {
    const char *path, *name;
    int descriptor;
    size_t offset, cols, item_size;
    bool f16;
};

bool safetensors_find(const struct safetensors *file, struct stored_tensor *tensor,
                      const char *name, size_t rows, size_t cols, struct error *err);
/* values: [count, cols]. */
bool stored_tensor_read(const struct stored_tensor *tensor, float *values, size_t first_row,
                        size_t count, struct error *err);

void safetensors_close(struct safetensors *file);
