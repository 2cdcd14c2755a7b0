/* The int8 product on AVX2. Each thread quantises some rows onto its stack, where they stay in the
 * L2 cache while the weights pass. */
#include "nn/cpu/int8.h"

#ifdef __x86_64__
#include "nn/cpu/tile_avx2.h"

#include <string.h>

enum { VECTORS = INT8_PANEL / LANES, STRIP_ROWS = 128, STRIP_BYTES = 192 << 10 };

/* As a vector of this type, a sum stays in one register. */
typedef int32_t int_lanes __attribute__((vector_size(32)));

static float lowest_lane(__m256 x)
{
    x = _mm256_min_ps(x, _mm256_permute2f128_ps(x, x, 1));
    x = _mm256_min_ps(x, _mm256_permute_ps(x, 0x4e));
    return _mm256_min_ps(x, _mm256_permute_ps(x, 0xb1))[0];
}

/* Writes whole runs of 32 bytes. What lies past n meets only zero weights. */
static struct int8_scale quantise(uint8_t *q, const float *x, size_t n)
{
    enum { RUN = 4 * LANES };
    const size_t whole = n / RUN * RUN;
    float last[RUN];
    for (size_t i = 0; whole < n && i < RUN; i++)
        last[i] = x[min_size(whole + i, n - 1)];

    __m256 low = _mm256_set1_ps(x[0]), high = low, total = _mm256_setzero_ps();
    for (size_t i = 0; i < n; i += RUN) {
        const __m256_u *v = (const __m256_u *)(i < whole ? x + i : last);
        low =
            _mm256_min_ps(low, _mm256_min_ps(_mm256_min_ps(v[0], v[1]), _mm256_min_ps(v[2], v[3])));
        high = _mm256_max_ps(high,
                             _mm256_max_ps(_mm256_max_ps(v[0], v[1]), _mm256_max_ps(v[2], v[3])));
        total += (v[0] + v[1]) + (v[2] + v[3]);
    }
    const struct int8_scale scale = int8_scale_of(lowest_lane(low), -lowest_lane(-high),
                                                  total[0] + total[1] + total[2] + total[3] +
                                                      total[4] + total[5] + total[6] + total[7]);

    const float inverse = 1 / scale.step;
    for (size_t i = 0; i < n; i += RUN) {
        const __m256_u *v = (const __m256_u *)(i < whole ? x + i : last);
        __m256i rounded[4];
        for (size_t j = 0; j < 4; j++)
            rounded[j] = _mm256_cvtps_epi32((v[j] - scale.low) * inverse);
        const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(rounded[0], rounded[1]),
                                                  _mm256_packs_epi32(rounded[2], rounded[3]));
        /* The packs work within halves of a register. */
        _mm256_store_si256(
            (__m256i *)(q + i),
            _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }
    return scale;
}

/* sums += one group of a row's inputs times their weights: 128 products in ten instructions. It
 * takes every register, and given intrinsics, compilers spill. */
ALWAYS_INLINE void multiply_group(int_lanes sums[VECTORS], const uint8_t *q, const __m256i w[4])
{
    static const _Alignas(32) int16_t ones[16] = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1 };
    __m256i a, b, c, d;
    __asm__ volatile(
        "vpbroadcastd %[low], %[b]\n"
        "vpbroadcastd %[high], %[d]\n"
        "vpmaddubsw %[w0], %[b], %[a]\n"
        "vpmaddubsw %[w2], %[d], %[c]\n"
        "vpmaddubsw %[w1], %[b], %[b]\n"
        "vpmaddubsw %[w3], %[d], %[d]\n"
        "vpaddw %[c], %[a], %[a]\n"
        "vpaddw %[d], %[b], %[b]\n"
        "vpmaddwd %[ones], %[a], %[a]\n"
        "vpmaddwd %[ones], %[b], %[b]\n"
        "vpaddd %[a], %[left], %[left]\n"
        "vpaddd %[b], %[right], %[right]\n"
        : [left] "+x"(sums[0]), [right] "+x"(sums[1]), [a] "=&x"(a), [b] "=&x"(b), [c] "=&x"(c),
          [d] "=&x"(d)
        : [low] "m"(*(const uint8_t(*)[4])q), [high] "m"(*(const uint8_t(*)[4])(q + 4)),
          [w0] "x"(w[0]), [w1] "x"(w[1]), [w2] "x"(w[2]), [w3] "x"(w[3]), [ones] "m"(ones));
}

