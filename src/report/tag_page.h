/* Tagged text as a page. It streams: begin, each sentence in turn, end. */
#pragma once

#include "data/corpus.h"

#include <stdio.h>

/* The heading and a legend of the types. `input` names the text, and may be NULL. */
void tag_page_begin(FILE *out, const char *input, const struct names *types);
/* One line of input, with its spans left to right. notes: [spans->count] plain texts, which may
 * hold newlines; any of them may be NULL, and so may the array. */
void tag_page_sentence(FILE *out, const struct sentence *sentence, const struct span_list *spans,
                       const struct names *types, const char *const *notes);
void tag_page_end(FILE *out);
