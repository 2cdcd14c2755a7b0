/* Blocking a product, and sharing it among threads. It is the same for every instruction set.
 *
 * First a is packed, if the tiles cannot read it where it is. Then a task takes a few panels of b.
 * It goes down them in blocks, each of which stays in the L2 cache while the rows of a pass over
 * it. A plain b is packed a block at a time. */
#include "nn/cpu/product.h"

#include "base/threads.h"
#include "nn/cpu/int8.h"
#include "nn/cpu/memory.h"

#include <string.h>

#define MAX_STEPS ((size_t)768)        /* in a block */
#define MAX_A_BYTES ((size_t)16 << 20) /* which every task reads; more rows wait their turn */
#define FEW_ROWS ((size_t)128)         /* up to here, a task is one panel wide */
#define FETCHING_TILES ((size_t)24)    /* at most, that share the fetching of the next block */
#define TASKS_PER_THREAD 4             /* at least, so that a faster thread can take more */
#define LEAST_SHARED 200000            /* multiplications; a smaller product stays on one thread */

struct plan {
    const struct cpu_kernels *kernels;
    const struct tiles *tiles;
    struct product p;
    size_t depth;                  /* of a block, in values */
    size_t n_panels, across, down; /* the tasks are a grid over c */
    const cell *a;                 /* as the tiles read it */
    size_t a_step;
    struct row_scale *row_scales;
    cell *blocks; /* room for a block of a plain b, for each thread */
};

/* The cells of one panel of that depth. */
static size_t panel_size(const struct tiles *tiles, size_t depth)
{
    const size_t rows = whole_lines(count_parts(depth, per_b_cell(tiles->kind)));
    return (head_rows(tiles->kind) + rows) * tiles->width;
}

/* Rows [k, k + depth) and columns [col, end_col) of b. */
struct block {
    size_t k, depth, col, end_col;
    const cell *at; /* NULL until it is packed */
    size_t panel_step;
};

static struct block block_at(const struct plan *plan, size_t task, size_t k)
{
    const struct product *p = &plan->p;
    const struct tiles *tiles = plan->tiles;
    const size_t place = task / plan->down % plan->across;
    const size_t panel = part_start(plan->n_panels, plan->across, place);
    const size_t end = part_start(plan->n_panels, plan->across, place + 1);
    struct block block = { k, min_size(plan->depth, p->k - k), panel * tiles->width,
                           .end_col = min_size(end * tiles->width, p->n) };
    block.panel_step = panel_size(tiles, p->packed ? p->k : block.depth);
    if (p->packed)
        block.at = (const cell *)p->packed + panel * block.panel_step + panel_size(tiles, k);
    return block;
}

static void pack_block(const struct plan *plan, struct block *block)
{
    const struct tiles *tiles = plan->tiles;
    cell *to = plan->blocks + threads_seat() * tiles->block_bytes / sizeof *to;
    const size_t cols = block->end_col - block->col;
    if (cols % tiles->width != 0)
        memset(to + cols / tiles->width * block->panel_step, 0, block->panel_step * sizeof *to);
    tiles->pack_panels(to, block->panel_step, view_from(plan->p.b, block->k, block->col),
                       block->depth, cols);
    block->at = to + panel_size(tiles, 0);
}

/* Fetches some runs of a block of a plain b: its rows, or if it lies by columns, those. */
static void fetch_plain(struct view b, const struct block *block, size_t first, size_t count)
{
    const bool by_rows = b.col_step == 1;
    const size_t cols = block->end_col - block->col, step = by_rows ? b.row_step : b.col_step;
    const size_t runs = by_rows ? block->depth : cols, length = by_rows ? cols : block->depth;
    const float *at = view_from(b, block->k, block->col).at;
    for (size_t i = first; i < min_size(first + count, runs); i++)
        for (size_t j = 0; j < length; j += LINE_CELLS)
            __builtin_prefetch(at + i * step + j, 0, 2);
}

/* The last tiles fetch the next block between them, a slice each: with few rows, reading the
 * weights from memory takes as long as the arithmetic. Earlier tiles fetch the next rows of a. */
