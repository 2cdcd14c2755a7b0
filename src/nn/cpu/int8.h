/* The int8 product, for inference.
 *
 * A row of activations is low + step * q with q from 0 to 255, scaled when it is used. An output's
 * weights are scale * w with w from -127 to 127. So
 *     y = step * scale * sum(q w) + low * sum(scale * w).
 *
 * AVX2 multiplies bytes into 16-bit sums, which can saturate. Our kernel lets four products share
 * one such sum, and each scale is chosen so that among those four, the positive w add up to 128 at
 * most, and likewise the negative. Then no sum passes 255 * 128, whatever the activations. */
#pragma once

#include "nn/cpu/product.h"

#define INT8_PANEL ((size_t)16)       /* outputs */
#define INT8_GROUP ((size_t)8)        /* inputs: 0, 1, 4 and 5 share a sum, as do 2, 3, 6 and 7 */
#define INT8_MAX_IN ((size_t)1 << 14) /* a layer with more inputs stays in fp32 */

/* Spare outputs and inputs have zeros. */
struct int8_panel {
    float scales[INT8_PANEL], sums[INT8_PANEL];
    int8_t w[][INT8_PANEL][4]; /* by input / 4, output, input % 4 */
};

struct int8_scale {
    float low, step;
};

static inline size_t int8_padded(size_t in)
{
    return count_parts(in, INT8_GROUP) * INT8_GROUP;
}

static inline size_t int8_panel_size(size_t in)
{
    return sizeof(struct int8_panel) + int8_padded(in) * INT8_PANEL;
}

static inline struct int8_panel *int8_panel_at(const void *packed, size_t in, size_t panel)
{
    return (struct int8_panel *)((char *)packed + panel * int8_panel_size(in));
}

/* `total` is the row's sum. A NaN in it would otherwise be rounded away. */
static inline struct int8_scale int8_scale_of(float low, float high, float total)
{
    return (struct int8_scale){ low + 0 * total, (high - low) / 255 + 1e-30f };
}

size_t int8_packed_size(size_t out, size_t in);
void int8_pack(const struct linear *layer, const float *weight_rows, struct range rows);
