/* AVX2 and FMA. Only the *_avx2.c files are compiled for them, and cpu.c asks the processor first.
 */
#include "nn/cpu/kernels.h"

#ifdef __x86_64__
#include "nn/cpu/kernels_common.h"

#include "nn/cpu/tile_avx2.h"

#include <string.h>

/* 2^y = 2^n 2^r with |r| <= 1/2, and a minimax polynomial for 2^r: relative error below 3e-7, for y
 * from -125 to 127. It has no branch, so loops that call it vectorise. */
static inline float power_of_two(float y)
{
    const float rounder = 0x1.8p23f + 127; /* adding it leaves the exponent in the low bits */
    union {
        float value;
        uint32_t bits;
    } power = { y + rounder };
    const float r = y - (power.value - rounder);
    const float high = 0.0555071328f + r * (0.00967554671f + r * 0.00132764874f);
    power.bits <<= 23;
    return power.value * (1.0f + r * (0.693146967f + r * (0.240221196f + r * high)));
}

static inline float exponential(float x)
{
    x = x < -80.0f ? -80.0f : x; /* keeps what is built on it clear of denormal numbers */
    x = x > 88.0f ? 88.0f : x;
    return power_of_two(x * (float)M_LOG2E);
}

/* A minimax polynomial for log2 of the tail, which past 6 is 1e-9: absolute error below 3e-7. */
static inline float normal_cdf(float x)
{
    const float t = fabsf(x) < 6.0f ? fabsf(x) : 6.0f;
    const float high = 0.00785379474f + t * (-0.000699159748f + t * 2.50333729e-05f);
    const float low = -0.459014054f + t * (-0.0530703158f + t * high);
    const float tail = power_of_two(-0.999999547f + t * (-1.15112885f + t * low));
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
