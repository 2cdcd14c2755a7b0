/* How predictions went wrong: counts by kind, and a sample of the sentences to show. */
#pragma once

#include "data/corpus.h"

#include <stdio.h>

#define MISTAKE_SAMPLE 25 /* sentences */

/* Each gold entity has one of the first four. The last is for predictions. */
enum verdict {
    VERDICT_CORRECT,
    VERDICT_WRONG_TYPE,  /* a prediction has its edges, but none its type too */
    VERDICT_WRONG_EDGES, /* predictions overlap it, but none has its edges */
    VERDICT_MISSED,      /* no prediction overlaps it */
    VERDICT_SPURIOUS,    /* it overlaps no gold entity */
    N_VERDICTS,
};

extern const char *const verdict_names[N_VERDICTS];

struct mistakes {
    size_t counts[N_VERDICTS];
    size_t n_sentences, n_sampled; /* that have a mistake */
    struct wrong_sentence {
        struct sentence sentence;
        const struct span *found;
        size_t n_found;
    } sample[MISTAKE_SAMPLE]; /* evenly spaced among them */
};

/* found: [test->count] lists, left to right, whose spans may overlap. The sample's words and spans
 * are copied. */
bool mistakes_find(struct mistakes *mistakes, const struct corpus *test,
                   const struct span_list *found, struct arena *arena, struct error *err);
/* The sample as HTML: each sentence with its gold entities, then with those predicted. */
void mistakes_write(FILE *out, const struct mistakes *mistakes, const struct names *types);
