/* The gradient's length, and the fused clip and AdamW step. The length never leaves the device. */
#include "nn/cuda/parallel.cuh"

void cuda_sum_squares(const struct device *dev, float *sum, const float *x, size_t n)
{
    const size_t n_parts = min_size(8192, n / (16 * WARP) + 1);
    float *parts = scratch<float>(dev, 0, n_parts);
    for_each_warp(dev, n_parts, [=] __device__(size_t part) {
        float squares = 0;
        for (size_t i = part * WARP + lane(); i < n; i += n_parts * WARP)
            squares += x[i] * x[i];
        squares = warp_sum(squares);
        if (lane() == 0)
            parts[part] = squares;
    });
    sum_columns<double>(
        dev, n_parts, 1, [=] __device__(double *sums, size_t part) { sums[0] += parts[part]; },
        [=] __device__(size_t, const double *sums) { *sum = (float)sums[0]; });
}

void cuda_adamw(const struct device *dev, struct tensor weights, float *m, float *v,
                const float *grad_squares, struct adamw settings, size_t n, size_t n_decayed)
{
    const struct adamw_factors shared = adamw_factors_of(settings);
    const float clip = settings.clip;
    for_each(dev, n, [=] __device__(size_t i) {
        if (!isfinite(*grad_squares))
            return;
        struct adamw_factors factors = shared;
        factors.grad_scale = clip_scale(clip, *grad_squares);
        factors.keep = i < n_decayed ? factors.keep : 1.0f;
        adamw_update(weights.value + i, weights.grad + i, m + i, v + i, &factors);
    });
}
