/* Linear layers. cuBLAS does the product, and one kernel all that follows it, from the bias on.
 * cuBLASLt could add a GELU, but only the tanh form, which is not BERT's. */
#include "nn/cuda/layers.cuh"
#include "nn/cuda/sums.cuh"

extern "C" {
#include "base/progress.h"
}

size_t cuda_packed_size(const struct device *dev, const struct linear *layer)
{
    return device_is_narrow(dev) ? layer->out * layer->in * sizeof(bf16) : 0;
}

void cuda_pack(const struct device *dev, const struct linear *layer, const float *from_host,
               struct range rows)
{
    const size_t n = range_size(rows) * layer->in;
    float *plain = scratch<float>(dev, OWN_SLOT, n);
    cuda_upload(dev, plain, from_host, n * sizeof *plain);
    cuda_from_floats(dev, (bf16 *)layer->packed + rows.first * layer->in, plain, n);
}

/* Of activations, which the result is too. Outside the encoder they are floats, and tf32 stands in
 * for bf16, so that nothing is rounded by a launch of its own. */
static gemm_form form_of(const struct device *dev)
{
    if (device_is_narrow(dev))
        return { CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F };
    return { CUDA_R_32F, CUDA_R_32F,
             dev->precision == PRECISION_FP32 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32F_FAST_TF32 };
}

static const void *weight_of(const struct device *dev, const struct linear *layer)
{
    return device_is_narrow(dev) ? layer->packed : layer->weight.value;
}

/* y = x weight^T */
static void multiply(const struct device *dev, void *y, const void *x, const struct linear *layer,
                     size_t rows)
{
    gemm_in(dev, form_of(dev), y, x, weight_of(dev, layer),
            { rows, layer->out, layer->in, false, true, false, false });
}

/* d weight += dy^T x;  dx = dy weight */
static void multiply_backward(const struct device *dev, void *dx, const void *dy, const void *x,
                              const struct linear *layer, size_t rows, bool add_to_dx)
{
    const gemm_form form = form_of(dev);
    gemm_in(dev, { form.operands, CUDA_R_32F, form.compute }, layer->weight.grad, dy, x,
            { layer->out, layer->in, rows, true, false, true, false });
    gemm_in(dev, form, dx, dy, weight_of(dev, layer),
            { rows, layer->in, layer->out, false, false, add_to_dx, false });
}

template <typename T>
static void add_bias(const struct device *dev, void *y, const float *bias, size_t rows, size_t out)
{
    for_each_eight(dev, rows, out, [=] __device__(size_t r, size_t j) {
        eight values = load8((T *)y + r * out + j, out - j);
        store8((T *)y + r * out + j, values += load8(bias + j, out - j), out - j);
    });
}

void cuda_linear_forward(const struct device *dev, void *y, const void *x,
                         const struct linear *layer, size_t rows)
{
    multiply(dev, y, x, layer, rows);
    IN_FORM(add_bias, dev, y, layer->bias.value, rows, layer->out);
}

void cuda_linear_backward(const struct device *dev, void *dx, const void *dy, const void *x,
                          const struct linear *layer, size_t rows, bool add_to_dx)
{
    IN_FORM(add_column_sums, dev, layer->bias.grad, dy, rows, layer->out);
    multiply_backward(dev, dx, dy, x, layer, rows, add_to_dx);
}

void cuda_linear_norm_forward(const struct device *dev, void *y, struct norm_input input,
                              const void *x, const struct linear *linear, const struct norm *norm,
                              size_t rows)
{
    multiply(dev, input.x, x, linear, rows);
    norm_forward(dev, y, input, linear->bias.value, *norm, rows);
}

void cuda_linear_norm_backward(const struct device *dev, void *dx, void *d, void *room,
                               struct norm_input input, const void *x, const struct linear *linear,
                               const struct norm *norm, size_t rows)
{
    norm_backward(dev, room, d, input, linear->bias.grad, *norm, rows);
    multiply_backward(dev, dx, room, x, linear, rows, false);
}

__device__ static float normal_cdf(float x)
{
    return 0.5f + 0.5f * erff(x * (float)M_SQRT1_2);
}

