/* BIO tags as numbers: O is 0, and type t has B = 2t + 1 and I = 2t + 2. */
#pragma once

#include "data/corpus.h"

enum { TAG_OUTSIDE = 0 };

static inline size_t tag_count(size_t n_types)
{
    return 2 * n_types + 1;
}

static inline uint32_t tag_begin(size_t type)
{
    return (uint32_t)(2 * type + 1);
}

static inline uint32_t tag_inside(size_t type)
{
    return (uint32_t)(2 * type + 2);
}

static inline bool tag_is_inside(size_t tag)
{
    return tag != TAG_OUTSIDE && tag % 2 == 0;
}

/* Of any tag but O. */
static inline size_t tag_type(size_t tag)
{
    return (tag - 1) / 2;
}

/* Writes one span's tags into the tags of its sentence. */
void tags_mark(uint32_t *tags, struct span span);

/* Appends the spans that tags describe. By conlleval's rule, an I that continues nothing opens a
 * span, which also reads IOB1. `strict` ignores such a run. */
bool tags_to_spans(struct span_list *spans, const uint32_t *tags, size_t n_words, bool strict,
                   struct error *err);
