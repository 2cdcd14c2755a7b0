/* AVX2 and FMA: Intel since Haswell, and AMD's Zen. */
#ifdef __x86_64__
#include "nn/cpu/simd/width256.h"

#include "nn/cpu/simd/polynomials.h"

#include "nn/cpu/simd/kernels.h"

KERNELS(avx2_kernels, "avx2");
TILES(avx2_fp32, "avx2", FLOATS);
TILES(avx2_bf16, "avx2", WIDE_HALVES);
TILES(avx2_int8, "avx2", NARROW_BYTES);
#endif
