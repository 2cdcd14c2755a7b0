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

/* Each op fills the fields that it has. */
struct groups_job {
    const struct device *dev;
    struct grouped shape;
    float *y;
    const float *x, *weights;
    const uint32_t *weight_rows;
    size_t k;
    float temperature;
};

static void top_means(const void *job, size_t r)
{
    const struct groups_job *j = job;
    const struct grouped shape = j->shape;
    for (size_t g = 0; g < shape.n_groups; g++) {
        const float *own = j->x + r * shape.cols + shape.groups[g].first;
        size_t top[NN_MAX_SUPPORTS];
        const size_t count = find_top(top, j->k, own, range_size(shape.groups[g]));
        float sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += own[top[i]];
        j->y[r * shape.n_groups + g] = count ? sum / (float)count : 0.0f;
    }
}

void cpu_top_mean(const struct device *dev, float *y, const float *x, struct grouped shape,
                  size_t k)
{
    for_rows(shape.rows, shape.cols, top_means, &(struct groups_job){ dev, shape, y, x, .k = k });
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

static void top_softmaxes(const void *job, size_t r)
{
    const struct groups_job *j = job;
    for (size_t g = 0; g < j->shape.n_groups; g++) {
        float *own = j->y + r * j->shape.cols + j->shape.groups[g].first;
        const size_t n = range_size(j->shape.groups[g]);
        if (j->k < n)
            softmax_of_top(j->dev, own, n, j->k, j->temperature);
        else
            scaled_softmax(j->dev, own, n, j->temperature);
    }
}

void cpu_top_softmax(const struct device *dev, float *x, struct grouped shape, size_t k,
                     float temperature)
{
    for_rows(shape.rows, shape.cols, top_softmaxes,
             &(struct groups_job){ dev, shape, x, .k = k, .temperature = temperature });
}

static void weighted_row(const void *job, size_t r)
{
    const struct groups_job *j = job;
    const struct grouped shape = j->shape;
    const float *x = j->x + r * shape.cols, *weights = j->weights + j->weight_rows[r] * shape.cols;
    for (size_t g = 0; g < shape.n_groups; g++) {
        const struct range group = shape.groups[g];
        j->y[r * shape.n_groups + g] =
            kernels_of(j->dev)->dot(x + group.first, weights + group.first, range_size(group));
    }
}

void cpu_weighted_sums(const struct device *dev, float *y, const float *x, const float *weights,
                       const uint32_t *weight_rows, struct grouped shape)
{
    for_rows(shape.rows, shape.cols, weighted_row,
             &(struct groups_job){ dev, shape, y, x, weights, .weight_rows = weight_rows });
}
