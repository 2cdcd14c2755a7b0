/* Attributes and arrays in HDF5, with shapes checked and data checksummed. Each call returns false
 * on any failure and prints nothing; the caller knows what to say. No times are stored, so equal
 * contents give equal bytes. */
#pragma once

#include "base/names.h"

#include <hdf5.h>

#if !H5_VERSION_GE(1, 10, 7)
#error "exner needs HDF5 1.10.7 or later"
#endif

/* All use of HDF5 goes between these, even of its constants such as H5T_NATIVE_INT: it is not
 * thread-safe unless it was built to be. They also set aside the program's own handler of HDF5's
 * errors. They do not nest. */
void h5_enter(void);
void h5_leave(void);

/* Each gives a negative id on failure. */
hid_t h5_create(const char *path);
hid_t h5_open(const char *path);
hid_t h5_open_bytes(const void *bytes, size_t size);

/* Attributes of the root group. */
bool h5_write_text(hid_t file, const char *name, const char *text);
bool h5_write_number(hid_t file, const char *name, hid_t type, const void *number);
const char *h5_read_text(hid_t file, const char *name, struct arena *arena, struct error *err);
bool h5_read_number(hid_t file, const char *name, hid_t type, void *number);

bool h5_write_group(hid_t file, const char *name);

/* Datasets: [rows, cols], or [cols] if rows is 0. */
bool h5_write_floats(hid_t file, const char *name, const float *values, size_t rows, size_t cols);
bool h5_write_bf16(hid_t file, const char *name, const float *values, size_t rows, size_t cols,
                   struct error *err);
/* Reads either kind. */
bool h5_read_floats(hid_t file, const char *name, float *values, size_t rows, size_t cols);
/* Flat datasets of any length. An item has `size` bytes, and is one or more values of `type`. */
bool h5_write_list(hid_t file, const char *name, hid_t type, const void *items, size_t count,
                   size_t size);
void *h5_read_list(hid_t file, const char *name, hid_t type, size_t *count, size_t size,
                   struct arena *arena, struct error *err);
bool h5_write_strings(hid_t file, const char *name, const struct names *strings, struct error *err);
bool h5_read_strings(hid_t file, const char *name, struct names *strings, struct error *err);
