/* LayerNorm, with the bias, the dropout and the residual that come before it. */
#include "nn/cuda/layers.cuh"
#include "nn/cuda/sums.cuh"

/* dropout(x + bias) + residual, from column j of the row that starts at `at` */
template <typename T>
__device__ static eight summed(const norm_input &input, const float *bias, size_t at, size_t j,
                               size_t dim)
{
    eight x = load8((const T *)input.x + at + j, dim - j);
    x = dropped(x += load8_if(bias, j, dim - j), input.dropout, at + j);
    return x += load8_if((const T *)input.residual, at + j, dim - j);
}

/* A warp has a row. It makes the sum twice, from the cache, rather than store it rounded. */
template <typename T>
static void forward(const struct device *dev, void *y, struct norm_input batch, const float *bias,
                    struct norm layer, size_t rows)
{
    for_each_warp(dev, rows, [=] __device__(size_t r) {
        const size_t dim = layer.dim, at = r * dim;
        norm_input input = batch;
        input.dropout = dropout_of_row(input.dropout, r);
        float sum = 0, squares = 0;
        FOR_LANE_EIGHTS (j, dim) {
            const eight x = summed<T>(input, bias, at, j, dim);
            FOR_EIGHT (i) {
                sum += x.at[i];
                squares += x.at[i] * x.at[i];
            }
        }
        const float mean = warp_sum(sum) / (float)dim;
        const float variance = fmaxf(warp_sum(squares) / (float)dim - mean * mean, 0);
        const float rstd = 1.0f / sqrtf(variance + layer.epsilon);
        FOR_LANE_EIGHTS (j, dim) {
            const eight scale = load8(layer.scale.value + j, dim - j);
            eight z = summed<T>(input, bias, at, j, dim),
                  out = load8(layer.shift.value + j, dim - j);
            FOR_EIGHT (i) {
                z.at[i] = (z.at[i] - mean) * rstd;
                out.at[i] += z.at[i] * scale.at[i];
            }
            store8((T *)y + at + j, out, dim - j);
            if (input.rstd)
                store8((T *)input.x + at + j, z, dim - j);
        }
        if (input.rstd && lane() == 0)
            input.rstd[r] = rstd;
    });
}

void norm_forward(const struct device *dev, void *y, struct norm_input input, const float *bias,
                  struct norm layer, size_t rows)
{
    IN_FORM(forward, dev, y, input, bias, layer, rows);
}

void cuda_norm_forward(const struct device *dev, void *y, struct norm_input input,
                       const struct norm *layer, size_t rows)
{
    norm_forward(dev, y, input, NULL, *layer, rows);
}

struct norm_parts {
    size_t rows; /* of each */
    float *scale, *shift, *bias;
};

/* With g = dy * scale and z standardised: d sum = rstd * (g - mean(g) - z * mean(g * z)).
 * A block has one part. Its warps find the means of each row, and then each thread takes eight
 * columns down the rows. */
template <typename T>
__global__ static void __launch_bounds__(BLOCK_WARPS *WARP)
    exner_norm_backward(T *dx, T *d, norm_input input, struct norm layer, size_t rows,
                        norm_parts parts)
{
    __shared__ float mean_g[MAX_PART_ROWS], mean_gz[MAX_PART_ROWS];
    const size_t dim = layer.dim, first = blockIdx.x * parts.rows;
    const size_t n = rows - first < parts.rows ? rows - first : parts.rows;
    const T *standardised = (const T *)input.x;
    for (size_t r = warp(); r < n; r += BLOCK_WARPS) {
        float sum_g = 0, sum_gz = 0;
        FOR_LANE_EIGHTS (j, dim) {
            const size_t at = (first + r) * dim + j;
            const eight dy = load8(d + at, dim - j), z = load8(standardised + at, dim - j);
            const eight scale = load8(layer.scale.value + j, dim - j);
            FOR_EIGHT (i) {
                sum_g += dy.at[i] * scale.at[i];
                sum_gz += dy.at[i] * scale.at[i] * z.at[i];
            }
        }
        sum_g = warp_sum(sum_g), sum_gz = warp_sum(sum_gz);
        if (lane() == 0)
            mean_g[r] = sum_g / (float)dim, mean_gz[r] = sum_gz / (float)dim;
    }
    __syncthreads();

    for (size_t j = (size_t)8 * threadIdx.x; j < dim; j += (size_t)8 * BLOCK_WARPS * WARP) {
        const eight scale = load8(layer.scale.value + j, dim - j);
        eight d_scale = {}, d_shift = {}, d_bias = {};
        for (size_t r = 0; r < n; r++) {
            const size_t at = (first + r) * dim + j;
            const float rstd = input.rstd[first + r];
            const eight dy = load8(d + at, dim - j), z = load8(standardised + at, dim - j);
            eight d_sum;
            FOR_EIGHT (i) {
                d_scale.at[i] += dy.at[i] * z.at[i];
                d_sum.at[i] = rstd * (dy.at[i] * scale.at[i] - mean_g[r] - z.at[i] * mean_gz[r]);
            }
            const eight d_input = dropped(d_sum, dropout_of_row(input.dropout, first + r), at);
            store8(d + at, d_sum, dim - j);
            store8(dx + at, d_input, dim - j);
            d_shift += dy;
            d_bias += d_input;
        }
        store8(parts.scale + blockIdx.x * dim + j, d_scale, dim - j);
        store8(parts.shift + blockIdx.x * dim + j, d_shift, dim - j);
        if (parts.bias)
            store8(parts.bias + blockIdx.x * dim + j, d_bias, dim - j);
    }
}

template <typename T>
static void backward(const struct device *dev, void *dx, void *d, struct norm_input input,
                     struct norm layer, size_t rows, norm_parts parts)
{
    launch(dev, exner_norm_backward<T>, blocks_for(rows, parts.rows), BLOCK_WARPS * WARP, (T *)dx,
           (T *)d, input, layer, rows, parts);
}

void norm_backward(const struct device *dev, void *dx, void *d, struct norm_input input,
                   float *d_bias, struct norm layer, size_t rows)
{
    const norm_parts parts = { part_rows(rows),
                               reserve_parts(dev, layer.scale.grad, rows, layer.dim),
                               reserve_parts(dev, layer.shift.grad, rows, layer.dim),
                               reserve_parts(dev, d_bias, rows, layer.dim) };
    IN_FORM(backward, dev, dx, d, input, layer, rows, parts);
    parts_are_filled(dev);
}

void cuda_norm_backward(const struct device *dev, void *dx, void *d, struct norm_input input,
                        const struct norm *layer, size_t rows)
{
    norm_backward(dev, dx, d, input, NULL, *layer, rows);
}
