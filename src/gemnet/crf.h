/* The CRF on the host: which moves BIO allows, and the best path. Its loss is an op. */
#pragma once

#include "data/corpus.h"

/* Sets each of moves [n_tags + 1, n_tags + 1], laid out as in struct crf, to -infinity if it would
 * lead to an I that continues nothing. */
void crf_forbid(float *moves, size_t n_tags);

/* Sets `found` to the spans of the best path for scores [n_words, n_tags]. A span's score is its
 * probability over all paths. */
bool crf_decode(struct span_list *found, const float *scores, const float *moves, size_t n_words,
                size_t n_tags, struct error *err);
