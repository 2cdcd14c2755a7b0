/* AVX-512 BF16: AMD since Zen 4, and Xeons since Sapphire Rapids. */
#ifdef __x86_64__
#include "nn/cpu/simd/width512.h"

#define ROUND_TO_HALVES(first, second) ((floats)_mm512_cvtne2ps_pbh(second, first))

#include "nn/cpu/simd/tile.h"

TILES(avx512_native_bf16, "avx512-bf16", HALVES);
#endif
