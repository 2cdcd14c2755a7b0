/* The texts that are most worth labelling next, out of any number that are offered one by one.
 *
 * The doubt about a span that is an entity with probability p is p (1 - p). A text's worth is the
 * sum of those doubts, over its number of words plus 4: what labelling it teaches, for its cost. */
#pragma once

#include "engine/tagger.h"

#define MOST_SUGGESTIONS 1000

double text_worth(const struct shown_text *shown);

struct candidate {
    double worth;
    size_t index;       /* the caller's number for the text */
    char *record;       /* NULL, or what the caller keeps of it; the shortlist frees it */
    uint64_t *features; /* sorted hashes of its words and of each pair of neighbours */
    size_t n_features;
};

/* Start from { 0 }. */
struct shortlist {
    size_t wanted;
    struct LIST(uint64_t) known;        /* sorted hashes of the examples' texts */
    struct LIST(struct candidate) best; /* the best first; none is nearly a copy of another */
};

/* For that many suggestions. Call shortlist_free() whatever this returns. */
bool shortlist_init(struct shortlist *list, struct tagger *tagger, size_t wanted,
                    struct error *err);
void shortlist_free(struct shortlist *list);

/* Whether the text is an example's, but for its spacing. */
bool shortlist_knows(const struct shortlist *list, const char *text);
/* `shown` is what that tagger made of the text. Of equals, the one offered first ranks higher.
 * Returns its place until the next offer; NULL if it got none, or on failure. */
struct candidate *shortlist_offer(struct shortlist *list, const char *text,
                                  const struct shown_text *shown, size_t index, struct error *err);

/* How many of `best` are suggested. */
static inline size_t shortlist_count(const struct shortlist *list)
{
    return min_size(list->wanted, list->best.count);
}
