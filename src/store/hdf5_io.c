#include "store/hdf5_io.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define CHUNK_ITEMS ((size_t)1 << 19)
#define STRING_LIMIT ((size_t)1 << 24) /* bytes in a string, and strings in a list */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static H5E_auto2_t callers_handler;
static void *callers_data;

void h5_enter(void)
{
    pthread_mutex_lock(&lock);
    H5Eget_auto2(H5E_DEFAULT, &callers_handler, &callers_data);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

void h5_leave(void)
{
    H5Eset_auto2(H5E_DEFAULT, callers_handler, callers_data);
    pthread_mutex_unlock(&lock);
}

/* HDF5 calls fail harmlessly on a negative id, so only the last call of a chain needs a check. */
static void release(hid_t id)
{
    if (id >= 0)
        H5Idec_ref(id);
}

static hid_t access_settings(void)
{
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The 1.10 format has checksums on all metadata. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    /* Files are never changed in place, and locks fail on some network file systems. */
    H5Pset_file_locking(access, false, true);
    return access;
}

hid_t h5_create(const char *path)
{
    const hid_t access = access_settings(), creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_obj_track_times(creation, false);
    const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    release(creation);
    release(access);
    return file;
}

hid_t h5_open(const char *path)
{
    const hid_t access = access_settings(), file = H5Fopen(path, H5F_ACC_RDONLY, access);
    release(access);
    return file;
}

hid_t h5_open_bytes(const void *bytes, size_t size)
{
    static unsigned n_opened; /* HDF5 would share open files that have one name */
    char name[48];
    snprintf(name, sizeof name, "/dev/null/exner-%u", n_opened++);
    const hid_t access = access_settings();
    H5Pset_fapl_core(access, size, false);
    const hid_t file = H5Pset_file_image(access, (void *)bytes, size) >= 0
                           ? H5Fopen(name, H5F_ACC_RDONLY, access)
                           : H5I_INVALID_HID;
    release(access);
    return file;
}

/* Fixed-length, since variable-length strings lie outside every checksum. */
static hid_t string_type(size_t size)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

/* The room that a stored string needs with its NUL, or 0 if it is no fixed-length string. */
static size_t string_size(hid_t type)
{
    const bool fixed = H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0;
    const size_t size = fixed && H5Tget_size(type) < STRING_LIMIT ? H5Tget_size(type) + 1 : 0;
    release(type);
    return size;
}

static hssize_t count_items(hid_t space)
{
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    release(space);
    return count;
}

bool h5_write_number(hid_t file, const char *name, hid_t type, const void *number)
{
    const hid_t space = H5Screate(H5S_SCALAR);
    const hid_t attribute = H5Acreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool ok = H5Awrite(attribute, type, number) >= 0;
    release(space);
    return H5Aclose(attribute) >= 0 && ok;
}

bool h5_write_text(hid_t file, const char *name, const char *text)
{
    const hid_t type = string_type(strlen(text) + 1);
    const bool ok = h5_write_number(file, name, type, text);
    release(type);
    return ok;
}

bool h5_read_number(hid_t file, const char *name, hid_t type, void *number)
{
    const hid_t attribute = H5Aopen(file, name, H5P_DEFAULT);
    const bool ok =
        count_items(H5Aget_space(attribute)) == 1 && H5Aread(attribute, type, number) >= 0;
    release(attribute);
    return ok;
}

const char *h5_read_text(hid_t file, const char *name, struct arena *arena, struct error *err)
{
    const hid_t attribute = H5Aopen(file, name, H5P_DEFAULT);
    const size_t size = string_size(H5Aget_type(attribute));
    release(attribute);
    char *text = size ? arena_alloc(arena, size, 1, err) : NULL;
    if (!text)
        return NULL;
    const hid_t type = string_type(size);
    const bool ok = h5_read_number(file, name, type, text);
    release(type);
    return ok ? text : NULL;
}

bool h5_write_group(hid_t file, const char *name)
{
    const hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_obj_track_times(creation, false);
    const hid_t group = H5Gcreate2(file, name, H5P_DEFAULT, creation, H5P_DEFAULT);
    release(creation);
    return H5Gclose(group) >= 0;
}

static bool write_array(hid_t file, const char *name, hid_t type, const void *items, size_t rows,
                        size_t cols)
{
    /* Checksums need chunks. Equal ones waste the least of the last. */
    const int rank = rows ? 2 : 1;
    const hsize_t shape[] = { rows ? rows : cols, cols };
    const size_t n_chunks = max_size(rows, 1) * cols / CHUNK_ITEMS + 1;
    const hsize_t chunk[] = { (shape[0] + n_chunks - 1) / n_chunks, cols };
    const hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    if (shape[0] > 0) {
        H5Pset_chunk(layout, rank, chunk);
        H5Pset_fletcher32(layout);
    }
    H5Pset_obj_track_times(layout, false);
    const hid_t space = H5Screate_simple(rank, shape, NULL);
    const hid_t set = H5Dcreate2(file, name, type, space, H5P_DEFAULT, layout, H5P_DEFAULT);
    const bool ok = H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, items) >= 0;
    release(space);
    release(layout);
    return H5Dclose(set) >= 0 && ok;
}

