/* The fp32 product on AVX2 and FMA. A block of b stays in the L2 cache, and each few rows of a pass
 * over it from L1. A plain b is packed a block at a time, on the stack. */
#include "nn/cpu/product.h"

#ifdef __x86_64__
#include "nn/cpu/tile_avx2.h"

#include <string.h>

enum {
    VECTORS = PANEL / LANES,
    MAX_DEPTH = 768,                       /* of a block: a tile's rows of a then take 12 KiB */
    BLOCK_SIZE = 2 * MAX_DEPTH * PANEL,    /* floats: 144 KiB */
    FEW_ROWS = 64,                         /* up to here, a block is one panel wide */
    ROW_AHEAD = 8 * sizeof(float) / 3 + 1, /* bytes a look-ahead, to keep pace with a row of a */
};

ALWAYS_INLINE void multiply_step(__m256 sums[TILE_ROWS][VECTORS], const float *a, size_t a_step,
                                 const float *b, size_t rows)
{
    add_outer_product(sums, (const float *[]){ a, a + a_step, a + 2 * a_step, a + 3 * a_step }, b,
                      rows, VECTORS);
}

/* It looks ahead three times for each 8 of depth. */
ALWAYS_INLINE void multiply_rows(const struct tile_output *out, const float *a, size_t a_step,
                                 const float *b, size_t depth, struct lookahead ahead, size_t rows)
{
    __m256 sums[TILE_ROWS][VECTORS];
    UNROLLED (size_t i = 0; i < rows; i++) {
        UNROLLED (size_t v = 0; v < VECTORS; v++)
            sums[i][v] = _mm256_setzero_ps();
        _mm_prefetch(out->c + i * out->step, _MM_HINT_T0);
        _mm_prefetch(out->c + i * out->step + PANEL - 1, _MM_HINT_T0);
    }
    for (const float *end = a + depth / 8 * 8; a < end; a += 8, b += 8 * PANEL)
        UNROLLED (size_t k = 0; k < 8; k++) {
            if (k % 3 == 0)
                look_ahead(&ahead);
            multiply_step(sums, a + k, a_step, b + k * PANEL, rows);
        }
    for (size_t k = 0; k < depth % 8; k++)
        multiply_step(sums, a + k, a_step, b + k * PANEL, rows);
    const struct tile_output to = *out;
    UNROLLED (size_t i = 0; i < rows; i++)
        UNROLLED (size_t v = 0; v < VECTORS; v++)
            tile_store(&to, i, v, sums[i][v]);
}

static __attribute__((noinline)) void multiply_tile(const struct tile_output *out, const float *a,
                                                    size_t a_step, const float *b, size_t depth,
                                                    struct lookahead ahead, size_t rows)
{
    FOR_TILE_ROWS(rows, multiply_rows, out, a, a_step, b, depth, ahead);
}

/* Rows [first_k, first_k + depth) of some of b's panels. */
struct block {
    size_t first_k, depth, first_col, end_col;
    const float *at;
    size_t panel_step;
};

static void pack_block(float *to, const struct product *p, const struct block *block)
{
    const size_t depth = block->depth, cols = block->end_col - block->first_col,
                 whole = cols / PANEL * PANEL;
    if (whole < cols)
        memset(to + whole * depth, 0, depth * PANEL * sizeof *to);
    if (p->transpose_b) {
        const float *from = p->b + block->first_col * p->k + block->first_k;
        for (size_t j = 0; j < cols; j += PANEL)
            transpose_into_panel(to + j * depth, from + j * p->k, p->k, min_size(PANEL, cols - j),
                                 depth);
        return;
    }
    const float *from = p->b + block->first_k * p->n + block->first_col;
    for (size_t k = 0; k < depth; k++, from += p->n, to += PANEL) {
        for (size_t j = 0; j <= cols; j += CACHE_LINE / sizeof *from)
            _mm_prefetch(from + 12 * p->n + j, _MM_HINT_T1);
        for (size_t j = 0; j < whole; j += PANEL)
            memcpy(to + j * depth, from + j, PANEL * sizeof *to);
        if (whole < cols)
            memcpy(to + whole * depth, from + whole, (cols - whole) * sizeof *to);
    }
}

