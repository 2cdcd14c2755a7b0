/* Attention over packed sentences, with nothing quadratic stored.
 *
 * A block owns one tile of 32 tokens in one head of one sentence, and meets that sentence's other
 * tiles in turn. Each warp has OWN rows of the owned tile. In a row of scores a lane is a token of
 * the other tile; in a row of results it is a column. A head is padded with zeros to SIZE. */
#include "nn/cuda/parallel.cuh"

constexpr unsigned TILE = WARP, OWN = TILE / (BLOCK_THREADS / WARP);

#define FOR_OWN(r) _Pragma("unroll") for (unsigned r = 0; r < OWN; r++)

/* The four spare columns put the rows that lanes read together in different banks. */
template <unsigned SIZE> struct alignas(16) tile {
    float at[TILE][SIZE + 4];
};

struct head {
    struct attention shape;
    unsigned index, first_token, length;
    unsigned owned; /* the first position of the block's tile */
    size_t dim;     /* the row step of y; that of qkv is three times it */
    size_t q, k, v; /* where the head starts in qkv */
    size_t y;       /* and in y */
    float scale;
};

__device__ static head head_of(const struct range *sentences, struct attention shape)
{
    const unsigned n_heads = (unsigned)shape.n_heads, index = blockIdx.x % n_heads;
    const struct range tokens = sentences[blockIdx.x / n_heads];
    const size_t dim = n_heads * shape.head_size, column = index * shape.head_size;
    const size_t q = 3 * dim * tokens.first + column;
    return { shape,
             index,
             tokens.first,
             range_size(tokens),
             blockIdx.y * TILE,
             dim,
             q,
             q + dim,
             q + 2 * dim,
             dim * tokens.first + column,
             1.0f / sqrtf((float)shape.head_size) };
}

__device__ static unsigned own_position(const head &h, unsigned r)
{
    return h.owned + warp() * OWN + r;
}

/* Numbers the (token, head) pairs of the batch. */
__device__ static size_t query_index(const head &h, unsigned position)
{
    return (h.first_token + position) * h.shape.n_heads + h.index;
}

__device__ static float kept(const head &h, unsigned query, unsigned key)
{
    return keep_factor(h.shape.dropout, query_index(h, query) * NN_MAX_SENTENCE + key);
}

/* One head's rows of a sentence. */
struct rows {
    const float *at;
    size_t step;
};

template <unsigned SIZE>
__device__ static void load(tile<SIZE> &to, rows from, const head &h, unsigned first)
{
    for (unsigned i = threadIdx.x; i < TILE * SIZE; i += BLOCK_THREADS) {
        const unsigned row = i / SIZE, col = i % SIZE;
        const bool real = first + row < h.length && col < h.shape.head_size;
        to.at[row][col] = real ? from.at[(first + row) * from.step + col] : 0.0f;
    }
}

/* Moves two tiles on to `first`. All earlier loads are then done too. */
template <unsigned SIZE>
__device__ static void advance(tile<SIZE> &a, rows from_a, tile<SIZE> &b, rows from_b,
                               const head &h, unsigned first)
{
    __syncthreads();
    load(a, from_a, h, first);
    load(b, from_b, h, first);
    __syncthreads();
}

/* dots[r] = own row r . the other tile's row of this lane */
template <unsigned SIZE>
__device__ static void dot_rows(float (&dots)[OWN], const tile<SIZE> &own, const tile<SIZE> &other)
{
    FOR_OWN (r)
        dots[r] = 0;
#pragma unroll 16
    for (unsigned col = 0; col < SIZE; col++)
        FOR_OWN (r)
            dots[r] += own.at[warp() * OWN + r][col] * other.at[lane()][col];
}

template <unsigned SIZE> struct results {
    float at[OWN][SIZE / WARP];
};

/* Row r of sums += the other tile's first `count` rows, each times its lane's weights[r]. */
template <unsigned SIZE>
__device__ static void mix_rows(results<SIZE> &sums, const float (&weights)[OWN],
                                const tile<SIZE> &other, unsigned count)
{
    for (unsigned row = 0; row < count && row < TILE; row++)
        FOR_OWN (r) {
            const float weight = __shfl_sync(ALL_LANES, weights[r], (int)row);
            for (unsigned part = 0; part < SIZE / WARP; part++)
                sums.at[r][part] += weight * other.at[row][part * WARP + lane()];
        }
}

