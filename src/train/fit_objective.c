/* Objective `fit` trains the encoder through the ridge solve. Every sentence of the episode is
 * scored as if it had been left out, so each is a query once and an example for all the others.
 *
 * Trained freely, an encoder forgets what the source corpora do not label, which is what new
 * domains need. So an anchor term holds each word's vector near the one that the starting model
 * gives it. */
#include "data/tags.h"
#include "infer/fit/words.h"
#include "train/episode_words.h"

#include <string.h>

#define LOSS_SCALE 8.0f

/* n words and c tags. */
struct fit_state {
    struct episode_words words;
    size_t n, c, n_sentences;
    float *host_y, *y; /* [n, c]: the one-hot BIO tags */

    float *moments, *z;                   /* standardised word means: [2, dim] and [n, dim] */
    float *v, *v_inverse, *dv;            /* those at length 1 */
    float *x, *x_inverse, *dx;            /* with their context: [n, 3 * dim] */
    float *k, *p, *q, *d, *spare;         /* [n, n] */
    float *alpha, *residual, *scores, *u; /* [n, c] */

    float *anchors; /* [n, dim] */
};

static bool init(struct objective *objective, struct error *err)
{
    struct fit_state *s = objective->state = arena_alloc(objective->arena, 1, sizeof *s, err);
    if (!s)
        return false;
    const struct episode_limits limits = objective->limits;
    const size_t n = limits.words, dim = objective->model->config.dim, c = tag_count(limits.types);
    struct device_arena *memory = objective->memory;
    float **const vectors[] = { &s->z, &s->v, &s->dv, &s->anchors };
    float **const squares[] = { &s->k, &s->p, &s->q, &s->d, &s->spare };
    float **const tables[] = { &s->y, &s->alpha, &s->residual, &s->scores, &s->u };
    for (size_t i = 0; i < COUNT(vectors); i++)
        *vectors[i] = device_floats(memory, n * dim, err);
    for (size_t i = 0; i < COUNT(squares); i++)
        *squares[i] = device_floats(memory, n * n, err);
    for (size_t i = 0; i < COUNT(tables); i++)
        *tables[i] = device_floats(memory, n * c, err);
    s->host_y = arena_alloc(objective->arena, n * c, sizeof(float), err);
    s->moments = device_floats(memory, 2 * dim, err);
    s->v_inverse = device_floats(memory, n, err);
    s->x = device_floats(memory, n * 3 * dim, err);
    s->dx = device_floats(memory, n * 3 * dim, err);
    s->x_inverse = device_floats(memory, 2 * n, err);
    return episode_words_init(&s->words, objective, err);
}

static void prepare(struct objective *objective, const struct episode *episode)
{
    struct fit_state *s = objective->state;
    episode_words_prepare(&s->words, objective, episode, EVERY_PIECE_AND_TYPE);
    s->n = s->words.n_queries + s->words.n_supports;
    s->c = tag_count(s->words.n_types);
    s->n_sentences = episode_size(episode);
    memset(s->host_y, 0, s->n * s->c * sizeof(float));
    for (size_t i = 0; i < s->n; i++)
        s->host_y[i * s->c + s->words.host_tags[i]] = 1.0f;
    objective->dev->upload(objective->dev, s->y, s->host_y, s->n * s->c * sizeof(float));
}

/* v [n, dim], as the scorer makes them. Leaves z, the moments and the lengths for backward. */
static void word_vectors(const struct objective *objective, float *v, const float *hidden)
{
    const struct fit_state *s = objective->state;
    const struct device *dev = objective->dev;
    const size_t n = s->n, dim = objective->model->config.dim;
    dev->pool_forward(dev, s->z, hidden, s->words.pieces, n, dim);
    dev->moments(dev, s->moments, s->z, n, dim);
    dev->standardise_forward(dev, s->z, s->moments, n, dim);
    dev->scale(dev, v, s->z, 1.0f, n * dim);
    dev->unit_forward(dev, v, s->v_inverse, n, dim);
}

static void product(const struct device *dev, float *c, const float *a, const float *b, size_t n,
                    size_t cols)
{
    dev->gemm(dev, c, a, b, (struct gemm){ .m = n, .n = cols, .k = n });
}

