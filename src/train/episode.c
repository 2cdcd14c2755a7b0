#include "train/episode.h"

#include "base/random.h"

#include <assert.h>

bool episode_init(struct episode *episode, const struct source *sources, size_t n_sources,
                  const struct train_settings *settings, struct arena *arena, struct error *err)
{
    size_t most_types = 0;
    for (const struct source *source = sources; source < sources + n_sources; source++)
        most_types = max_size(
            most_types, source->usable_types.count +
                            (source->by_context ? source->by_context->usable_types.count : 0));
    *episode = (struct episode){ .n_supports = settings->supports };
    episode->types = arena_alloc(arena, most_types, sizeof *episode->types, err);
    episode->supports =
        arena_alloc(arena, settings->ways * settings->supports, sizeof *episode->supports, err);
    episode->queries = arena_alloc(arena, settings->queries, sizeof *episode->queries, err);
    episode->drawn_for = arena_alloc(arena, settings->queries, sizeof *episode->drawn_for, err);
    if (is_supervised(settings))
        episode->shuffled = arena_alloc(arena, sources->corpus.count, sizeof(size_t), err);
    return !err->failed;
}

size_t episode_way(const struct episode *episode, size_t type)
{
    for (size_t way = 0; way < episode->n_ways; way++)
        if (episode->types[way] == type)
            return way;
    return NOT_FOUND;
}

/* Whether a sentence is a query already, or one of supports [first, end). */
static bool is_taken(const struct episode *episode, size_t sentence, size_t first, size_t end)
{
    for (size_t i = 0; i < episode->n_queries; i++)
        if (episode->queries[i] == sentence)
            return true;
    for (size_t i = first; i < end; i++)
        if (episode->supports[i].sentence == sentence)
            return true;
    return false;
}

/* A random mention of the way, or else the next whose sentence is not taken; NULL if none is. */
static const struct mention *draw_mention(const struct episode *episode, struct rng *rng,
                                          size_t way, size_t first, size_t end)
{
    const struct mention_index *index = &episode->source->mentions;
    const size_t type = episode->types[way], count = index->starts[type + 1] - index->starts[type];
    for (size_t i = 0, start = rng_below(rng, count); i < count; i++) {
        const struct mention *mention = &index->items[index->starts[type] + (start + i) % count];
        if (!is_taken(episode, mention->sentence, first, end))
            return mention;
    }
    return NULL;
}

static void draw_query(struct episode *episode, struct rng *rng, size_t way, bool empty,
                       size_t n_supports)
{
    const struct size_list *empties = &episode->source->empty;
    const size_t start = empty && empties->count > 0 ? rng_below(rng, empties->count) : 0;
    for (size_t i = 0; empty && i < empties->count; i++) {
        const size_t sentence = empties->items[(start + i) % empties->count];
        if (!is_taken(episode, sentence, 0, 0)) {
            episode->queries[episode->n_queries++] = sentence;
            return;
        }
    }
    const struct mention *mention = draw_mention(episode, rng, way, 0, n_supports);
    if (mention) {
        episode->drawn_for[episode->n_queries] = mention->span;
        episode->queries[episode->n_queries++] = mention->sentence;
    }
}

size_t episodes_per_epoch(const struct source *source, const struct train_settings *settings)
{
    return (source->corpus.count + settings->batch - 1) / settings->batch;
}

static void draw_batch(struct episode *episode, const struct source *source,
                       const struct train_settings *settings, size_t number)
{
    const size_t per_epoch = episodes_per_epoch(source, settings), n = source->corpus.count;
    const size_t epoch = (number - 1) / per_epoch + 1,
                 first = (number - 1) % per_epoch * settings->batch;
    if (epoch != episode->epoch) {
        struct rng rng = rng_stream(settings->seed, RNG_EPOCH, epoch);
        rng_order(&rng, episode->shuffled, n, n);
    }
    episode->epoch = epoch;
    episode->source = source;
    episode->queries = episode->shuffled + first;
    episode->n_queries = min_size(settings->batch, n - first);
}

/* Puts the types that may be ways in episode->types: all usable ones, or the contexts of one kind.
 */
static size_t list_candidates(struct episode *episode, struct rng *rng)
{
    const struct size_list *usable = &episode->source->usable_types;
    const size_t *kinds = episode->source->kinds.items;
    const size_t kind = kinds ? kinds[usable->items[rng_below(rng, usable->count)]] : 0;
    size_t count = 0;
    for (size_t i = 0; i < usable->count; i++)
        if (!kinds || kinds[usable->items[i]] == kind)
            episode->types[count++] = usable->items[i];
    return count;
}

void episode_draw(struct episode *episode, const struct source *sources, size_t n_sources,
                  const struct train_settings *settings, size_t number)
{
    if (is_supervised(settings)) {
        draw_batch(episode, sources, settings, number);
        return;
    }
    struct rng rng = rng_stream(settings->seed, RNG_EPISODE, number);
    episode->source = &sources[rng_below(&rng, n_sources)];
    if (episode->source->by_context && rng_uniform(&rng) < settings->context_share)
        episode->source = episode->source->by_context;
    const size_t n_candidates = list_candidates(episode, &rng);
    episode->n_ways = min_size(settings->ways, n_candidates);
    episode->n_queries = 0;
    assert(episode->n_ways > 0);
    rng_sample(&rng, episode->types, n_candidates, episode->n_ways);

    /* One query comes before the supports, which in a small corpus could take every sentence. A
     * usable type has enough sentences for its supports besides. */
    const size_t k = episode->n_supports, n_supports = episode->n_ways * k;
    draw_query(episode, &rng, 0, rng_uniform(&rng) < settings->empty_queries, 0);
    for (size_t i = 0; i < n_supports; i++) {
        /* A sentence supports two ways only when the corpus leaves no choice. */
        const struct mention *fresh = draw_mention(episode, &rng, i / k, 0, i);
        episode->supports[i] = fresh ? *fresh : *draw_mention(episode, &rng, i / k, i / k * k, i);
    }
    for (size_t i = 1; i < settings->queries; i++)
        draw_query(episode, &rng, i % episode->n_ways, rng_uniform(&rng) < settings->empty_queries,
                   n_supports);
}

size_t episode_count_terms(const struct episode *episode, const struct train_settings *settings)
{
    if (settings->objective == OBJECTIVE_SPAN)
        return episode->n_queries * episode->n_ways;
    const size_t scored = objectives[settings->objective].scorer == SCORER_FIT
                              ? episode_size(episode)
                              : episode->n_queries;
    size_t words = 0;
    for (size_t i = 0; i < scored; i++)
        words += episode->source->tokens.items[episode_sentence(episode, i)].n_words;
    return words;
}
