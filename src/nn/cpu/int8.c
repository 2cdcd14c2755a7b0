#include "nn/cpu/int8.h"

#include <string.h>

#define GROUP ((size_t)8)

/* The larger of the positive weights' sum and the negative ones' is (|sum| + sum of |w|) / 2. */
static inline float reach(float a, float b, float c, float d)
{
    return (fabsf(a + b + c + d) + fabsf(a) + fabsf(b) + fabsf(c) + fabsf(d)) / 2;
}

/* Rounding adds up to 2 to a sum of four. */
static float narrow_scale(const float *row, size_t n)
{
    float largest = 1e-30f;
    for (const float *w = row; w < row + n; w += GROUP) {
        const float first = reach(w[0], w[1], w[4], w[5]), second = reach(w[2], w[3], w[6], w[7]);
        largest = first > largest ? first : largest;
        largest = second > largest ? second : largest;
    }
    return largest / 126;
}

void int8_pack_column(const struct tiles *tiles, cell *to, const float *weights, size_t in)
{
    float row[INT8_MAX_IN], largest = 1e-30f, total = 0;
    const size_t padded = count_parts(in, GROUP) * GROUP, width = tiles->width;
    memcpy(row, weights, in * sizeof *row);
    memset(row + in, 0, (padded - in) * sizeof *row);
#pragma omp simd reduction(+ : total) reduction(max : largest)
    for (size_t i = 0; i < padded; i++) {
        total += row[i];
        largest = fabsf(row[i]) > largest ? fabsf(row[i]) : largest;
    }
    memcpy(to + width, &total, sizeof total);
    if (!isfinite(total))
        return; /* every result will show it */

    const float scale = tiles->kind == NARROW_BYTES ? narrow_scale(row, padded) : largest / 127;
    const float inverse = 1 / scale;
    int8_t rounded[INT8_MAX_IN];
    int sum = 0;
    for (size_t i = 0; i < padded; i++) /* adding 1.5 * 2^23 rounds */
        sum += rounded[i] = (int8_t)(row[i] * inverse + 0x1.8p23f - 0x1.8p23f);
    for (size_t i = 0; i < padded / 4; i++)
        memcpy(to + (head_rows(tiles->kind) + i) * width, rounded + 4 * i, sizeof *to);
    total = scale * (float)sum;
    memcpy(to, &scale, sizeof scale);
    memcpy(to + width, &total, sizeof total);
}
