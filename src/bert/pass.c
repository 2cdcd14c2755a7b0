#include "bert/pass.h"

static bool is_training(const struct bert_pass *pass)
{
    return pass->batch.limits.parts > 0;
}

/* Each gives room for that many numbers of each token. */
static void *activations(struct bert_pass *pass, size_t width, struct error *err)
{
    return device_alloc(&pass->memory, pass->batch.token_room * width, pass->dev->activation_size,
                        err);
}

static float *floats(struct bert_pass *pass, size_t width, struct error *err)
{
    return device_floats(&pass->memory, pass->batch.token_room * width, err);
}

static struct activations allocate_layer(struct bert_pass *pass, struct error *err)
{
    const struct bert_config *config = &pass->bert->config;
    struct activations a = { .output = pass->input };
    a.qkv = activations(pass, 3 * config->dim, err);
    a.attended = activations(pass, config->dim, err);
    a.lowered = a.mixed = activations(pass, config->dim, err);
    a.middle = activations(pass, config->dim, err);
    a.activated = activations(pass, config->inner_dim, err);
    if (is_training(pass)) {
        a.raised = activations(pass, config->inner_dim, err);
        a.lowered = activations(pass, config->dim, err);
        a.output = activations(pass, config->dim, err);
        a.log_sums = floats(pass, config->n_heads, err);
        a.mixed_rstd = floats(pass, 1, err);
        a.lowered_rstd = floats(pass, 1, err);
    }
    return a;
}

size_t bert_pass_token_bytes(const struct bert *bert)
{
    const struct bert_config *config = &bert->config;
    return config->n_layers * (8 * config->dim + 2 * config->inner_dim) *
           device_for_encoder(bert->dev)->activation_size;
}

bool bert_pass_init(struct bert_pass *pass, const struct bert *bert, struct batch_limits limits,
                    struct error *err)
{
    *pass = (struct bert_pass){ bert, device_for_encoder(bert->dev), .memory.dev = bert->dev };
    const size_t dim = bert->config.dim;
    const bool narrow = device_is_narrow(pass->dev);
    batch_init(&pass->batch, bert, limits, &pass->arena, &pass->memory, err);
    pass->layers = arena_alloc(&pass->arena, bert->config.n_layers, sizeof *pass->layers, err);
    pass->embedded = activations(pass, dim, err);
    pass->input = activations(pass, dim, err);
    pass->states = narrow ? floats(pass, dim, err) : NULL;
    for (size_t i = 0; i < bert->config.n_layers && !err->failed; i++)
        pass->layers[i] = is_training(pass) || i == 0 ? allocate_layer(pass, err) : pass->layers[0];
    if (is_training(pass)) {
        pass->embedded_rstd = floats(pass, 1, err);
        pass->gradient = floats(pass, dim, err);
        pass->d_stream = narrow ? activations(pass, dim, err) : pass->gradient;
        pass->d_branch = activations(pass, dim, err);
        pass->d_attended = activations(pass, dim, err);
        pass->d_wide = activations(pass, max_size(3 * dim, bert->config.inner_dim), err);
        if (bert->distances.value)
            pass->d_distances = floats(pass, NN_DISTANCES * bert->config.n_heads, err);
    }
    return !err->failed;
}

void bert_pass_free(struct bert_pass *pass)
{
    for (size_t i = 0; i < pass->n_shapes; i++) {
        pass->dev->forget(pass->dev, pass->shapes[i].forward);
        pass->dev->forget(pass->dev, pass->shapes[i].backward);
    }
    arena_free(&pass->arena);
    device_arena_free(&pass->memory);
}

static struct dropout dropout_at(const struct bert_pass *pass, enum dropout_site site, size_t layer)
{
    return batch_dropout(&pass->batch, layer, site,
                         site == AT_PROBABILITIES ? pass->attention_dropout : pass->hidden_dropout);
}

/* What one layer's ops take, forward and backward. */
struct layer_inputs {
    const void *x;
    struct attention attention;
    struct norm_input mixed, lowered;
};

static struct layer_inputs inputs_of(const struct bert_pass *pass, size_t index)
{
    const struct bert_config *config = &pass->bert->config;
    const struct activations *a = &pass->layers[index];
    const void *x = index == 0 ? pass->input : pass->layers[index - 1].output;
    return (struct layer_inputs){
        x,
        { config->n_heads, config->dim / config->n_heads, dropout_at(pass, AT_PROBABILITIES, index),
          pass->bert->distances, pass->d_distances, a->log_sums },
        { a->mixed, a->mixed_rstd, x, dropout_at(pass, AT_MIX, index) },
        { a->lowered, a->lowered_rstd, a->middle, dropout_at(pass, AT_DOWN, index) },
    };
}

/* input = dropout(LayerNorm(word + position + type)) */
static void embed_forward(struct bert_pass *pass)
{
    const struct bert *bert = pass->bert;
    const struct device *dev = pass->dev;
    const struct batch *batch = &pass->batch.uploaded;
    const struct norm_input sum = { .x = pass->embedded, .rstd = pass->embedded_rstd };
    const size_t n = batch->n_tokens;
    dev->embed_forward(dev, pass->embedded, &bert->embeddings, batch);
    dev->norm_forward(dev, pass->input, sum, &bert->embedding_norm, n);
    dev->dropout(dev, pass->input, dropout_at(pass, AT_EMBEDDINGS, 0), n, bert->config.dim);
}

