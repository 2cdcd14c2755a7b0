#include "bert/batch.h"

#include "base/random.h"

#include <assert.h>
#include <string.h>

#define LENGTH_STEP ((size_t)32) /* of the longest sentence, in a padded batch */

/* A padded batch has a multiple of this many tokens: 64, or up to a sixteenth of a large one. */
static size_t token_step(size_t n_tokens)
{
    size_t step = 64;
    while (32 * step <= n_tokens)
        step *= 2;
    return step;
}

static size_t round_up(size_t n, size_t step)
{
    return count_parts(n, step) * step;
}

static size_t count_sites(const struct bert_batch *batch)
{
    return batch->bert->config.n_layers * N_DROPOUT_SITES;
}

bool batch_init(struct bert_batch *batch, const struct bert *bert, struct batch_limits limits,
                struct arena *arena, struct device_arena *memory, struct error *err)
{
    *batch = (struct bert_batch){ .bert = bert,
                                  .limits = limits,
                                  .is_padded = limits.parts > 0 && bert->dev->replay,
                                  .token_room = limits.tokens,
                                  .sentence_room = limits.sentences };
    if (batch->is_padded) {
        const size_t step = token_step(limits.tokens);
        batch->token_room = round_up(limits.tokens, step);
        batch->sentence_room +=
            count_parts(step, min_size(LENGTH_STEP, bert_window(&bert->config)));
    }
    const size_t n = batch->token_room, n_keys = count_sites(batch) * limits.parts;
    batch->ids = arena_alloc(arena, n, sizeof *batch->ids, err);
    batch->device_ids = device_alloc(memory, n, sizeof *batch->ids, err);
    batch->sentences = arena_alloc(arena, batch->sentence_room, sizeof(struct range), err);
    batch->device_sentences = device_alloc(memory, batch->sentence_room, sizeof(struct range), err);
    if (limits.parts > 0) {
        batch->parts = arena_alloc(arena, n, sizeof *batch->parts, err);
        batch->device_parts = device_alloc(memory, n, sizeof *batch->parts, err);
        batch->keys = arena_alloc(arena, n_keys, sizeof *batch->keys, err);
        batch->device_keys = device_alloc(memory, n_keys, sizeof *batch->keys, err);
    }
    return !err->failed;
}

void batch_clear(struct bert_batch *batch)
{
    batch->n_tokens = batch->n_sentences = batch->n_parts = batch->longest = 0;
}

void batch_begin_part(struct bert_batch *batch, uint64_t dropout_key)
{
    const struct bert_config *config = &batch->bert->config;
    assert(batch->n_parts < batch->limits.parts);
    for (size_t site = 0; site < count_sites(batch); site++) {
        const size_t token_size = site % N_DROPOUT_SITES == AT_PROBABILITIES
                                      ? config->n_heads * NN_MAX_SENTENCE
                                      : config->dim;
        batch->keys[site * batch->limits.parts + batch->n_parts] = dropout_key_from(
            rng_stream(dropout_key, RNG_DROPOUT, site).key, batch->n_tokens * token_size);
    }
    batch->n_parts++;
}

uint32_t *batch_add(struct bert_batch *batch, size_t n_tokens)
{
    const size_t first = batch->n_tokens;
    batch->n_tokens += n_tokens;
    batch->longest = max_size(batch->longest, n_tokens);
    assert(batch->n_tokens <= batch->limits.tokens && batch->n_sentences < batch->limits.sentences);
    assert(n_tokens <= bert_window(&batch->bert->config));
    batch->sentences[batch->n_sentences++] =
        (struct range){ (uint32_t)first, (uint32_t)batch->n_tokens };
    for (size_t t = first; batch->n_parts > 0 && t < batch->n_tokens; t++)
        batch->parts[t] = (uint32_t)batch->n_parts - 1;
    return batch->ids + first;
}

uint32_t *batch_copy(struct bert_batch *batch, const uint32_t *ids, size_t n_tokens)
{
    return memcpy(batch_add(batch, n_tokens), ids, n_tokens * sizeof *ids);
}

/* The sentences that it has no use for are empty. */
static void pad(struct bert_batch *batch, struct batch *shape)
{
    const size_t n = round_up(batch->n_tokens, token_step(batch->n_tokens));
    shape->longest =
        min_size(round_up(batch->longest, LENGTH_STEP), bert_window(&batch->bert->config));
    for (size_t t = batch->n_tokens; t < n; t++)
        batch->ids[t] = batch->parts[t] = 0;
    while (shape->n_sentences < batch->sentence_room) {
        const size_t first = shape->n_tokens;
        shape->n_tokens = min_size(n, first + shape->longest);
        batch->sentences[shape->n_sentences++] =
            (struct range){ (uint32_t)first, (uint32_t)shape->n_tokens };
    }
}

void batch_upload(struct bert_batch *batch)
{
    const struct device *dev = batch->bert->dev;
    struct batch *shape = &batch->uploaded;
    *shape = (struct batch){ batch->n_tokens, batch->n_sentences, batch->device_ids,
                             batch->device_sentences, batch->longest };
    if (batch->is_padded)
        pad(batch, shape);
    dev->upload(dev, batch->device_ids, batch->ids, shape->n_tokens * sizeof *batch->ids);
    dev->upload(dev, batch->device_sentences, batch->sentences,
                shape->n_sentences * sizeof *batch->sentences);
    if (batch->limits.parts == 0)
        return;
    dev->upload(dev, batch->device_parts, batch->parts, shape->n_tokens * sizeof *batch->parts);
    dev->upload(dev, batch->device_keys, batch->keys,
                count_sites(batch) * batch->limits.parts * sizeof *batch->keys);
}

struct dropout batch_dropout(const struct bert_batch *batch, size_t layer, enum dropout_site site,
                             float rate)
{
    if (batch->limits.parts == 0)
        return (struct dropout){ 0 };
    const size_t row = layer * N_DROPOUT_SITES + site;
    return (struct dropout){ .rate = rate,
                             .part_keys = batch->device_keys + row * batch->limits.parts,
                             .parts = batch->device_parts };
}
