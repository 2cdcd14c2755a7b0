/* The paper's objective (Eq. 7-14): a query's tokens are scored as starts and ends against the
 * markers of a type's supports, which are weighted by how like the query their sentences are. */
#include "bert/markers.h"
#include "train/objective.h"

#include <string.h>

struct span_state {
    size_t n_query_tokens;
    struct span_loss loss;

    /* Built on the host for each episode, beside their device copies. */
    struct range *host_markers, *markers; /* [2, supports]: the row of each <e>, then each </e> */
    float *host_targets, *targets;
    float *host_weights, *weights;

    float *edges, *d_edges;     /* [2, supports, dim]: the markers' states */
    float *wholes, *d_wholes;   /* [sentences, dim]: Eq. 9-10, at length 1 */
    float *inverse_lengths;     /* [sentences] */
    float *dots, *d_dots;       /* [query tokens, 2, supports] */
    float *cosines, *d_cosines; /* [queries, supports] */
};

static bool init(struct objective *objective, struct error *err)
{
    struct arena *arena = &objective->arena;
    struct device_arena *memory = &objective->memory;
    struct span_state *s = objective->state = arena_alloc(arena, 1, sizeof *s, err);
    if (!s)
        return false;
    const struct train_settings *settings = objective->settings;
    const struct episode_limits limits = objective->limits;
    const size_t dim = objective->model->config.dim, supports = settings->ways * settings->supports;
    const size_t n_targets = limits.query_tokens * 2 * settings->ways;
    const size_t n_pairs = settings->queries * settings->ways;
    s->host_markers = arena_alloc(arena, 2 * supports, sizeof *s->markers, err);
    s->markers = device_alloc(memory, 2 * supports, sizeof *s->markers, err);
    s->host_targets = arena_alloc(arena, n_targets, sizeof(float), err);
    s->targets = device_floats(memory, n_targets, err);
    s->host_weights = arena_alloc(arena, n_pairs, sizeof(float), err);
    s->weights = device_floats(memory, n_pairs, err);
    s->edges = device_floats(memory, 2 * supports * dim, err);
    s->d_edges = device_floats(memory, 2 * supports * dim, err);
    s->wholes = device_floats(memory, limits.sentences * dim, err);
    s->d_wholes = device_floats(memory, limits.sentences * dim, err);
    s->inverse_lengths = device_floats(memory, limits.sentences, err);
    s->dots = device_floats(memory, n_targets * settings->supports, err);
    s->d_dots = device_floats(memory, n_targets * settings->supports, err);
    s->cosines = device_floats(memory, n_pairs * settings->supports, err);
    s->d_cosines = device_floats(memory, n_pairs * settings->supports, err);
    return !err->failed;
}

/* Marks every mention of the way in a query, whichever way the query was drawn for; or [CLS], if
 * it has none. targets: [n_ids, 2, n_ways], at this way. Returns whether it has one. */
static bool set_targets(float *targets, const struct episode *episode, size_t query, size_t way,
                        const struct train_settings *settings)
{
    struct sentence sentence = episode->source->corpus.items[episode->queries[query]];
    if (settings->query_labels == LABELS_MENTION && sentence.n_spans > 0) {
        sentence.spans += episode->drawn_for[query];
        sentence.n_spans = 1;
    }
    const struct range *words = episode->source->tokens.items[episode->queries[query]].words;
    const size_t n_ways = episode->n_ways;
    size_t count = 0;
    for (size_t i = 0; i < sentence.n_spans; i++)
        count += sentence.spans[i].type == episode->types[way];
    if (count == 0)
        targets[0] = targets[n_ways] = 1.0f;
    for (size_t i = 0; i < sentence.n_spans; i++) {
        const struct span span = sentence.spans[i];
        if (span.type != episode->types[way])
            continue;
        const size_t start = words[span.first].first, end = words[span.end - 1].end - 1;
        targets[2 * start * n_ways] = targets[(2 * end + 1) * n_ways] =
            settings->loss == LOSS_BCE ? 1.0f : 1.0f / (float)count;
    }
    return count > 0;
}

/* On entry a weight is 1 for a positive pair and 0 for a negative. Pairs then count alike, unless
 * negatives would have more than `limit` of the total. */
