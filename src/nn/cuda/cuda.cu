/* Opening the GPU, its memory, and its failures. */
#include "nn/cuda/parallel.cuh"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const bool cuda_is_built = true;

constexpr size_t STAGING_HALF = (size_t)8 << 20; /* bytes: more than a step uploads */
constexpr double MIB = 1 << 20;

#define OR_CPU ", or use --device=cpu"
#define MAKE_ROOM                                                                                  \
    "stop other programs on it (see nvidia-smi), or use a smaller model, shorter sentences or "    \
    "fewer of them"

static const char *cure_for(cudaError_t status)
{
    switch (status) {
    case cudaErrorMemoryAllocation:
        return MAKE_ROOM;
    case cudaErrorNoKernelImageForDevice:
        return "build again with this card's number in CUDA_ARCHS; the oldest possible is 75";
    case cudaErrorUnsupportedPtxVersion:
        return "update the NVIDIA driver, or build again with this card's number in CUDA_ARCHS";
    default:
        return "check the card with nvidia-smi and run again";
    }
}

bool check(const struct device *dev, cudaError_t status)
{
    if (status != cudaSuccess)
        error_record(&state_of(dev)->failure, ERROR_DEVICE, "%s: %s; %s" OR_CPU, cuda_describe(dev),
                     cudaGetErrorString(status), cure_for(status));
    return is_working(dev);
}

bool check(const struct device *dev, cublasStatus_t status)
{
    /* cuBLAS fails to start, above all, when another program has filled the card. */
    const bool full =
        status == CUBLAS_STATUS_ALLOC_FAILED || status == CUBLAS_STATUS_NOT_INITIALIZED;
    if (status != CUBLAS_STATUS_SUCCESS)
        error_record(&state_of(dev)->failure, ERROR_DEVICE, "%s: cuBLAS: %s; %s" OR_CPU,
                     cuda_describe(dev), cublasGetStatusString(status),
                     cure_for(full ? cudaErrorMemoryAllocation : cudaErrorUnknown));
    return is_working(dev);
}

static bool pass_on(const struct error *failure, struct error *err)
{
    struct error named = *failure;
    error_prefix(&named, "cuda");
    return error_merge(err, &named);
}

static bool report(const struct device *dev, struct error *err)
{
    return is_working(dev) || pass_on(&state_of(dev)->failure, err);
}

void *allocate(const struct device *dev, size_t bytes, struct error *no_room)
{
    void *memory = NULL;
    if (!is_working(dev))
        return NULL;
    const cudaError_t status = cudaMallocAsync(&memory, max_size(bytes, 1), state_of(dev)->stream);
    if (status != cudaErrorMemoryAllocation)
        return check(dev, status) ? memory : NULL;
    cudaGetLastError(); /* clears it */
    size_t free_bytes = 0, total = 0;
    cudaMemGetInfo(&free_bytes, &total);
    error_record(no_room, ERROR_MEMORY,
                 "%s: out of memory (%.0f MiB more needed, %.0f free); " MAKE_ROOM,
                 cuda_describe(dev), ceil((double)bytes / MIB), floor((double)free_bytes / MIB));
    return NULL;
}

void *cuda_alloc(const struct device *dev, size_t bytes, struct error *err)
{
    struct error no_room = {};
    void *memory = allocate(dev, bytes, &no_room);
    if (memory)
        cuda_zero(dev, memory, bytes);
    else if (report(dev, err))
        pass_on(&no_room, err);
    return memory;
}

void cuda_release(const struct device *dev, void *memory)
{
    if (memory)
        check(dev, cudaFreeAsync(memory, state_of(dev)->stream));
}

void *scratch_bytes(const struct device *dev, unsigned slot, size_t bytes)
{
    auto *room = &state_of(dev)->scratch[slot];
    if (bytes > room->bytes) {
        cuda_release(dev, room->memory);
        room->bytes = bytes + bytes / 4; /* batches vary */
        room->memory = allocate(dev, room->bytes, &state_of(dev)->failure);
    }
    return room->memory;
}

void cuda_upload(const struct device *dev, void *to, const void *from_host, size_t bytes)
{
    cuda_state *s = state_of(dev);
    for (size_t done = 0, part; done < bytes; done += part, s->staged += part) {
        if (s->staged == STAGING_HALF) {
            check(dev, cudaEventRecord(s->emptied[s->half], s->stream));
            s->half = 1 - s->half;
            s->staged = 0;
            check(dev, cudaEventSynchronize(s->emptied[s->half]));
        }
        if (!is_working(dev))
            return;
        part = min_size(bytes - done, STAGING_HALF - s->staged);
        char *pinned = s->staging + s->half * STAGING_HALF + s->staged;
        memcpy(pinned, (const char *)from_host + done, part);
        check(dev,
              cudaMemcpyAsync((char *)to + done, pinned, part, cudaMemcpyHostToDevice, s->stream));
    }
}

