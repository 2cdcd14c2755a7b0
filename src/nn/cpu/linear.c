/* Linear layers, and what is fused with them. */
#include "nn/cpu/ops.h"

#include <assert.h>
#include <string.h>

size_t cpu_packed_size(const struct device *dev, const struct linear *layer)
{
    (void)dev, (void)layer;
    return 0;
}

void cpu_pack(const struct device *dev, const struct linear *layer, const float *from_host,
              struct range rows)
{
    (void)dev, (void)layer, (void)from_host, (void)rows;
    assert(!"the CPU packs nothing");
}

void cpu_linear_forward(const struct device *dev, float *y, const float *x,
                        const struct linear *layer, size_t rows)
{
#pragma omp parallel for
    for (size_t i = 0; i < rows; i++)
        memcpy(y + i * layer->out, layer->bias.value, layer->out * sizeof *y);
    cpu_gemm(dev, y, x, layer->weight.value,
             (struct gemm){ rows, layer->out, layer->in, .transpose_b = true, .add = true });
}

void cpu_linear_norm_forward(const struct device *dev, float *y, struct norm_input input,
                             const float *x, const struct linear *linear, const struct norm *norm,
                             size_t rows)
{
    cpu_linear_forward(dev, input.x, x, linear, rows);
    cpu_norm_forward(dev, y, input, norm, rows);
}

void cpu_linear_gelu_forward(const struct device *dev, float *y, float *u, const float *x,
                             const struct linear *layer, size_t rows)
{
    u = u ? u : y;
    cpu_linear_forward(dev, u, x, layer, rows);
#pragma omp parallel for
    for (size_t i = 0; i < rows; i++)
        kernels_of(dev)->gelu(y + i * layer->out, u + i * layer->out, layer->out);
}

/* d weight += dy^T x;  d bias += dy's column sums;  dx = dy weight */
void cpu_linear_backward(const struct device *dev, float *dx, const float *dy, const float *x,
                         const struct linear *layer, size_t rows, bool add_to_dx)
{
    cpu_add_column_sums(dev, layer->bias.grad, dy, NULL, rows, layer->out);
    cpu_gemm(dev, layer->weight.grad, dy, x,
             (struct gemm){ layer->out, layer->in, rows, .transpose_a = true, .add = true });
    cpu_gemm(dev, dx, dy, layer->weight.value,
             (struct gemm){ rows, layer->in, layer->out, .add = add_to_dx });
}
