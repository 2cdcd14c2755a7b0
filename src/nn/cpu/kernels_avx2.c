/* AVX2 and FMA. Only the *_avx2.c files are compiled for them, and cpu.c asks the processor first.
 */
#include "nn/cpu/kernels.h"

#ifdef __x86_64__
#include "nn/cpu/kernels_common.h"

#include <immintrin.h>

/* e^x = 2^n e^r with |r| <= ln(2) / 2, and Taylor's series for e^r: relative error below 3e-7.
 * It has no branch, so loops that call it vectorise. */
static inline float exponential(float x)
{
    x = x < -80.0f ? -80.0f : x; /* keeps what is built on it clear of denormal numbers */
    x = x > 88.0f ? 88.0f : x;
    const float rounder = 0x1.8p23f; /* adding it leaves round(y) in the low bits */
    union {
        float value;
        uint32_t bits;
    } power = { x * (float)M_LOG2E + rounder };
    const float n = power.value - rounder;
    const float r = x - n * 0.693359375f + n * 2.12194440e-4f; /* ln 2, in two parts */
    const float tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
    power.bits = (power.bits + 127) << 23;
    return power.value * (1.0f + r * (1.0f + r * (0.5f + r * tail)));
}

/* Abramowitz and Stegun's formula 26.2.17: absolute error below 1e-7. */
static inline float normal_cdf(float x)
{
    const float t = 1.0f / (1.0f + 0.2316419f * fabsf(x));
    const float high = 1.781477937f + t * (-1.821255978f + t * 1.330274429f);
    const float series = t * (0.319381530f + t * (-0.356563782f + t * high));
    const float tail = INVERSE_ROOT_2PI * exponential(-0.5f * x * x) * series;
    return x < 0 ? tail : 1.0f - tail;
}

enum { LANES = 8, TILE_ROWS = 4, TILE_COLS = 2 * LANES, PANEL_ROWS = 128 };

/* Up to TILE_ROWS by TILE_COLS of c. Rows of b are contiguous and TILE_COLS wide. */
static inline void multiply_tile(float *c, const struct small_gemm *g)
{
    __m256 sums[TILE_ROWS][2];
    const float *a[TILE_ROWS];
    for (size_t i = 0; i < TILE_ROWS; i++) {
        sums[i][0] = sums[i][1] = _mm256_setzero_ps();
        a[i] = g->a.at + min_size(i, g->m - 1) * g->a.row_step; /* spare rows repeat the last */
    }
    for (size_t k = 0; k < g->k; k++) {
        const float *b = g->b.at + k * g->b.row_step;
        const __m256 left = _mm256_loadu_ps(b), right = _mm256_loadu_ps(b + LANES);
        for (size_t i = 0; i < TILE_ROWS; i++) {
            const __m256 factor = _mm256_set1_ps(a[i][k * g->a.col_step]);
            sums[i][0] = _mm256_fmadd_ps(factor, left, sums[i][0]);
            sums[i][1] = _mm256_fmadd_ps(factor, right, sums[i][1]);
        }
    }
    float tile[TILE_ROWS][TILE_COLS];
    for (size_t i = 0; i < TILE_ROWS; i++)
        for (size_t half = 0; half < 2; half++)
            _mm256_storeu_ps(&tile[i][half * LANES],
                             _mm256_mul_ps(sums[i][half], _mm256_set1_ps(g->scale)));
    for (size_t i = 0; i < g->m; i++, c += g->c_step) {
#pragma omp simd
        for (size_t j = 0; j < g->n; j++)
            c[j] = g->add ? c[j] + tile[i][j] : tile[i][j];
    }
}

static void small_gemm(float *c, struct small_gemm g)
{
    float panel[PANEL_ROWS][TILE_COLS];
    for (size_t j0 = 0; j0 < g.n; j0 += TILE_COLS)
        for (size_t k0 = 0; k0 < g.k; k0 += PANEL_ROWS) {
            struct small_gemm part = g;
            part.n = min_size(TILE_COLS, g.n - j0);
            part.k = min_size(PANEL_ROWS, g.k - k0);
            part.b.at += k0 * g.b.row_step + j0 * g.b.col_step;
            part.add = g.add || k0 > 0;
            if (g.b.col_step != 1 || part.n < TILE_COLS) {
                for (size_t j = 0; j < TILE_COLS; j++) {
                    const float *column = part.b.at + min_size(j, part.n - 1) * g.b.col_step;
                    for (size_t k = 0; k < part.k; k++)
                        panel[k][j] = column[k * g.b.row_step];
                }
                part.b = (struct view){ panel[0], TILE_COLS, 1 };
            }
            for (size_t i0 = 0; i0 < g.m; i0 += TILE_ROWS) {
                part.m = min_size(TILE_ROWS, g.m - i0);
                part.a.at = g.a.at + i0 * g.a.row_step + k0 * g.a.col_step;
                multiply_tile(c + i0 * g.c_step + j0, &part);
            }
        }
}

static double spin(size_t rounds)
{
    enum { CHAINS = 12 }; /* enough to hide the latency of two FMA units */
    __m256 chains[CHAINS], sum = _mm256_setzero_ps();
    for (size_t i = 0; i < CHAINS; i++)
        chains[i] = _mm256_set1_ps((float)i);
    for (size_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < CHAINS; i++)
            chains[i] = _mm256_fmadd_ps(chains[i], _mm256_set1_ps(0.75f), _mm256_set1_ps(0.3f));
    for (size_t i = 0; i < CHAINS; i++)
        sum = _mm256_add_ps(sum, chains[i]);
    return _mm256_cvtss_f32(sum) > 0 ? 2.0 * LANES * CHAINS * (double)rounds : 0;
}

const struct cpu_kernels cpu_kernels_avx2 = {
    .name = "avx2",
    .small_gemm = small_gemm,
    .spin = spin,
    COMMON_KERNELS,
};
#endif