template <unsigned SIZE>
__device__ static void store(float *to, size_t step, const results<SIZE> &sums, const head &h)
{
    FOR_OWN (r)
        for (unsigned part = 0; part < SIZE / WARP; part++)
            if (own_position(h, r) < h.length && part * WARP + lane() < h.shape.head_size)
                to[own_position(h, r) * step + part * WARP + lane()] = sums.at[r][part];
}

/* A softmax whose logits come a tile at a time. */
struct running_softmax {
    float largest = -INFINITY, sum = 0;

    /* Replaces this lane's logit by exp(logit - largest). Returns what earlier terms shrink by. */
    __device__ float take(float &logit)
    {
        const float before = largest;
        largest = fmaxf(largest, warp_max(logit));
        const float shrink = expf(before - largest);
        logit = expf(logit - largest);
        sum = sum * shrink + warp_sum(logit);
        return shrink;
    }
};

/* A query past the sentence's end has a logit too, so that its softmax stays finite. */
__device__ static float logit_of(float dot, const head &h, unsigned query, unsigned key)
{
    const float *bias = h.shape.bias.value;
    if (key >= h.length)
        return -INFINITY;
    return dot * h.scale +
           (bias ? bias[distance_class(query, key) * h.shape.n_heads + h.index] : 0.0f);
}

static_assert(NN_DISTANCES == WARP, "a lane sums one class of distance");

/* The sum of the lanes' d_logit, over those keys of the tile that are in this lane's class. */
__device__ static float class_sum(float d_logit, unsigned query, unsigned first_key)
{
    const unsigned own_class = distance_class(query, first_key + lane());
    float sum = 0;
    for (int other = 0; other < (int)WARP; other++) {
        const float term = __shfl_sync(ALL_LANES, d_logit, other);
        sum += __shfl_sync(ALL_LANES, own_class, other) == lane() ? term : 0.0f;
    }
    return sum;
}

template <unsigned SIZE>
__global__ static void __launch_bounds__(BLOCK_THREADS)
    exner_attend(float *y, const float *qkv, const struct range *sentences, struct attention shape)
{
    __shared__ tile<SIZE> q, k, v;
    const head h = head_of(sentences, shape);
    if (h.owned >= h.length)
        return;
    const size_t step = 3 * h.dim;
    running_softmax softmax[OWN];
    results<SIZE> out = {};
    load(q, { qkv + h.q, step }, h, h.owned);
    for (unsigned first = 0; first < h.length; first += TILE) {
        float p[OWN];
        advance(k, { qkv + h.k, step }, v, { qkv + h.v, step }, h, first);
        dot_rows(p, q, k);
        FOR_OWN (r) {
            p[r] = logit_of(p[r], h, own_position(h, r), first + lane());
            const float shrink = softmax[r].take(p[r]);
            p[r] *= kept(h, own_position(h, r), first + lane());
            for (float &value : out.at[r])
                value *= shrink;
        }
        mix_rows(out, p, v, h.length - first);
    }
    FOR_OWN (r)
        for (float &value : out.at[r])
            value /= softmax[r].sum;
    store(y + h.y, h.dim, out, h);
}

/* With dP = dropout(dy V^T), a query's P = exp(logit - log_sum) and dS = P * (dP - mean_dp). */
struct query_totals {
    float log_sum, mean_dp;
};

/* Owns queries. One sweep over the keys finds the totals, and a second dQ = scale * dS K. */
template <unsigned SIZE>
__global__ static void __launch_bounds__(BLOCK_THREADS)
    exner_attend_dq(float *d_qkv, query_totals *all_totals, const float *dy, const float *qkv,
                    const struct range *sentences, struct attention shape)
{
    __shared__ tile<SIZE> q, d_out, k, v;
    const head h = head_of(sentences, shape);
    if (h.owned >= h.length)
        return;
    const size_t step = 3 * h.dim;
    running_softmax softmax[OWN];
    query_totals totals[OWN] = {};
    float s[OWN], dp[OWN];
    load(q, { qkv + h.q, step }, h, h.owned);
    load(d_out, { dy + h.y, h.dim }, h, h.owned);
    for (unsigned first = 0; first < h.length; first += TILE) {
        advance(k, { qkv + h.k, step }, v, { qkv + h.v, step }, h, first);
        dot_rows(s, q, k);
        dot_rows(dp, d_out, v);
        FOR_OWN (r) {
            s[r] = logit_of(s[r], h, own_position(h, r), first + lane());
            totals[r].mean_dp *= softmax[r].take(s[r]);
            totals[r].mean_dp +=
                warp_sum(s[r] * dp[r] * kept(h, own_position(h, r), first + lane()));
        }
    }
    FOR_OWN (r) {
        totals[r] = { softmax[r].largest + logf(softmax[r].sum),
                      totals[r].mean_dp / softmax[r].sum };
        if (lane() == 0 && own_position(h, r) < h.length)
            all_totals[query_index(h, own_position(h, r))] = totals[r];
    }

    results<SIZE> dq = {};
    float d_bias[OWN] = {};
    for (unsigned first = 0; first < h.length; first += TILE) {
        advance(k, { qkv + h.k, step }, v, { qkv + h.v, step }, h, first);
        dot_rows(s, q, k);
        dot_rows(dp, d_out, v);
        FOR_OWN (r) {
            const unsigned query = own_position(h, r), key = first + lane();
            const float p = expf(logit_of(s[r], h, query, key) - totals[r].log_sum);
            s[r] = p * (dp[r] * kept(h, query, key) - totals[r].mean_dp);
            if (shape.bias.grad)
                d_bias[r] += class_sum(s[r], query, first);
            s[r] *= h.scale;
        }
        mix_rows(dq, s, k, h.length - first);
    }
    store(d_qkv + h.q, step, dq, h);
    FOR_OWN (r) {
        const size_t row = (size_t)(h.first_token + own_position(h, r)) * NN_DISTANCES + lane();
        if (shape.bias.grad && own_position(h, r) < h.length)
            shape.bias_room[row * shape.n_heads + h.index] = d_bias[r];
    }
}

