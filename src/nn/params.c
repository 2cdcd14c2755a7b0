#include "nn/params.h"

#include "base/random.h"

#include <math.h>
#include <stdlib.h>

bool params_add(struct params *params, struct tensor *tensor, const char *name, size_t rows,
                size_t cols, struct error *err)
{
    const struct param param = { .name = name, .rows = rows, .cols = cols, .tensor = tensor };
    return list_push(params, param, err);
}

static void lay_out(struct params *params, bool matrices)
{
    const size_t step = NN_ALIGNMENT / sizeof(float);
    for (size_t i = 0; i < params->count; i++) {
        struct param *param = &params->items[i];
        if ((param->rows > 0) != matrices)
            continue;
        param->offset = param->tensor ? (params->size + step - 1) / step * step : params->size;
        params->size = param->offset + param_size(param);
    }
}

static void point_tensors(struct params *params)
{
    for (size_t i = 0; i < params->count; i++) {
        const struct param *param = &params->items[i];
        if (param->tensor)
            *param->tensor = (struct tensor){
                .value = params->values + param->offset,
                .grad = params->grads ? params->grads + param->offset : NULL,
            };
    }
}

bool params_allocate(struct params *params, struct error *err)
{
    lay_out(params, true);
    params->n_decayed = params->size;
    lay_out(params, false);
    params->values = device_floats(&params->memory, params->size, err);
    if (params->values)
        point_tensors(params);
    return params->values != NULL;
}

bool params_start_training(struct params *params, struct error *err)
{
    params->grads = device_floats(&params->memory, params->size, err);
    params->m = device_floats(&params->memory, params->size, err);
    params->v = device_floats(&params->memory, params->size, err);
    params->grad_squares = device_floats(&params->memory, 1, err);
    point_tensors(params);
    return !err->failed;
}

void params_freeze_first(struct params *params)
{
    params->n_frozen = param_size(&params->items[0]);
    params->items[0].tensor->grad = NULL;
}

void params_step(struct params *params, struct adamw settings)
{
    const struct device *dev = params->memory.dev;
    const size_t first = params->n_frozen, n = params->size - first;
    const struct tensor weights = { params->values + first, params->grads + first };
    dev->sum_squares(dev, params->grad_squares, weights.grad, n);
    dev->adamw(dev, weights, params->m + first, params->v + first, params->grad_squares, settings,
               n, params->n_decayed - first);
}

float params_grad_norm(const struct params *params)
{
    const struct device *dev = params->memory.dev;
    float squares;
    dev->download(dev, &squares, params->grad_squares, sizeof squares);
    return sqrtf(squares);
}

uint64_t params_hash(uint64_t hash, const struct params *params)
{
    const struct device *dev = params->memory.dev;
    float part[4096];
    for (size_t at = 0; at < params->size; at += COUNT(part)) {
        const size_t bytes = min_size(COUNT(part), params->size - at) * sizeof *part;
        dev->download(dev, part, params->values + at, bytes);
        hash = hash_bytes(hash, part, bytes);
    }
    return hash;
}

void params_free(struct params *params)
{
    free(params->items);
    device_arena_free(&params->memory);
}
