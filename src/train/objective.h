/* An objective turns an episode into a loss, and the gradient of that loss into the weights. */
#pragma once

#include "bert/pass.h"
#include "train/episode.h"
#include "train/supervision.h"

/* The most that any episode of a run holds. */
struct episode_limits {
    size_t sentences, tokens, query_tokens, words, types;
    size_t source_types; /* of its corpus */
};

void episode_limits_include(struct episode_limits *limits, const struct episode *episode);

/* The loss of an episode, or of several if its method joins them. group.h makes and runs it. */
struct objective {
    const struct train_settings *settings;
    const struct model *model;
    const struct device *dev;
    struct episode_limits limits;
    const struct supervision *supervision; /* of a supervised objective */

    struct bert_pass *pass; /* which other episodes may share */
    struct arena *arena;
    struct device_arena *memory;
    size_t n_episodes, capacity;
    float share;  /* the episode's, of its step's loss: a factor on its losses and gradients */
    uint64_t key; /* of the episode's random choices */
    const float *anchor_hidden; /* from the weights that training started from, or NULL */
    float *losses;              /* terms whose sum is the loss */
    size_t n_losses;
    void *state;                       /* the method's own */
    const struct episode_words *words; /* in that state, if it tags words */
    struct names_state *names;
};

/* What each method provides. `prepare` adds an episode to the batch, and may upload what `run`
 * needs. `run` writes the losses with their count, and adds the gradient of the hidden states to
 * pass->gradient. */
struct objective_ops {
    bool (*init)(struct objective *objective, struct error *err);
    void (*prepare)(struct objective *objective, const struct episode *episode);
    void (*run)(struct objective *objective, const float *hidden);
    bool joins; /* one run takes all the episodes of a pass, with no more ops than for one */
};

extern const struct objective_ops span_objective, neighbor_objective, fit_objective,
    tagger_objective, names_objective, names_fit_objective, proto_objective;

const struct objective_ops *objective_method(const struct objective *objective);
/* Of one episode. */
size_t objective_most_losses(const struct objective *objective);
/* The steps of stage 1, in which only a head learns. */
size_t objective_frozen_steps(const struct train_settings *settings);
/* Adds a sentence of the episode to the batch as it is. Returns its first token's row. */
uint32_t objective_add_sentence(struct objective *objective, const struct episode *episode,
                                size_t i);
