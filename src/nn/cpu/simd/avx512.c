/* AVX-512 with BW, DQ and VL: Xeons since Skylake, and AMD since Zen 4. */
#ifdef __x86_64__
#include "nn/cpu/simd/width512.h"

#include "nn/cpu/simd/polynomials.h"

#include "nn/cpu/simd/kernels.h"

KERNELS(avx512_kernels, "avx512");
TILES(avx512_fp32, "avx512", FLOATS);
TILES(avx512_bf16, "avx512", WIDE_HALVES);
TILES(avx512_int8, "avx512", NARROW_BYTES);
#endif
