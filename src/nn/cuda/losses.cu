/* The objectives' losses, each with its gradient, and a warp for each term. */
#include "nn/cuda/parallel.cuh"

/* Each of these returns a loss and replaces logits [n] by their gradient. Targets lie `step` apart.
 * Cross-entropy of a softmax, whose targets sum to 1: */
__device__ static float softmax_loss(float *logits, const float *targets, size_t step, size_t n)
{
    float hit = 0;
    FOR_LANE (i, n)
        hit += targets[i * step] * logits[i];
    hit = warp_sum(hit);
    const float log_sum = warp_softmax(logits, n);
    FOR_LANE (i, n)
        logits[i] -= targets[i * step];
    return log_sum - hit;
}

__device__ static float sigmoid_loss(float *logits, const float *targets, size_t step, size_t n)
{
    float loss = 0;
    FOR_LANE (i, n)
        loss += sigmoid_loss_at(logits + i, targets[i * step]);
    return warp_sum(loss);
}

/* One query against one type's supports. Lanes are supports, then tokens, then supports again. */
__global__ static void exner_span_loss(const struct span_loss *episodes, unsigned most_pairs)
{
    __shared__ float attention[NN_MAX_SUPPORTS], logits[2][NN_MAX_SENTENCE];
    const struct span_loss episode = episodes[blockIdx.x / most_pairs];
    const size_t pair = blockIdx.x % most_pairs, n_ways = episode.n_ways, k = episode.n_supports;
    if (pair >= episode.n_queries * n_ways)
        return;
    const float *dots = episode.dots.value, *cosines = episode.cosines.value;
    const struct range tokens = episode.queries[pair / n_ways];
    const size_t length = range_size(tokens), step = 2 * n_ways;
    const size_t first = (tokens.first - episode.queries[0].first) * step + pair % n_ways;
    const float weight = episode.weights[pair] / 2; /* Eq. 14 */
    float *d_attention = episode.cosines.grad + pair * k, loss = 0, mean = 0;

    FOR_LANE (j, k) /* Eq. 11 */
        attention[j] = episode.temperature * cosines[pair * k + j];
    warp_softmax(attention, k);
    __syncthreads();

    for (size_t side = 0, at = first; side < 2; side++, at += n_ways) {
        FOR_LANE (t, length) { /* Eq. 7-8 */
            float sum = 0;
            for (size_t j = 0; j < k; j++)
                sum += attention[j] * dots[(at + t * step) * k + j];
            logits[side][t] = sum;
        }
        loss += episode.binary ? sigmoid_loss(logits[side], episode.targets + at, step, length)
                               : softmax_loss(logits[side], episode.targets + at, step, length);
    }
    __syncthreads();

    FOR_LANE (j, k) {
        float sum = 0;
        for (size_t side = 0; side < 2; side++)
            for (size_t t = 0; t < length; t++) {
                const size_t at = (first + side * n_ways + t * step) * k + j;
                episode.dots.grad[at] = weight * logits[side][t] * attention[j];
                sum += weight * logits[side][t] * dots[at];
            }
        d_attention[j] = sum;
        mean += sum * attention[j];
    }
    mean = warp_sum(mean);
    FOR_LANE (j, k)
        d_attention[j] = episode.temperature * attention[j] * (d_attention[j] - mean);
    if (lane() == 0)
        episode.losses[pair] = weight * loss;
}

void cuda_span_loss(const struct device *dev, const struct span_loss *episodes, size_t count,
                    size_t most_pairs)
{
    launch(dev, exner_span_loss, (unsigned)(count * most_pairs), WARP, episodes,
           (unsigned)most_pairs);
}

/* logsumexp(all) - logsumexp(right). Each has its own maximum, as the right mass can underflow. */
void cuda_neighbor_loss(const struct device *dev, float *losses, float *dots, const uint32_t *tags,
                        size_t n_queries, size_t n, float weight)
{
    for_each_warp(dev, n_queries, [=] __device__(size_t query) {
        const uint32_t tag = tags[query], *support_tags = tags + n_queries;
        float *row = dots + query * n, top = -INFINITY, largest = -INFINITY, right = 0, all = 0;
        FOR_LANE (j, n) {
            largest = fmaxf(largest, row[j]);
            top = support_tags[j] == tag ? fmaxf(top, row[j]) : top;
        }
        largest = warp_max(largest);
        top = warp_max(top);
        FOR_LANE (j, n) {
            all += expf(row[j] - largest);
            right += support_tags[j] == tag ? expf(row[j] - top) : 0.0f;
        }
        all = warp_sum(all);
        right = warp_sum(right);
        FOR_LANE (j, n) {
            const float own = support_tags[j] == tag ? expf(row[j] - top) / right : 0.0f;
            row[j] = right == 0 ? 0.0f : weight * (expf(row[j] - largest) / all - own);
        }
        if (lane() == 0)
            losses[query] = right == 0 ? 0.0f : weight * (largest - top + logf(all / right));
    });
}

void cuda_tag_loss(const struct device *dev, float *losses, float *scores, const float *targets,
                   float scale, size_t rows, size_t cols)
{
    for_each_warp(dev, rows, [=] __device__(size_t r) {
        float *row = scores + r * cols;
        FOR_LANE (j, cols)
            row[j] *= scale;
        const float loss = softmax_loss(row, targets + r * cols, 1, cols);
        FOR_LANE (j, cols)
            row[j] *= scale / (float)rows;
        if (lane() == 0)
            losses[r] = loss / (float)rows;
    });
}
