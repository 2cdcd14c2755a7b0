/* Joining the scores of each type's supports, with a warp for each group of each row. */
#include "nn/cuda/parallel.cuh"

struct ranked {
    float value;
    int index;
};

__device__ static bool is_below(ranked a, ranked b)
{
    return a.value < b.value || (a.value == b.value && a.index > b.index);
}

/* The element of x [n] that ranks next below `last`. */
__device__ static ranked next_below(ranked last, const float *x, size_t n)
{
    ranked best = { -INFINITY, (int)n };
    FOR_LANE (j, n) {
        const ranked own = { x[j], (int)j };
        best = is_below(own, last) && is_below(best, own) ? own : best;
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        const ranked other = { __shfl_xor_sync(ALL_LANES, best.value, distance),
                               __shfl_xor_sync(ALL_LANES, best.index, distance) };
        best = is_below(best, other) ? other : best;
    }
    return best;
}

/* Returns the kth largest, and the sum of the k largest. */
__device__ static ranked walk_down(float *sum, const float *x, size_t n, size_t k)
{
    ranked last = { INFINITY, -1 };
    *sum = 0;
    for (size_t i = 0; i < k; i++) {
        last = next_below(last, x, n);
        *sum += last.value;
    }
    return last;
}

struct cell {
    size_t row, first, size; /* the group's columns */
};

__device__ static cell cell_of(struct grouped shape, size_t task)
{
    const struct range group = shape.groups[task % shape.n_groups];
    return { task / shape.n_groups, group.first, range_size(group) };
}

void cuda_top_mean(const struct device *dev, float *y, const float *x, struct grouped shape,
                   size_t k)
{
    for_each_warp(dev, shape.rows * shape.n_groups, [=] __device__(size_t task) {
        const cell c = cell_of(shape, task);
        const size_t count = k < c.size ? k : c.size;
        float sum;
        walk_down(&sum, x + c.row * shape.cols + c.first, c.size, count);
        if (lane() == 0)
            y[task] = count ? sum / (float)count : 0.0f;
    });
}

void cuda_top_softmax(const struct device *dev, float *x, struct grouped shape, size_t k,
                      float temperature)
{
    for_each_warp(dev, shape.rows * shape.n_groups, [=] __device__(size_t task) {
        const cell c = cell_of(shape, task);
        float *own = x + c.row * shape.cols + c.first, unused_sum;
        const ranked cut =
            k < c.size ? walk_down(&unused_sum, own, c.size, k) : ranked{ -INFINITY, (int)c.size };
        FOR_LANE (j, c.size)
            own[j] = is_below({ own[j], (int)j }, cut) ? -INFINITY : temperature * own[j];
        warp_softmax(own, c.size);
    });
}

void cuda_weighted_sums(const struct device *dev, float *y, const float *x, const float *weights,
                        const uint32_t *weight_rows, struct grouped shape)
{
    for_each_warp(dev, shape.rows * shape.n_groups, [=] __device__(size_t task) {
        const cell c = cell_of(shape, task);
        const float sum = warp_dot(x + c.row * shape.cols + c.first,
                                   weights + weight_rows[c.row] * shape.cols + c.first, c.size);
        if (lane() == 0)
            y[task] = sum;
    });
}
