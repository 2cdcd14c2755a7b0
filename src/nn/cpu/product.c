/* Sharing a product among threads, and the product through OpenBLAS. */
#include "nn/cpu/ops.h"

#include <omp.h>

struct share product_share(const struct product *p, struct share_costs costs)
{
    const size_t threads = (size_t)omp_get_num_threads(), self = (size_t)omp_get_thread_num();
    const size_t width = costs.panel_width, panels = count_parts(p->n, width);
    size_t down = 1, least = SIZE_MAX;
    for (size_t tried = 1; tried <= threads; tried++) {
        const size_t cost = (count_parts(panels, threads / tried) + costs.per_row) *
                            (count_parts(p->m, tried) + costs.per_panel);
        down = cost < least ? tried : down;
        least = min_size(cost, least);
    }
    const size_t across = threads / down, row = self / across, col = self % across;
    if (row >= down || col >= panels)
        return (struct share){ 0 };
    return (struct share){ part_start(p->m, down, row), part_start(p->m, down, row + 1),
                           part_start(panels, across, col) * width,
                           min_size(part_start(panels, across, col + 1) * width, p->n) };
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
    cpu_gemm(NULL, p->c, p->a, p->b,
             (struct gemm){ p->m, n, p->k, p->transpose_a, p->transpose_b, add });
    if (p->activated) {
#pragma omp parallel for
        for (size_t i = 0; i < p->m; i++)
            kernels->gelu(p->activated + i * n, p->c + i * n, n);
    }
}

const struct multiplier multiplier_blas = { .name = "OpenBLAS", .run = run_blas };
