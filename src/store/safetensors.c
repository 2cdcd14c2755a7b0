#include "store/safetensors.h"

#include "base/memory.h"

#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

#define HEADER_LIMIT 100000000 /* bytes: the format's own */
#define AGAIN "download or copy it again"

static size_t json_size_at(const json_t *array, size_t index)
{
    return (size_t)json_integer_value(json_array_get(array, index));
}

/* Every tensor must lie in the file, used or not, so that a cut file is never half read. */
static bool check_offsets(const struct safetensors *file, struct error *err)
{
    const char *name;
    json_t *entry;
    json_object_foreach(file->header, name, entry)
    {
        const json_t *offsets = json_object_get(entry, "data_offsets");
        const size_t start = json_size_at(offsets, 0), end = json_size_at(offsets, 1);
        if (start > end || end > file->data_size)
            return error_set(err, ERROR_MODEL,
                             "%s: the file is cut short or damaged at tensor %s; " AGAIN,
                             file->path, name);
    }
    return true;
}

bool safetensors_open(struct safetensors *file, const char *path, struct error *err)
{
    struct stat status;
    *file = (struct safetensors){ .path = path, .file = fopen(path, "rb") };
    if (!file->file || fstat(fileno(file->file), &status) != 0)
        return error_set(err, ERROR_FILE, "%s: cannot open (%s); check the path", path,
                         strerror(errno));
    uint64_t length;
    if (fread(&length, sizeof length, 1, file->file) != 1 || length > HEADER_LIMIT ||
        sizeof length + length > (size_t)status.st_size)
        return error_set(err, ERROR_MODEL,
                         "%s: no safetensors header; the file is cut short or is only a Git LFS "
                         "pointer, so " AGAIN,
                         path);
    file->data_start = sizeof length + length;
    file->data_size = (size_t)status.st_size - file->data_start;

    struct arena arena = { 0 };
    char *text = arena_alloc(&arena, length, 1, err);
    json_error_t problem = { 0 };
    if (text && fread(text, 1, length, file->file) == length)
        file->header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem);
    arena_free(&arena);
    if (!json_is_object(file->header))
        return error_set(err, ERROR_MODEL, "%s: the header is damaged at byte %d (%s); " AGAIN,
                         path, problem.position, problem.text);
    return check_offsets(file, err);
}

bool safetensors_has(const struct safetensors *file, const char *name)
{
    return json_object_get(file->header, name) != NULL;
}

static float from_bf16(uint16_t half)
{
    const uint32_t bits = (uint32_t)half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float from_f16(uint16_t half)
{
    const int exponent = (half >> 10) & 31, fraction = half & 1023;
    float size = fraction ? NAN : INFINITY;
    if (exponent == 0)
        size = (float)fraction * 0x1p-24f;
    else if (exponent < 31)
        size = (float)(fraction + 1024) * 0x1p-25f * (float)(1 << exponent);
    return half >> 15 ? -size : size;
}

static bool check_shape(const struct safetensors *file, const json_t *shape, const char *name,
                        size_t rows, size_t cols, struct error *err)
{
    const size_t rank = rows ? 2 : 1;
    if (json_array_size(shape) == rank && json_size_at(shape, rank - 1) == cols &&
        (!rows || json_size_at(shape, 0) == rows))
        return true;
    char *found = json_dumps(shape, JSON_ENCODE_ANY), wanted[64];
    if (rows)
        snprintf(wanted, sizeof wanted, "[%zu, %zu]", rows, cols);
    else
        snprintf(wanted, sizeof wanted, "[%zu]", cols);
    error_set(err, ERROR_MODEL,
              "%s: tensor %s has shape %.60s, but config.json means %s; take both files from one "
              "model",
              file->path, name, found ? found : "none", wanted);
    free(found);
    return false;
}

bool safetensors_find(const struct safetensors *file, struct stored_tensor *tensor,
                      const char *name, size_t rows, size_t cols, struct error *err)
{
    const json_t *entry = json_object_get(file->header, name);
    if (!entry)
        return error_set(err, ERROR_MODEL, "%s: tensor %s is missing; give a complete model",
                         file->path, name);
    const char *type = json_string_value(json_object_get(entry, "dtype"));
    type = type ? type : "untyped";
    const bool f16 = !strcmp(type, "F16"), bf16 = !strcmp(type, "BF16");
    if (!f16 && !bf16 && strcmp(type, "F32") != 0)
        return error_set(err, ERROR_MODEL,
                         "%s: tensor %s is %s; save the model as F32, F16 or BF16", file->path,
                         name, type);
    if (!check_shape(file, json_object_get(entry, "shape"), name, rows, cols, err))
        return false;

    const json_t *offsets = json_object_get(entry, "data_offsets");
    const size_t start = json_size_at(offsets, 0);
    *tensor = (struct stored_tensor){
        file->path,          name, fileno(file->file), file->data_start + start, cols,
        f16 || bf16 ? 2 : 4, f16
    };
    return json_size_at(offsets, 1) - start == max_size(rows, 1) * cols * tensor->item_size ||
           error_set(err, ERROR_MODEL, "%s: tensor %s does not hold what its shape says; " AGAIN,
                     file->path, name);
}

bool stored_tensor_read(const struct stored_tensor *tensor, float *values, size_t first_row,
                        size_t count, struct error *err)
{
    const size_t n = count * tensor->cols, size = n * tensor->item_size;
    const size_t start = tensor->offset + first_row * tensor->cols * tensor->item_size;
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(tensor->descriptor, (char *)values + done, size - done, (off_t)(start + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return error_set(err, ERROR_MODEL, "%s: cannot read tensor %s; " AGAIN, tensor->path,
                             tensor->name);
        done += got > 0 ? (size_t)got : 0;
    }
    /* Widen in place, from the back. */
    for (size_t i = n; tensor->item_size == 2 && i-- > 0;) {
        uint16_t half;
        memcpy(&half, (const char *)values + i * sizeof half, sizeof half);
        values[i] = tensor->f16 ? from_f16(half) : from_bf16(half);
    }
    return true;
}

bool safetensors_read(const struct safetensors *file, float *values, const char *name, size_t rows,
                      size_t cols, struct error *err)
{
    struct stored_tensor tensor;
    return safetensors_find(file, &tensor, name, rows, cols, err) &&
           stored_tensor_read(&tensor, values, 0, max_size(rows, 1), err);
}

void safetensors_close(struct safetensors *file)
{
    if (file->file)
        fclose(file->file);
    json_decref(file->header);
    *file = (struct safetensors){ 0 };
}