/* Quantised rows, `step` bytes apart. */
struct strip {
    const uint8_t *q;
    const struct int8_scale *scales;
    size_t step, in;
};

ALWAYS_INLINE void multiply_rows(const struct tile_output *out, const struct strip *x,
                                 const struct int8_panel *panel, struct lookahead ahead,
                                 size_t rows)
{
    int_lanes sums[TILE_ROWS][VECTORS];
    UNROLLED (size_t i = 0; i < rows; i++) {
        sums[i][0] = sums[i][1] = (int_lanes){ 0 };
        _mm_prefetch(out->c + i * out->step, _MM_HINT_T0);
    }
    const __m256i *weights = (const __m256i *)panel->w;
    const size_t step = x->step;
    for (const uint8_t *q = x->q, *end = q + x->in; q < end; q += INT8_GROUP, weights += 4) {
        const __m256i w[4] = { weights[0], weights[1], weights[2], weights[3] };
        look_ahead(&ahead);
        UNROLLED (size_t i = 0; i < rows; i++)
            multiply_group(sums[i], q + i * step, w);
    }
    const struct tile_output to = *out;
    UNROLLED (size_t i = 0; i < rows; i++)
        UNROLLED (size_t v = 0; v < VECTORS; v++) {
            const __m256 scales = _mm256_load_ps(panel->scales + v * LANES) * x->scales[i].step;
            const __m256 base = _mm256_load_ps(panel->sums + v * LANES) * x->scales[i].low;
            tile_store(&to, i, v,
                       _mm256_fmadd_ps(_mm256_cvtepi32_ps((__m256i)sums[i][v]), scales, base));
        }
}

static __attribute__((noinline)) void multiply_tile(const struct tile_output *out,
                                                    const struct strip *x,
                                                    const struct int8_panel *panel,
                                                    struct lookahead ahead, size_t rows)
{
    FOR_TILE_ROWS(rows, multiply_rows, out, x, panel, ahead);
}

/* Between them, the tiles of one panel fetch the next. */
static void multiply_strip(const struct cpu_kernels *kernels, const struct product *p,
                           struct strip x, struct share share)
{
    const size_t rows = share.end_row - share.first_row, n_tiles = count_parts(rows, TILE_ROWS);
    const size_t step =
        min_size(CACHE_LINE, count_parts(INT8_GROUP * INT8_PANEL + 4, max_size(n_tiles, 1)));
    for (size_t col = share.first_col; col < share.end_col; col += INT8_PANEL) {
        const struct int8_panel *panel = int8_panel_at(p->packed, p->k, col / INT8_PANEL);
        struct lookahead ahead = { (const char *)panel + int8_panel_size(p->k), step };
        for (size_t row = 0; row < rows; row += TILE_ROWS) {
            const struct tile_output out =
                tile_output_at(p, share.first_row + row, col, INT8_PANEL);
            const struct strip some = { x.q + row * x.step, x.scales + row, x.step, x.in };
            multiply_tile(&out, &some, panel, ahead, min_size(TILE_ROWS, rows - row));
            ahead.at += step * (x.in / INT8_GROUP);
        }
    }
    activate(kernels, p, share);
}

static void run_share(const struct cpu_kernels *kernels, const struct product *p,
                      struct share share)
{
    _Alignas(CACHE_LINE) uint8_t q[STRIP_BYTES];
    struct int8_scale scales[STRIP_ROWS];
    /* An odd number of lines keeps the rows in different sets of the cache. */
    const struct strip x = { q, scales, (count_parts(p->k, CACHE_LINE) | 1) * CACHE_LINE,
                             int8_padded(p->k) };
    const size_t most = min_size(STRIP_ROWS, STRIP_BYTES / x.step / TILE_ROWS * TILE_ROWS);
    for (struct share part = share; part.first_row < share.end_row; part.first_row = part.end_row) {
        part.end_row = min_size(part.first_row + most, share.end_row);
        for (size_t i = 0; i < part.end_row - part.first_row; i++)
            scales[i] = quantise(q + i * x.step, p->a + (part.first_row + i) * p->k, p->k);
        multiply_strip(kernels, p, x, part);
    }
}

static void run(const struct cpu_kernels *kernels, const struct product *p)
{
    const struct share_costs costs = { INT8_PANEL, .per_row = 2, .per_panel = 8 };
    product_run_shares(kernels, p, costs, run_share);
}

const struct multiplier multiplier_int8_avx2 = { "avx2", int8_packed_size, int8_pack, run };
#endif