static void multiply_block(const struct plan *plan, struct range rows, struct block block,
                           struct block next)
{
    const struct product p = plan->p;
    const struct tiles tiles = *plan->tiles;
    const size_t n_tiles = count_parts(range_size(rows), tiles.rows);
    const size_t n_fetching = next.at ? min_size(n_tiles, FETCHING_TILES) : n_tiles;
    const size_t slice = panel_size(&tiles, next.depth) * sizeof(cell) / n_fetching;
    const size_t runs =
        count_parts(p.b.col_step == 1 ? next.depth : next.end_col - next.col, n_tiles);
    const size_t line = LINE_CELLS * sizeof(cell), pace = min_size(line, 3 * line / n_fetching);
    const float *bias = block.k == 0 ? p.bias : NULL, *addend = block.k == 0 ? p.addend : p.c;
    struct tile tile = {
        .steps = count_parts(block.depth, per_a_cell(tiles.kind)),
        .a = plan->a + rows.first * plan->a_step + block.k / per_a_cell(tiles.kind),
        .a_step = plan->a_step,
        .scale = p.negated ? -1.0f : 1.0f,
        .c_step = p.c_step,
    };
    for (size_t left = n_tiles, row = rows.first; left > 0; left--) {
        /* The last two share their rows evenly, since one row alone would wait on its own sums. */
        tile.rows = left > 2 ? tiles.rows : left == 2 ? (rows.end - row + 1) / 2 : rows.end - row;
        tile.row_scales = plan->row_scales + row;
        const bool fetching = next.at && left <= n_fetching;
        if (!next.at)
            fetch_plain(p.b, &next, (n_tiles - left) * runs, runs);
        for (size_t i = 0, col = block.col; col < block.end_col; i++, col += tiles.width) {
            tile.cols = min_size(tiles.width, p.n - col);
            tile.b = block.at + i * block.panel_step;
            tile.c = p.c + row * p.c_step + col;
            tile.bias = bias ? bias + col : NULL;
            tile.addend = addend ? addend + row * p.c_step + col : NULL;
            if (fetching)
                tile.ahead = (struct lookahead){ (const char *)(next.at + i * next.panel_step) +
                                                     (n_fetching - left) * slice,
                                                 pace };
            else /* they follow each other, unless the block has only a part of each */
                tile.ahead = (struct lookahead){ (const char *)(tile.a + tile.rows * tile.a_step),
                                                 i == 0 && block.depth == p.k ? line / 2 : 0 };
            tiles.multiply(&tile);
        }
        row += tile.rows, tile.a += tile.rows * tile.a_step;
    }
}

static void run_task(const void *job, size_t task)
{
    const struct plan *plan = job;
    const struct product *p = &plan->p;
    const struct range rows = { (uint32_t)part_start(p->m, plan->down, task % plan->down),
                                (uint32_t)part_start(p->m, plan->down, task % plan->down + 1) };
    struct block block = block_at(plan, task, 0);
    const size_t at = rows.first * p->c_step + block.col, cols = block.end_col - block.col;
    for (size_t k = 0; k < p->k;) {
        k += plan->depth;
        /* The next task is most likely this thread's too. */
        const struct block next = k < p->k ? block_at(plan, task, k) : block_at(plan, task + 1, 0);
        if (!block.at)
            pack_block(plan, &block);
        multiply_block(plan, rows, block, next);
        block = next;
    }
    if (p->activated)
        plan->kernels->gelu(p->activated + at, p->c + at, range_size(rows), cols, p->c_step);
}

/* Of a, that a thread packs at a time. Shorts take a vector's worth together. */
static size_t packing_rows(const struct plan *plan)
{
    if (plan->p.a.col_step != 1)
        return PACKING_ROWS;
    return plan->tiles->kind == SHORTS ? LINE_CELLS : 4;
}

static void pack_some_rows(const void *job, size_t part)
{
    const struct plan *plan = job;
    const size_t row = part * packing_rows(plan);
    plan->tiles->pack_rows((cell *)plan->a + row * plan->a_step, plan->a_step,
                           plan->row_scales + row, view_from(plan->p.a, row, 0),
                           min_size(packing_rows(plan), plan->p.m - row), plan->p.k);
}

/* Blocks are equally deep, and as wide as the cache allows. With many threads they get narrower,
 * and at last the rows are cut too. Bytes have one scale for a whole row, and so one block. */
