/* AVX-VNNI, the products of bytes at AVX2's width: Intel since Alder Lake. */
#ifdef __x86_64__
#include "nn/cpu/simd/width256.h"

#include "nn/cpu/simd/tile.h"

TILES(avx_vnni_int8, "avx-vnni", BYTES);
#endif
