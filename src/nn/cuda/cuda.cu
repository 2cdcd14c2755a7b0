/* Opening the GPU, sharing it with the program around us, and its failures. */
#include "nn/cuda/parallel.cuh"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

const bool cuda_is_built = true;

#define OR_CPU ", or use --device=cpu"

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

bool pass_on(const struct error *failure, struct error *err)
{
    struct error named = *failure;
    error_prefix(&named, "cuda");
    return error_merge(err, &named);
}

bool report(const struct device *dev, struct error *err)
{
    return is_working(dev) || pass_on(&state_of(dev)->failure, err);
}

/* While it lasts, our GPU is the calling thread's. It swaps the driver's contexts, since
 * cudaSetDevice() would give a thread that has none a new one on GPU 0, of hundreds of MiB. */
class visit
{
    const cuda_state *s;
    CUcontext callers = NULL;

  public:
    explicit visit(const cuda_state *state) : s(state)
    {
        s->get_context(&callers);
        if (callers != s->context)
            s->set_context(s->context);
    }

    ~visit()
    {
        if (callers != s->context)
            s->set_context(callers);
    }
};

/* An entry of the op table: the op, within a visit. */
template <auto op, typename Result, typename... Arguments>
static Result visiting(const struct device *dev, Arguments... arguments)
{
    const visit own(state_of(dev));
    return op(dev, arguments...);
}

static bool find_gpu(cudaDeviceProp *gpu, int *index, struct gpu_choice choice, struct error *err)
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
    if (status == cudaSuccess && choice.index >= (size_t)count && !choice.wraps)
        return error_set(
            err, ERROR_DEVICE,
            "cuda: there is no GPU %zu among the %d visible; give --device=cuda:N from "
            "0 to %d, or check CUDA_VISIBLE_DEVICES",
            choice.index, count, count - 1);
    if (status == cudaSuccess)
        status = cudaGetDeviceProperties(gpu, *index = (int)(choice.index % (size_t)count));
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

/* The runtime has loaded it by now. A link to it would keep the program from starting without. */
template <typename Function> static bool find_in_driver(Function **function, const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    *function = driver ? (Function *)dlsym(driver, name) : NULL;
    return *function;
}

/* The one that the runtime and the rest of the program use on that GPU. cudaSetDevice() would get
 * it too, but the runtime would remember that for the calling thread. */
static bool retain_context(const struct device *dev, int index)
{
    cuda_state *s = state_of(dev);
    CUresult (*get_gpu)(CUdevice *, int), (*retain)(CUcontext *, CUdevice);
    CUdevice gpu;
    CUresult status = CUDA_ERROR_NOT_FOUND;
    if (find_in_driver(&s->get_context, "cuCtxGetCurrent") &&
        find_in_driver(&s->set_context, "cuCtxSetCurrent") &&
        find_in_driver(&get_gpu, "cuDeviceGet") &&
        find_in_driver(&retain, "cuDevicePrimaryCtxRetain") &&
        (status = get_gpu(&gpu, index)) == CUDA_SUCCESS)
        status = retain(&s->context, gpu);
    return check(dev, (cudaError_t)status); /* they number their errors alike */
}

/* With room of its own, cuBLAS allocates nothing while a graph is recorded. */
static void start_blas(const struct device *dev, const cudaDeviceProp *gpu)
{
    cuda_state *s = state_of(dev);
    const size_t room = (size_t)(gpu->major >= 9 ? 32 : 4) << 20;
    if ((s->blas_room = allocate(dev, room, &s->failure)) && check(dev, cublasCreate(&s->blas)) &&
        check(dev, cublasSetStream(s->blas, s->stream)) &&
        check(dev, cublasSetWorkspace(s->blas, s->blas_room, room)))
        check(dev, cublasSetMathMode(s->blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
}

static void start(const struct device *dev, const cudaDeviceProp *gpu, int index)
{
    cuda_state *s = state_of(dev);
    if (!retain_context(dev, index))
        return;
    const visit own(s);
    if (check(dev, cudaStreamCreateWithFlags(&s->stream, cudaStreamNonBlocking)) &&
        memory_open(dev, index))
        start_blas(dev, gpu);
    /* So that a build with no code for this card fails here. */
    for_each(dev, 1, [] __device__(size_t) {});
}

static void fill_table(cuda_state *s, const cudaDeviceProp *gpu, enum precision precision,
                       bool is_private)
{
    struct device *dev = &s->device;
    dev->name = "cuda";
    dev->state = s;
    dev->precision = precision;
    /* Two tiles of 128 rows for each multiprocessor, in about a fiftieth of the memory at most. */
    dev->batch_tokens = max_size(
        min_size((size_t)256 * (size_t)gpu->multiProcessorCount, gpu->totalGlobalMem >> 21),
        NN_MAX_SENTENCE);
    /* Of all the memory, and not of what is free, so that runs on one card repeat. */
    dev->training_bytes = gpu->totalGlobalMem / 4;
    dev->max_head_size = MAX_HEAD_SIZE;
    dev->activation_size = sizeof(float);
#define ENTRY(name) dev->name = visiting<cuda_##name>;
    DEVICE_OPS(ENTRY)
    if (is_private) {
        ENTRY(replay)
        ENTRY(forget)
    }

    s->for_encoder = *dev;
    s->for_encoder.activation_size = precision == PRECISION_BF16 ? 2 : sizeof(float);
    dev->for_encoder = &s->for_encoder;
}

const struct device *cuda_open(struct gpu_choice choice, enum precision precision,
                               struct error *err)
{
    cudaDeviceProp gpu;
    int index = 0;
    if (!find_gpu(&gpu, &index, choice, err) || !check_gpu(&gpu, precision, err))
        return NULL;
    cuda_state *s = (cuda_state *)calloc(1, sizeof *s);
    if (!s) {
        error_out_of_memory(err);
        return NULL;
    }
    snprintf(s->description, sizeof s->description, "%s (sm_%d%d, %.0f GiB)", gpu.name, gpu.major,
             gpu.minor, (double)gpu.totalGlobalMem / MIB / 1024);
    fill_table(s, &gpu, precision, choice.is_private);
    start(&s->device, &gpu, index);
    if (report(&s->device, err))
        return &s->device;
    cuda_close(&s->device);
    return NULL;
}

void cuda_make_current(const struct device *dev)
{
    state_of(dev)->set_context(state_of(dev)->context);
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
    if (s->stream) {
        const visit own(s);
        if (s->blas)
            cublasDestroy(s->blas);
        cuda_release(dev, s->blas_room);
        memory_close(dev);
        cudaStreamDestroy(s->stream);
    }
    free(s);
}
