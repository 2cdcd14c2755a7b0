/* Objective `names` teaches the encoder and a small head what entities and the names of types are.
 * Each word chooses among the names of its corpus's types and "no entity", and a word of an entity
 * also tells its place there.
 *
 * An episode leaves out some of the types, whose entities then count as none. So the head learns
 * whether a name fits a word, and not only which name fits best. */
#include "base/random.h"
#include "infer/fit/chain.h"
#include "train/episode_words.h"

#include <string.h>

#define PLACE_WEIGHT 0.5f
#define LEAST_KEPT 0.4 /* an episode keeps from this share to all of the types that are no ways */

struct names_state {
    struct name_pass pass;
    size_t *columns;                     /* of each type of the corpus; 0 if it is left out */
    float *host_keys, *keys;             /* [n_keys, dim + 1] */
    float *host_types, *types;           /* [words, n_keys]: one-hot */
    float *host_places, *places;         /* [words, NAME_HEAD_PLACES]: one-hot */
    float *host_weights, *place_weights; /* [words]: 0 outside entities */
    float *dx;
};

static void alloc_both(float **host, float **device, size_t n, struct objective *objective,
                       struct error *err)
{
    *host = arena_alloc(objective->arena, n, sizeof **host, err);
    *device = device_floats(objective->memory, n, err);
}

static bool init_loss(struct objective *objective, struct error *err)
{
    struct names_state *s = objective->names = arena_alloc(objective->arena, 1, sizeof *s, err);
    if (!s)
        return false;
    const size_t n = objective->limits.words, dim = objective->model->config.dim;
    const size_t n_keys = 1 + objective->limits.source_types;
    s->columns = arena_alloc(objective->arena, n_keys, sizeof *s->columns, err);
    alloc_both(&s->host_keys, &s->keys, n_keys * (dim + 1), objective, err);
    alloc_both(&s->host_types, &s->types, n * n_keys, objective, err);
    alloc_both(&s->host_places, &s->places, n * NAME_HEAD_PLACES, objective, err);
    alloc_both(&s->host_weights, &s->place_weights, n, objective, err);
    s->dx = device_floats(objective->memory, n * dim, err);
    s->pass = (struct name_pass){ .n_words = n, .n_keys = n_keys, .keys = s->keys };
    return name_pass_alloc(&s->pass, dim, objective->memory, err);
}

/* The type that has the names: a context's is that of its kind. */
static size_t named_type(const struct source *source, size_t type)
{
    return source->kinds.items ? source->kinds.items[type] : type;
}

/* Chooses the episode's types, and one of the names of each. */
static void draw_keys(struct names_state *s, const struct episode *episode, size_t dim,
                      struct rng *rng)
{
    const struct source_names *names = episode->source->names;
    const double kept = LEAST_KEPT + rng_uniform(rng);
    for (size_t type = 0; type < names->n_types; type++)
        s->columns[type] = rng_uniform(rng) < kept;
    for (size_t way = 0; way < episode->n_ways; way++)
        s->columns[named_type(episode->source, episode->types[way])] = 1;
    s->host_keys[dim] = 1;
    s->pass.n_keys = 1;
    for (size_t type = 0; type < names->n_types; type++) {
        const size_t row = names->rows[type].first + rng_below(rng, range_size(names->rows[type]));
        if (!s->columns[type])
            continue;
        s->columns[type] = s->pass.n_keys++;
        memcpy(s->host_keys + s->columns[type] * (dim + 1), names->keys + row * (dim + 1),
               (dim + 1) * sizeof(float));
    }
}

static void set_targets(struct names_state *s, size_t word, size_t column, size_t place,
                        float weight)
{
    memset(s->host_types + word * s->pass.n_keys, 0, s->pass.n_keys * sizeof(float));
    memset(s->host_places + word * NAME_HEAD_PLACES, 0, NAME_HEAD_PLACES * sizeof(float));
    s->host_types[word * s->pass.n_keys + column] = 1;
    s->host_places[word * NAME_HEAD_PLACES + place] = 1;
    s->host_weights[word] = weight;
}

