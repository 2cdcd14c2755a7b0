/* Joining the scores of each type's supports. */
#include "nn/cpu/ops.h"

#include <assert.h>

/* Puts the indices of the k largest of x [n] in top, largest first. Returns how many there are. */
static size_t find_top(size_t *top, size_t k, const float *x, size_t n)
{
    assert(k > 0 && k <= NN_MAX_SUPPORTS);
    size_t count = 0;
    for (size_t i = 0; i < n; i++) {
        if (count == k && x[i] <= x[top[k - 1]])
            continue;
        size_t at = count < k ? count++ : k - 1;
        for (; at > 0 && x[top[at - 1]] < x[i]; at--)
            top[at] = top[at - 1];
        top[at] = i;
    }
    return count;
}

void cpu_top_mean(const struct device *dev, float *y, const float *x, struct grouped shape,
                  size_t k)
{
    (void)dev;
#pragma omp parallel for
    for (size_t r = 0; r < shape.rows; r++)
        for (size_t g = 0; g < shape.n_groups; g++) {
            const float *own = x + r * shape.cols + shape.groups[g].first;
            size_t top[NN_MAX_SUPPORTS];
            const size_t count = find_top(top, k, own, range_size(shape.groups[g]));
            float sum = 0;
            for (size_t i = 0; i < count; i++)
                sum += own[top[i]];
            y[r * shape.n_groups + g] = count ? sum / (float)count : 0.0f;
        }
}

static void scaled_softmax(const struct device *dev, float *x, size_t n, float temperature)
{
    for (size_t j = 0; j < n; j++)
        x[j] *= temperature;
    if (n > 0)
        kernels_of(dev)->softmax(x, n);
}

static void softmax_of_top(const struct device *dev, float *x, size_t n, size_t k,
                           float temperature)
{
    size_t top[NN_MAX_SUPPORTS];
    float kept[NN_MAX_SUPPORTS];
    const size_t count = find_top(top, k, x, n);
    for (size_t i = 0; i < count; i++)
        kept[i] = x[top[i]];
    scaled_softmax(dev, kept, count, temperature);
    cpu_zero(dev, x, n * sizeof *x);
    for (size_t i = 0; i < count; i++)
        x[top[i]] = kept[i];
}

void cpu_top_softmax(const struct device *dev, float *x, struct grouped shape, size_t k,
                     float temperature)
{
#pragma omp parallel for
    for (size_t r = 0; r < shape.rows; r++)
        for (size_t g = 0; g < shape.n_groups; g++) {
            float *own = x + r * shape.cols + shape.groups[g].first;
            const size_t n = range_size(shape.groups[g]);
            if (k < n)
                softmax_of_top(dev, own, n, k, temperature);
            else
                scaled_softmax(dev, own, n, temperature);
        }
}

void cpu_weighted_sums(const struct device *dev, float *y, const float *x, const float *weights,
                       const uint32_t *weight_rows, struct grouped shape)
{
#pragma omp parallel for
    for (size_t r = 0; r < shape.rows; r++)
        for (size_t g = 0; g < shape.n_groups; g++) {
            const struct range group = shape.groups[g];
            y[r * shape.n_groups + g] = kernels_of(dev)->dot(
                x + r * shape.cols + group.first,
                weights + weight_rows[r] * shape.cols + group.first, range_size(group));
        }
}
