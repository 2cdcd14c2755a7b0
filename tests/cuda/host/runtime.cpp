/* The stand-in GPU's stream and memory. */
#include "cuda_runtime.h"

extern "C" {
#include "host_gpu.h"
}

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <sys/mman.h>

/* Unwritten memory, and that between allocations, is NaN as floats and out of range as indices. */
constexpr unsigned char POISON = 0xff;
constexpr size_t REGION_BYTES = (size_t)4 << 30, GAP = 4096, ALIGNMENT = 256;

struct host_gpu host_gpu = {
    .driver_version = CUDART_VERSION,
    .count = 1,
    .major = 9,
    .has_pools = true,
    .has_code = true,
    .memory_limit = REGION_BYTES / 2,
    .fault_after = SIZE_MAX,
    .reversed = getenv("EXNER_FIBERS") && strcmp(getenv("EXNER_FIBERS"), "reversed") == 0,
    .skipped_barrier = SIZE_MAX,
    .n_barriers = 0,
    .n_waits = 0,
    .memory_used = 0,
};

struct host_stream {
};
struct host_event {
    size_t position; /* in the queue, counting what has run */
};

static std::deque<std::function<void()>> queue; /* of all streams */
static size_t n_done;
static cudaError_t fault;
static char *const region = (char *)mmap(nullptr, REGION_BYTES, PROT_NONE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
static std::map<const char *, size_t> allocations, pinned;

void host::require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "host GPU: it is not so that %s\n", what);
    abort();
}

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

void host::enqueue(cudaStream_t stream, std::function<void()> work)
{
    require(stream != nullptr, "work goes to our own stream");
    queue.push_back(std::move(work));
}

static cudaError_t wait_for(size_t position)
{
    if (n_done >= position)
        return fault;
    host_gpu.n_waits++;
    mprotect(region, REGION_BYTES, PROT_READ | PROT_WRITE);
    for (; n_done < position; n_done++, queue.pop_front())
        if (fault == cudaSuccess)
            queue.front()();
    mprotect(region, REGION_BYTES, PROT_NONE);
    return fault;
}

cudaError_t host::launch(const cudaLaunchConfig_t &config, const std::function<void()> &thread)
{
    const dim3 grid = config.gridDim;
    const unsigned threads = config.blockDim.x;
    if (!host_gpu.has_code)
        return cudaErrorNoKernelImageForDevice;
    if (grid.x == 0 || grid.x > INT32_MAX || grid.y == 0 || grid.y > 65535 || threads > 1024)
        return cudaErrorInvalidConfiguration;
    enqueue(config.stream, [=] {
        if (host_gpu.fault_after-- == 0)
            fault = cudaErrorLaunchFailure;
        else
            run_grid(grid, threads, thread);
    });
    return fault;
}

void host_gpu_reset(void)
{
    wait_for(n_done + queue.size());
    fault = cudaSuccess;
    allocations.clear();
    host_gpu.memory_used = 0;
}

const char *cudaGetErrorString(cudaError_t status)
{
    return status == cudaErrorLaunchFailure            ? "unspecified launch failure"
           : status == cudaErrorNoKernelImageForDevice ? "no kernel image is available"
                                                       : "another error";
}

cudaError_t cudaGetLastError()
{
    return fault;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = host_gpu.driver_version;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = host_gpu.count;
    return host_gpu.driver_version < CUDART_VERSION ? cudaErrorInsufficientDriver
           : host_gpu.count == 0                    ? cudaErrorNoDevice
                                                    : cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    host_gpu.chosen = device;
    return device < host_gpu.count ? cudaSuccess : cudaErrorUnknown;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *gpu, int)
{
    *gpu = { "Host stand-in", host_gpu.memory_limit, host_gpu.major, 0, host_gpu.has_pools };
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    *stream = new host_stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t)
{
    return wait_for(n_done + queue.size());
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned)
{
    *event = new host_event{};
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t)
{
    event->position = n_done + queue.size();
    return fault;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return wait_for(event->position);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    delete event;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int)
{
    *pool = region;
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

cudaError_t cudaMallocAsync(void **memory, size_t bytes, cudaStream_t stream)
{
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
    host::enqueue(stream, [=] { memset(at - GAP, POISON, bytes + 2 * GAP); });
    *memory = at;
    return cudaSuccess;
}

cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream)
{
    host::require(allocations.count((char *)memory) == 1, "memory is released once");
    const size_t bytes = allocations.extract((char *)memory).mapped();
    host_gpu.memory_used -= bytes;
    host::enqueue(stream, [=] {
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
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory)
{
    pinned.erase((char *)memory);
    delete[](char *) memory;
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream)
{
    host::require_device(memory, bytes);
    host::enqueue(stream, [=] { memset(memory, byte, bytes); });
    return fault;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    const bool up = kind == cudaMemcpyHostToDevice;
    host::require_device(up ? to : from, bytes);
    host::require(!up || holds(pinned, from, bytes),
                  "uploads are from pinned memory, or they may wait");
    host::enqueue(stream, [=] { memcpy(to, from, bytes); });
    return fault;
}