/* y = gelu(product + bias) */
template <typename T>
static void gelu(const struct device *dev, void *y, const void *product, const float *bias,
                 size_t rows, size_t out)
{
    for_each_eight(dev, rows, out, [=] __device__(size_t r, size_t j) {
        eight u = load8((const T *)product + r * out + j, out - j);
        u += load8(bias + j, out - j);
        FOR_EIGHT (i)
            u.at[i] *= normal_cdf(u.at[i]);
        store8((T *)y + r * out + j, u, out - j);
    });
}

void cuda_linear_gelu_forward(const struct device *dev, void *y, void *kept, const void *x,
                              const struct linear *layer, size_t rows)
{
    void *product = kept ? kept : y;
    multiply(dev, product, x, layer, rows);
    IN_FORM(gelu, dev, y, product, layer->bias.value, rows, layer->out);
}

/* d *= Phi(u) + u * phi(u), for u = product + bias */
template <typename T>
static void gelu_backward(const struct device *dev, void *d, const void *product,
                          struct tensor bias, size_t rows, size_t out)
{
    add_columns(dev, bias.grad, rows, out, [=] __device__(size_t r, size_t j) {
        const size_t at = r * out + j;
        eight u = load8((const T *)product + at, out - j), du = load8((T *)d + at, out - j);
        u += load8(bias.value + j, out - j);
        FOR_EIGHT (i) {
            const float density = INVERSE_ROOT_2PI * expf(-0.5f * u.at[i] * u.at[i]);
            du.at[i] *= normal_cdf(u.at[i]) + u.at[i] * density;
        }
        store8((T *)d + at, du, out - j);
        return du;
    });
}

void cuda_linear_gelu_backward(const struct device *dev, void *dx, void *dy, const void *kept,
                               const void *x, const struct linear *layer, size_t rows,
                               bool add_to_dx)
{
    IN_FORM(gelu_backward, dev, dy, kept, layer->bias, rows, layer->out);
    multiply_backward(dev, dx, dy, x, layer, rows, add_to_dx);
}

void cuda_linear_attention_forward(const struct device *dev, void *y, void *kept, const void *x,
                                   const struct linear *layer, const struct batch *batch,
                                   struct attention shape)
{
    multiply(dev, kept, x, layer, batch->n_tokens);
    attention_forward(dev, y, kept, layer->bias.value, batch, shape);
}

void cuda_linear_attention_backward(const struct device *dev, void *dx, void *room, const void *dy,
                                    const void *y, const void *kept, const void *x,
                                    const struct linear *layer, const struct batch *batch,
                                    struct attention shape)
{
    attention_backward(dev, room, dy, y, kept, layer->bias.value, batch, shape);
    cuda_linear_backward(dev, dx, room, x, layer, batch->n_tokens, true);
}

/* Of one square product. The numbers are random, since a card runs faster on zeros. */
template <typename T>
static double gemm_seconds(const struct device *dev, size_t side, struct error *err)
{
    const size_t n = side * side, repeats = 4;
    T *a = (T *)cuda_alloc(dev, 2 * n * sizeof *a, err), first;
    if (!a)
        return NAN;
    for_each(dev, n, [=] __device__(size_t i) {
        a[i] = (T)((float)dropout_bits(1, (uint32_t)i) * 0x1p-31f - 1);
    });
    double start = 0;
    for (size_t i = 0; i <= repeats; i++) {
        gemm_in(dev, form_of(dev), a + n, a, a, { side, side, side, false, true, false, false });
        if (i == 0 && device_download(dev, &first, a + n, sizeof first, err)) /* a warm-up */
            start = clock_seconds();
    }
    device_download(dev, &first, a + n, sizeof first, err);
    const double seconds = (clock_seconds() - start) / repeats;
    cuda_release(dev, a);
    return seconds;
}

/* The best that cuBLAS does in the encoder's precision, on ever larger matrices. */
double cuda_peak_gflops(const struct device *dev, struct error *err)
{
    const struct device *encoder = device_for_encoder(dev);
    double best = 0, seconds = 0;
    for (size_t side = 256; side <= 8192 && seconds < 0.01 && !err->failed; side *= 2) {
        seconds = IN_FORM(gemm_seconds, encoder, side, err);
        best = fmax(best, 2 * pow((double)side, 3) / seconds / 1e9);
    }
    return best;
}
