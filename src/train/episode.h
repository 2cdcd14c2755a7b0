/* An episode: a few types ("ways") of one corpus, supports for each, and queries. Each
 * sentence is encoded once, and every query is scored against every way. A supervised
 * objective has no ways: its queries are a batch, from one shuffled pass over the corpus. */
#pragma once

#include "train/source.h"

struct episode {
    const struct source *source;
    size_t n_ways, n_queries;
    size_t n_supports;        /* of each way */
    size_t *types;            /* [n_ways] */
    struct mention *supports; /* [n_ways, n_supports] */
    size_t *queries;          /* [n_queries]: sentences, none of them a support */
    size_t *drawn_for;        /* [n_queries]: which span of each, unless it has none */
    size_t *shuffled, epoch;  /* supervised: the order of that pass, which counts from 1 */
};

/* Makes room for any episode of these sources. */
bool episode_init(struct episode *episode, const struct source *sources, size_t n_sources,
                  const struct train_settings *settings, struct arena *arena, struct error *err);
/* A pure function of the seed and the number, which counts from 1 through the run. A small corpus
 * may give fewer ways or queries than the settings ask for, but always one of each. */
void episode_draw(struct episode *episode, const struct source *sources, size_t n_sources,
                  const struct train_settings *settings, size_t number);

/* The batches of one supervised pass. The last may have fewer sentences. */
size_t episodes_per_epoch(const struct source *source, const struct train_settings *settings);

/* Which way a type is, or NOT_FOUND. */
size_t episode_way(const struct episode *episode, size_t type);

/* What its loss is a mean over: pairs of a query and a way, or words. */
size_t episode_count_terms(const struct episode *episode, const struct train_settings *settings);

/* Its sentences in batch order: the queries, then the supports. */
static inline size_t episode_size(const struct episode *episode)
{
    return episode->n_queries + episode->n_ways * episode->n_supports;
}

static inline size_t episode_sentence(const struct episode *episode, size_t i)
{
    return i < episode->n_queries ? episode->queries[i]
                                  : episode->supports[i - episode->n_queries].sentence;
}
