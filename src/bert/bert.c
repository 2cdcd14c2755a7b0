#include "bert/bert.h"

#include "base/random.h"
#include "base/text.h"

#include <stdio.h>

struct builder {
    struct bert *bert;
    enum weight_form form;
    char prefix[32];
    struct error *err;
};

static void declare(struct builder *b, const char *module, const char *part, struct param param)
{
    param.name = arena_format(&b->bert->arena, b->err, "%s.%s.%s", b->prefix, module, part);
    params_add(&b->bert->params, param, b->err);
}

static void declare_table(struct builder *b, struct tensor *table, const char *module, size_t rows)
{
    declare(b, module, "weight",
            (struct param){ .rows = rows,
                            .cols = b->bert->config.dim,
                            .tensor = table,
                            .borrowed =
                                b->form == WEIGHTS_LAZY && table == &b->bert->embeddings.words });
}

/* The layer's outputs are those of its modules, which end with NULL, side by side. */
static void declare_linear(struct builder *b, struct linear *layer, size_t in, size_t out,
                           const char *const *modules)
{
    const struct device *dev = device_for_encoder(b->bert->dev);
    *layer = (struct linear){ .in = in };
    for (size_t i = 0; modules[i]; i++)
        layer->out += out;
    const bool packed = b->form != WEIGHTS_PLAIN && dev->packed_size(dev, layer) > 0;
    const bool rounded = !packed && device_is_narrow(dev);
    for (size_t i = 0; modules[i]; i++) {
        declare(b, modules[i], "weight",
                (struct param){ .rows = out,
                                .cols = in,
                                .tensor = i ? NULL : &layer->weight,
                                .rounded_in = rounded && i == 0 ? layer : NULL,
                                .packed_in = packed ? layer : NULL,
                                .first_row = i * out });
        declare(b, modules[i], "bias",
                (struct param){ .cols = out, .tensor = i ? NULL : &layer->bias });
    }
}

#define MODULES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void declare_norm(struct builder *b, struct norm *layer, const char *module)
{
    *layer = (struct norm){ .dim = b->bert->config.dim, .epsilon = (float)b->bert->config.epsilon };
    declare(b, module, "weight", (struct param){ .cols = layer->dim, .tensor = &layer->scale });
    declare(b, module, "bias", (struct param){ .cols = layer->dim, .tensor = &layer->shift });
}

static void declare_distances(struct builder *b)
{
    snprintf(b->prefix, sizeof b->prefix, "encoder");
    declare(b, "relative_attention_bias", "weight",
            (struct param){ .rows = NN_DISTANCES,
                            .cols = b->bert->config.n_heads,
                            .tensor = &b->bert->distances });
}

static void declare_layer(struct builder *b, size_t index)
{
    const struct layer_names *names = b->bert->config.family->names;
    const size_t dim = b->bert->config.dim, inner = b->bert->config.inner_dim;
    struct bert_layer *layer = &b->bert->layers[index];
    snprintf(b->prefix, sizeof b->prefix, "%s.%u", names->stack, (unsigned)index);
    declare_linear(b, &layer->qkv, dim, dim, MODULES(names->query, names->key, names->value));
    declare_linear(b, &layer->mix, dim, dim, MODULES(names->mix));
    declare_norm(b, &layer->attention_norm, names->attention_norm);
    declare_linear(b, &layer->up, dim, inner, MODULES(names->up));
    declare_linear(b, &layer->down, inner, dim, MODULES(names->down));
    declare_norm(b, &layer->output_norm, names->output_norm);
}

bool bert_init(struct bert *bert, const struct device *dev, const struct bert_config *config,
               enum weight_form form, struct error *err)
{
    const size_t dim = config->dim;
    *bert = (struct bert){ .dev = dev, .config = *config, .params.memory.dev = dev };
    if (dim / config->n_heads > dev->max_head_size)
        return error_set(err, ERROR_DEVICE,
                         "%s: the model's attention heads have size %zu, past this device's %zu; "
                         "use --device=cpu",
                         dev->name, dim / config->n_heads, dev->max_head_size);
    bert->layers = arena_alloc(&bert->arena, config->n_layers, sizeof *bert->layers, err);

    struct builder b = { bert, form, "embeddings", err };
    struct embeddings *tables = &bert->embeddings;
    tables->dim = dim;
    tables->first_position = config->first_position;
    declare_table(&b, &tables->words, "word_embeddings", config->n_words);
    declare_table(&b, &tables->positions, "position_embeddings", config->n_positions);
    if (config->n_types > 0)
        declare_table(&b, &tables->types, "token_type_embeddings", config->n_types);
    declare_norm(&b, &bert->embedding_norm, "LayerNorm");
    if (config->family->relative_bias)
        declare_distances(&b);
    for (size_t i = 0; i < config->n_layers && !err->failed; i++)
        declare_layer(&b, i);
    return !err->failed && params_allocate(&bert->params, err);
}

bool bert_randomize(struct bert *bert, uint64_t seed, struct error *err)
{
    const struct params *params = &bert->params;
    struct arena arena = { 0 };
    float *host = params_staging(params, &arena, err);
    for (size_t i = 0; host && i < params->count; i++) {
        const struct param *param = &params->items[i];
        struct rng rng = rng_stream(seed, RNG_WEIGHTS, i);
        const float constant =
            text_ends_with(param->name, ".weight") ? 1.0f : 0.0f; /* a vector: a norm's scale */
        for (size_t j = 0; j < param_size(param); j++)            /* a deviation of 0.02 */
            host[j] = param->rows ? (float)(0.07 * (rng_uniform(&rng) - 0.5)) : constant;
        params_set(params, param, host);
    }
    arena_free(&arena);
    return !err->failed;
}

size_t bert_count_views(const struct bert *bert, size_t n_layers)
{
    size_t count = 0;
    while (count < bert->params.count &&
           (n_layers >= bert->config.n_layers ||
            bert->params.items[count].tensor != &bert->layers[n_layers].qkv.weight))
        count++;
    return count;
}

void bert_free(struct bert *bert)
{
    params_free(&bert->params);
    arena_free(&bert->arena);
}

double bert_flops(const struct bert_config *config, size_t n_tokens)
{
    const size_t per_token = config->dim * (4 * config->dim + 2 * config->inner_dim + 2 * n_tokens);
    return 2.0 * (double)(config->n_layers * n_tokens * per_token);
}

size_t bert_count_weights(const struct bert_config *config)
{
    const size_t dim = config->dim, inner = config->inner_dim;
    const size_t layer = 4 * dim * dim + 2 * dim * inner + inner + 9 * dim;
    return (config->n_words + config->n_positions + config->n_types + 2) * dim +
           config->n_layers * layer +
           (config->family->relative_bias ? NN_DISTANCES * config->n_heads : 0);
}