static void embed_backward(struct bert_pass *pass)
{
    const struct bert *bert = pass->bert;
    const struct device *dev = pass->dev;
    const struct batch *batch = &pass->batch.uploaded;
    const struct norm_input sum = { .x = pass->embedded, .rstd = pass->embedded_rstd };
    const size_t n = batch->n_tokens;
    dev->dropout(dev, pass->d_stream, dropout_at(pass, AT_EMBEDDINGS, 0), n, bert->config.dim);
    dev->norm_backward(dev, pass->d_branch, pass->d_stream, sum, &bert->embedding_norm, n);
    dev->embed_backward(dev, pass->d_branch, &bert->embeddings, batch);
    dev->finish_sums(dev);
}

/* middle = LayerNorm(x + dropout(mix(attention(qkv(x)))))
 * output = LayerNorm(middle + dropout(down(gelu(up(middle))))) */
void bert_layer_forward(struct bert_pass *pass, size_t index)
{
    const struct device *dev = pass->dev;
    const struct bert_layer *layer = &pass->bert->layers[index];
    const struct activations *a = &pass->layers[index];
    const struct layer_inputs in = inputs_of(pass, index);
    const struct batch *batch = &pass->batch.uploaded;
    const size_t n = batch->n_tokens;

    dev->linear_attention_forward(dev, a->attended, a->qkv, in.x, &layer->qkv, batch, in.attention);
    dev->linear_norm_forward(dev, a->middle, in.mixed, a->attended, &layer->mix,
                             &layer->attention_norm, n);
    dev->linear_gelu_forward(dev, a->activated, a->raised, a->middle, &layer->up, n);
    dev->linear_norm_forward(dev, a->output, in.lowered, a->activated, &layer->down,
                             &layer->output_norm, n);
}

/* The same lines in reverse. `d` follows the residual stream, from the output back to x. */
static void layer_backward(struct bert_pass *pass, size_t index)
{
    const struct device *dev = pass->dev;
    const struct bert_layer *layer = &pass->bert->layers[index];
    const struct activations *a = &pass->layers[index];
    const struct layer_inputs in = inputs_of(pass, index);
    const struct batch *batch = &pass->batch.uploaded;
    const size_t n = batch->n_tokens;
    void *d = pass->d_stream, *d_wide = pass->d_wide;

    dev->linear_norm_backward(dev, d_wide, d, pass->d_branch, in.lowered, a->activated,
                              &layer->down, &layer->output_norm, n);
    dev->linear_gelu_backward(dev, d, d_wide, a->raised, a->middle, &layer->up, n, true);
    dev->linear_norm_backward(dev, pass->d_attended, d, pass->d_branch, in.mixed, a->attended,
                              &layer->mix, &layer->attention_norm, n);
    dev->linear_attention_backward(dev, d, d_wide, pass->d_attended, a->attended, a->qkv, in.x,
                                   &layer->qkv, batch, in.attention);
    dev->finish_sums(dev);
}

static size_t stream_size(const struct bert_pass *pass)
{
    return pass->batch.uploaded.n_tokens * pass->bert->config.dim;
}

void bert_embed(struct bert_pass *pass)
{
    batch_upload(&pass->batch);
    embed_forward(pass);
}

const float *bert_states(struct bert_pass *pass, size_t index)
{
    if (!pass->states)
        return pass->layers[index].output;
    pass->dev->to_floats(pass->dev, pass->states, pass->layers[index].output, stream_size(pass));
    return pass->states;
}

static void forward_ops(void *context)
{
    struct bert_pass *pass = context;
    embed_forward(pass);
    for (size_t i = 0; i < pass->bert->config.n_layers; i++)
        bert_layer_forward(pass, i);
    if (pass->gradient)
        pass->dev->zero(pass->dev, pass->gradient, stream_size(pass) * sizeof *pass->gradient);
}

static void backward_ops(void *context)
{
    struct bert_pass *pass = context;
    if (pass->d_stream != pass->gradient)
        pass->dev->from_floats(pass->dev, pass->d_stream, pass->gradient, stream_size(pass));
    for (size_t i = pass->bert->config.n_layers; i-- > 0;)
        layer_backward(pass, i);
    embed_backward(pass);
}

/* That of the uploaded batch; NULL if its work is not to be recorded. */
static struct recorded_shape *find_shape(struct bert_pass *pass)
{
    const struct batch *batch = &pass->batch.uploaded;
    struct recorded_shape *shape = pass->shapes;
    for (; shape < pass->shapes + pass->n_shapes; shape++)
        if (shape->n_tokens == batch->n_tokens && shape->longest == batch->longest)
            return shape;
    if (!pass->batch.is_padded || pass->n_shapes == MAX_RECORDED_SHAPES)
        return NULL;
    pass->n_shapes++;
    *shape = (struct recorded_shape){ .n_tokens = batch->n_tokens, .longest = batch->longest };
    return shape;
}

const float *bert_forward(struct bert_pass *pass)
{
    batch_upload(&pass->batch);
    struct recorded_shape *shape = find_shape(pass);
    if (shape)
        pass->dev->replay(pass->dev, &shape->forward, forward_ops, pass);
    else
        forward_ops(pass);
    return bert_states(pass, pass->bert->config.n_layers - 1);
}

void bert_backward(struct bert_pass *pass)
{
    struct recorded_shape *shape = find_shape(pass);
    if (shape)
        pass->dev->replay(pass->dev, &shape->backward, backward_ops, pass);
    else
        backward_ops(pass);
}
