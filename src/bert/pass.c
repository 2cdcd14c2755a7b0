#include "bert/pass.h"

#include "base/random.h"

#include <assert.h>
#include <string.h>

static struct activations allocate_layer(struct bert_pass *pass, bool training, struct error *err)
{
    const size_t n = pass->max_tokens, dim = pass->bert->config.dim;
    const size_t inner = pass->bert->config.inner_dim;
    struct device_arena *memory = &pass->memory;
    struct activations a;
    a.qkv = device_floats(memory, n * 3 * dim, err);
    a.attended = device_floats(memory, n * dim, err);
    a.mixed = device_floats(memory, n * dim, err);
    a.mixed_rstd = device_floats(memory, n, err);
    a.middle = device_floats(memory, n * dim, err);
    a.raised = training ? device_floats(memory, n * inner, err) : NULL;
    a.activated = device_floats(memory, n * inner, err);
    a.lowered = training ? device_floats(memory, n * dim, err) : a.mixed;
    a.lowered_rstd = device_floats(memory, n, err);
    a.output = training ? device_floats(memory, n * dim, err) : pass->input;
    return a;
}

bool bert_pass_init(struct bert_pass *pass, const struct bert *bert, size_t max_tokens,
                    size_t max_sentences, bool training, struct error *err)
{
    *pass = (struct bert_pass){
        .bert = bert,
        .max_tokens = max_tokens,
        .max_sentences = max_sentences,
        .memory.dev = bert->dev,
    };
    const size_t n = max_tokens, dim = bert->config.dim;
    struct device_arena *memory = &pass->memory;
    pass->ids = arena_alloc(&pass->arena, n, sizeof *pass->ids, err);
    pass->sentences = arena_alloc(&pass->arena, max_sentences, sizeof *pass->sentences, err);
    pass->layers = arena_alloc(&pass->arena, bert->config.n_layers, sizeof *pass->layers, err);
    pass->device_ids = device_alloc(memory, n, sizeof *pass->ids, err);
    pass->device_sentences = device_alloc(memory, max_sentences, sizeof *pass->sentences, err);
    pass->batch = (struct batch){ .ids = pass->device_ids, .sentences = pass->device_sentences };

    pass->embedded = device_floats(memory, n * dim, err);
    pass->embedded_rstd = device_floats(memory, n, err);
    pass->input = device_floats(memory, n * dim, err);
    for (size_t i = 0; i < bert->config.n_layers && !err->failed; i++)
        pass->layers[i] =
            training || i == 0 ? allocate_layer(pass, training, err) : pass->layers[0];
    if (training) {
        pass->gradient = device_floats(memory, n * dim, err);
        pass->d_branch = device_floats(memory, n * dim, err);
        pass->d_attended = device_floats(memory, n * dim, err);
        pass->d_wide = device_floats(memory, n * max_size(3 * dim, bert->config.inner_dim), err);
        if (bert->distances.value)
            pass->d_distances = device_floats(memory, n * NN_DISTANCES * bert->config.n_heads, err);
    }
    return !err->failed;
}

void bert_pass_free(struct bert_pass *pass)
{
    arena_free(&pass->arena);
    device_arena_free(&pass->memory);
}

void bert_pass_clear(struct bert_pass *pass)
{
    pass->batch.n_tokens = pass->batch.n_sentences = pass->batch.longest = 0;
}

uint32_t *bert_pass_add(struct bert_pass *pass, size_t n_tokens)
{
    struct batch *batch = &pass->batch;
    const size_t first = batch->n_tokens;
    batch->n_tokens += n_tokens;
    batch->longest = max_size(batch->longest, n_tokens);
    assert(batch->n_tokens <= pass->max_tokens && batch->n_sentences < pass->max_sentences);
    assert(n_tokens <= bert_window(&pass->bert->config));
    pass->sentences[batch->n_sentences++] =
        (struct range){ (uint32_t)first, (uint32_t)batch->n_tokens };
    return pass->ids + first;
}

uint32_t *bert_pass_copy(struct bert_pass *pass, const uint32_t *ids, size_t n_tokens)
{
    return memcpy(bert_pass_add(pass, n_tokens), ids, n_tokens * sizeof *ids);
}

/* Each place that drops has a mask of its own. */
enum site { AT_EMBEDDINGS, AT_PROBABILITIES, AT_MIX, AT_DOWN, N_SITES };

static struct dropout dropout_at(const struct bert_pass *pass, enum site site, size_t layer)
{
    return (struct dropout){
        .key = rng_stream(pass->dropout_key, RNG_DROPOUT, layer * N_SITES + site).key,
        .rate = site == AT_PROBABILITIES ? pass->attention_dropout : pass->hidden_dropout,
    };
}

static struct attention attention_of(const struct bert_pass *pass, size_t layer)
{
    const struct bert_config *config = &pass->bert->config;
    return (struct attention){ config->n_heads, config->dim / config->n_heads,
                               dropout_at(pass, AT_PROBABILITIES, layer), pass->bert->distances,
                               pass->d_distances };
}

