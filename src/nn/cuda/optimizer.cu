/* The gradient's length, and the fused clip and AdamW step. The length never leaves the device. */
#include "nn/cuda/eights.cuh"

void cuda_sum_squares(const struct device *dev, float *sum, const float *x, size_t n)
{
    const size_t step = (size_t)8 * WARP, n_parts = min_size(8192, n / (4 * step) + 1);
    float *parts = scratch<float>(dev, OWN_SLOT, n_parts);
    for_each_warp(dev, n_parts, [=] __device__(size_t part) {
        float squares = 0;
        for (size_t at = part * step + (size_t)8 * lane(); at < n; at += n_parts * step) {
            const eight values = load8(x + at, n - at);
            FOR_EIGHT (i)
                squares += values.at[i] * values.at[i];
        }
        squares = warp_sum(squares);
        if (lane() == 0)
            parts[part] = squares;
    });
    sum_columns<double>(
        dev, n_parts, 1, [=] __device__(double *sums, size_t part) { sums[0] += parts[part]; },
        [=] __device__(size_t, const double *sums) { *sum = (float)sums[0]; });
}

void cuda_adamw(const struct device *dev, struct tensor weights, void *rounded, float *all_m,
                float *all_v, const float *grad_squares, struct adamw settings, size_t n,
                size_t n_decayed)
{
    const struct adamw_factors shared = adamw_factors_of(settings);
    const float clip = settings.clip;
    for_each_eight(dev, 1, n, [=] __device__(size_t, size_t at) {
        if (!isfinite(*grad_squares))
            return;
        struct adamw_factors factors = shared;
        factors.grad_scale = clip_scale(clip, *grad_squares);
        eight w = load8(weights.value + at, n - at), g = load8(weights.grad + at, n - at);
        eight m = load8(all_m + at, n - at), v = load8(all_v + at, n - at);
        FOR_EIGHT (i) {
            factors.keep = at + i < n_decayed ? shared.keep : 1.0f;
            adamw_update(&w.at[i], &g.at[i], &m.at[i], &v.at[i], &factors);
        }
        store8(weights.value + at, w, n - at);
        store8(weights.grad + at, g, n - at);
        store8(all_m + at, m, n - at);
        store8(all_v + at, v, n - at);
        if (rounded && at < n_decayed)
            store8((bf16 *)rounded + at, w, n_decayed - at);
    });
}
