/* The stand-in GPUs: what they say of themselves, and which is a thread's own. */
#include "cuda.h"
#include "stand_in.h"

#include <cstdio>
#include <cstdlib>

static bool is_set_to(const char *variable, const char *value)
{
    const char *given = getenv(variable);
    return given && strcmp(given, value) == 0;
}

static const bool counting = is_set_to("EXNER_STAND_IN", "count");

struct host_gpu host_gpu = {
    .driver_version = CUDART_VERSION,
    .count = 1,
    .major = 9,
    .n_processors = counting ? 132 : 2,
    .has_pools = true,
    .has_code = true,
    .memory_limit = (size_t)(counting ? 80 : 2) << 30,
    .fault_after = SIZE_MAX,
    .only_counts = counting,
    .reversed = is_set_to("EXNER_FIBERS", "reversed"),
    .skipped_barrier = SIZE_MAX,
    .started = 0,
    .n_barriers = 0,
    .memory_used = 0,
    .n_objects = 0,
    .counts = {},
};

__attribute__((destructor)) static void print_counts()
{
    const host_counts c = host_gpu.counts;
    if (counting)
        fprintf(
            stderr,
            "stand-in: %zu kernels in %zu launches, %zu copies, %zu waits (%zu idle), %zu bytes "
            "up, %zu down\n",
            c.kernels, c.launches, c.copies, c.waits, c.idle_waits, c.bytes_up, c.bytes_down);
}

cudaError_t host::fault;

void host::require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "host GPU: it is not so that %s\n", what);
    abort();
}

struct host_context {
};

static host_context contexts[32];
static thread_local CUcontext current;

int host_gpu_current(void)
{
    return current ? (int)(current - contexts) : NO_GPU;
}

void host_gpu_make_current(int gpu)
{
    current = gpu == NO_GPU ? nullptr : &contexts[gpu];
}

void host::require_current(int gpu)
{
    require(gpu != NO_GPU && gpu == host_gpu_current(), "a call is made with its own GPU current");
}

static CUresult get_context(CUcontext *context)
{
    *context = current;
    return CUDA_SUCCESS;
}

static CUresult set_context(CUcontext context)
{
    current = context;
    return CUDA_SUCCESS;
}

static CUresult get_gpu(CUdevice *gpu, int index)
{
    *gpu = index;
    return index < host_gpu.count ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult retain_context(CUcontext *context, CUdevice gpu)
{
    host_gpu.started |= 1u << gpu;
    *context = &contexts[gpu];
    return CUDA_SUCCESS;
}

void *host_driver_call(const char *name)
{
    return !strcmp(name, "cuCtxGetCurrent")            ? (void *)get_context
           : !strcmp(name, "cuCtxSetCurrent")          ? (void *)set_context
           : !strcmp(name, "cuDeviceGet")              ? (void *)get_gpu
           : !strcmp(name, "cuDevicePrimaryCtxRetain") ? (void *)retain_context
                                                       : nullptr;
}

void host_gpu_reset(void)
{
    host::finish_all_streams();
    host::forget_allocations();
    host::fault = cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t status)
{
    return status == cudaErrorLaunchFailure            ? "unspecified launch failure"
           : status == cudaErrorNoKernelImageForDevice ? "no kernel image is available"
                                                       : "another error";
}

cudaError_t cudaGetLastError()
{
    return host::fault;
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

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *gpu, int)
{
    *gpu = { "Host stand-in",       host_gpu.memory_limit, host_gpu.major, 0,
             host_gpu.n_processors, host_gpu.has_pools };
    return cudaSuccess;
}