static const float *layer_input(const struct bert_pass *pass, size_t index)
{
    return index == 0 ? pass->input : pass->layers[index - 1].output;
}

/* input = dropout(LayerNorm(word + position + type)) */
const float *bert_embed(struct bert_pass *pass)
{
    const struct bert *bert = pass->bert;
    const struct device *dev = bert->dev;
    const size_t n = pass->batch.n_tokens;
    dev->upload(dev, pass->device_ids, pass->ids, n * sizeof *pass->ids);
    dev->upload(dev, pass->device_sentences, pass->sentences,
                pass->batch.n_sentences * sizeof *pass->sentences);

    dev->embed_forward(dev, pass->embedded, &bert->embeddings, &pass->batch);
    dev->norm_forward(dev, pass->input,
                      (struct norm_input){ .x = pass->embedded, .rstd = pass->embedded_rstd },
                      &bert->embedding_norm, n);
    dev->dropout(dev, pass->input, dropout_at(pass, AT_EMBEDDINGS, 0), n * bert->config.dim);
    return pass->input;
}

static void embed_backward(struct bert_pass *pass)
{
    const struct bert *bert = pass->bert;
    const struct device *dev = bert->dev;
    const size_t n = pass->batch.n_tokens;
    dev->dropout(dev, pass->gradient, dropout_at(pass, AT_EMBEDDINGS, 0), n * bert->config.dim);
    dev->norm_backward(dev, pass->d_branch, pass->gradient, pass->gradient, pass->embedded,
                       pass->embedded_rstd, &bert->embedding_norm, (struct dropout){ 0 }, n);
    dev->embed_backward(dev, pass->d_branch, &bert->embeddings, &pass->batch);
}

/* middle = LayerNorm(x + dropout(mix(attention(qkv(x)))))
 * output = LayerNorm(middle + dropout(down(gelu(up(middle))))) */
const float *bert_layer_forward(struct bert_pass *pass, size_t index)
{
    const struct device *dev = pass->bert->dev;
    const struct bert_layer *layer = &pass->bert->layers[index];
    const struct activations *a = &pass->layers[index];
    const float *x = layer_input(pass, index);
    const size_t n = pass->batch.n_tokens;

    const struct norm_input mixed = { a->mixed, a->mixed_rstd, x, dropout_at(pass, AT_MIX, index) };
    dev->linear_forward(dev, a->qkv, x, &layer->qkv, n);
    dev->attention_forward(dev, a->attended, a->qkv, &pass->batch, attention_of(pass, index));
    dev->linear_norm_forward(dev, a->middle, mixed, a->attended, &layer->mix,
                             &layer->attention_norm, n);

    const struct norm_input lowered = { a->lowered, a->lowered_rstd, a->middle,
                                        dropout_at(pass, AT_DOWN, index) };
    dev->linear_gelu_forward(dev, a->activated, a->raised, a->middle, &layer->up, n);
    dev->linear_norm_forward(dev, a->output, lowered, a->activated, &layer->down,
                             &layer->output_norm, n);
    return a->output;
}

/* The same lines in reverse. `d` follows the residual stream, from the output back to x. */
static void layer_backward(struct bert_pass *pass, size_t index)
{
    const struct device *dev = pass->bert->dev;
    const struct bert_layer *layer = &pass->bert->layers[index];
    const struct activations *a = &pass->layers[index];
    const size_t n = pass->batch.n_tokens;
    float *d = pass->gradient, *d_branch = pass->d_branch, *d_wide = pass->d_wide;

    dev->norm_backward(dev, d_branch, d, d, a->lowered, a->lowered_rstd, &layer->output_norm,
                       dropout_at(pass, AT_DOWN, index), n);
    dev->linear_backward(dev, d_wide, d_branch, a->activated, &layer->down, n, false);
    dev->gelu_backward(dev, d_wide, d_wide, a->raised, n * layer->up.out);
    dev->linear_backward(dev, d, d_wide, a->middle, &layer->up, n, true);

    dev->norm_backward(dev, d_branch, d, d, a->mixed, a->mixed_rstd, &layer->attention_norm,
                       dropout_at(pass, AT_MIX, index), n);
    dev->linear_backward(dev, pass->d_attended, d_branch, a->attended, &layer->mix, n, false);
    dev->attention_backward(dev, d_wide, pass->d_attended, a->qkv, &pass->batch,
                            attention_of(pass, index));
    dev->linear_backward(dev, d, d_wide, layer_input(pass, index), &layer->qkv, n, true);
}

const float *bert_forward(struct bert_pass *pass)
{
    const float *hidden = bert_embed(pass);
    for (size_t i = 0; i < pass->bert->config.n_layers; i++)
        hidden = bert_layer_forward(pass, i);
    return hidden;
}

void bert_backward(struct bert_pass *pass)
{
    for (size_t i = pass->bert->config.n_layers; i-- > 0;)
        layer_backward(pass, i);
    embed_backward(pass);
}
