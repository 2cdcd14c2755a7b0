/* A matrix whose rows are read from its file when they are first needed. A text uses few of a large
 * vocabulary's rows, and only those take time and memory. */
#pragma once

#include "base/memory.h"
#include "store/safetensors.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/stat.h>

/* Start from { 0 }. It must not move. */
struct lazy_rows {
    float *values; /* [rows, cols]; a row is zero until it is needed */
    size_t rows;
    bool *present;
    struct stored_tensor stored;
    struct stat status; /* of the file, at the start */
    pthread_mutex_t lock;
    struct arena arena;
};

/* It outlasts the file's closing. Rows past the stored ones must be set. Call lazy_rows_close()
 * whatever this returns. */
bool lazy_rows_open(struct lazy_rows *table, struct stored_tensor stored, size_t rows,
                    struct error *err);
void lazy_rows_set(struct lazy_rows *table, size_t row, const float *values);
/* Any thread may ask, and then read those rows. It fails if the file has changed under it. */
bool lazy_rows_need(struct lazy_rows *table, const uint32_t *rows, size_t count, struct error *err);
void lazy_rows_close(struct lazy_rows *table);
