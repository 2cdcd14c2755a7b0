/* Sharing a product among threads, and the product through OpenBLAS. */
#include "nn/cpu/product.h"

#include <cblas.h>
#include <omp.h>

/* Below this many rows a thread, small shares cost more than they save. */
#define BALANCING_ROWS 64
#define SMALL_SHARES 4 /* for each thread */

/* Part `index` of a region that is cut into the cheapest grid of at most `parts`. */
static struct share cut(struct share region, struct share_costs costs, size_t parts, size_t index)
{
    const size_t width = costs.panel_width, rows = region.end_row - region.first_row;
    const size_t panels = count_parts(region.end_col - region.first_col, width);
    size_t down = 1, least = SIZE_MAX;
    for (size_t tried = 1; tried <= parts; tried++) {
        const size_t cost = (count_parts(panels, parts / tried) + costs.per_row) *
                            (count_parts(rows, tried) + costs.per_panel);
        down = cost < least ? tried : down;
        least = min_size(cost, least);
    }
    const size_t across = parts / down, row = index / across, col = index % across;
    if (row >= down || col >= panels)
        return (struct share){ 0 };
    return (struct share){
        region.first_row + part_start(rows, down, row),
        region.first_row + part_start(rows, down, row + 1),
        region.first_col + part_start(panels, across, col) * width,
        min_size(region.first_col + part_start(panels, across, col + 1) * width, region.end_col),
    };
}

/* Cores differ in speed from moment to moment. So each thread gets one large share, and the last
 * quarter of the work goes in small ones to whoever is free. */
void product_run_shares(const struct cpu_kernels *kernels, const struct product *p,
                        struct share_costs costs, share_fn *run_share)
{
    const size_t threads = (size_t)omp_get_max_threads();
    const bool balance = threads > 1 && p->m >= BALANCING_ROWS * threads;
    struct share large = { 0, p->m, 0, p->n }, small = large;
    if (balance && costs.per_row > 0)
        large.end_row = small.first_row = p->m / 4 * 3;
    else if (balance)
        large.end_col = small.first_col = p->n / costs.panel_width / 4 * 3 * costs.panel_width;
    const size_t n_small = balance ? SMALL_SHARES * threads : 0;
#pragma omp parallel
    {
#pragma omp for schedule(static) nowait
        for (size_t i = 0; i < threads; i++)
            run_share(kernels, p, cut(large, costs, threads, i));
#pragma omp for schedule(dynamic) nowait
        for (size_t i = 0; i < n_small; i++)
            run_share(kernels, p, cut(small, costs, n_small, i));
    }
}

static void run_blas(const struct cpu_kernels *kernels, const struct product *p)
{
    const size_t n = p->n;
    const bool add = p->bias || p->addend;
    if (add && (p->bias || p->addend != p->c)) {
#pragma omp parallel for
        for (size_t i = 0; i < p->m; i++)
            for (size_t j = 0; j < n; j++)
                p->c[i * n + j] =
                    (p->bias ? p->bias[j] : 0) + (p->addend ? p->addend[i * n + j] : 0);
    }
    cblas_sgemm(CblasRowMajor, p->transpose_a ? CblasTrans : CblasNoTrans,
                p->transpose_b ? CblasTrans : CblasNoTrans, (int)p->m, (int)n, (int)p->k, 1.0f,
                p->a, (int)(p->transpose_a ? p->m : p->k), p->b, (int)(p->transpose_b ? p->k : n),
                add ? 1.0f : 0.0f, p->c, (int)n);
    if (p->activated) {
#pragma omp parallel for
        for (size_t i = 0; i < p->m; i++)
            kernels->gelu(p->activated + i * n, p->c + i * n, n);
    }
}

const struct multiplier multiplier_blas = { .name = "OpenBLAS", .run = run_blas };
