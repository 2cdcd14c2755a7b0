/* Matrix products, with what is fused into them.
 *
 * An element's sum runs in one order whatever the threads or the rows around it, so a sentence gets
 * the same bits in any batch. */
#pragma once

#include "nn/cpu/tiles.h"

/* c [m, n] = a [m, k] b [k, n] + bias [n] + addend [m, n]. Then, if asked, activated = gelu(c).
 * k is never 0. a and b each lie by rows or by columns. */
struct product {
    size_t m, n, k;
    struct view a, b;
    const void *packed;         /* unless NULL, in place of b */
    bool negated;               /* takes -a for a */
    const float *bias, *addend; /* either may be NULL; addend may be c */
    float *c, *activated;       /* activated may be NULL, or c */
    size_t c_step;              /* between the rows of those three */
};

/* Tiles of bytes take only a packed b, and an a that lies by rows. Those of shorts take only a
 * plain b. Neither takes `negated`. */
void product_run(const struct cpu_kernels *kernels, const struct tiles *tiles, struct product p);

/* The bytes of a packed weight [out, in], which is b's transpose; 0 if it cannot be packed. */
size_t product_packed_size(const struct tiles *tiles, size_t out, size_t in);
/* Puts some of the weight's rows into layer->packed, which starts as zeros. */
void product_pack(const struct tiles *tiles, const struct linear *layer, const float *weight_rows,
                  struct range rows);
