/* From fit's scores to entities: a distribution over the legal BIOES paths through one sentence.
 * A path's weight is exp(sharpness * (its words' scores, less a cost for each entity)). */
#pragma once

#include "data/corpus.h"

/* Column 0 is O. Each type then has a column for each place that a word can have in an entity. */
enum place { PLACE_FIRST, PLACE_MIDDLE, PLACE_LAST, PLACE_ALONE, N_PLACES };

static inline size_t chain_column(size_t type, enum place place)
{
    return 1 + type * N_PLACES + place;
}

static inline size_t chain_columns(size_t n_types)
{
    return 1 + n_types * N_PLACES;
}

/* Of any column but O's. */
static inline size_t chain_type_of(size_t column)
{
    return (column - 1) / N_PLACES;
}

/* Whether a word with this column ends an entity. */
static inline bool chain_closes(size_t column)
{
    return column > 0 && (column - 1) % N_PLACES >= PLACE_LAST;
}

enum place chain_place_of(struct span span, size_t word);
/* The column of one of a span's words. */
size_t chain_column_of(struct span span, size_t word);

/* The same for queries and for relabelling examples. */
#define CHAIN_ENTITY_COST 0.2
#define CHAIN_REPEAT_COST 0.1

struct chain_rules {
    size_t n_types;
    double sharpness;
    double outside_cost; /* taken off O, which most example words have */
    double entity_cost;  /* keeps a long entity from falling into pieces */
    double repeat_cost;  /* more, for one that directly follows another of its type */
};

/* A few examples say little about one column, so columns share evidence: with the other places of
 * their type, and with the same place of other types. In place, on one word's scores. */
void chain_share_evidence(float *scores, size_t n_types);

struct chain {
    struct chain_rules rules;
    size_t n_words;
    double *weights; /* [n_words, columns]: of the rest of the sentence, given this column here */
};

/* Replaces scores [n_words, columns] by each column's probability at each word. `known` may be
 * NULL; where it is not 0, it is the only column allowed. */
void chain_solve(const struct chain *chain, float *scores, const uint32_t *known);

/* After chain_solve(): every span whose probability, which is its score, is at least `least` (above
 * 0), less those that overlap a likelier one. `doubt` becomes the sum of p (1 - p) over all spans
 * whose probability p is at least CHAIN_LEAST_DOUBTED. */
#define CHAIN_LEAST_DOUBTED 0.01
bool chain_spans(struct span_list *found, double *doubt, const struct chain *chain,
                 const float *probabilities, double least, struct error *err);
