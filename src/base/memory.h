/* Checked allocation. An arena owns many blocks and frees them together. */
#pragma once

#include "base/error.h"

#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* How many parts of that size cover n things. */
static inline size_t count_parts(size_t n, size_t part)
{
    return (n + part - 1) / part;
}

/* Where part i starts, when n things are cut into parts that differ by one at most. */
static inline size_t part_start(size_t n, size_t parts, size_t i)
{
    return i * (n / parts) + min_size(i, n % parts);
}

/* Start from { 0 }. */
struct arena {
    struct arena_block *blocks;
};

/* `count` zeroed items that live until arena_free(). On failure: NULL, and err says why. */
void *arena_alloc(struct arena *arena, size_t count, size_t size, struct error *err);
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size,
                 struct error *err);
/* A NUL-terminated copy of `length` bytes. */
char *arena_string(struct arena *arena, const char *text, size_t length, struct error *err);
char *arena_format(struct arena *arena, struct error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void arena_free(struct arena *arena);

/* An array that grows. Start from { 0 }; release with free(list.items). */
#define LIST(type)                                                                                 \
    {                                                                                              \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `needed` items in all. False if memory ran out; the list is then as it was. */
#define list_reserve(list, needed, err)                                                            \
    list_grow(&(list)->items, &(list)->capacity, (needed), sizeof *(list)->items, (err))

#define list_push(list, item, err)                                                                 \
    (list_reserve(list, (list)->count + 1, err) && ((list)->items[(list)->count++] = (item), true))

bool list_grow(void *items_address, size_t *capacity, size_t needed, size_t size,
               struct error *err);

struct char_list LIST(char);
struct float_list LIST(float);
struct size_list LIST(size_t);
struct text_list LIST(const char *);

/* Appends bytes and keeps the list NUL-terminated. */
bool char_list_append(struct char_list *list, const char *bytes, size_t length, struct error *err);
