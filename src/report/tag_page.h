/* Tagged text as a page. It streams: begin, each sentence in turn, end. */
#pragma once

#include "data/corpus.h"

#include <stdio.h>

/* Start from { 0 }. */
struct tag_page {
    FILE *out;
    const struct names *types;
    const char *file; /* the last that had a heading */
    struct type_count {
        size_t entities, last_text; /* texts count from 1 */
    } * counts;
    size_t n_texts;
};

/* `input` names the text, and may be NULL. Call tag_page_free() whatever this returns. */
bool tag_page_begin(struct tag_page *page, FILE *out, const char *input, const struct names *types,
                    struct error *err);
/* A heading for the sentences that follow. */
void tag_page_file(struct tag_page *page, const char *file);
/* One text, with its spans left to right. notes: [spans->count] plain texts, which may hold
 * newlines; any of them may be NULL, and so may the array. So may the remark on the whole text. */
void tag_page_sentence(struct tag_page *page, const struct sentence *sentence,
                       const struct span_list *spans, const char *const *notes, const char *remark);
void tag_page_end(struct tag_page *page);
void tag_page_free(struct tag_page *page);
