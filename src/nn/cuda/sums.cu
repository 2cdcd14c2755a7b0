#include "nn/cuda/sums.cuh"

float *reserve_parts(const struct device *dev, float *totals, size_t rows, size_t cols)
{
    if (!totals)
        return NULL;
    cuda_state *s = state_of(dev);
    const size_t n_parts = count_parts(rows, part_rows(rows));
    float *parts = scratch<float>(dev, FIRST_PARTS_SLOT + s->n_sums, n_parts * cols);
    s->sums.at[s->n_sums++] = { totals, parts, n_parts, cols };
    return parts;
}

void parts_are_filled(const struct device *dev)
{
    if (dev != &state_of(dev)->for_encoder || state_of(dev)->n_sums + 3 > MAX_OPEN_SUMS)
        cuda_finish_sums(dev);
}

__global__ static void __launch_bounds__(COLUMN_WARPS *WARP) exner_finish_sums(open_sums sums)
{
    const open_sum own = sums.at[blockIdx.y];
    if ((size_t)blockIdx.x * WARP < own.cols)
        sum_strip<float>(
            0, own.n_parts, own.cols, [=](float *sum, size_t at) { *sum += own.parts[at]; },
            [=](size_t col, const float *sum) { own.totals[col] += *sum; });
}

void cuda_finish_sums(const struct device *dev)
{
    cuda_state *s = state_of(dev);
    size_t widest = 0;
    for (unsigned i = 0; i < s->n_sums; i++)
        widest = max_size(widest, s->sums.at[i].cols);
    launch(dev, exner_finish_sums, dim3(blocks_for(widest, WARP), s->n_sums), COLUMN_WARPS * WARP,
           s->sums);
    s->sums = {};
    s->n_sums = 0;
}
