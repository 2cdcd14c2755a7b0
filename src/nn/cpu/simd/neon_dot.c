/* Arm's dot products of bytes: Graviton 2 and later, Ampere, and the Raspberry Pi 5. */
#ifdef __aarch64__
#include "nn/cpu/simd/neon.h"

#include "nn/cpu/simd/tile.h"

TILES(neon_dot_int8, "neon-dot", SIGNED_BYTES);
#endif
