#include "store/lazy_rows.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t bytes_of(const struct lazy_rows *table)
{
    return table->rows * table->stored.cols * sizeof *table->values;
}

bool lazy_rows_open(struct lazy_rows *table, struct stored_tensor stored, size_t rows,
                    struct error *err)
{
    *table =
        (struct lazy_rows){ .rows = rows, .stored = stored, .lock = PTHREAD_MUTEX_INITIALIZER };
    void *values = mmap(NULL, bytes_of(table), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (values == MAP_FAILED)
        return error_out_of_memory(err);
    madvise(values, bytes_of(table), MADV_NOHUGEPAGE); /* or each row would cost megabytes */
    table->values = values;
    table->stored.descriptor = fcntl(stored.descriptor, F_DUPFD_CLOEXEC, 0);
    if (fstat(table->stored.descriptor, &table->status) != 0)
        return error_set(err, ERROR_FILE, "%s: cannot keep it open (%s); raise `ulimit -n`",
                         stored.path, strerror(errno));
    table->stored.path = arena_format(&table->arena, err, "%s", stored.path);
    table->stored.name = arena_format(&table->arena, err, "%s", stored.name);
    table->present = arena_alloc(&table->arena, rows, sizeof *table->present, err);
    return !err->failed;
}

void lazy_rows_set(struct lazy_rows *table, size_t row, const float *values)
{
    const size_t cols = table->stored.cols;
    memcpy(table->values + row * cols, values, cols * sizeof *values);
    table->present[row] = true;
}

static bool is_unchanged(const struct lazy_rows *table)
{
    const struct stat *then = &table->status;
    struct stat now;
    return fstat(table->stored.descriptor, &now) == 0 && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

/* A row counts only if the file was still the same after it was read. */
static bool read_row(struct lazy_rows *table, size_t row, struct error *err)
{
    struct error own = { 0 };
    stored_tensor_read(&table->stored, table->values + row * table->stored.cols, row, 1, &own);
    if (!is_unchanged(table))
        return error_set(err, ERROR_MODEL,
                         "%s was written over while in use; " BY_FRONT_END("run the command again",
                                                                           "open the model again"),
                         table->stored.path);
    error_merge(err, &own);
    return table->present[row] = !own.failed;
}

bool lazy_rows_need(struct lazy_rows *table, const uint32_t *rows, size_t count, struct error *err)
{
    bool ok = true;
    pthread_mutex_lock(&table->lock);
    for (size_t i = 0; ok && i < count; i++)
        ok = table->present[rows[i]] || read_row(table, rows[i], err);
    pthread_mutex_unlock(&table->lock);
    return ok;
}

void lazy_rows_close(struct lazy_rows *table)
{
    if (table->values) {
        munmap(table->values, bytes_of(table));
        if (table->stored.descriptor >= 0)
            close(table->stored.descriptor);
    }
    arena_free(&table->arena);
    *table = (struct lazy_rows){ 0 };
}
