#include "train/group.h"

#include "base/random.h"

#include <math.h>

static size_t count_objectives(const struct objective *common, size_t n_episodes)
{
    return objective_method(common)->joins ? min_size(n_episodes, 1) : n_episodes;
}

static size_t choose_capacity(const struct objective *common, size_t n_episodes)
{
    const size_t bytes = common->limits.tokens * bert_pass_token_bytes(&common->model->bert);
    return max_size(min_size(n_episodes, common->dev->training_bytes / max_size(bytes, 1)), 1);
}

static bool allocate(struct episode_group *group, const struct objective *common,
                     const struct bert *anchor, size_t n_episodes, size_t capacity,
                     struct error *err)
{
    const size_t n_objectives = count_objectives(common, capacity);
    const size_t room = objective_most_losses(common);
    *group = (struct episode_group){ .capacity = capacity, .memory.dev = common->dev };
    group->objectives = arena_alloc(&group->arena, n_objectives, sizeof *common, err);
    group->losses = device_floats(&group->memory, capacity * room, err);
    group->host_losses =
        arena_alloc(&group->arena, max_size(n_episodes, 1) * room, sizeof(float), err);

    const size_t tokens = capacity * common->limits.tokens;
    const size_t sentences = capacity * common->limits.sentences;
    if (!bert_pass_init(&group->pass, &common->model->bert,
                        (struct batch_limits){ tokens, sentences, capacity }, err) ||
        (anchor && !bert_pass_init(&group->anchor_pass, anchor,
                                   (struct batch_limits){ tokens, sentences, 0 }, err)))
        return false;
    group->pass.hidden_dropout = (float)common->settings->dropout;
    group->pass.attention_dropout = (float)common->settings->attention_dropout;

    for (size_t i = 0; i < n_objectives && !err->failed; i++) {
        struct objective *objective = &group->objectives[i];
        *objective = *common;
        objective->pass = &group->pass;
        objective->arena = &group->arena;
        objective->memory = &group->memory;
        objective->capacity = capacity / n_objectives;
        objective->losses = group->losses + i * room;
        objective_method(objective)->init(objective, err);
    }
    return !err->failed;
}

/* Whether an eighth as much again as the activations is still free, for the ops' own use. */
static bool has_slack(const struct episode_group *group, struct error *err)
{
    struct device_arena slack = { .dev = group->memory.dev };
    const bool fits = device_alloc(&slack, group->pass.batch.token_room,
                                   bert_pass_token_bytes(group->pass.bert) / 8, err);
    device_arena_free(&slack);
    return fits;
}

bool group_init(struct episode_group *group, const struct objective *common,
                const struct bert *anchor, size_t n_episodes, struct error *err)
{
    for (size_t capacity = choose_capacity(common, n_episodes); capacity > 1; capacity /= 2) {
        struct error attempt = { 0 };
        if (allocate(group, common, anchor, n_episodes, capacity, &attempt) &&
            has_slack(group, &attempt))
            return true;
        if (attempt.kind != ERROR_MEMORY)
            return error_merge(err, &attempt);
        group_free(group);
    }
    return allocate(group, common, anchor, n_episodes, 1, err);
}

void group_free(struct episode_group *group)
{
    if (group->n_host_losses > 0) /* they may be on their way */
        group_loss(group, &(struct error){ 0 });
    bert_pass_free(&group->pass);
    bert_pass_free(&group->anchor_pass);
    arena_free(&group->arena);
    device_arena_free(&group->memory);
}

void group_clear(struct episode_group *group)
{
    for (size_t i = 0; i < count_objectives(group->objectives, group->count); i++)
        group->objectives[i].n_episodes = 0;
    batch_clear(&group->pass.batch);
    group->count = 0;
}

void group_add(struct episode_group *group, const struct episode *episode, size_t number,
               double share)
{
    struct objective *objective =
        &group->objectives[count_objectives(group->objectives, ++group->count) - 1];
    const struct train_settings *settings = objective->settings;
    group->frozen = number <= objective_frozen_steps(settings) * settings->episodes;
    objective->share = (float)share;
    objective->key = rng_stream(settings->seed, RNG_DROPOUT, number).key;
    batch_begin_part(&group->pass.batch, objective->key);
    objective_method(objective)->prepare(objective, episode);
    objective->n_episodes++;
}

/* The anchor's hidden states of the same batch. */
static const float *run_anchor(struct episode_group *group)
{
    const struct bert_batch *batch = &group->pass.batch;
    batch_clear(&group->anchor_pass.batch);
    for (const struct range *s = batch->sentences; s < batch->sentences + batch->n_sentences; s++)
        batch_copy(&group->anchor_pass.batch, batch->ids + s->first, range_size(*s));
    return bert_forward(&group->anchor_pass);
}

static void fetch_losses(struct episode_group *group, const float *losses, size_t count)
{
    const struct device *dev = group->memory.dev;
    dev->fetch(dev, group->host_losses + group->n_host_losses, losses, count * sizeof *losses);
    group->n_host_losses += count;
}

void group_run(struct episode_group *group)
{
    const size_t n_objectives = count_objectives(group->objectives, group->count);
    const float *anchor_hidden = group->anchor_pass.bert ? run_anchor(group) : NULL;
    const float *hidden = bert_forward(&group->pass);
    for (struct objective *own = group->objectives; own < group->objectives + n_objectives; own++) {
        own->anchor_hidden = anchor_hidden;
        objective_method(own)->run(own, hidden);
    }
    if (!group->frozen)
        bert_backward(&group->pass);
    for (size_t i = 0; i < n_objectives; i++) /* last, so that a wait for them covers it all */
        fetch_losses(group, group->objectives[i].losses, group->objectives[i].n_losses);
}

double group_loss(struct episode_group *group, struct error *err)
{
    const struct device *dev = group->memory.dev;
    double loss = dev->wait(dev, NN_ALL_FETCHES, err) ? 0 : NAN;
    for (size_t i = 0; i < group->n_host_losses; i++)
        loss += (double)group->host_losses[i];
    group->n_host_losses = 0;
    return loss;
}

double group_probe(struct episode_group *group, struct error *err)
{
    const struct objective *objective = group->objectives;
    const struct device *dev = objective->dev;
    const struct params *head = objective->supervision ? &objective->supervision->head.params
                                                       : &objective->model->name_head.params;
    dev->sum_squares(dev, group->losses, bert_forward(&group->pass),
                     group->pass.batch.n_tokens * objective->model->config.dim);
    if (head->size > 0)
        dev->sum_squares(dev, group->losses + 1, head->values, head->size);
    fetch_losses(group, group->losses, head->size > 0 ? 2 : 1);
    return group_loss(group, err);
}
