#include "nn/cpu/cpu.h"

#include "base/progress.h"
#include "nn/cpu/ops.h"

#include <cblas.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* calloc() leaves a large block's pages untouched until they are used. Its own address is kept just
 * before the aligned one. */
void *cpu_alloc(const struct device *dev, size_t bytes, struct error *err)
{
    (void)dev;
    /* Huge pages spare the weights most of their page faults and TLB misses. */
    const size_t huge_page = (size_t)2 << 20;
    const size_t alignment = bytes >= 2 * huge_page ? huge_page : NN_ALIGNMENT;
    char *block = calloc(bytes + alignment, 1);
    if (!block) {
        error_set(err,
                  "cpu: out of memory (%.0f MiB more needed); use a smaller model, shorter "
                  "sentences or fewer of them",
                  (double)bytes / (1 << 20));
        return NULL;
    }
    char **memory = (char **)(block + alignment - (uintptr_t)block % alignment);
    memory[-1] = block;
    if (alignment == huge_page)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void cpu_release(const struct device *dev, void *memory)
{
    (void)dev;
    if (memory)
        free(((char **)memory)[-1]);
}

void cpu_upload(const struct device *dev, void *to, const void *from, size_t bytes)
{
    (void)dev;
    if (bytes > 0)
        memcpy(to, from, bytes);
}

bool cpu_download(const struct device *dev, void *to, const void *from, size_t bytes,
                  struct error *err)
{
    (void)err;
    cpu_upload(dev, to, from, bytes);
    return true;
}

void cpu_zero(const struct device *dev, void *memory, size_t bytes)
{
    (void)dev;
    memset(memory, 0, bytes);
}

/* The best of several tries at a loop of multiply-adds, and at a large GEMM, which wins where
 * OpenBLAS has wider instructions than our kernels do. */
double cpu_peak_gflops(const struct device *dev, struct error *err)
{
    const size_t side = 1024;
    float *matrices = cpu_alloc(dev, 2 * side * side * sizeof *matrices, err);
    for (size_t i = 0; matrices && i < side * side; i++)
        matrices[i] = 1;
    double best = 0;
    for (int attempt = 0; matrices && attempt < 8; attempt++) {
        double start = clock_seconds(), operations = 0;
#pragma omp parallel reduction(+ : operations)
        operations += kernels_of(dev)->spin((size_t)1 << 23);
        best = fmax(best, operations / (clock_seconds() - start));
        start = clock_seconds();
        cpu_gemm(dev, matrices + side * side, matrices, matrices,
                 (struct gemm){ .m = side, .n = side, .k = side });
        best = fmax(best, 2 * pow((double)side, 3) / (clock_seconds() - start));
    }
    cpu_release(dev, matrices);
    return best / 1e9;
}

#define BATCH_TOKENS 1024 /* enough rows for GEMM, and few enough to stay in cache */

#define ENTRY(name) .name = cpu_##name,
#define CPU_DEVICE(its_precision, kernels, plain, packed)                                          \
    {                                                                                              \
        .name = "cpu", .state = &(struct cpu_state){ &(kernels), &(plain), &(packed) },            \
        .precision = (its_precision), .is_host = true, .batch_tokens = BATCH_TOKENS,               \
        .max_head_size = SIZE_MAX, DEVICE_OPS(ENTRY)                                               \
    }

/* For each set of kernels: fp32, then int8. */
#define CPU_DEVICES(kernels, fp32, int8)                                                           \
    {                                                                                              \
        CPU_DEVICE(PRECISION_FP32, kernels, fp32, fp32),                                           \
            CPU_DEVICE(PRECISION_INT8, kernels, fp32, int8)                                        \
    }

static const struct device devices[][2] = {
    [CPU_PORTABLE] = CPU_DEVICES(cpu_kernels_portable, multiplier_blas, multiplier_int8_portable),
#ifdef __x86_64__
    [CPU_AVX2] = CPU_DEVICES(cpu_kernels_avx2, multiplier_avx2, multiplier_int8_avx2),
    [CPU_AVX512] = CPU_DEVICES(cpu_kernels_avx2, multiplier_blas, multiplier_int8_avx2),
#endif
};

enum cpu_level cpu_best_level(void)
{
#ifdef __x86_64__
    const char *core = openblas_get_corename();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return !strcasecmp(core, "SkylakeX") || !strcasecmp(core, "Cooperlake") ||
                       !strcasecmp(core, "SapphireRapids")
                   ? CPU_AVX512
                   : CPU_AVX2;
#endif
    return CPU_PORTABLE;
}

const struct device *cpu_device_at(enum cpu_level level, enum precision precision)
{
    return &devices[level][precision == PRECISION_INT8];
}

const struct device *cpu_device(void)
{
    return cpu_device_at(cpu_best_level(), PRECISION_FP32);
}

void cpu_set_threads(size_t threads)
{
    /* OpenBLAS waits for ever if it gets fewer threads than it counted on. */
    threads =
        min_size(threads ? threads : (size_t)omp_get_max_threads(), (size_t)omp_get_thread_limit());
    omp_set_dynamic(0);
    omp_set_num_threads((int)threads);
    openblas_set_num_threads((int)threads);
}

#define UNKNOWN_CORE                                                                               \
    "OpenBLAS does not know this processor and is using slow kernels; set OPENBLAS_CORETYPE="

static bool has_avx512(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512vl");
#else
    return false;
#endif
}

struct cpu_facts cpu_describe(void)
{
    struct cpu_facts facts = {
        .threads = (size_t)omp_get_max_threads(),
        .kernels = kernels_of(cpu_device())->name,
        .products = state_of(cpu_device())->plain->name,
        .blas = openblas_get_config(),
    };
    if (openblas_get_parallel() != OPENBLAS_OPENMP)
        facts.warning = "this OpenBLAS is not the OpenMP build, so it is slow here; install "
                        "libopenblas-openmp-dev and build again";
    else if (cpu_best_level() != CPU_PORTABLE && !strcmp(openblas_get_corename(), "Prescott"))
        facts.warning = has_avx512() ? UNKNOWN_CORE "SkylakeX" : UNKNOWN_CORE "Haswell";
    return facts;
}
