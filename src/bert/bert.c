#include "bert/bert.h"

#include "base/random.h"
#include "base/text.h"

#include <stdio.h>

struct builder {
    struct bert *bert;
    char prefix[32];
    struct error *err;
};

static void declare(struct builder *b, struct tensor *tensor, const char *module, const char *part,
                    size_t rows, size_t cols)
{
    const char *name = arena_format(&b->bert->arena, b->err, "%s.%s.%s", b->prefix, module, part);
    params_add(&b->bert->params, tensor, name, rows, cols, b->err);
}

/* With no layer, the tensors continue those of the last. */
static void declare_linear(struct builder *b, struct linear *layer, const char *module, size_t in,
                           size_t out)
{
    if (layer)
        *layer = (struct linear){ .in = in, .out = out };
    declare(b, layer ? &layer->weight : NULL, module, "weight", out, in);
    declare(b, layer ? &layer->bias : NULL, module, "bias", 0, out);
}

static void declare_norm(struct builder *b, struct norm *layer, const char *module)
{
    *layer = (struct norm){ .dim = b->bert->config.dim, .epsilon = (float)b->bert->config.epsilon };
    declare(b, &layer->scale, module, "weight", 0, layer->dim);
    declare(b, &layer->shift, module, "bias", 0, layer->dim);
}

bool bert_init(struct bert *bert, const struct device *dev, const struct bert_config *config,
               struct error *err)
{
    const size_t dim = config->dim;
    *bert = (struct bert){ .dev = dev, .config = *config, .params.memory.dev = dev };
    bert->layers = arena_alloc(&bert->arena, config->n_layers, sizeof *bert->layers, err);

    struct builder b = { bert, "embeddings", err };
    struct embeddings *tables = &bert->embeddings;
    tables->dim = dim;
    declare(&b, &tables->words, "word_embeddings", "weight", config->n_words, dim);
    declare(&b, &tables->positions, "position_embeddings", "weight", config->n_positions, dim);
    declare(&b, &tables->types, "token_type_embeddings", "weight", config->n_types, dim);
    declare_norm(&b, &bert->embedding_norm, "LayerNorm");

    for (size_t i = 0; i < config->n_layers && !err->failed; i++) {
        struct bert_layer *layer = &bert->layers[i];
        snprintf(b.prefix, sizeof b.prefix, "encoder.layer.%u", (unsigned)i);
        declare_linear(&b, &layer->qkv, "attention.self.query", dim, dim);
        declare_linear(&b, NULL, "attention.self.key", dim, dim);
        declare_linear(&b, NULL, "attention.self.value", dim, dim);
        layer->qkv.out = 3 * dim;
        declare_linear(&b, &layer->mix, "attention.output.dense", dim, dim);
        declare_norm(&b, &layer->attention_norm, "attention.output.LayerNorm");
        declare_linear(&b, &layer->up, "intermediate.dense", dim, config->inner_dim);
        declare_linear(&b, &layer->down, "output.dense", config->inner_dim, dim);
        declare_norm(&b, &layer->output_norm, "output.LayerNorm");
    }
    return !err->failed && params_allocate(&bert->params, err);
}

bool bert_randomize(struct bert *bert, uint64_t seed, struct error *err)
{
    const struct params *params = &bert->params;
    for (size_t i = 0; i < params->count && !err->failed; i++) {
        const struct param *param = &params->items[i];
        struct rng rng = rng_stream(seed, RNG_WEIGHTS, i);
        struct arena arena = { 0 };
        float *host = arena_alloc(&arena, param_size(param), sizeof *host, err);
        const float constant = text_ends_with(param->name, "LayerNorm.weight") ? 1.0f : 0.0f;
        for (size_t j = 0; host && j < param_size(param); j++) /* a deviation of 0.02 */
            host[j] = param->rows ? (float)(0.07 * (rng_uniform(&rng) - 0.5)) : constant;
        if (host)
            bert->dev->upload(bert->dev, params->values + param->offset, host,
                              param_size(param) * sizeof *host);
        arena_free(&arena);
    }
    return !err->failed;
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
           config->n_layers * layer;
}
