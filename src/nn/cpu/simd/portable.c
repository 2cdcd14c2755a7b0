/* Plain C and libm: the reference, and what any other processor runs. */
#define TILE_ROWS 4
#define TILE_VECTORS 2
#define BLOCK_BYTES (144 << 10)

#include "nn/cpu/simd/width128.h"

ALWAYS_INLINE void exponential(bundle x)
{
    FOR_BUNDLE (v)
        x[v] = (floats){ expf(x[v][0]), expf(x[v][1]), expf(x[v][2]), expf(x[v][3]) };
}

ALWAYS_INLINE void normal_tail(bundle t)
{
    FOR_BUNDLE (v) {
        const floats x = t[v] * (float)M_SQRT1_2;
        t[v] = 0.5f * (floats){ erfcf(x[0]), erfcf(x[1]), erfcf(x[2]), erfcf(x[3]) };
    }
}

ALWAYS_INLINE floats load_factor(const cell *a)
{
    return (floats)(*a + (cells){ 0 });
}

ALWAYS_INLINE floats add_products(floats sum, const floats a[2], const floats b[2],
                                  enum tile_kind kind)
{
    if (kind == SHORTS) {
        const ints low = ((ints)((cells)a[0] << 16) >> 16) * ((ints)((cells)b[0] << 16) >> 16);
        const ints high = ((ints)a[0] >> 16) * ((ints)b[0] >> 16);
        return (floats)((cells)sum + (cells)low + (cells)high);
    }
    if (!is_bytes(kind))
        return sum + a[0] * b[0];
    floats products = { 0 }; /* small whole numbers, so exact */
    UNROLLED (uint32_t shift = 0; shift < 32; shift += 8)
        products += __builtin_convertvector((ints)((cells)a[0] >> shift & 0xff), floats) *
                    __builtin_convertvector((ints)((cells)b[0] << (24 - shift)) >> 24, floats);
    return (floats)((ints)sum + __builtin_convertvector(products, ints));
}

#include "nn/cpu/simd/kernels.h"

KERNELS(portable_kernels, "portable");
TILES(portable_fp32, "portable", FLOATS);
TILES(portable_bf16, "portable", WIDE_HALVES);
TILES(portable_int16, "portable", SHORTS);
TILES(portable_int8, "portable", BYTES);