bool h5_write_floats(hid_t file, const char *name, const float *values, size_t rows, size_t cols)
{
    return write_array(file, name, H5T_NATIVE_FLOAT, values, rows, cols);
}

/* The upper half of a float. HDF5 could convert it, but only a bit at a time. */
static hid_t bf16_type(void)
{
    const hid_t type = H5Tcopy(H5T_NATIVE_FLOAT);
    H5Tset_fields(type, 15, 7, 8, 0, 7);
    H5Tset_precision(type, 16);
    H5Tset_size(type, 2);
    return type;
}

bool h5_write_bf16(hid_t file, const char *name, const float *values, size_t rows, size_t cols,
                   struct error *err)
{
    struct arena arena = { 0 };
    const size_t n = max_size(rows, 1) * cols;
    uint16_t *halves = arena_alloc(&arena, n, sizeof *halves, err);
    for (size_t i = 0; halves && i < n; i++) {
        uint32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        halves[i] = (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16); /* ties go to even */
    }
    const hid_t type = bf16_type();
    const bool ok = halves && write_array(file, name, type, halves, rows, cols);
    release(type);
    arena_free(&arena);
    return ok;
}

static bool read_values(hid_t set, float *values, size_t n)
{
    const hid_t stored = H5Dget_type(set), bf16 = bf16_type();
    const bool halves = H5Tequal(stored, bf16) > 0;
    const bool ok =
        H5Dread(set, halves ? bf16 : H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    for (size_t i = ok && halves ? n : 0; i-- > 0;) { /* in place, so from the end */
        uint16_t half;
        memcpy(&half, (const char *)values + i * sizeof half, sizeof half);
        memcpy(values + i, &(uint32_t){ (uint32_t)half << 16 }, sizeof *values);
    }
    release(stored);
    release(bf16);
    return ok;
}

bool h5_read_floats(hid_t file, const char *name, float *values, size_t rows, size_t cols)
{
    const hid_t set = H5Dopen2(file, name, H5P_DEFAULT), space = H5Dget_space(set);
    const int rank = rows ? 2 : 1;
    hsize_t shape[2];
    const bool ok = H5Sget_simple_extent_ndims(space) == rank &&
                    H5Sget_simple_extent_dims(space, shape, NULL) == rank &&
                    shape[rank - 1] == cols && (!rows || shape[0] == rows) &&
                    read_values(set, values, max_size(rows, 1) * cols);
    release(space);
    release(set);
    return ok;
}

bool h5_write_list(hid_t file, const char *name, hid_t type, const void *items, size_t count,
                   size_t size)
{
    return write_array(file, name, type, items, 0, count * (size / H5Tget_size(type)));
}

void *h5_read_list(hid_t file, const char *name, hid_t type, size_t *count, size_t size,
                   struct arena *arena, struct error *err)
{
    const hid_t set = H5Dopen2(file, name, H5P_DEFAULT);
    const hssize_t n_values = count_items(H5Dget_space(set));
    const size_t per_item = size / H5Tget_size(type);
    *count = (size_t)n_values / per_item;
    void *items = n_values >= 0 && (size_t)n_values % per_item == 0
                      ? arena_alloc(arena, *count, size, err)
                      : NULL;
    const bool ok = items && H5Dread(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, items) >= 0;
    release(set);
    return ok ? items : NULL;
}

bool h5_write_strings(hid_t file, const char *name, const struct names *strings, struct error *err)
{
    size_t size = 1;
    for (size_t i = 0; i < strings->count; i++)
        size = max_size(size, strlen(strings->items[i]) + 1);
    struct arena arena = { 0 };
    char *table = arena_alloc(&arena, strings->count, size, err);
    for (size_t i = 0; table && i < strings->count; i++)
        memcpy(table + i * size, strings->items[i], strlen(strings->items[i]) + 1);
    const hid_t type = string_type(size);
    const bool ok = table && write_array(file, name, type, table, 0, strings->count);
    release(type);
    arena_free(&arena);
    return ok;
}

bool h5_read_strings(hid_t file, const char *name, struct names *strings, struct error *err)
{
    const hid_t set = H5Dopen2(file, name, H5P_DEFAULT);
    const size_t size = string_size(H5Dget_type(set));
    const size_t count = (size_t)count_items(H5Dget_space(set));
    struct arena arena = { 0 };
    char *table = size && count < STRING_LIMIT ? arena_alloc(&arena, count, size, err) : NULL;
    const hid_t type = string_type(size);
    bool ok = table && H5Dread(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, table) >= 0;
    for (size_t i = 0; ok && i < count; i++)
        ok = names_append(strings, table + i * size, strlen(table + i * size), err) != NOT_FOUND;
    arena_free(&arena);
    release(type);
    release(set);
    return ok;
}