/* P = (K + ridge I)^-1;  Q = blocks(P)^-1, a block for each sentence;  scores = Y - Q P Y */
static void leave_out_forward(const struct device *dev, const struct fit_state *s)
{
    const size_t n = s->n, c = s->c;
    dev->scale(dev, s->p, s->k, 1.0f, n * n);
    dev->add_diagonal(dev, s->p, NULL, FIT_RIDGE, n);
    dev->cholesky(dev, s->p, n);
    dev->cholesky_invert(dev, s->p, n);
    dev->scale(dev, s->q, s->p, 1.0f, n * n);
    dev->keep_blocks(dev, s->q, s->words.sentences, s->n_sentences, n);
    dev->cholesky(dev, s->q, n);
    dev->cholesky_invert(dev, s->q, n);
    product(dev, s->alpha, s->p, s->y, n, c);
    product(dev, s->residual, s->q, s->alpha, n, c);
    dev->scale(dev, s->scores, s->y, 1.0f, n * c);
    dev->add(dev, s->scores, s->residual, -1.0f, n * c);
}

/* From the gradient in `scores`, with u = Q d_scores and the rule d(M^-1) = -M^-1 dM M^-1:
 * dP = blocks(u residual^T) - u Y^T, and dK = -P dP P. Leaves -dK in d. */
static void leave_out_backward(const struct device *dev, const struct fit_state *s)
{
    const size_t n = s->n, c = s->c;
    product(dev, s->u, s->q, s->scores, n, c);
    dots_forward(dev, s->d, s->u, s->residual, n, n, c);
    dev->keep_blocks(dev, s->d, s->words.sentences, s->n_sentences, n);
    dots_forward(dev, s->spare, s->u, s->y, n, n, c);
    dev->add(dev, s->d, s->spare, -1.0f, n * n);
    product(dev, s->spare, s->p, s->d, n, n);
    product(dev, s->d, s->spare, s->p, n, n);
}

/* anchor * mean(1 - cos(v, anchors)), which for unit vectors is half their squared distance. */
static void add_anchor_term(const struct objective *objective)
{
    const struct fit_state *s = objective->state;
    const struct device *dev = objective->dev;
    const size_t size = s->n * objective->model->config.dim;
    const float weight = (float)objective->settings->anchor / (float)s->n;
    float *loss = objective->losses + s->n;
    dev->add(dev, s->anchors, s->v, -1.0f, size);
    dev->sum_squares(dev, loss, s->anchors, size);
    dev->scale(dev, loss, loss, weight / 2, 1);
    dev->add(dev, s->dv, s->anchors, -weight, size);
}

static void run(struct objective *objective, const float *hidden)
{
    const struct fit_state *s = objective->state;
    const struct device *dev = objective->dev;
    const size_t n = s->n, dim = objective->model->config.dim;
    const struct context context = fit_context(s->words.sentences, s->n_sentences, dim);
    const struct fit_words words = { n, 3 * dim, s->x, s->words.shapes };

    if (objective->anchor_hidden)
        word_vectors(objective, s->anchors, objective->anchor_hidden);
    word_vectors(objective, s->v, hidden);
    dev->context_forward(dev, s->x, s->x_inverse, s->v, context);
    fit_kernel(dev, s->k, words, words);
    leave_out_forward(dev, s);

    dev->tag_loss(dev, objective->losses, s->scores, s->y, LOSS_SCALE, n, s->c);
    objective->n_losses = n + (objective->anchor_hidden != NULL);

    leave_out_backward(dev, s);
    dev->multiply(dev, s->d, s->k, -FIT_SHARPNESS, n * n);
    product(dev, s->dx, s->d, s->x, n, 3 * dim); /* x is on both sides of x x^T */
    dev->gemm(dev, s->dx, s->d, s->x,
              (struct gemm){ n, 3 * dim, n, .transpose_a = true, .add = true });
    dev->context_backward(dev, s->dv, s->dx, s->x, s->x_inverse, context);
    if (objective->anchor_hidden)
        add_anchor_term(objective);
    dev->scale(dev, objective->losses, objective->losses, objective->share, objective->n_losses);
    dev->scale(dev, s->dv, s->dv, objective->share, n * dim);
    dev->unit_backward(dev, s->dv, s->v, s->v_inverse, n, dim);
    dev->standardise_backward(dev, s->dv, s->z, s->moments, n, dim);
    dev->pool_backward(dev, objective->pass->gradient, s->dv, s->words.pieces, n, dim);
}

const struct objective_ops fit_objective = { .init = init, .prepare = prepare, .run = run };
