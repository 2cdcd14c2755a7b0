#include "nn/params.h"

#include "base/random.h"

#include <math.h>
#include <stdlib.h>

bool params_add(struct params *params, struct param param, struct error *err)
{
    return list_push(params, param, err);
}

static bool is_in_buffers(const struct param *param)
{
    return !param->packed_in && !param->borrowed;
}

/* Returns the bytes of all packed weights. Unless `block` is NULL, points each layer into it. */
static size_t lay_out_packed(const struct params *params, char *block)
{
    const struct device *dev = device_for_encoder(params->memory.dev);
    size_t bytes = 0;
    for (const struct param *param = params->items; param < params->items + params->count; param++)
        if (param->packed_in && param->first_row == 0) {
            param->packed_in->packed = block ? block + bytes : NULL;
            bytes += (dev->packed_size(dev, param->packed_in) / NN_ALIGNMENT + 1) * NN_ALIGNMENT;
        }
    return bytes;
}

static void lay_out(struct params *params, bool matrices)
{
    const size_t step = NN_ALIGNMENT / sizeof(float);
    for (size_t i = 0; i < params->count; i++) {
        struct param *param = &params->items[i];
        if ((param->rows > 0) != matrices || !is_in_buffers(param))
            continue;
        param->offset = param->tensor ? (params->size + step - 1) / step * step : params->size;
        params->size = param->offset + param_size(param);
    }
}

static void point_tensors(struct params *params)
{
    for (size_t i = 0; i < params->count; i++) {
        const struct param *param = &params->items[i];
        if (param->tensor && is_in_buffers(param))
            *param->tensor = (struct tensor){
                .value = params->values + param->offset,
                .grad = params->grads ? params->grads + param->offset : NULL,
            };
    }
}

static void lay_out_rounded(struct params *params, struct error *err)
{
    for (const struct param *p = params->items; p < params->items + params->count; p++) {
        if (p->rounded_in && !params->rounded && !err->failed)
            params->rounded =
                device_alloc(&params->memory, params->n_decayed, sizeof *params->rounded, err);
        if (p->rounded_in && params->rounded)
            p->rounded_in->packed = params->rounded + p->offset;
    }
}

bool params_allocate(struct params *params, struct error *err)
{
    lay_out(params, true);
    params->n_decayed = params->size;
    lay_out(params, false);
    params->values = device_floats(&params->memory, params->size, err);
    char *packed = device_alloc(&params->memory, lay_out_packed(params, NULL), 1, err);
    lay_out_rounded(params, err);
    if (err->failed)
        return false;
    point_tensors(params);
    lay_out_packed(params, packed);
    return true;
}

float *params_staging(const struct params *params, struct arena *arena, struct error *err)
{
    size_t largest = 0;
    for (size_t i = 0; i < params->count; i++)
        largest = max_size(largest, param_size(&params->items[i]));
    return arena_alloc(arena, largest, sizeof(float), err);
}

void params_set(const struct params *params, const struct param *param, const float *values)
{
    const struct device *dev = device_for_encoder(params->memory.dev);
    const struct range rows = { (uint32_t)param->first_row,
                                (uint32_t)(param->first_row + param->rows) };
    if (param->packed_in) {
        dev->pack(dev, param->packed_in, values, rows);
        return;
    }
    float *view = params->values + param->offset;
    dev->upload(dev, view, values, param_size(param) * sizeof *values);
    if (params->rounded && param->rows > 0)
        dev->from_floats(dev, params->rounded + param->offset, view, param_size(param));
}

void params_round(const struct params *params)
{
    const struct device *dev = device_for_encoder(params->memory.dev);
    if (params->rounded)
        dev->from_floats(dev, params->rounded, params->values, params->n_decayed);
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
    dev->adamw(dev, weights, params->rounded ? params->rounded + first : NULL, params->m + first,
               params->v + first, params->grad_squares, settings, n, params->n_decayed - first);
}

float params_grad_norm(const struct params *params, struct error *err)
{
    const struct device *dev = params->memory.dev;
    float squares;
    return device_download(dev, &squares, params->grad_squares, sizeof squares, err)
               ? sqrtf(squares)
               : NAN;
}

uint64_t params_hash(uint64_t hash, const struct params *params, struct error *err)
{
    const struct device *dev = params->memory.dev;
    float part[4096];
    for (size_t at = 0; at < params->size && !err->failed; at += COUNT(part)) {
        const size_t bytes = min_size(COUNT(part), params->size - at) * sizeof *part;
        if (device_download(dev, part, params->values + at, bytes, err))
            hash = hash_bytes(hash, part, bytes);
    }
    return hash;
}

void params_free(struct params *params)
{
    free(params->items);
    device_arena_free(&params->memory);
}
