/* Attention over packed sentences, with nothing quadratic stored.
 *
 * A block owns one tile of 32 tokens in one head of one sentence, and meets that sentence's other
 * tiles in turn. Each warp has OWN rows of the owned tile. In a row of scores a lane is a token of
 * the other tile; in a row of results it is a column. A head is padded with zeros to SIZE. */
#include "nn/cuda/layers.cuh"
#include "nn/cuda/sums.cuh"

constexpr unsigned TILE = WARP, OWN = TILE / (BLOCK_THREADS / WARP);

#define FOR_OWN(r) _Pragma("unroll") for (unsigned r = 0; r < OWN; r++)

/* The four spare columns put the rows that lanes read together in different banks. */
template <unsigned SIZE> struct alignas(16) tile {
    float at[TILE][SIZE + 4];
};

static_assert(TILE * MAX_HEAD_SIZE <= 8 * BLOCK_THREADS, "a thread loads eight numbers of a tile");

struct head {
    struct attention shape;
    unsigned index, first_token, length;
    unsigned owned; /* the first position of the block's tile */
    size_t dim;     /* the row step of y; that of qkv is three times it */
    size_t q, k, v; /* where the head starts in qkv */
    size_t y;       /* and in y */
    float scale;
};

__device__ static head head_of(const struct range *sentences, struct attention shape, unsigned tile)
{
    const unsigned n_heads = (unsigned)shape.n_heads, index = blockIdx.x % n_heads;
    const struct range tokens = sentences[blockIdx.x / n_heads];
    const size_t dim = n_heads * shape.head_size, column = index * shape.head_size;
    const size_t q = 3 * dim * tokens.first + column;
    if (range_size(tokens) > 0)
        shape.dropout = dropout_of_row(shape.dropout, tokens.first);
    return { shape,
             index,
             tokens.first,
             range_size(tokens),
             tile * TILE,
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

/* One head's rows of a sentence, which still lack their bias unless it is NULL. */
template <typename T> struct rows {
    const T *at;
    size_t step;
    const float *bias;
};

/* What forward reads, and what backward reads too. */
template <typename T> struct sources {
    const T *qkv, *y, *dy;
    const float *bias;

    /* 0 for Q, 1 for K and 2 for V. */
    __device__ rows<T> part(const head &h, unsigned which) const
    {
        return { qkv + h.q + which * h.dim, 3 * h.dim,
                 bias + which * h.dim + h.index * h.shape.head_size };
    }
};

enum { Q, K, V };

/* The eight numbers of a tile that this thread loads. A small tile leaves whole warps idle. */
template <unsigned SIZE> struct share {
    unsigned row = threadIdx.x / (SIZE / 8), col = threadIdx.x % (SIZE / 8) * 8;

    template <typename T> __device__ eight read(rows<T> from, const head &h, unsigned first) const
    {
        if (first + row >= h.length || col >= h.shape.head_size)
            return {};
        const size_t count = h.shape.head_size - col;
        eight values = load8(from.at + (first + row) * from.step + col, count);
        return values += load8_if(from.bias, col, count);
    }

    __device__ void write(tile<SIZE> &to, const eight &values) const
    {
        FOR_EIGHT (i)
            to.at[row][col + i] = values.at[i];
    }
};

template <unsigned SIZE, typename T>
__device__ static void load(tile<SIZE> &to, rows<T> from, const head &h, unsigned first)
{
    const share<SIZE> own;
    if (own.row < TILE)
        own.write(to, own.read(from, h, first));
}

/* With dP = dropout(dy V^T), a query's P = exp(logit - log_sum) and dS = P * (dP - mean_dp), where
 * mean_dp = P . dP = dy . y. These two lie in the spare columns of the tile of dy. */
enum { LOG_SUM, MEAN_DP };

template <unsigned SIZE, typename T>
__device__ static void load_dy(tile<SIZE> &to, const sources<T> &from, const head &h,
                               unsigned first)
{
    const share<SIZE> own;
    if (own.row >= TILE)
        return;
    const eight dy = own.read(rows<T>{ from.dy + h.y, h.dim, NULL }, h, first);
    const eight y = own.read(rows<T>{ from.y + h.y, h.dim, NULL }, h, first);
    own.write(to, dy);
    float mean_dp = 0;
    FOR_EIGHT (i)
        mean_dp += dy.at[i] * y.at[i];
    for (int distance = SIZE / 16; distance > 0; distance /= 2)
        mean_dp += __shfl_xor_sync(ALL_LANES, mean_dp, distance);
    if (own.col > 0)
        return;
    const unsigned query = first + own.row;
    to.at[own.row][SIZE + MEAN_DP] = mean_dp;
    /* A query past the sentence's end then has a P of zero. */
    to.at[own.row][SIZE + LOG_SUM] =
        query < h.length ? h.shape.log_sums[query_index(h, query)] : INFINITY;
}

/* Replaces tiles that other warps may still be reading. All earlier loads are then done too. */
template <typename Loads> __device__ static void advance(Loads loads)
{
    __syncthreads();
    loads();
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

template <unsigned SIZE, typename T>
__device__ static void store(T *to, size_t step, const results<SIZE> &sums, const head &h)
{
    FOR_OWN (r)
        for (unsigned part = 0; part < SIZE / WARP; part++)
            if (own_position(h, r) < h.length && part * WARP + lane() < h.shape.head_size)
                to[own_position(h, r) * step + part * WARP + lane()] = (T)sums.at[r][part];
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

template <unsigned SIZE, typename T>
__global__ static void __launch_bounds__(BLOCK_THREADS)
    exner_attend(T *y, sources<T> in, const struct range *sentences, struct attention shape)
{
    __shared__ tile<SIZE> q, k, v;
    const head h = head_of(sentences, shape, blockIdx.y);
    if (h.owned >= h.length)
        return;
    running_softmax softmax[OWN];
    results<SIZE> out = {};
    load(q, in.part(h, Q), h, h.owned);
    for (unsigned first = 0; first < h.length; first += TILE) {
        float p[OWN];
        advance([&] { load(k, in.part(h, K), h, first), load(v, in.part(h, V), h, first); });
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
    FOR_OWN (r) {
        for (float &value : out.at[r])
            value /= softmax[r].sum;
        if (shape.log_sums && lane() == 0 && own_position(h, r) < h.length)
            shape.log_sums[query_index(h, own_position(h, r))] =
                softmax[r].largest + logf(softmax[r].sum);
    }
    store(y + h.y, h.dim, out, h);
}

template <unsigned SIZE> struct backward_tiles {
    tile<SIZE> q, k, v, dy;
};

/* dQ = scale * dS K */
template <unsigned SIZE, typename T>
__device__ static void own_queries(T *d_qkv, backward_tiles<SIZE> &t, const sources<T> &in,
                                   const head &h)
{
    results<SIZE> dq = {};
    float d_bias[OWN] = {};
    load(t.q, in.part(h, Q), h, h.owned);
    load_dy(t.dy, in, h, h.owned);
    for (unsigned first = 0; first < h.length; first += TILE) {
        float s[OWN], dp[OWN];
        advance([&] { load(t.k, in.part(h, K), h, first), load(t.v, in.part(h, V), h, first); });
        dot_rows(s, t.q, t.k);
        dot_rows(dp, t.dy, t.v);
        FOR_OWN (r) {
            const unsigned query = own_position(h, r), key = first + lane();
            const float *totals = t.dy.at[query - h.owned] + SIZE;
            const float p = expf(logit_of(s[r], h, query, key) - totals[LOG_SUM]);
            s[r] = p * (dp[r] * kept(h, query, key) - totals[MEAN_DP]);
            if (h.shape.bias.grad)
                d_bias[r] += class_sum(s[r], query, first);
            s[r] *= h.scale;
        }
        mix_rows(dq, s, t.k, h.length - first);
    }
    store(d_qkv + h.q, 3 * h.dim, dq, h);
    FOR_OWN (r) {
        const size_t row = (size_t)(h.first_token + own_position(h, r)) * NN_DISTANCES + lane();
        if (h.shape.bias.grad && own_position(h, r) < h.length)
            h.shape.bias_room[row * h.shape.n_heads + h.index] = d_bias[r];
    }
}

/* dV = dropout(P)^T dy, and dK = scale * dS^T Q */
template <unsigned SIZE, typename T>
__device__ static void own_keys(T *d_qkv, backward_tiles<SIZE> &t, const sources<T> &in,
                                const head &h)
{
    results<SIZE> dk = {}, dv = {};
    load(t.k, in.part(h, K), h, h.owned);
    load(t.v, in.part(h, V), h, h.owned);
    for (unsigned first = 0; first < h.length; first += TILE) {
        float p[OWN], ds[OWN];
        advance([&] { load(t.q, in.part(h, Q), h, first), load_dy(t.dy, in, h, first); });
        dot_rows(p, t.k, t.q);
        dot_rows(ds, t.v, t.dy);
        const float *totals = t.dy.at[lane()] + SIZE;
        FOR_OWN (r) {
            const unsigned query = first + lane(), key = own_position(h, r);
            const float keep = kept(h, query, key);
            p[r] = expf(logit_of(p[r], h, query, key) - totals[LOG_SUM]);
            ds[r] = h.scale * p[r] * (ds[r] * keep - totals[MEAN_DP]);
            p[r] *= keep;
        }
        mix_rows(dv, p, t.dy, h.length - first);
        mix_rows(dk, ds, t.q, h.length - first);
    }
    store(d_qkv + h.k, 3 * h.dim, dk, h);
    store(d_qkv + h.v, 3 * h.dim, dv, h);
}

/* Two blocks own each tile: one as queries, and one as keys. */
template <unsigned SIZE, typename T>
__global__ static void __launch_bounds__(BLOCK_THREADS)
    exner_attend_backward(T *d_qkv, sources<T> in, const struct range *sentences,
                          struct attention shape)
{
    __shared__ backward_tiles<SIZE> tiles;
    const head h = head_of(sentences, shape, blockIdx.y / 2);
    if (h.owned >= h.length)
        return;
    if (blockIdx.y % 2 == 0)
        own_queries(d_qkv, tiles, in, h);
    else
        own_keys(d_qkv, tiles, in, h);
}

static dim3 grid_for(const struct batch *batch, struct attention shape, unsigned blocks_of_a_tile)
{
    return dim3((unsigned)(batch->n_sentences * shape.n_heads),
                blocks_of_a_tile * blocks_for(batch->longest, TILE));
}

#define SIZED(kernel) (shape.head_size <= WARP ? kernel<WARP, T> : kernel<MAX_HEAD_SIZE, T>)

template <typename T>
static void forward(const struct device *dev, void *y, const void *qkv, const float *bias,
                    const struct batch *batch, struct attention shape)
{
    launch(dev, SIZED(exner_attend), grid_for(batch, shape, 1), BLOCK_THREADS, (T *)y,
           sources<T>{ (const T *)qkv, NULL, NULL, bias }, batch->sentences, shape);
}

void attention_forward(const struct device *dev, void *y, const void *qkv, const float *bias,
                       const struct batch *batch, struct attention shape)
{
    IN_FORM(forward, dev, y, qkv, bias, batch, shape);
}

template <typename T>
static void backward(const struct device *dev, void *d_qkv, const void *dy, const void *y,
                     const void *qkv, const float *bias, const struct batch *batch,
                     struct attention shape)
{
    launch(dev, SIZED(exner_attend_backward), grid_for(batch, shape, 2), BLOCK_THREADS, (T *)d_qkv,
           sources<T>{ (const T *)qkv, (const T *)y, (const T *)dy, bias }, batch->sentences,
           shape);
}

void attention_backward(const struct device *dev, void *d_qkv, const void *dy, const void *y,
                        const void *qkv, const float *bias, const struct batch *batch,
                        struct attention shape)
{
    IN_FORM(backward, dev, d_qkv, dy, y, qkv, bias, batch, shape);
    if (shape.bias.grad)
        add_column_sums<float>(dev, shape.bias.grad, shape.bias_room, batch->n_tokens,
                               NN_DISTANCES * shape.n_heads);
}
