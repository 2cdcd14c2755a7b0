/* Linear layers. cuBLAS does the product, and one kernel all that follows it. cuBLAS's own GELU is
 * the tanh form, which is not BERT's. */
#include "nn/cuda/parallel.cuh"

#include <cuda_bf16.h>

extern "C" {
#include "base/progress.h"
}

enum slot { SLOT_INPUT, SLOT_WEIGHT, SLOT_GRADIENT };

static void round_to_bf16(const struct device *dev, __nv_bfloat16 *y, const float *x, size_t n)
{
    for_each(dev, n, [=] __device__(size_t i) { y[i] = __float2bfloat16(x[i]); });
}

/* x [n] as the products take it. */
static const void *operand(const struct device *dev, enum slot slot, const float *x, size_t n)
{
    if (dev->precision != PRECISION_BF16)
        return x;
    __nv_bfloat16 *rounded = scratch<__nv_bfloat16>(dev, slot, n);
    round_to_bf16(dev, rounded, x, n);
    return rounded;
}

/* In training the weights are fp32 and change at each step, so they are rounded at each use. */
static const void *weight_of(const struct device *dev, const struct linear *layer)
{
    return layer->packed ? layer->packed
                         : operand(dev, SLOT_WEIGHT, layer->weight.value, layer->out * layer->in);
}

size_t cuda_packed_size(const struct device *dev, const struct linear *layer)
{
    return dev->precision == PRECISION_BF16 ? layer->out * layer->in * sizeof(__nv_bfloat16) : 0;
}

void cuda_pack(const struct device *dev, const struct linear *layer, const float *from_host,
               struct range rows)
{
    const size_t n = range_size(rows) * layer->in;
    float *plain = scratch<float>(dev, SLOT_WEIGHT, n);
    cuda_upload(dev, plain, from_host, n * sizeof *plain);
    round_to_bf16(dev, (__nv_bfloat16 *)layer->packed + rows.first * layer->in, plain, n);
}

/* y = x weight^T */
static void multiply(const struct device *dev, float *y, const float *x, const struct linear *layer,
                     size_t rows)
{
    const void *input = operand(dev, SLOT_INPUT, x, rows * layer->in);
    gemm_in(dev, dev->precision, y, input, weight_of(dev, layer),
            { rows, layer->out, layer->in, false, true, false, false });
}

void cuda_linear_forward(const struct device *dev, float *y, const float *x,
                         const struct linear *layer, size_t rows)
{
    const float *bias = layer->bias.value;
    const size_t out = layer->out;
    multiply(dev, y, x, layer, rows);
    for_each_cell(dev, rows, out,
                  [=] __device__(size_t r, size_t j) { y[r * out + j] += bias[j]; });
}

void cuda_linear_norm_forward(const struct device *dev, float *y, struct norm_input input,
                              const float *x, const struct linear *linear, const struct norm *norm,
                              size_t rows)
{
    multiply(dev, input.x, x, linear, rows);
    bias_norm_forward(dev, y, input, linear->bias.value, *norm, rows);
}

__device__ static float normal_cdf(float x)
{
    return 0.5f + 0.5f * erff(x * (float)M_SQRT1_2);
}

void cuda_linear_gelu_forward(const struct device *dev, float *y, float *u, const float *x,
                              const struct linear *layer, size_t rows)
{
    const float *bias = layer->bias.value;
    const size_t out = layer->out;
    multiply(dev, y, x, layer, rows);
    for_each_cell(dev, rows, out, [=] __device__(size_t r, size_t j) {
        const float value = y[r * out + j] + bias[j];
        if (u)
            u[r * out + j] = value;
        y[r * out + j] = value * normal_cdf(value);
    });
}

/* du = dy * (Phi(u) + u * phi(u)) */
void cuda_gelu_backward(const struct device *dev, float *du, const float *dy, const float *u,
                        size_t n)
{
    for_each(dev, n, [=] __device__(size_t i) {
        const float density = INVERSE_ROOT_2PI * expf(-0.5f * u[i] * u[i]);
        du[i] = dy[i] * (normal_cdf(u[i]) + u[i] * density);
    });
}

/* d weight += dy^T x;  d bias += dy's column sums;  dx = dy weight */
void cuda_linear_backward(const struct device *dev, float *dx, const float *dy, const float *x,
                          const struct linear *layer, size_t rows, bool add_to_dx)
{
    const size_t in = layer->in, out = layer->out;
    add_column_sums(dev, layer->bias.grad, dy, rows, out);
    const void *gradient = operand(dev, SLOT_GRADIENT, dy, rows * out);
    const void *input = operand(dev, SLOT_INPUT, x, rows * in);
    gemm_in(dev, dev->precision, layer->weight.grad, gradient, input,
            { out, in, rows, true, false, true, false });
    gemm_in(dev, dev->precision, dx, gradient, weight_of(dev, layer),
            { rows, in, out, false, false, add_to_dx, false });
}

/* Of one square product. The numbers are random, since a card runs faster on zeros. */
static double gemm_seconds(const struct device *dev, size_t side, struct error *err)
{
    const size_t n = side * side, repeats = 4;
    float *a = (float *)cuda_alloc(dev, 2 * n * sizeof *a, err), first;
    if (!a)
        return NAN;
    for_each(dev, n, [=] __device__(size_t i) {
        a[i] = (float)dropout_bits(1, (uint32_t)i) * 0x1p-31f - 1;
    });
    const void *input = operand(dev, SLOT_INPUT, a, n);
    double start = 0;
    for (size_t i = 0; i <= repeats; i++) {
        gemm_in(dev, dev->precision, a + n, input, input,
                { side, side, side, false, true, false, false });
        if (i == 0 && cuda_download(dev, &first, a + n, sizeof first, err)) /* a warm-up */
            start = clock_seconds();
    }
    cuda_download(dev, &first, a + n, sizeof first, err);
    const double seconds = (clock_seconds() - start) / repeats;
    cuda_release(dev, a);
    return seconds;
}

/* The best that cuBLAS does in this precision, on ever larger matrices. */
double cuda_peak_gflops(const struct device *dev, struct error *err)
{
    double best = 0, seconds = 0;
    for (size_t side = 256; side <= 8192 && seconds < 0.01 && !err->failed; side *= 2) {
        seconds = gemm_seconds(dev, side, err);
        best = fmax(best, 2 * pow((double)side, 3) / seconds / 1e9);
    }
    return best;
}