static void set_weights(float *weights, size_t n, double limit, double total)
{
    double positives = 0;
    for (size_t i = 0; i < n; i++)
        positives += weights[i];
    const double negatives = (double)n - positives, natural = negatives / (double)n;
    const double share = natural < limit ? natural : limit;
    for (size_t i = 0; i < n; i++)
        weights[i] =
            (float)(total * (weights[i] > 0 ? (1 - share) / positives : share / negatives));
}

static void prepare(struct objective *objective, const struct episode *episode)
{
    struct span_state *s = objective->state;
    const struct device *dev = objective->dev;
    struct bert_pass *pass = &objective->pass;
    const size_t n_ways = episode->n_ways, supports = n_ways * episode->n_supports;

    memset(s->host_targets, 0, objective->limits.query_tokens * 2 * n_ways * sizeof(float));
    for (size_t query = 0; query < episode->n_queries; query++) {
        const size_t row = objective_add_sentence(objective, episode, query);
        for (size_t way = 0; way < n_ways; way++)
            s->host_weights[query * n_ways + way] = set_targets(
                s->host_targets + row * 2 * n_ways + way, episode, query, way, objective->settings);
    }
    s->n_query_tokens = pass->batch.n_tokens;
    const size_t n_pairs = episode->n_queries * n_ways;
    set_weights(s->host_weights, n_pairs, objective->settings->negative_share, objective->share);

    for (size_t i = 0; i < supports; i++) {
        const struct mention mention = episode->supports[i];
        const struct tokens *tokens = &episode->source->tokens.items[mention.sentence];
        const struct span span =
            episode->source->corpus.items[mention.sentence].spans[mention.span];
        const uint32_t row = (uint32_t)pass->batch.n_tokens;
        const struct markers at =
            model_mark(objective->model, bert_pass_add(pass, tokens->n_ids + 2), tokens, span);
        s->host_markers[i] = (struct range){ row + at.open, row + at.open + 1 };
        s->host_markers[supports + i] = (struct range){ row + at.close, row + at.close + 1 };
    }

    dev->upload(dev, s->markers, s->host_markers, 2 * supports * sizeof *s->markers);
    dev->upload(dev, s->targets, s->host_targets, s->n_query_tokens * 2 * n_ways * sizeof(float));
    dev->upload(dev, s->weights, s->host_weights, n_pairs * sizeof(float));
    s->loss = (struct span_loss){
        .n_queries = episode->n_queries,
        .n_ways = n_ways,
        .n_supports = episode->n_supports,
        .queries = pass->batch.sentences,
        .targets = s->targets,
        .weights = s->weights,
        .temperature = (float)objective->settings->temperature,
        .binary = objective->settings->loss == LOSS_BCE,
    };
}

static void run(struct objective *objective, const float *hidden)
{
    const struct span_state *s = objective->state;
    const struct device *dev = objective->dev;
    const struct range *sentences = objective->pass.batch.sentences;
    const size_t dim = objective->model->config.dim, tokens = s->n_query_tokens;
    const size_t queries = s->loss.n_queries, supports = s->loss.n_ways * s->loss.n_supports;
    const size_t all = queries + supports, split = queries * dim;
    float *d_hidden = objective->pass.gradient;

    /* A cosine is the same for a sentence's mean as for its sum. */
    dev->pool_forward(dev, s->edges, hidden, s->markers, 2 * supports, dim);
    dev->pool_forward(dev, s->wholes, hidden, sentences, all, dim);
    dev->unit_forward(dev, s->wholes, s->inverse_lengths, all, dim);
    dots_forward(dev, s->dots, hidden, s->edges, tokens, 2 * supports, dim);
    dots_forward(dev, s->cosines, s->wholes, s->wholes + split, queries, supports, dim);

    dev->span_loss(dev, objective->losses, s->d_dots, s->d_cosines, s->dots, s->cosines, &s->loss);
    objective->n_losses = queries * s->loss.n_ways;

    dots_backward(dev, s->d_wholes, s->d_wholes + split, s->d_cosines, s->wholes, s->wholes + split,
                  queries, supports, dim);
    dots_backward(dev, d_hidden, s->d_edges, s->d_dots, hidden, s->edges, tokens, 2 * supports,
                  dim);
    dev->unit_backward(dev, s->d_wholes, s->wholes, s->inverse_lengths, all, dim);
    dev->pool_backward(dev, d_hidden, s->d_wholes, sentences, all, dim);
    dev->pool_backward(dev, d_hidden, s->d_edges, s->markers, 2 * supports, dim);
}

const struct objective_ops span_objective = { init, prepare, run };
