/* An episode as tagged words, for the objectives that tag: the queries' words, then the supports'.
 */
#pragma once

#include "train/objective.h"

struct episode_words {
    size_t n_queries, n_supports;       /* words */
    struct range *host_pieces, *pieces; /* each word's rows in the batch */
    uint32_t *host_tags, *tags;         /* BIO, with types as `types` numbers them */
    uint32_t *host_shapes, *shapes;
    size_t *types, n_types;
    struct range *host_sentences, *sentences; /* each sentence's words */
};

enum word_view {
    FIRST_PIECE_AND_WAYS, /* a word is its first piece, and a type that is no way counts as O */
    EVERY_PIECE_AND_TYPE,
};

bool episode_words_init(struct episode_words *words, struct objective *objective,
                        struct error *err);
/* Also fills the objective's batch. */
void episode_words_prepare(struct episode_words *words, struct objective *objective,
                           const struct episode *episode, enum word_view view);
