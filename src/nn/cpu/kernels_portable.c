/* Plain C and libm. */
#include "nn/cpu/kernels_common.h"

static inline float exponential(float x)
{
    return expf(x);
}

static inline float normal_cdf(float x)
{
    return 0.5f * erfcf(-x * (float)M_SQRT1_2);
}

static void small_gemm(float *c, struct small_gemm g)
{
    for (size_t i = 0; i < g.m; i++)
        for (size_t j = 0; j < g.n; j++) {
            float sum = 0;
            for (size_t k = 0; k < g.k; k++)
                sum += g.a.at[i * g.a.row_step + k * g.a.col_step] *
                       g.b.at[k * g.b.row_step + j * g.b.col_step];
            c[i * g.c_step + j] = g.scale * sum + (g.add ? c[i * g.c_step + j] : 0.0f);
        }
}

static double spin(size_t rounds)
{
    float lanes[48];
    for (size_t i = 0; i < COUNT(lanes); i++)
        lanes[i] = (float)i;
    for (size_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < COUNT(lanes); i++)
            lanes[i] = lanes[i] * 0.75f + 0.3f;
    const size_t operations = 2 * COUNT(lanes) * rounds;
    return dot(lanes, lanes, COUNT(lanes)) > 0 ? (double)operations : 0;
}

const struct cpu_kernels cpu_kernels_portable = {
    .name = "portable",
    .small_gemm = small_gemm,
    .spin = spin,
    COMMON_KERNELS,
};
