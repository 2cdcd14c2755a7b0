/* Prototypical networks (Snell et al. 2017), as Few-NERD trains them: each query word takes a
 * softmax over minus its squared distances to the mean support word of each way, and of O. */
#include "data/tags.h"
#include "train/episode_words.h"

#include <string.h>

struct proto_state {
    struct episode_words words;
    size_t n_classes;
    size_t *counts; /* host [classes]: of support words */
    /* [words, classes]: for a query word its target, and for a support word its part in a mean. */
    float *host_classes, *classes;
    float *vectors, *d_vectors;       /* [words, dim] */
    float *ones;                      /* [words, dim] */
    float *means, *d_means, *squares; /* [classes, dim] */
    float *scores;                    /* [query words, classes] */
};

static bool init(struct objective *objective, struct error *err)
{
    struct arena *arena = objective->arena;
    struct device_arena *memory = objective->memory;
    struct proto_state *s = objective->state = arena_alloc(arena, 1, sizeof *s, err);
    const size_t words = objective->limits.words, dim = objective->model->config.dim;
    const size_t classes = 1 + objective->settings->ways;
    float *ones = arena_alloc(arena, words * dim, sizeof *ones, err);
    if (err->failed)
        return false;
    for (size_t i = 0; i < words * dim; i++)
        ones[i] = 1;
    s->ones = device_copy(memory, ones, words * dim, sizeof *ones, err);
    s->counts = arena_alloc(arena, classes, sizeof *s->counts, err);
    s->host_classes = arena_alloc(arena, words * classes, sizeof(float), err);
    s->classes = device_floats(memory, words * classes, err);
    s->scores = device_floats(memory, words * classes, err);
    s->vectors = device_floats(memory, words * dim, err);
    s->d_vectors = device_floats(memory, words * dim, err);
    s->means = device_floats(memory, classes * dim, err);
    s->d_means = device_floats(memory, classes * dim, err);
    s->squares = device_floats(memory, classes * dim, err);
    return episode_words_init(&s->words, objective, err);
}

static size_t class_of(uint32_t tag)
{
    return tag == TAG_OUTSIDE ? 0 : 1 + tag_type(tag);
}

/* If no support word is O, that mean is the origin. */
static void prepare(struct objective *objective, const struct episode *episode)
{
    struct proto_state *s = objective->state;
    episode_words_prepare(&s->words, objective, episode, FIRST_PIECE_AND_WAYS);
    const size_t queries = s->words.n_queries, words = queries + s->words.n_supports;
    const size_t n = s->n_classes = 1 + episode->n_ways;
    memset(s->counts, 0, n * sizeof *s->counts);
    memset(s->host_classes, 0, words * n * sizeof(float));
    for (size_t word = queries; word < words; word++)
        s->counts[class_of(s->words.host_tags[word])]++;
    for (size_t word = 0; word < words; word++) {
        const size_t c = class_of(s->words.host_tags[word]);
        s->host_classes[word * n + c] = word < queries ? 1 : 1 / (float)s->counts[c];
    }
    objective->dev->upload(objective->dev, s->classes, s->host_classes, words * n * sizeof(float));
}

/* |q|^2 is the same for every class. So with P the means and Q the queries, the softmax is over
 * twice the scores Q P^T - 1 (P * P)^T / 2. Their gradient D gives dQ = D P and dP = D^T Q - D^T 1
 * * P. */
static void run(struct objective *objective, const float *hidden)
{
    const struct proto_state *s = objective->state;
    const struct device *dev = objective->dev;
    const size_t dim = objective->model->config.dim, n = s->n_classes;
    const size_t queries = s->words.n_queries, supports = s->words.n_supports;
    const size_t words = queries + supports, split = queries * dim;
    const float *parts = s->classes + queries * n;

    dev->pool_forward(dev, s->vectors, hidden, s->words.pieces, words, dim);
    dev->gemm(dev, s->means, parts, s->vectors + split,
              (struct gemm){ n, dim, supports, .transpose_a = true });
    dev->scale(dev, s->squares, s->means, 1, n * dim);
    dev->multiply(dev, s->squares, s->means, -0.5f, n * dim);
    dots_forward(dev, s->scores, s->vectors, s->means, queries, n, dim);
    dev->gemm(dev, s->scores, s->ones, s->squares,
              (struct gemm){ queries, n, dim, .transpose_b = true, .add = true });

    dev->tag_loss(dev, objective->losses, s->scores, s->classes, 2, queries, n);
    objective->n_losses = queries;
    dev->scale(dev, objective->losses, objective->losses, objective->share, queries);
    dev->scale(dev, s->scores, s->scores, objective->share, queries * n);

    dots_backward(dev, s->d_vectors, s->d_means, s->scores, s->vectors, s->means, queries, n, dim);
    dev->gemm(dev, s->squares, s->scores, s->ones,
              (struct gemm){ n, dim, queries, .transpose_a = true });
    dev->multiply(dev, s->squares, s->means, 1, n * dim);
    dev->add(dev, s->d_means, s->squares, -1, n * dim);
    dev->gemm(dev, s->d_vectors + split, parts, s->d_means,
              (struct gemm){ .m = supports, .n = dim, .k = n });
    dev->pool_backward(dev, objective->pass->gradient, s->d_vectors, s->words.pieces, words, dim);
}

const struct objective_ops proto_objective = { .init = init, .prepare = prepare, .run = run };
