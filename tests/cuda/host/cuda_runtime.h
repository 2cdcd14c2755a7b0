/* As much of CUDA's language and runtime as src/nn/cuda uses. See host_gpu.h. */
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <strings.h>

#define CUDART_VERSION 13000

#define __global__
#define __device__
#define __launch_bounds__(...)
#define __shared__ static /* one block runs at a time */
#define __syncthreads() host::barrier(__FILE__, __LINE__)
#define __ffs ffs

struct dim3 {
    unsigned x, y;
    dim3(unsigned x = 1, unsigned y = 1) : x(x), y(y)
    {
    }
};

extern dim3 threadIdx, blockIdx;

enum cudaError_t {
    cudaSuccess,
    cudaErrorMemoryAllocation,
    cudaErrorInsufficientDriver,
    cudaErrorNoDevice,
    cudaErrorNoKernelImageForDevice,
    cudaErrorUnsupportedPtxVersion,
    cudaErrorInvalidConfiguration,
    cudaErrorLaunchFailure,
    cudaErrorUnknown,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum {
    cudaStreamNonBlocking,
    cudaEventDisableTiming,
    cudaMemPoolAttrReleaseThreshold,
    cudaMemAllocationTypePinned,
    cudaMemLocationTypeDevice,
    cudaStreamCaptureModeThreadLocal
};

using cudaStream_t = struct host_stream *;
using cudaEvent_t = struct host_event *;
using cudaMemPool_t = struct host_pool *;
using cudaGraph_t = struct host_graph *;
using cudaGraphExec_t = struct host_graph *;

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

struct cudaMemPoolProps {
    int allocType;
    struct {
        int type, id;
    } location;
};

struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem;
    int major, minor, multiProcessorCount, memoryPoolsSupported;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    cudaStream_t stream;
};

const char *cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetLastError();
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *gpu, int device);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph,
                                          unsigned flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph);
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *kind);
cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, int attribute, void *value);
cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total);
cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream);
cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream);
cudaError_t cudaMallocHost(void **memory, size_t bytes);
cudaError_t cudaFreeHost(void *memory);
cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);

namespace host
{

void require(bool condition, const char *what);
void require_device(const void *memory, size_t bytes);
void refuse_host_pointers(const void *argument, size_t bytes);
void enqueue_kernel(cudaStream_t stream, std::function<void()> kernel);
cudaError_t launch(const cudaLaunchConfig_t &config, const std::function<void()> &thread);

/* fibers.cpp */
void run_grid(dim3 grid, unsigned threads, const std::function<void()> &thread);
void barrier(const char *file, int line);
/* Waits for the warp. Returns what each of its lanes gave. */
const uint32_t *exchange(unsigned mask, uint32_t value);

template <typename T> void check_argument([[maybe_unused]] T argument)
{
#if __has_builtin(__builtin_clear_padding) /* stale bytes there could pass for a pointer */
    __builtin_clear_padding(&argument);
    refuse_host_pointers(&argument, sizeof argument);
#endif
}

} // namespace host

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               Arguments... arguments)
{
    (host::check_argument<Parameters>(arguments), ...);
    return host::launch(*config, [=] { kernel(arguments...); });
}

template <typename T> T __shfl_sync(unsigned mask, T value, int from_lane)
{
    static_assert(sizeof value == sizeof(uint32_t));
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    memcpy(&value, host::exchange(mask, bits) + from_lane % 32, sizeof value);
    return value;
}

template <typename T> T __shfl_xor_sync(unsigned mask, T value, int distance)
{
    return __shfl_sync(mask, value, (int)threadIdx.x % 32 ^ distance);
}

inline unsigned __ballot_sync(unsigned mask, bool vote)
{
    const uint32_t *votes = host::exchange(mask, vote);
    unsigned bits = 0;
    for (unsigned lane = 0; lane < 32; lane++)
        bits |= votes[lane] << lane;
    return bits;
}