static void prepare_loss(struct objective *objective, const struct episode *episode)
{
    struct names_state *s = objective->names;
    const struct device *dev = objective->dev;
    const struct episode_words *words = objective->words;
    const size_t n = s->pass.n_words = words->n_queries + words->n_supports;
    const size_t dim = objective->model->config.dim;
    struct rng rng = rng_stream(objective->key, RNG_HEAD, 0);
    draw_keys(s, episode, dim, &rng);

    size_t n_inside = 0;
    for (size_t word = 0; word < n; word++)
        set_targets(s, word, 0, 0, 0);
    for (size_t i = 0; i < episode_size(episode); i++) {
        const struct sentence *sentence =
            &episode->source->corpus.items[episode_sentence(episode, i)];
        for (const struct span *m = sentence->spans; m < sentence->spans + sentence->n_spans; m++)
            for (size_t word = m->first; word < m->end; word++, n_inside++)
                set_targets(s, words->host_sentences[i].first + word,
                            s->columns[named_type(episode->source, m->type)],
                            chain_place_of(*m, word), PLACE_WEIGHT);
    }
    for (size_t word = 0; word < n; word++) /* a mean over the words of entities */
        s->host_weights[word] *= (float)n / (float)n_inside;

    dev->upload(dev, s->keys, s->host_keys, s->pass.n_keys * (dim + 1) * sizeof(float));
    dev->upload(dev, s->types, s->host_types, n * s->pass.n_keys * sizeof(float));
    dev->upload(dev, s->places, s->host_places, n * NAME_HEAD_PLACES * sizeof(float));
    dev->upload(dev, s->place_weights, s->host_weights, n * sizeof(float));
}

/* Its losses go after those that are there. */
static void add_loss(struct objective *objective, const float *hidden)
{
    const struct names_state *s = objective->names;
    const struct name_head *head = &objective->model->name_head;
    const struct name_pass *p = &s->pass;
    const struct device *dev = objective->dev;
    const size_t n = p->n_words, dim = head->dim;
    const float share = objective->share;
    float *type_losses = objective->losses + objective->n_losses, *place_losses = type_losses + n;
    objective->n_losses += 2 * n;

    dev->pool_forward(dev, p->x, hidden, objective->words->pieces, n, dim);
    name_head_forward(head, p);
    dev->tag_loss(dev, type_losses, p->type_scores, s->types, 1, n, p->n_keys);
    dev->tag_loss(dev, place_losses, p->place_scores, s->places, 1, n, NAME_HEAD_PLACES);
    dev->scale_rows(dev, place_losses, s->place_weights, n, 1);
    dev->scale(dev, type_losses, type_losses, share, 2 * n);

    dev->scale_rows(dev, p->place_scores, s->place_weights, n, NAME_HEAD_PLACES);
    dev->scale(dev, p->place_scores, p->place_scores, share, n * NAME_HEAD_PLACES);
    dev->scale(dev, p->type_scores, p->type_scores, share, n * p->n_keys);
    name_head_backward(head, p, s->dx);
    dev->pool_backward(dev, objective->pass->gradient, s->dx, objective->words->pieces, n, dim);
}

static bool init(struct objective *objective, struct error *err)
{
    objective->state = arena_alloc(objective->arena, 1, sizeof(struct episode_words), err);
    return objective->state && episode_words_init(objective->state, objective, err) &&
           init_loss(objective, err);
}

static void prepare(struct objective *objective, const struct episode *episode)
{
    episode_words_prepare(objective->state, objective, episode, EVERY_PIECE_AND_TYPE);
    prepare_loss(objective, episode);
}

static void run(struct objective *objective, const float *hidden)
{
    objective->n_losses = 0;
    add_loss(objective, hidden);
}

const struct objective_ops names_objective = { .init = init, .prepare = prepare, .run = run };

/* `names+fit`: the sum of the two losses, on one pass of the encoder. */

static bool init_with_fit(struct objective *objective, struct error *err)
{
    return fit_objective.init(objective, err) && init_loss(objective, err);
}

static void prepare_with_fit(struct objective *objective, const struct episode *episode)
{
    fit_objective.prepare(objective, episode);
    prepare_loss(objective, episode);
}

static void run_with_fit(struct objective *objective, const float *hidden)
{
    fit_objective.run(objective, hidden);
    add_loss(objective, hidden);
}

const struct objective_ops names_fit_objective = { .init = init_with_fit,
                                                   .prepare = prepare_with_fit,
                                                   .run = run_with_fit };