static void cut_into_tasks(struct plan *plan, size_t threads)
{
    const struct tiles *tiles = plan->tiles;
    const size_t k = plan->p.k, m = plan->p.m, unit = 2 * LINE_CELLS;
    const size_t n_blocks =
        is_bytes(tiles->kind) ? 1 : count_parts(k, MAX_STEPS * per_a_cell(tiles->kind));
    plan->depth = count_parts(count_parts(k, n_blocks), unit) * unit;
    plan->n_panels = count_parts(plan->p.n, tiles->width);

    const size_t fitting = tiles->block_bytes / sizeof(cell) / panel_size(tiles, plan->depth);
    const size_t widest = m <= FEW_ROWS ? 1 : max_size(fitting, 1);
    const size_t wanted = threads > 1 ? TASKS_PER_THREAD * threads : 1;
    const size_t across = max_size(count_parts(plan->n_panels, widest), wanted);
    plan->across = min_size(count_parts(across, threads) * threads, plan->n_panels);
    plan->down = min_size(count_parts(wanted, plan->across), count_parts(m, FEW_ROWS / 2));
}

void product_run(const struct cpu_kernels *kernels, const struct tiles *tiles, struct product p)
{
    const size_t threads = p.m * p.n * p.k < LEAST_SHARED ? 1 : threads_count();
    const bool packs_a = p.a.col_step != 1 || per_a_cell(tiles->kind) > 1;
    /* An odd number of cache lines keeps the rows in different sets of the cache. */
    const size_t lines = count_parts(p.k, LINE_CELLS * per_a_cell(tiles->kind)) | 1;
    const size_t a_step = packs_a ? lines * LINE_CELLS : p.a.row_step;
    const size_t turns = count_parts(p.m * lines * LINE_CELLS * sizeof(cell), MAX_A_BYTES);
    if (p.m == 0 || p.n == 0)
        return;
    const size_t most_rows = whole_lines(count_parts(p.m, turns));
    const size_t block_cells = p.packed ? 0 : threads * tiles->block_bytes / sizeof(cell);
    const size_t a_cells = packs_a ? most_rows * a_step : 0;
    cell *scratch =
        cpu_scratch((block_cells + a_cells) * sizeof(cell) + most_rows * sizeof(struct row_scale));
    for (size_t row = 0; scratch && row < p.m; row += most_rows) {
        struct plan plan = { kernels, tiles, p, .a_step = a_step, .blocks = scratch };
        plan.p.m = min_size(most_rows, p.m - row);
        plan.p.a = view_from(p.a, row, 0);
        plan.p.c += row * p.c_step;
        plan.p.addend = p.addend ? p.addend + row * p.c_step : NULL;
        plan.p.activated = p.activated ? p.activated + row * p.c_step : NULL;
        plan.a = packs_a ? scratch + block_cells : (const cell *)plan.p.a.at;
        plan.row_scales = (struct row_scale *)(scratch + block_cells + a_cells);
        cut_into_tasks(&plan, threads);

        const size_t n_parts = packs_a ? count_parts(plan.p.m, packing_rows(&plan)) : 0;
        const size_t n_tasks = plan.across * plan.down;
        parallel_for(n_parts, threads > 1 ? 1 : n_parts + 1, pack_some_rows, &plan);
        parallel_for(n_tasks, threads > 1 ? 1 : n_tasks, run_task, &plan);
    }
}

size_t product_packed_size(const struct tiles *tiles, size_t out, size_t in)
{
    if (tiles->kind == SHORTS || (is_bytes(tiles->kind) && in > INT8_MAX_IN))
        return 0;
    return count_parts(out, tiles->width) * panel_size(tiles, in) * sizeof(cell);
}

struct packing {
    const struct tiles *tiles;
    const struct linear *layer;
    const float *weight_rows;
    struct range rows;
};

static void pack_panel(const void *job, size_t index)
{
    const struct packing *j = job;
    const size_t width = j->tiles->width, in = j->layer->in, panel = j->rows.first / width + index;
    const size_t first = max_size(panel * width, j->rows.first);
    const size_t count = min_size((panel + 1) * width, j->rows.end) - first;
    const float *from = j->weight_rows + (first - j->rows.first) * in;
    cell *to = (cell *)j->layer->packed + panel * panel_size(j->tiles, in) + first % width;
    if (is_bytes(j->tiles->kind))
        for (size_t i = 0; i < count; i++)
            int8_pack_column(j->tiles, to + i, from + i * in, in);
    else
        j->tiles->pack_panels(to, 0, transpose_of(from, in), in, count);
}

void product_pack(const struct tiles *tiles, const struct linear *layer, const float *weight_rows,
                  struct range rows)
{
    parallel_for(count_parts(rows.end, tiles->width) - rows.first / tiles->width, 1, pack_panel,
                 &(struct packing){ tiles, layer, weight_rows, rows });
}
