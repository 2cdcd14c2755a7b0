/* Neighbor tagging's objective: raise the softmax mass that each query word puts on support words
 * with its own tag. */
#include "train/episode_words.h"

struct neighbor_state {
    struct episode_words words;
    float *vectors, *d_vectors; /* [words, dim] */
    float *dots;                /* [query words, support words]: largest when they are equal */
};

static bool init(struct objective *objective, struct error *err)
{
    struct neighbor_state *s = objective->state = arena_alloc(objective->arena, 1, sizeof *s, err);
    if (!s)
        return false;
    const struct episode_limits limits = objective->limits;
    const size_t size = limits.words * objective->model->config.dim;
    s->vectors = device_floats(objective->memory, size, err);
    s->d_vectors = device_floats(objective->memory, size, err);
    s->dots = device_floats(objective->memory, limits.words * limits.words / 4, err);
    return episode_words_init(&s->words, objective, err);
}

static void prepare(struct objective *objective, const struct episode *episode)
{
    struct neighbor_state *s = objective->state;
    episode_words_prepare(&s->words, objective, episode, FIRST_PIECE_AND_WAYS);
}

static void run(struct objective *objective, const float *hidden)
{
    const struct neighbor_state *s = objective->state;
    const struct device *dev = objective->dev;
    const size_t dim = objective->model->config.dim;
    const size_t queries = s->words.n_queries, supports = s->words.n_supports,
                 split = queries * dim;

    dev->pool_forward(dev, s->vectors, hidden, s->words.pieces, queries + supports, dim);
    dots_forward(dev, s->dots, s->vectors, s->vectors + split, queries, supports, dim);
    dev->neighbor_loss(dev, objective->losses, s->dots, s->words.tags, queries, supports,
                       objective->share / (float)queries);
    objective->n_losses = queries;
    dots_backward(dev, s->d_vectors, s->d_vectors + split, s->dots, s->vectors, s->vectors + split,
                  queries, supports, dim);
    dev->pool_backward(dev, objective->pass->gradient, s->d_vectors, s->words.pieces,
                       queries + supports, dim);
}

const struct objective_ops neighbor_objective = { .init = init, .prepare = prepare, .run = run };
