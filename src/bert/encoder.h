/* Hidden states of sentences of any length, in batches. */
#pragma once

#include "base/progress.h"
#include "bert/pass.h"
#include "text/gazetteer.h"

#define MAX_TAPS 4

/* The layers (from 1) whose output is kept. One forward pass serves them all. */
struct taps {
    size_t layers[MAX_TAPS], count;
};

/* The index of a layer's tap; the layer is added if it is new. */
size_t taps_add(struct taps *taps, size_t layer);
size_t taps_depth(const struct taps *taps);

struct encoding {
    struct tokens tokens;
    float *states[MAX_TAPS];    /* each [n_ids, dim] */
    bool is_resident;           /* they are in a GPU's memory, and not the host's */
    const struct span *matches; /* of a gazetteer, sorted, if the caller has one to offer */
    size_t n_matches;
};

/* Start from { 0 }. One for each thread that encodes. */
struct encoder {
    struct bert_pass pass;
    struct taps taps;
    size_t n_encoded; /* sentences, so far */
    struct progress progress;
    struct memo *memo;         /* NULL unless the texts to tag will come again: see memo.h */
    struct bert_pass *workers; /* a pass for each thread, once there is work for them all */
    size_t n_workers;
    struct arena arena;
};

/* Call encoder_free() whatever this returns. */
bool encoder_init(struct encoder *encoder, const struct bert *bert, struct taps taps,
                  struct error *err);
void encoder_free(struct encoder *encoder);

/* Fills the states of each encoding from its ids, with memory from `arena`. A sentence longer than
 * the model's window is encoded in overlapping windows, and each token keeps its states from one
 * where it is clear of the edges. */
bool encoder_run(struct encoder *encoder, struct encoding *encodings, size_t count,
                 struct arena *arena, struct error *err);

/* States in the device's memory. Start from { 0 }. It must not move. */
struct resident_states {
    struct arena arena; /* on a host */
    struct device_arena memory;
    float squares; /* their sum, after this fetch */
    uint64_t fetch;
};

/* As encoder_run(), but the states stay on the device, and it does not wait for them. */
bool encoder_start(struct encoder *encoder, struct encoding *encodings, size_t count,
                   struct resident_states *states, struct error *err);
/* Waits for them, and fails if any is not finite. */
bool resident_states_check(struct resident_states *states, struct error *err);
/* Call it whatever the others return. Ops that were called before may still read the states. */
void resident_states_free(struct resident_states *states);

size_t encodings_count_tokens(const struct encoding *encodings, size_t count);
size_t encodings_count_words(const struct encoding *encodings, size_t count);
/* One tap's states of these sentences on the device, end to end: where they are, or else a copy in
 * `memory`. On failure: NULL. */
const float *encodings_on_device(const struct encoding *encodings, size_t count, size_t tap,
                                 size_t dim, struct device_arena *memory, struct error *err);

/* Gives each sentence's encoding its matches, which live in `arena`. */
bool encodings_match(struct encoding *encodings, const struct gazetteer *gazetteer,
                     const struct sentence *sentences, size_t count, struct arena *arena,
                     struct error *err);

/* How many words to encode at once: enough to keep the device busy, and few enough that their
 * states take little memory. */
size_t encoder_lot_words(const struct encoder *encoder);