/* Blocks go down k, then across the thread's columns. Past the last, the depth is 0. */
static struct block block_at(const struct product *p, struct share share, size_t index)
{
    const size_t down = count_parts(p->k, MAX_DEPTH);
    const size_t depth = count_parts(count_parts(p->k, down), LANES) * LANES;
    const size_t widest = p->m <= FEW_ROWS ? 1 : BLOCK_SIZE / PANEL / depth;
    const size_t panels = count_parts(share.end_col - share.first_col, PANEL);
    const size_t across = count_parts(panels, widest);
    struct block block = { .first_k = index % down * depth };
    if (index >= down * across)
        return block;
    block.depth = min_size(depth, p->k - block.first_k);
    block.first_col = share.first_col + part_start(panels, across, index / down) * PANEL;
    block.end_col =
        min_size(share.first_col + part_start(panels, across, index / down + 1) * PANEL, p->n);
    block.panel_step = (p->packed ? p->k : block.depth) * PANEL;
    if (p->packed)
        block.at = (const float *)p->packed + block.first_col * p->k + block.first_k * PANEL;
    return block;
}

/* The last tiles of a block fetch the next one between them, a slice each: with few rows, reading
 * the weights from memory takes about as long as the arithmetic. Earlier tiles fetch the next rows
 * of a. */
static void multiply_block(const struct cpu_kernels *kernels, const struct product *p,
                           struct share share, const struct block *block, const struct block *next)
{
    const size_t rows = share.end_row - share.first_row, n_tiles = count_parts(rows, TILE_ROWS);
    const size_t n_fetching = next->at ? min_size(n_tiles, FEW_ROWS / TILE_ROWS) : 0;
    const size_t step =
        min_size(CACHE_LINE, count_parts(8 * PANEL * sizeof(float) / 3, max_size(n_fetching, 1)));
    const size_t slice = step * 3 * block->depth / 8;
    for (size_t t = 0, row = share.first_row; t < n_tiles; t++) {
        const size_t count = count_parts(share.end_row - row, n_tiles - t);
        const float *a = p->a + row * p->k + block->first_k;
        for (size_t i = 0, col = block->first_col; col < block->end_col; i++, col += PANEL) {
            struct tile_output out = tile_output_at(p, row, col, PANEL);
            if (block->first_k > 0)
                out.bias = NULL, out.addend = out.c;
            struct lookahead ahead = { (const char *)(a + (count + i % TILE_ROWS) * p->k),
                                       ROW_AHEAD };
            if (t + n_fetching >= n_tiles)
                ahead = (struct lookahead){ (const char *)(next->at + i * next->panel_step) +
                                                (t + n_fetching - n_tiles) * slice,
                                            step };
            multiply_tile(&out, a, p->k, block->at + i * block->panel_step, block->depth, ahead,
                          count);
        }
        if (block->first_k + block->depth == p->k)
            activate(kernels, p,
                     (struct share){ row, row + count, block->first_col, block->end_col });
        row += count;
    }
}

static void run_share(const struct cpu_kernels *kernels, const struct product *p,
                      struct share share)
{
    _Alignas(CACHE_LINE) float packed[BLOCK_SIZE];
    struct block block = block_at(p, share, 0);
    for (size_t index = 1; block.depth > 0; index++) {
        const struct block next = block_at(p, share, index);
        if (!p->packed) {
            pack_block(packed, p, &block);
            block.at = packed;
        }
        multiply_block(kernels, p, share, &block, &next);
        block = next;
    }
}

/* A transposed a, as in a weight's gradient, must be packed too, and there OpenBLAS wins. */
static void run(const struct cpu_kernels *kernels, const struct product *p)
{
    if (p->transpose_a)
        multiplier_blas.run(kernels, p);
    else
        product_run_shares(kernels, p, (struct share_costs){ PANEL, .per_panel = 24 }, run_share);
}

/* [panels, in, PANEL], with zeros after the last column. */
static size_t packed_size(size_t out, size_t in)
{
    return count_parts(out, PANEL) * in * PANEL * sizeof(float);
}

static void pack(const struct linear *layer, const float *weight_rows, struct range rows)
{
    const size_t in = layer->in;
#pragma omp parallel for
    for (size_t panel = rows.first / PANEL; panel < count_parts(rows.end, PANEL); panel++) {
        const size_t first = max_size(panel * PANEL, rows.first);
        const size_t end = min_size((panel + 1) * PANEL, rows.end);
        transpose_into_panel((float *)layer->packed + panel * in * PANEL + first % PANEL,
                             weight_rows + (first - rows.first) * in, in, end - first, in);
    }
}

const struct multiplier multiplier_avx2 = { "avx2", packed_size, pack, run };
#endif
