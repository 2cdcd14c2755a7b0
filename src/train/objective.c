#include "train/objective.h"

#include <math.h>

static const struct objective_ops *const methods[] = {
    [OBJECTIVE_FIT] = &fit_objective,
    [OBJECTIVE_SPAN] = &span_objective,
    [OBJECTIVE_NEIGHBOR] = &neighbor_objective,
    [OBJECTIVE_TAGGER] = &tagger_objective,
    [OBJECTIVE_GEMNET] = &tagger_objective,
    [OBJECTIVE_NAMES] = &names_objective,
    [OBJECTIVE_NAMES_FIT] = &names_fit_objective,
    [OBJECTIVE_PROTO] = &proto_objective,
};

void episode_limits_include(struct episode_limits *limits, const struct episode *episode)
{
    struct episode_limits size = { .sentences = episode_size(episode) };
    for (size_t i = 0; i < size.sentences; i++) {
        const struct tokens *tokens = &episode->source->tokens.items[episode_sentence(episode, i)];
        const bool is_query = i < episode->n_queries;
        size.tokens += tokens->n_ids + (is_query ? 0 : 2); /* a support may get markers */
        size.query_tokens += is_query ? tokens->n_ids : 0;
        size.words += tokens->n_words;
    }
    limits->sentences = max_size(limits->sentences, size.sentences);
    limits->tokens = max_size(limits->tokens, size.tokens);
    limits->query_tokens = max_size(limits->query_tokens, size.query_tokens);
    limits->words = max_size(limits->words, size.words);
    limits->types = max_size(limits->types, min_size(size.words, episode->source->types.count));
    if (episode->source->names)
        limits->source_types = max_size(limits->source_types, episode->source->names->n_types);
}

const struct objective_ops *objective_method(const struct objective *objective)
{
    return methods[objective->settings->objective];
}

size_t objective_most_losses(const struct objective *objective)
{
    const struct train_settings *settings = objective->settings;
    return max_size(3 * objective->limits.words + 2, settings->queries * settings->ways);
}

size_t objective_frozen_steps(const struct train_settings *settings)
{
    return is_supervised(settings) ? (size_t)round(settings->frozen_share * (double)settings->steps)
                                   : 0;
}

uint32_t objective_add_sentence(struct objective *objective, const struct episode *episode,
                                size_t i)
{
    const struct tokens *tokens = &episode->source->tokens.items[episode_sentence(episode, i)];
    const uint32_t first = (uint32_t)objective->pass->batch.n_tokens;
    batch_copy(&objective->pass->batch, tokens->ids, tokens->n_ids);
    return first;
}
