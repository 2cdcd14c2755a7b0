/* The gradient's length, and the fused clip and AdamW step. */
#include "nn/cpu/ops.h"

#include <math.h>

void cpu_sum_squares(const struct device *dev, float *sum, const float *x, size_t n)
{
    /* Fixed parts added in order, where an OpenMP reduction would add in any order. */
    double parts[256] = { 0 }, total = 0;
    const size_t part_size = (n / CHUNK / COUNT(parts) + 1) * CHUNK;
#pragma omp parallel for
    for (size_t part = 0; part < COUNT(parts); part++)
        for (size_t at = part * part_size; at < min_size(n, (part + 1) * part_size); at += CHUNK)
            parts[part] += (double)kernels_of(dev)->dot(x + at, x + at, min_size(CHUNK, n - at));
    for (size_t part = 0; part < COUNT(parts); part++)
        total += parts[part];
    *sum = (float)total;
}

static void step_range(const struct device *dev, struct tensor weights, float *m, float *v,
                       struct adamw_factors factors, size_t first, size_t end)
{
#pragma omp parallel for
    for (size_t at = first; at < end; at += CHUNK)
        kernels_of(dev)->adamw(weights.value + at, weights.grad + at, m + at, v + at, factors,
                               min_size(CHUNK, end - at));
}

void cpu_adamw(const struct device *dev, struct tensor weights, float *m, float *v,
               const float *grad_squares, struct adamw settings, size_t n, size_t n_decayed)
{
    if (!isfinite(*grad_squares))
        return;
    struct adamw_factors factors = adamw_factors_of(settings);
    factors.grad_scale = clip_scale(settings.clip, *grad_squares);
    step_range(dev, weights, m, v, factors, 0, n_decayed);
    factors.keep = 1.0f;
    step_range(dev, weights, m, v, factors, n_decayed, n);
}