/* Owns keys: dV = dropout(P)^T dy, and dK = scale * dS^T Q. */
template <unsigned SIZE>
__global__ static void __launch_bounds__(BLOCK_THREADS)
    exner_attend_dkv(float *d_qkv, const query_totals *all_totals, const float *dy,
                     const float *qkv, const struct range *sentences, struct attention shape)
{
    __shared__ tile<SIZE> k, v, q, d_out;
    const head h = head_of(sentences, shape);
    if (h.owned >= h.length)
        return;
    const size_t step = 3 * h.dim;
    results<SIZE> dk = {}, dv = {};
    load(k, { qkv + h.k, step }, h, h.owned);
    load(v, { qkv + h.v, step }, h, h.owned);
    for (unsigned first = 0; first < h.length; first += TILE) {
        const unsigned query = first + lane();
        const query_totals totals =
            query < h.length ? all_totals[query_index(h, query)] : query_totals{};
        float p[OWN], ds[OWN];
        advance(q, { qkv + h.q, step }, d_out, { dy + h.y, h.dim }, h, first);
        dot_rows(p, k, q);
        dot_rows(ds, v, d_out);
        FOR_OWN (r) {
            const float keep = kept(h, query, own_position(h, r));
            p[r] = query < h.length
                       ? expf(logit_of(p[r], h, query, own_position(h, r)) - totals.log_sum)
                       : 0.0f;
            ds[r] = h.scale * p[r] * (ds[r] * keep - totals.mean_dp);
            p[r] *= keep;
        }
        mix_rows(dv, p, d_out, h.length - first);
        mix_rows(dk, ds, q, h.length - first);
    }
    store(d_qkv + h.k, step, dk, h);
    store(d_qkv + h.v, step, dv, h);
}

static dim3 grid_for(const struct batch *batch, struct attention shape)
{
    return dim3((unsigned)(batch->n_sentences * shape.n_heads), blocks_for(batch->longest, TILE));
}

#define SIZED(kernel) (shape.head_size <= WARP ? kernel<WARP> : kernel<MAX_HEAD_SIZE>)

void cuda_attention_forward(const struct device *dev, float *y, const float *qkv,
                            const struct batch *batch, struct attention shape)
{
    launch(dev, SIZED(exner_attend), grid_for(batch, shape), BLOCK_THREADS, y, qkv,
           batch->sentences, shape);
}

void cuda_attention_backward(const struct device *dev, float *d_qkv, const float *dy,
                             const float *qkv, const struct batch *batch, struct attention shape)
{
    query_totals *totals = scratch<query_totals>(dev, 0, batch->n_tokens * shape.n_heads);
    launch(dev, SIZED(exner_attend_dq), grid_for(batch, shape), BLOCK_THREADS, d_qkv, totals, dy,
           qkv, batch->sentences, shape);
    launch(dev, SIZED(exner_attend_dkv), grid_for(batch, shape), BLOCK_THREADS, d_qkv, totals, dy,
           qkv, batch->sentences, shape);
    if (shape.bias.grad)
        add_column_sums(dev, shape.bias.grad, shape.bias_room, batch->n_tokens,
                        NN_DISTANCES * shape.n_heads);
}
