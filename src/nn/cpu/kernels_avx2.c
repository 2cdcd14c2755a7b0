/* AVX2 and FMA. Only the *_avx2.c files are compiled for them, and cpu.c asks the processor first.
 */
#include "nn/cpu/kernels.h"

#ifdef __x86_64__
#include "nn/cpu/kernels_common.h"

#include "nn/cpu/tile_avx2.h"

#include <string.h>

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

/* All rows of up to PANEL columns of c. Rows of b are contiguous, and hold whole vectors. */
ALWAYS_INLINE void multiply_columns(float *c, const struct small_gemm *g, size_t vectors)
{
    for (size_t first = 0; first < g->m; first += TILE_ROWS, c += TILE_ROWS * g->c_step) {
        __m256 sums[TILE_ROWS][PANEL / LANES];
        const float *a[TILE_ROWS], *b = g->b.at;
        UNROLLED (size_t i = 0; i < TILE_ROWS; i++) {
            a[i] = g->a.at + min_size(first + i, g->m - 1) * g->a.row_step; /* spare rows repeat */
            UNROLLED (size_t v = 0; v < vectors; v++)
                sums[i][v] = _mm256_setzero_ps();
        }
        const size_t a_step = g->a.col_step, b_step = g->b.row_step;
        for (size_t k = 0; k < g->k * a_step; k += a_step, b += b_step)
            add_outer_product(sums, (const float *[]){ a[0] + k, a[1] + k, a[2] + k, a[3] + k }, b,
                              TILE_ROWS, vectors);
        const struct tile_output out = { c, NULL, g->add ? c : NULL, g->c_step, g->n };
        UNROLLED (size_t i = 0; i < TILE_ROWS; i++)
            UNROLLED (size_t v = 0; v < vectors; v++)
                if (first + i < g->m)
                    tile_store(&out, i, v, sums[i][v] * g->scale);
    }
}

static void small_gemm(float *c, struct small_gemm g)
{
    enum { PANEL_ROWS = 128 };
    _Alignas(CACHE_LINE) float panel[PANEL_ROWS * PANEL];
    for (size_t col = 0, vectors; col < g.n; col += vectors * LANES) {
        const size_t left = count_parts(g.n - col, LANES);
        vectors = left == 4 ? 2 : min_size(left, 3); /* one alone would wait on its own sums */
        for (size_t k = 0; k < g.k; k += PANEL_ROWS) {
            struct small_gemm part = g;
            part.n = min_size(vectors * LANES, g.n - col);
            part.k = min_size(PANEL_ROWS, g.k - k);
            part.a.at += k * g.a.col_step;
            part.b.at += k * g.b.row_step + col * g.b.col_step;
            part.add = g.add || k > 0;
            if (g.b.col_step != 1 || part.n % LANES != 0) {
                memset(panel, 0, part.k * PANEL * sizeof *panel);
                if (g.b.col_step != 1)
                    transpose_into_panel(panel, part.b.at, g.b.col_step, part.n, part.k);
                for (size_t i = 0; g.b.col_step == 1 && i < part.k; i++)
                    memcpy(panel + i * PANEL, part.b.at + i * g.b.row_step, part.n * sizeof *panel);
                part.b = (struct view){ panel, PANEL, 1 };
            }
            vectors == 3   ? multiply_columns(c + col, &part, 3)
            : vectors == 2 ? multiply_columns(c + col, &part, 2)
                           : multiply_columns(c + col, &part, 1);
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
