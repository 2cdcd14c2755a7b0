/* Quantising weights, and the int8 product in plain C. */
#include "nn/cpu/int8.h"

#include <string.h>

size_t int8_packed_size(size_t out, size_t in)
{
    return in > INT8_MAX_IN ? 0 : count_parts(out, INT8_PANEL) * int8_panel_size(in);
}

/* The larger of the positive weights' sum and the negative ones' is (|sum| + sum of |w|) / 2. */
static inline float reach(float a, float b, float c, float d)
{
    return (fabsf(a + b + c + d) + fabsf(a) + fabsf(b) + fabsf(c) + fabsf(d)) / 2;
}

static void pack_output(struct int8_panel *panel, size_t output, const float *weights, size_t in)
{
    float row[INT8_MAX_IN], largest = 1e-30f, total = 0;
    const size_t padded = int8_padded(in);
    memcpy(row, weights, in * sizeof *row);
    memset(row + in, 0, (padded - in) * sizeof *row);
    for (const float *w = row; w < row + padded; w += INT8_GROUP) {
        const float first = reach(w[0], w[1], w[4], w[5]), second = reach(w[2], w[3], w[6], w[7]);
        largest = first > largest ? first : largest;
        largest = second > largest ? second : largest;
    }
#pragma omp simd reduction(+ : total)
    for (size_t i = 0; i < padded; i++)
        total += row[i];
    panel->sums[output] = total;
    if (!isfinite(total))
        return; /* every result will show it */

    /* Rounding adds up to 2 to a sum of four, and adding 1.5 * 2^23 does the rounding. */
    const float scale = panel->scales[output] = largest / 126, inverse = 1 / scale;
    int8_t rounded[INT8_MAX_IN];
    int sum = 0;
    for (size_t i = 0; i < padded; i++)
        sum += rounded[i] = (int8_t)(row[i] * inverse + 0x1.8p23f - 0x1.8p23f);
    for (size_t i = 0; i < padded; i += 4)
        memcpy(panel->w[i / 4][output], rounded + i, 4);
    panel->sums[output] = scale * (float)sum;
}

void int8_pack(const struct linear *layer, const float *weight_rows, struct range rows)
{
#pragma omp parallel for
    for (size_t i = rows.first; i < rows.end; i++)
        pack_output(int8_panel_at(layer->packed, layer->in, i / INT8_PANEL), i % INT8_PANEL,
                    weight_rows + (i - rows.first) * layer->in, layer->in);
}

static struct int8_scale quantise(uint8_t *q, const float *x, size_t n)
{
    float low = x[0], high = x[0], total = 0;
    for (size_t i = 0; i < n; i++) {
        low = fminf(low, x[i]);
        high = fmaxf(high, x[i]);
        total += x[i];
    }
    const struct int8_scale scale = int8_scale_of(low, high, total);
    for (size_t i = 0; i < n; i++)
        q[i] = (uint8_t)lrintf((x[i] - low) * (1 / scale.step));
    return scale;
}

static void run(const struct cpu_kernels *kernels, const struct product *p)
{
#pragma omp parallel for
    for (size_t row = 0; row < p->m; row++) {
        uint8_t q[INT8_MAX_IN];
        const struct int8_scale x = quantise(q, p->a + row * p->k, p->k);
        for (size_t col = 0, at = row * p->n; col < p->n; col++, at++) {
            const struct int8_panel *panel = int8_panel_at(p->packed, p->k, col / INT8_PANEL);
            const size_t j = col % INT8_PANEL;
            int sum = 0;
            for (size_t i = 0; i < p->k; i++)
                sum += q[i] * panel->w[i / 4][j][i % 4];
            p->c[at] = x.step * panel->scales[j] * (float)sum + x.low * panel->sums[j] +
                       (p->bias ? p->bias[col] : 0) + (p->addend ? p->addend[at] : 0);
        }
        if (p->activated)
            kernels->gelu(p->activated + row * p->n, p->c + row * p->n, p->n);
    }
}

const struct multiplier multiplier_int8_portable = { "portable", int8_packed_size, int8_pack, run };
