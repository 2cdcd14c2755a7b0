/* The paper's objective (Eq. 7-14): a query's tokens are scored as starts and ends against the
 * markers of a type's supports, which are weighted by how like the query their sentences are. */
#include "bert/markers.h"
#include "train/objective.h"

#include <string.h>

/* Each array holds the episodes' parts end to end. These say how much of them is in use. */
struct extent {
    size_t markers, targets, pairs, dots, cosines;
    size_t most_pairs, longest; /* of one episode: its pairs, and a range in its pairings */
};

struct span_state {
    struct extent used;

    /* Built on the host for each episode, beside their device copies. */
    struct span_loss *host_episodes, *episodes;
    /* [2, capacity]: query tokens with markers, then queries with supports. */
    struct pairing *host_pairings, *pairings;
    struct range *host_markers, *markers; /* [2, supports]: the row of each <e>, then each </e> */
    float *host_targets, *targets;
    float *host_weights, *weights;

    struct tensor edges;    /* [2, supports, dim]: the markers' states */
    struct tensor wholes;   /* [sentences, dim]: Eq. 9-10, at length 1 */
    float *inverse_lengths; /* [sentences] */
    struct tensor dots;     /* [query tokens, 2, supports] */
    struct tensor cosines;  /* [queries, supports] */
};

static struct tensor tensor_of(const struct objective *objective, size_t size, struct error *err)
{
    float *value = device_floats(objective->memory, size, err);
    return (struct tensor){ value, device_floats(objective->memory, size, err) };
}