bool cuda_download(const struct device *dev, void *to_host, const void *from, size_t bytes,
                   struct error *err)
{
    const cuda_state *s = state_of(dev);
    if (is_working(dev) && bytes > 0 &&
        check(dev, cudaMemcpyAsync(to_host, from, bytes, cudaMemcpyDeviceToHost, s->stream)))
        check(dev, cudaStreamSynchronize(s->stream));
    return report(dev, err);
}

void cuda_zero(const struct device *dev, void *memory, size_t bytes)
{
    if (is_working(dev) && bytes > 0)
        check(dev, cudaMemsetAsync(memory, 0, bytes, state_of(dev)->stream));
}

static bool find_gpu(cudaDeviceProp *gpu, int *index, struct error *err)
{
    int driver = 0, count = 0;
    cudaDriverGetVersion(&driver);
    cudaError_t status = cudaGetDeviceCount(&count);
    if (driver == 0)
        return error_set(err, ERROR_DEVICE,
                         "cuda: no NVIDIA driver was found; install one (a container needs "
                         "%s)" OR_CPU,
                         "--gpus all");
    if (status == cudaErrorInsufficientDriver)
        return error_set(err, ERROR_DEVICE,
                         "cuda: the NVIDIA driver is for CUDA %d.%d, and this build needs %d.0; "
                         "update the driver, or build with an older toolkit",
                         driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (status == cudaErrorNoDevice)
        return error_set(
            err, ERROR_DEVICE,
            "cuda: no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES" OR_CPU);
    if (status == cudaSuccess)
        status = cudaSetDevice(*index %= count);
    if (status == cudaSuccess)
        status = cudaGetDeviceProperties(gpu, *index);
    return status == cudaSuccess || error_set(err, ERROR_DEVICE, "cuda: %s; %s" OR_CPU,
                                              cudaGetErrorString(status), cure_for(status));
}

static bool check_gpu(const cudaDeviceProp *gpu, enum precision precision, struct error *err)
{
    if (precision != PRECISION_FP32 && gpu->major < 8)
        return error_set(err, ERROR_DEVICE,
                         "cuda: %s has neither tf32 nor bf16, which came with sm_80; use "
                         "--precision=fp32",
                         gpu->name);
    return gpu->memoryPoolsSupported ||
           error_set(err, ERROR_DEVICE,
                     "cuda: %s has no memory pools; on a virtual GPU, have unified memory "
                     "turned on" OR_CPU,
                     gpu->name);
}

static void start(const struct device *dev, int index)
{
    cuda_state *s = state_of(dev);
    cudaMemPool_t pool;
    uint64_t keep = UINT64_MAX; /* bytes that the pool holds on to once they are released */
    if (check(dev, cudaStreamCreateWithFlags(&s->stream, cudaStreamNonBlocking)) &&
        check(dev, cudaDeviceGetDefaultMemPool(&pool, index)) &&
        check(dev, cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep)) &&
        check(dev, cudaMallocHost((void **)&s->staging, 2 * STAGING_HALF)) &&
        check(dev, cudaEventCreateWithFlags(&s->emptied[0], cudaEventDisableTiming)) &&
        check(dev, cudaEventCreateWithFlags(&s->emptied[1], cudaEventDisableTiming)) &&
        check(dev, cublasCreate(&s->blas)))
        check(dev, cublasSetStream(s->blas, s->stream));
    /* So that a build with no code for this card fails here. */
    for_each(dev, 1, [] __device__(size_t) {});
}

const struct device *cuda_open(size_t index, enum precision precision, struct error *err)
{
    cudaDeviceProp gpu;
    int visible = (int)index;
    if (!find_gpu(&gpu, &visible, err) || !check_gpu(&gpu, precision, err))
        return NULL;
    cuda_state *s = (cuda_state *)calloc(1, sizeof *s);
    if (!s) {
        error_out_of_memory(err);
        return NULL;
    }
    snprintf(s->description, sizeof s->description, "%s (sm_%d%d, %.0f GiB)", gpu.name, gpu.major,
             gpu.minor, (double)gpu.totalGlobalMem / MIB / 1024);
    struct device *dev = &s->device;
    dev->name = "cuda";
    dev->state = s;
    dev->precision = precision;
    dev->batch_tokens = 16384;
    dev->max_head_size = MAX_HEAD_SIZE;
#define ENTRY(name) dev->name = cuda_##name;
    DEVICE_OPS(ENTRY)

    start(dev, visible);
    if (report(dev, err))
        return dev;
    cuda_close(dev);
    return NULL;
}

void *cuda_stream(const struct device *dev)
{
    return state_of(dev)->stream;
}

const char *cuda_describe(const struct device *dev)
{
    return state_of(dev)->description;
}

void cuda_close(const struct device *dev)
{
    cuda_state *s = state_of(dev);
    for (const auto &room : s->scratch)
        cuda_release(dev, room.memory);
    if (s->stream)
        cudaStreamSynchronize(s->stream);
    if (s->blas)
        cublasDestroy(s->blas);
    for (cudaEvent_t event : s->emptied)
        if (event)
            cudaEventDestroy(event);
    cudaFreeHost(s->staging);
    if (s->stream)
        cudaStreamDestroy(s->stream);
    free(s);
}
