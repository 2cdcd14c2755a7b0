/* NEON: every 64-bit Arm. */
#ifdef __aarch64__
#include "nn/cpu/simd/neon.h"
#include "nn/cpu/simd/polynomials.h"

#include "nn/cpu/simd/kernels.h"

KERNELS(neon_kernels, "neon");
TILES(neon_fp32, "neon", FLOATS);
TILES(neon_bf16, "neon", WIDE_HALVES);
#endif
