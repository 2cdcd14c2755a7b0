#include "bert/adapter.h"

#include "base/random.h"

#include <math.h>

static void declare(struct adapter *adapter, const struct param *view, const char *part,
                    struct param param, struct error *err)
{
    param.name = arena_format(&adapter->arena, err, "%s.%s", view->name, part);
    params_add(&adapter->params, param, err);
}

bool adapter_init(struct adapter *adapter, const struct bert *bert, size_t n_layers, size_t rank,
                  const struct device *dev, struct error *err)
{
    *adapter = (struct adapter){ .encoder = &bert->params,
                                 .n_changes = bert_count_views(bert, n_layers),
                                 .params.memory.dev = dev };
    adapter->changes =
        arena_alloc(&adapter->arena, adapter->n_changes, sizeof *adapter->changes, err);
    for (size_t i = 1; adapter->changes && i < adapter->n_changes; i++) {
        const struct param *view = &bert->params.items[i];
        struct change *change = &adapter->changes[i];
        const size_t r = change->rank = min_size(rank, min_size(view->rows, view->cols));
        if (r == 0) {
            declare(adapter, view, "change",
                    (struct param){ .cols = view->cols, .tensor = &change->up }, err);
            continue;
        }
        declare(adapter, view, "up",
                (struct param){ .rows = view->rows, .cols = r, .tensor = &change->up }, err);
        declare(adapter, view, "down",
                (struct param){ .rows = r, .cols = view->cols, .tensor = &change->down }, err);
    }
    return !err->failed && params_allocate(&adapter->params, err);
}

void adapter_free(struct adapter *adapter)
{
    params_free(&adapter->params);
    arena_free(&adapter->arena);
}

void adapter_merge(const struct adapter *adapter, float *values, size_t view)
{
    const struct device *dev = adapter->params.memory.dev;
    const struct param *param = &adapter->encoder->items[view];
    const struct change *change = &adapter->changes[view];
    if (change->rank == 0)
        dev->add(dev, values, change->up.value, 1, param->cols);
    else
        dev->gemm(dev, values, change->up.value, change->down.value,
                  (struct gemm){ param->rows, param->cols, change->rank, .add = true });
}

bool adapter_randomize(struct adapter *adapter, uint64_t seed, struct error *err)
{
    const struct device *dev = adapter->params.memory.dev;
    struct arena arena = { 0 };
    float *host = params_staging(&adapter->params, &arena, err);
    for (size_t i = 1; host && i < adapter->n_changes; i++) {
        const size_t cols = adapter->encoder->items[i].cols, n = adapter->changes[i].rank * cols;
        struct rng rng = rng_stream(seed, RNG_WEIGHTS, i);
        for (size_t j = 0; j < n; j++)
            host[j] = (float)((2 * rng_uniform(&rng) - 1) / sqrt((double)cols));
        if (n > 0)
            dev->upload(dev, adapter->changes[i].down.value, host, n * sizeof *host);
    }
    arena_free(&arena);
    return !err->failed;
}

static size_t count_trained(const struct params *encoder)
{
    return encoder->size - encoder->n_frozen;
}

bool adapter_start_training(struct adapter *adapter, struct error *err)
{
    const struct device *dev = adapter->params.memory.dev;
    const struct params *encoder = adapter->encoder;
    adapter->base = device_floats(&adapter->params.memory, count_trained(encoder), err);
    if (!adapter->base || !params_start_training(&adapter->params, err))
        return false;
    dev->scale(dev, adapter->base, encoder->values + encoder->n_frozen, 1, count_trained(encoder));
    adapter_apply(adapter);
    return true;
}

void adapter_apply(const struct adapter *adapter)
{
    const struct device *dev = adapter->params.memory.dev;
    const struct params *encoder = adapter->encoder;
    dev->scale(dev, encoder->values + encoder->n_frozen, adapter->base, 1, count_trained(encoder));
    for (size_t i = 1; i < adapter->n_changes; i++)
        adapter_merge(adapter, encoder->values + encoder->items[i].offset, i);
    params_round(encoder);
}

/* For W = W0 + up down:  d_up = dW down^T,  d_down = up^T dW. */
void adapter_backward(const struct adapter *adapter)
{
    const struct device *dev = adapter->params.memory.dev;
    const struct params *encoder = adapter->encoder;
    for (size_t i = 1; i < adapter->n_changes; i++) {
        const struct param *view = &encoder->items[i];
        const struct change *c = &adapter->changes[i];
        const float *dw = encoder->grads + view->offset;
        if (c->rank == 0) {
            dev->scale(dev, c->up.grad, dw, 1, view->cols);
            continue;
        }
        dots_forward(dev, c->up.grad, dw, c->down.value, view->rows, c->rank, view->cols);
        dev->gemm(dev, c->down.grad, c->up.value, dw,
                  (struct gemm){ c->rank, view->cols, view->rows, .transpose_a = true });
    }
    dev->zero(dev, encoder->grads + encoder->n_frozen, count_trained(encoder) * sizeof(float));
}
