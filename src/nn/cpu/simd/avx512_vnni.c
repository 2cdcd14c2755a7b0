/* AVX-512 VNNI: Xeons since Cascade Lake, and AMD since Zen 4. */
#ifdef __x86_64__
#include "nn/cpu/simd/width512.h"

#include "nn/cpu/simd/tile.h"

TILES(avx512_vnni_int8, "avx512-vnni", BYTES);
#endif
