/* The sentences of one pass, from the host to the device.
 *
 * In training a batch is one or more parts, each with a key for its dropout. A part's masks are the
 * same wherever it lies, so episodes can share a pass or not. */
#pragma once

#include "bert/bert.h"

struct batch_limits {
    size_t tokens, sentences;
    size_t parts; /* 0 in inference */
};

/* Each place that drops has a mask of its own. */
enum dropout_site { AT_EMBEDDINGS, AT_PROBABILITIES, AT_MIX, AT_DOWN, N_DROPOUT_SITES };

struct bert_batch {
    const struct bert *bert;
    struct batch_limits limits;
    size_t n_tokens, n_sentences, n_parts, longest;
    uint32_t *ids, *parts; /* of each token */
    struct range *sentences;
    uint64_t *keys; /* [layers, N_DROPOUT_SITES, limits.parts] */

    /* To be replayed, a batch must have one of a few shapes. So it gets made-up sentences after its
     * own, whose gradient is zero. */
    bool is_padded;
    size_t token_room, sentence_room; /* the limits, with that padding */

    struct batch uploaded; /* what the ops take, padding included */
    uint32_t *device_ids, *device_parts;
    struct range *device_sentences;
    uint64_t *device_keys;
};

/* Its buffers live in these arenas. */
bool batch_init(struct bert_batch *batch, const struct bert *bert, struct batch_limits limits,
                struct arena *arena, struct device_arena *memory, struct error *err);

void batch_clear(struct bert_batch *batch);
/* In training, before each part's sentences. */
void batch_begin_part(struct bert_batch *batch, uint64_t dropout_key);
/* Each adds a sentence, and returns where its ids lie: to be written, or copied. */
uint32_t *batch_add(struct bert_batch *batch, size_t n_tokens);
uint32_t *batch_copy(struct bert_batch *batch, const uint32_t *ids, size_t n_tokens);

/* Once it is whole. */
void batch_upload(struct bert_batch *batch);
struct dropout batch_dropout(const struct bert_batch *batch, size_t layer, enum dropout_site site,
                             float rate);
