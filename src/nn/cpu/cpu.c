/* The levels, and the choice among them by the processor's feature bits. */
#include "nn/cpu/cpu.h"

#include "base/progress.h"
#include "nn/cpu/ops.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

/* The compiler's tests also ask whether the system saves the wide registers. */
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx_vnni(void)
{
    unsigned features, unused;
    return has_avx2() && __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) &&
           features & bit_AVXVNNI;
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

static bool has_avx512_vnni(void)
{
    return has_avx512() && __builtin_cpu_supports("avx512vnni");
}

static bool has_avx512_bf16(void)
{
    return has_avx512_vnni() && __builtin_cpu_supports("avx512bf16");
}

/* Intel's cores multiply bf16 in vectors more slowly than they do fp32. */
static bool is_slow_here(const struct cpu_level *level)
{
    return level->runs_here == has_avx512_bf16 && __builtin_cpu_is("intel");
}
#else
static bool is_slow_here(const struct cpu_level *level)
{
    (void)level;
    return false;
}
#endif

#if defined(__aarch64__)
#include <sys/auxv.h>

static bool has_dot_products(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}
#endif

static bool always(void)
{
    return true;
}

#define BATCH_TOKENS 1024 /* enough rows for GEMM, and few enough to stay in cache */

#define ENTRY(name) .name = cpu_##name,
#define DEVICE(its_precision, kernels, exact, plain, packed)                                       \
    {                                                                                              \
        .name = "cpu", .state = &(struct cpu_state){ &(kernels), &(exact), &(plain), &(packed) },  \
        .precision = (its_precision), .is_host = true, .batch_tokens = BATCH_TOKENS,               \
        .max_head_size = SIZE_MAX, .activation_size = sizeof(float), DEVICE_OPS(ENTRY)             \
    }
#define DEVICES(kernels, fp32, bf16, int16, int8)                                                  \
    DEVICE(PRECISION_FP32, kernels, fp32, fp32, fp32),                                             \
        DEVICE(PRECISION_BF16, kernels, fp32, bf16, bf16),                                         \
        DEVICE(PRECISION_INT16, kernels, fp32, int16, int16),                                      \
        DEVICE(PRECISION_INT8, kernels, fp32, fp32, int8)

/* clang-format off */
const struct cpu_level cpu_levels[] = {
    { "portable", always,
      DEVICES(portable_kernels, portable_fp32, portable_bf16, portable_int16, portable_int8),
      PRECISION_FP32, PRECISION_FP32 },
#if defined(__x86_64__)
    { "avx2", has_avx2,
      DEVICES(avx2_kernels, avx2_fp32, avx2_bf16, avx2_int16, avx2_int8),
      PRECISION_INT8, PRECISION_FP32 },
    { "avx-vnni", has_avx_vnni,
      DEVICES(avx2_kernels, avx2_fp32, avx2_bf16, avx2_int16, avx_vnni_int8),
      PRECISION_INT8, PRECISION_FP32 },
    { "avx512", has_avx512,
      DEVICES(avx512_kernels, avx512_fp32, avx512_bf16, avx2_int16, avx512_int8),
      PRECISION_INT8, PRECISION_FP32 },
    { "avx512-vnni", has_avx512_vnni,
      DEVICES(avx512_kernels, avx512_fp32, avx512_bf16, avx2_int16, avx512_vnni_int8),
      PRECISION_INT8, PRECISION_FP32 },
    { "avx512-bf16", has_avx512_bf16,
      DEVICES(avx512_kernels, avx512_fp32, avx512_native_bf16, avx2_int16, avx512_vnni_int8),
      PRECISION_INT8, PRECISION_BF16 },
#elif defined(__aarch64__)
    { "neon", always,
      DEVICES(neon_kernels, neon_fp32, neon_bf16, portable_int16, portable_int8),
      PRECISION_FP32, PRECISION_FP32 },
    { "neon-dot", has_dot_products,
      DEVICES(neon_kernels, neon_fp32, neon_bf16, portable_int16, neon_dot_int8),
      PRECISION_INT8, PRECISION_FP32 },
#endif
    { 0 },
};
/* clang-format on */

const struct cpu_level *cpu_choose_level(struct error *err)
{
    const char *wanted = getenv("EXNER_CPU");
    const struct cpu_level *chosen = NULL;
    char names[128] = "";
    for (const struct cpu_level *level = cpu_levels; level->name; level++) {
        if (!level->runs_here())
            continue;
        if (wanted && *wanted ? strcmp(wanted, level->name) == 0 : !is_slow_here(level))
            chosen = level;
        snprintf(names + strlen(names), sizeof names - strlen(names), ", %s", level->name);
    }
    if (!chosen)
        error_set(err, ERROR_DEVICE,
                  "EXNER_CPU: this processor has no level '%.40s'; unset it, or give one of %s",
                  wanted, names + 2);
    return chosen;
}

const struct device *cpu_device_at(const struct cpu_level *level, enum precision precision)
{
    return precision == PRECISION_INT8    ? &level->int8
           : precision == PRECISION_INT16 ? &level->int16
           : precision == PRECISION_BF16  ? &level->bf16
                                          : &level->fp32;
}

const struct device *cpu_device(void)
{
    const struct cpu_level *level = cpu_choose_level(&(struct error){ 0 });
    return &(level ? level : cpu_levels)->fp32;
}

const char *cpu_products_name(const struct device *dev)
{
    return state_of(dev)->packed->name;
}

const char *cpu_kernels_name(const struct device *dev)
{
    return kernels_of(dev)->name;
}

#define SPIN_ROUNDS ((size_t)1 << 16)
#define SPINS_PER_THREAD 64

static void spin(const void *dev, size_t item)
{
    (void)item;
    state_of(dev)->packed->spin(SPIN_ROUNDS);
}

/* The best of several tries at the tiles' own arithmetic, on all threads. */
double cpu_peak_gflops(const struct device *dev, struct error *err)
{
    (void)err;
    const size_t spins = SPINS_PER_THREAD * threads_count();
    const double operations = (double)spins * state_of(dev)->packed->spin(SPIN_ROUNDS);
    double best = 0;
    for (int attempt = 0; attempt < 8; attempt++) {
        const double start = clock_seconds();
        parallel_for(spins, 1, spin, dev);
        best = fmax(best, operations / (clock_seconds() - start));
    }
    return best / 1e9;
}