static bool init(struct objective *objective, struct error *err)
{
    struct arena *arena = objective->arena;
    struct device_arena *memory = objective->memory;
    struct span_state *s = objective->state = arena_alloc(arena, 1, sizeof *s, err);
    if (!s)
        return false;
    const struct train_settings *settings = objective->settings;
    const size_t n = objective->capacity, dim = objective->model->config.dim;
    const size_t n_markers = n * 2 * settings->ways * settings->supports;
    const size_t n_targets = n * objective->limits.query_tokens * 2 * settings->ways;
    const size_t n_pairs = n * settings->queries * settings->ways;
    const size_t n_sentences = n * objective->limits.sentences;
    s->host_episodes = arena_alloc(arena, n, sizeof *s->episodes, err);
    s->episodes = device_alloc(memory, n, sizeof *s->episodes, err);
    s->host_pairings = arena_alloc(arena, 2 * n, sizeof *s->pairings, err);
    s->pairings = device_alloc(memory, 2 * n, sizeof *s->pairings, err);
    s->host_markers = arena_alloc(arena, n_markers, sizeof *s->markers, err);
    s->markers = device_alloc(memory, n_markers, sizeof *s->markers, err);
    s->host_targets = arena_alloc(arena, n_targets, sizeof(float), err);
    s->targets = device_floats(memory, n_targets, err);
    s->host_weights = arena_alloc(arena, n_pairs, sizeof(float), err);
    s->weights = device_floats(memory, n_pairs, err);
    s->edges = tensor_of(objective, n_markers * dim, err);
    s->wholes = tensor_of(objective, n_sentences * dim, err);
    s->inverse_lengths = device_floats(memory, n_sentences, err);
    s->dots = tensor_of(objective, n_targets * settings->supports, err);
    s->cosines = tensor_of(objective, n_pairs * settings->supports, err);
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

static void add_queries(struct objective *objective, const struct episode *episode)
{
    const struct span_state *s = objective->state;
    const size_t n_ways = episode->n_ways, first = objective->pass->batch.n_tokens;
    float *targets = s->host_targets + s->used.targets, *weights = s->host_weights + s->used.pairs;
    memset(targets, 0, objective->limits.query_tokens * 2 * n_ways * sizeof *targets);
    for (size_t query = 0; query < episode->n_queries; query++) {
        const size_t row = objective_add_sentence(objective, episode, query) - first;
        for (size_t way = 0; way < n_ways; way++)
            weights[query * n_ways + way] = set_targets(targets + row * 2 * n_ways + way, episode,
                                                        query, way, objective->settings);
    }
    set_weights(weights, episode->n_queries * n_ways, objective->settings->negative_share,
                objective->share);
}

static void add_supports(struct objective *objective, const struct episode *episode)
{
    const struct span_state *s = objective->state;
    struct bert_batch *batch = &objective->pass->batch;
    struct range *markers = s->host_markers + s->used.markers;
    const size_t supports = episode->n_ways * episode->n_supports;
    for (size_t i = 0; i < supports; i++) {
        const struct mention mention = episode->supports[i];
        const struct tokens *tokens = &episode->source->tokens.items[mention.sentence];
        const struct span span =
            episode->source->corpus.items[mention.sentence].spans[mention.span];
        const size_t row = batch->n_tokens;
        const struct markers at =
            model_mark(objective->model, batch_add(batch, tokens->n_ids + 2), tokens, span);
        markers[i] = range_at(row + at.open);
        markers[supports + i] = range_at(row + at.close);
    }
}

static struct range rows_from(size_t first, size_t count)
{
    return (struct range){ (uint32_t)first, (uint32_t)(first + count) };
}

static struct tensor tensor_from(struct tensor whole, size_t first)
{
    return (struct tensor){ whole.value + first, whole.grad + first };
}

static void prepare(struct objective *objective, const struct episode *episode)
{
    struct span_state *s = objective->state;
    struct extent *used = &s->used;
    const struct bert_batch *batch = &objective->pass->batch;
    const size_t index = objective->n_episodes, token = batch->n_tokens;
    const size_t sentence = batch->n_sentences, queries = episode->n_queries;
    const size_t n_ways = episode->n_ways, supports = n_ways * episode->n_supports;
    if (index == 0)
        *used = (struct extent){ 0 };
    add_queries(objective, episode);
    const size_t tokens = batch->n_tokens - token;
    add_supports(objective, episode);

    s->host_pairings[index] =
        (struct pairing){ rows_from(token, tokens), rows_from(used->markers, 2 * supports),
                          used->dots };
    s->host_pairings[objective->capacity + index] =
        (struct pairing){ rows_from(sentence, queries), rows_from(sentence + queries, supports),
                          used->cosines };
    s->host_episodes[index] = (struct span_loss){
        .n_queries = queries,
        .n_ways = n_ways,
        .n_supports = episode->n_supports,
        .queries = batch->device_sentences + sentence,
        .targets = s->targets + used->targets,
        .weights = s->weights + used->pairs,
        .temperature = (float)objective->settings->temperature,
        .binary = objective->settings->loss == LOSS_BCE,
        .dots = tensor_from(s->dots, used->dots),
        .cosines = tensor_from(s->cosines, used->cosines),
        .losses = objective->losses + used->pairs,
    };
    used->markers += 2 * supports;
    used->targets += tokens * 2 * n_ways;
    used->pairs += queries * n_ways;
    used->dots += tokens * 2 * supports;
    used->cosines += queries * supports;
    used->most_pairs = max_size(used->most_pairs, queries * n_ways);
    used->longest = max_size(used->longest, max_size(tokens, 2 * supports));
}

static void upload(const struct objective *objective)
{
    const struct span_state *s = objective->state;
    const struct device *dev = objective->dev;
    dev->upload(dev, s->episodes, s->host_episodes, objective->n_episodes * sizeof *s->episodes);
    dev->upload(dev, s->pairings, s->host_pairings, 2 * objective->capacity * sizeof *s->pairings);
    dev->upload(dev, s->markers, s->host_markers, s->used.markers * sizeof *s->markers);
    dev->upload(dev, s->targets, s->host_targets, s->used.targets * sizeof *s->targets);
    dev->upload(dev, s->weights, s->host_weights, s->used.pairs * sizeof *s->weights);
}

static void run(struct objective *objective, const float *hidden)
{
    const struct span_state *s = objective->state;
    const struct device *dev = objective->dev;
    const struct range *sentences = objective->pass->batch.device_sentences;
    const size_t dim = objective->model->config.dim, n = objective->n_episodes;
    const size_t all = objective->pass->batch.n_sentences, markers = s->used.markers;
    const struct pairings to_markers = { s->pairings, n, s->used.longest };
    const struct pairings to_supports = { s->pairings + objective->capacity, n,
                                          objective->limits.sentences };
    const struct tensor edges = s->edges, wholes = s->wholes;
    float *d_hidden = objective->pass->gradient;
    upload(objective);

    /* A cosine is the same for a sentence's mean as for its sum. */
    dev->pool_forward(dev, edges.value, hidden, s->markers, markers, dim);
    dev->pool_forward(dev, wholes.value, hidden, sentences, all, dim);
    dev->unit_forward(dev, wholes.value, s->inverse_lengths, all, dim);
    dev->paired_dots_forward(dev, s->dots.value, hidden, edges.value, to_markers, dim);
    dev->paired_dots_forward(dev, s->cosines.value, wholes.value, wholes.value, to_supports, dim);

    dev->span_loss(dev, s->episodes, n, s->used.most_pairs);
    objective->n_losses = s->used.pairs;

    dev->paired_dots_backward(dev, wholes.grad, wholes.grad, s->cosines.grad, wholes.value,
                              wholes.value, to_supports, dim);
    dev->paired_dots_backward(dev, d_hidden, edges.grad, s->dots.grad, hidden, edges.value,
                              to_markers, dim);
    dev->unit_backward(dev, wholes.grad, wholes.value, s->inverse_lengths, all, dim);
    dev->pool_backward(dev, d_hidden, wholes.grad, sentences, all, dim);
    dev->pool_backward(dev, d_hidden, edges.grad, s->markers, markers, dim);
}

const struct objective_ops span_objective = { init, prepare, run, .joins = true };
