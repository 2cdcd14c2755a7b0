/* Linear layers, and what is fused with them. */
#include "nn/cpu/ops.h"

size_t cpu_packed_size(const struct device *dev, const struct linear *layer)
{
    return product_packed_size(state_of(dev)->packed, layer->out, layer->in);
}

void cpu_pack(const struct device *dev, const struct linear *layer, const float *from_host,
              struct range rows)
{
    product_pack(state_of(dev)->packed, layer, from_host, rows);
}

static void multiply(const struct device *dev, struct product p)
{
    const struct cpu_state *cpu = state_of(dev);
    product_run(cpu->kernels, p.packed ? cpu->packed : cpu->plain, p);
}

static struct product forward_product(float *y, const float *x, const struct linear *layer,
                                      size_t rows)
{
    return (struct product){ rows,
                             layer->out,
                             layer->in,
                             rows_of(x, layer->in),
                             transpose_of(layer->weight.value, layer->in),
                             .packed = layer->packed,
                             .bias = layer->bias.value,
                             .c = y,
                             .c_step = layer->out };
}

void cpu_linear_forward(const struct device *dev, void *y, const void *x,
                        const struct linear *layer, size_t rows)
{
    multiply(dev, forward_product(y, x, layer, rows));
}

void cpu_linear_norm_forward(const struct device *dev, void *y, struct norm_input input,
                             const void *x, const struct linear *linear, const struct norm *norm,
                             size_t rows)
{
    struct product p = forward_product(input.x, x, linear, rows);
    if (input.dropout.rate == 0) { /* else the residual must wait for the mask */
        p.addend = input.residual;
        input.residual = NULL;
    }
    multiply(dev, p);
    cpu_norm_forward(dev, y, input, norm, rows);
}

void cpu_linear_gelu_forward(const struct device *dev, void *y, void *kept, const void *x,
                             const struct linear *layer, size_t rows)
{
    struct product p = forward_product(kept ? kept : y, x, layer, rows);
    p.activated = y;
    multiply(dev, p);
}

void cpu_linear_attention_forward(const struct device *dev, void *y, void *kept, const void *x,
                                  const struct linear *layer, const struct batch *batch,
                                  struct attention shape)
{
    cpu_linear_forward(dev, kept, x, layer, batch->n_tokens);
    cpu_attention_forward(dev, y, kept, batch, shape);
}

/* d weight += dy^T x;  d bias += dy's column sums;  dx = dy weight */
void cpu_linear_backward(const struct device *dev, void *dx, const void *dy, const void *x,
                         const struct linear *layer, size_t rows, bool add_to_dx)
{
    const struct tiles *tiles = state_of(dev)->plain;
    cpu_add_column_sums(dev, layer->bias.grad, dy, NULL, rows, layer->out);
    cpu_gemm_on(dev, tiles, layer->weight.grad, dy, x,
                (struct gemm){ layer->out, layer->in, rows, .transpose_a = true, .add = true });
    cpu_gemm_on(dev, tiles, dx, dy, layer->weight.value,
                (struct gemm){ rows, layer->in, layer->out, .add = add_to_dx });
}

void cpu_linear_norm_backward(const struct device *dev, void *dx, void *d, void *room,
                              struct norm_input input, const void *x, const struct linear *linear,
                              const struct norm *norm, size_t rows)
{
    cpu_norm_backward(dev, room, d, input, norm, rows);
    cpu_linear_backward(dev, dx, room, x, linear, rows, false);
}

void cpu_linear_gelu_backward(const struct device *dev, void *dx, void *dy, const void *kept,
                              const void *x, const struct linear *layer, size_t rows,
                              bool add_to_dx)
{
    cpu_gelu_backward(dev, dy, kept, rows * layer->out);
    cpu_linear_backward(dev, dx, dy, x, layer, rows, add_to_dx);
}

void cpu_linear_attention_backward(const struct device *dev, void *dx, void *room, const void *dy,
                                   const void *y, const void *kept, const void *x,
                                   const struct linear *layer, const struct batch *batch,
                                   struct attention shape)
{
    (void)y;
    cpu_attention_backward(dev, room, dy, kept, batch, shape);
    cpu_linear_backward(dev, dx, room, x, layer, batch->n_tokens, true);
}
