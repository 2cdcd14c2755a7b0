#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

static bool out_of_memory(size_t count, size_t size, struct error *err)
{
    return error_set(err, ERROR_MEMORY,
                     "out of memory (%.0f MiB more needed); use less input or a smaller model",
                     (double)count * (double)size / (1 << 20));
}

void *arena_alloc(struct arena *arena, size_t count, size_t size, struct error *err)
{
    struct arena_block *block = NULL;
    if (count <= SIZE_MAX / 2 / size)
        block = calloc(1, sizeof *block + count * size);
    if (!block) {
        out_of_memory(count, size, err);
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size,
                 struct error *err)
{
    void *copy = arena_alloc(arena, count, size, err);
    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

char *arena_string(struct arena *arena, const char *text, size_t length, struct error *err)
{
    char *copy = arena_alloc(arena, length + 1, 1, err);
    if (copy && length > 0)
        memcpy(copy, text, length);
    return copy;
}

char *arena_format(struct arena *arena, struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_alloc(arena, size, 1, err);
    if (text) {
        va_start(args, format);
        vsnprintf(text, size, format, args);
        va_end(args);
    }
    return text;
}

void arena_free(struct arena *arena)
{
    struct arena_block *block = arena->blocks;
    arena->blocks = NULL; /* first, since an object may keep its arena in one of these blocks */
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}

bool list_grow(void *items_address, size_t *capacity, size_t needed, size_t size, struct error *err)
{
    if (needed <= *capacity)
        return true;
    const size_t larger = max_size(needed, 2 * *capacity + 8);
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = reallocarray(items, larger, size);
    if (!items)
        return out_of_memory(larger, size, err);
    memcpy(items_address, &items, sizeof items);
    *capacity = larger;
    return true;
}

bool char_list_append(struct char_list *list, const char *bytes, size_t length, struct error *err)
{
    if (!list_reserve(list, list->count + length + 1, err))
        return false;
    memcpy(list->items + list->count, bytes, length);
    list->count += length;
    list->items[list->count] = '\0';
    return true;
}
