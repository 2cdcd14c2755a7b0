/* Products of shorts on AVX2. A step holds a partial sum too, so the tile is taller and narrower:
 * 12 sums, 2 vectors of b, 1 of a and that one. Its block of b is larger, since the tile is fast
 * enough to wait on `a`, which each block reads again. */
#ifdef __x86_64__
#define TILE_ROWS 6
#define TILE_VECTORS 2
#define BLOCK_BYTES (220 << 10)

#include "nn/cpu/simd/width256.h"

#include "nn/cpu/simd/tile.h"

TILES(avx2_int16, "avx2", SHORTS);
#endif
