/* A long text as passages, each of which is scored on its own: its sentences, and overlapping
 * windows of one that is too long. */
#pragma once

#include "data/cuts.h"

/* Words [first, end) of the text. Those of [own_first, own_end) are no other passage's own. */
struct passage {
    size_t first, end, own_first, own_end;
    size_t sentence_first, sentence_end;
};

/* Moves from one passage, or from { 0 }, to the next. False after the last. */
bool passage_next(struct passage *passage, const char *text, const struct word_list *words,
                  const struct cuts *cuts);
