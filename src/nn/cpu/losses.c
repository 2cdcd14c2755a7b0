/* The objectives' losses, each with its gradient. */
#include "nn/cpu/ops.h"

#include <math.h>
#include <string.h>

/* Each of these returns a loss and replaces logits [n] by their gradient. Targets lie `step` apart.
 * Cross-entropy of a softmax, whose targets sum to 1: */
static float softmax_loss(const struct cpu_kernels *kernels, float *logits, const float *targets,
                          size_t step, size_t n)
{
    float hit = 0;
    for (size_t i = 0; i < n; i++)
        hit += targets[i * step] * logits[i];
    const float log_sum = kernels->softmax(logits, n);
    for (size_t i = 0; i < n; i++)
        logits[i] -= targets[i * step];
    return log_sum - hit;
}

static float sigmoid_loss(float *logits, const float *targets, size_t step, size_t n)
{
    float loss = 0;
    for (size_t i = 0; i < n; i++)
        loss += sigmoid_loss_at(logits + i, targets[i * step]);
    return loss;
}

/* One query against one type's supports. */
static float span_pair_loss(const struct cpu_kernels *kernels, const struct span_loss *episode,
                            size_t pair)
{
    const float *dots = episode->dots.value, *cosines = episode->cosines.value;
    const size_t n_ways = episode->n_ways, k = episode->n_supports, way = pair % n_ways;
    const struct range tokens = episode->queries[pair / n_ways];
    const size_t length = tokens.end - tokens.first, step = 2 * n_ways;
    const float weight = episode->weights[pair] / 2; /* Eq. 14 */
    float attention[NN_MAX_SUPPORTS], logits[NN_MAX_SENTENCE], loss = 0;
    float *d_dots = episode->dots.grad, *d_attention = episode->cosines.grad + pair * k;

    for (size_t j = 0; j < k; j++) { /* Eq. 11 */
        attention[j] = episode->temperature * cosines[pair * k + j];
        d_attention[j] = 0;
    }
    kernels->softmax(attention, k);

    for (size_t side = 0; side < 2; side++) {
        const size_t first =
            (tokens.first - episode->queries[0].first) * step + side * n_ways + way;
        for (size_t t = 0; t < length; t++) /* Eq. 7-8 */
            logits[t] = kernels->dot(attention, dots + (first + t * step) * k, k);
        const float *targets = episode->targets + first;
        loss += episode->binary ? sigmoid_loss(logits, targets, step, length)
                                : softmax_loss(kernels, logits, targets, step, length);
        for (size_t t = 0; t < length; t++)
            for (size_t j = 0, at = (first + t * step) * k; j < k; j++) {
                d_dots[at + j] = weight * logits[t] * attention[j];
                d_attention[j] += weight * logits[t] * dots[at + j];
            }
    }

    kernels->softmax_backward(d_attention, attention, k);
    for (size_t j = 0; j < k; j++)
        d_attention[j] *= episode->temperature;
    return weight * loss;
}

struct span_job {
    const struct cpu_kernels *kernels;
    const struct span_loss *episodes;
    size_t most_pairs;
};

static void span_pair(const void *job, size_t task)
{
    const struct span_job *j = job;
    const struct span_loss *episode = &j->episodes[task / j->most_pairs];
    const size_t pair = task % j->most_pairs;
    if (pair < episode->n_queries * episode->n_ways)
        episode->losses[pair] = span_pair_loss(j->kernels, episode, pair);
}

void cpu_span_loss(const struct device *dev, const struct span_loss *episodes, size_t count,
                   size_t most_pairs)
{
    parallel_for(count * most_pairs, 1, span_pair,
                 &(struct span_job){ kernels_of(dev), episodes, most_pairs });
}

/* The loss is logsumexp(all) - logsumexp(right), so its gradient is the softmax over all, less the
 * softmax over the right ones. Each has its own maximum, as the right mass can underflow. */
static float neighbor_word_loss(float *dots, uint32_t tag, const uint32_t *support_tags, size_t n,
                                float weight)
{
    float top = -INFINITY, right = 0, all = 0;
    for (size_t j = 0; j < n; j++)
        if (support_tags[j] == tag)
            top = fmaxf(top, dots[j]);
    float largest = top;
    for (size_t j = 0; j < n; j++)
        largest = fmaxf(largest, dots[j]);
    for (size_t j = 0; j < n; j++) {
        all += expf(dots[j] - largest);
        right += support_tags[j] == tag ? expf(dots[j] - top) : 0.0f;
    }
    if (right == 0) {
        memset(dots, 0, n * sizeof *dots);
        return 0;
    }
    for (size_t j = 0; j < n; j++)
        dots[j] = weight * (expf(dots[j] - largest) / all -
                            (support_tags[j] == tag ? expf(dots[j] - top) / right : 0.0f));
    return weight * (largest - top + logf(all / right));
}

struct neighbor_job {
    float *losses, *dots;
    const uint32_t *tags, *support_tags;
    size_t n_supports;
    float weight;
};

static void neighbor_word(const void *job, size_t i)
{
    const struct neighbor_job *j = job;
    j->losses[i] = neighbor_word_loss(j->dots + i * j->n_supports, j->tags[i], j->support_tags,
                                      j->n_supports, j->weight);
}

void cpu_neighbor_loss(const struct device *dev, float *losses, float *dots, const uint32_t *tags,
                       size_t n_queries, size_t n_supports, float weight)
{
    (void)dev;
    for_rows(n_queries, n_supports, neighbor_word,
             &(struct neighbor_job){ losses, dots, tags, tags + n_queries, n_supports, weight });
}

struct tag_job {
    const struct cpu_kernels *kernels;
    float *losses, *scores;
    const float *targets;
    float scale;
    size_t rows, cols;
};

static void tag_row(const void *job, size_t r)
{
    const struct tag_job j = *(const struct tag_job *)job;
    float *row = j.scores + r * j.cols;
    for (size_t i = 0; i < j.cols; i++)
        row[i] *= j.scale;
    j.losses[r] = softmax_loss(j.kernels, row, j.targets + r * j.cols, 1, j.cols) / (float)j.rows;
    for (size_t i = 0; i < j.cols; i++)
        row[i] *= j.scale / (float)j.rows;
}

void cpu_tag_loss(const struct device *dev, float *losses, float *scores, const float *targets,
                  float scale, size_t rows, size_t cols)
{
    for_rows(rows, cols, tag_row,
             &(struct tag_job){ kernels_of(dev), losses, scores, targets, scale, rows, cols });
}
