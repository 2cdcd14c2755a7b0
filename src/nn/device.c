#include "nn/device.h"

#include <stdlib.h>

bool device_download(const struct device *dev, void *to_host, const void *from, size_t bytes,
                     struct error *err)
{
    return dev->wait(dev, dev->fetch(dev, to_host, from, bytes), err);
}

uint64_t device_last_fetch(const struct device *dev)
{
    return dev->fetch(dev, NULL, NULL, 0);
}

void dots_forward(const struct device *dev, float *dots, const float *a, const float *b, size_t n,
                  size_t m, size_t dim)
{
    dev->gemm(dev, dots, a, b, (struct gemm){ n, m, dim, .transpose_b = true });
}

void dots_backward(const struct device *dev, float *da, float *db, const float *d_dots,
                   const float *a, const float *b, size_t n, size_t m, size_t dim)
{
    dev->gemm(dev, da, d_dots, b, (struct gemm){ .m = n, .n = dim, .k = m });
    dev->gemm(dev, db, d_dots, a, (struct gemm){ m, dim, n, .transpose_a = true });
}

void *device_alloc(struct device_arena *arena, size_t count, size_t size, struct error *err)
{
    if (!list_reserve(arena, arena->count + 1, err))
        return NULL;
    const size_t bytes = count <= SIZE_MAX / 2 / size ? count * size : SIZE_MAX / 2;
    void *memory = arena->dev->alloc(arena->dev, bytes, err);
    if (memory)
        arena->items[arena->count++] = memory;
    return memory;
}

float *device_floats(struct device_arena *arena, size_t count, struct error *err)
{
    return device_alloc(arena, count, sizeof(float), err);
}

void *device_copy(struct device_arena *arena, const void *host, size_t count, size_t size,
                  struct error *err)
{
    void *memory = err->failed ? NULL : device_alloc(arena, count, size, err);
    if (memory)
        arena->dev->upload(arena->dev, memory, host, count * size);
    return memory;
}

void device_arena_free(struct device_arena *arena)
{
    for (size_t i = 0; i < arena->count; i++)
        arena->dev->release(arena->dev, arena->items[i]);
    free(arena->items);
    *arena = (struct device_arena){ .dev = arena->dev };
}
