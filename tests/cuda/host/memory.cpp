/* The stand-in GPU's memory. It has no default pool, which is the program's and not ours. */
#include "stand_in.h"

#include <algorithm>
#include <map>
#include <sys/mman.h>

using host::fault;

/* Unwritten memory, and that between allocations, is NaN as floats and out of range as indices. */
constexpr unsigned char POISON = 0xff;
constexpr size_t REGION_BYTES = (size_t)128 << 30, GAP = 4096, ALIGNMENT = 256;

static char *const region = (char *)mmap(nullptr, REGION_BYTES, PROT_NONE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
static std::map<const char *, size_t> allocations, pinned;

static bool holds(const std::map<const char *, size_t> &blocks, const void *memory, size_t bytes)
{
    auto block = blocks.upper_bound((const char *)memory);
    if (block == blocks.begin())
        return false;
    --block;
    return (const char *)memory + bytes <= block->first + block->second;
}

void host::require_device(const void *memory, size_t bytes)
{
    require(holds(allocations, memory, bytes), "an array lies in one device allocation");
}

/* A word that is the address of mapped memory is taken for a pointer. */
void host::refuse_host_pointers(const void *argument, size_t bytes)
{
    for (size_t at = 0; at + sizeof(char *) <= bytes; at += sizeof(char *)) {
        char *word;
        unsigned char unused;
        memcpy(&word, (const char *)argument + at, sizeof word);
        const bool mapped = mincore(word - (uintptr_t)word % 4096, 1, &unused) == 0;
        require(!mapped || (uintptr_t)word >> 32 == 0 || holds(allocations, word, 0),
                "a kernel's pointers are all to device allocations");
    }
}

void host::expose_memory(bool exposed)
{
    mprotect(region, REGION_BYTES, exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void host::forget_allocations()
{
    allocations.clear();
    host_gpu.memory_used = 0;
}

struct host_pool {
    int gpu;
};

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *kind)
{
    *pool = new host_pool{ kind->location.id };
    host_gpu.n_objects++;
    return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool)
{
    delete pool;
    host_gpu.n_objects--;
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void *)
{
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total)
{
    *total = host_gpu.memory_limit;
    *free_bytes = *total - host_gpu.memory_used;
    return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream)
{
    host::require(pool->gpu == host::gpu_of(stream), "a pool is of its stream's GPU");
    if (bytes > host_gpu.memory_limit - host_gpu.memory_used)
        return cudaErrorMemoryAllocation;
    char *at = region + GAP; /* the first hole that it fits in */
    for (const auto &[start, size] : allocations) {
        if (at + bytes + 2 * GAP <= start)
            break;
        at = (char *)start + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + 2 * GAP;
    }
    allocations[at] = bytes;
    host_gpu.memory_used += bytes;
    host::enqueue(stream, [=] {
        if (!host_gpu.only_counts)
            memset(at - GAP, POISON, bytes + 2 * GAP);
    });
    *memory = at;
    return cudaSuccess;
}

cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream)
{
    host::require(allocations.count((char *)memory) == 1, "memory is released once");
    const size_t bytes = allocations.extract((char *)memory).mapped();
    host_gpu.memory_used -= bytes;
    host::enqueue(stream, [=] {
        if (host_gpu.only_counts)
            return;
        unsigned char *at = (unsigned char *)memory;
        const auto untouched =
            std::count(at - GAP, at, POISON) + std::count(at + bytes, at + bytes + GAP, POISON);
        host::require(untouched == 2 * GAP, "kernels write only inside their arrays");
        memset(at, POISON, bytes);
    });
    return fault;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes)
{
    *memory = new char[bytes];
    pinned[(char *)*memory] = bytes;
    host_gpu.n_objects++;
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory)
{
    host_gpu.n_objects -= pinned.erase((char *)memory);
    delete[](char *) memory;
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream)
{
    host::require_device(memory, bytes);
    host::enqueue_kernel(stream, [=] { memset(memory, byte, bytes); });
    return fault;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    const bool up = kind == cudaMemcpyHostToDevice, down = kind == cudaMemcpyDeviceToHost;
    host::require(holds(up ? pinned : allocations, from, bytes) &&
                      holds(down ? pinned : allocations, to, bytes),
                  "a copy is between device and pinned memory, or it may wait");
    host_gpu.counts.copies++;
    host_gpu.counts.bytes_up += up ? bytes : 0;
    host_gpu.counts.bytes_down += down ? bytes : 0;
    host::enqueue(stream, [=] {
        if (!host_gpu.only_counts)
            memcpy(to, from, bytes);
        else if (down)
            memset(to, 0, bytes);
    });
    return fault;
}
