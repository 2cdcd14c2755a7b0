/* Weights as bytes, for inference.
 *
 * A row of activations is low + step * q with q from 0 to 255, scaled when it is used. An output's
 * weights are scale * w with w from -127 to 127. So
 *     y = step * scale * sum(q w) + low * sum(scale * w).
 *
 * Without VNNI, x86 multiplies bytes into 16-bit sums, which can saturate. NARROW_BYTES tiles let
 * four products share one such sum: inputs 0, 1, 4 and 5 of each eight, or 2, 3, 6 and 7. For them
 * each scale is chosen so that among those four, the positive w add up to 128 at most, and likewise
 * the negative. Then no sum passes 255 * 128, whatever the activations. */
#pragma once

#include "nn/cpu/tiles.h"

#define INT8_MAX_IN ((size_t)1 << 14) /* a layer with more inputs stays in fp32 */

/* One output's weights [in]. `to` is the head of its column in a panel. */
void int8_pack_column(const struct tiles *tiles, cell *to, const float *weights, size_t in);
