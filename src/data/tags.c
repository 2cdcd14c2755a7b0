#include "data/tags.h"

void tags_mark(uint32_t *tags, struct span span)
{
    for (size_t i = span.first; i < span.end; i++)
        tags[i] = i == span.first ? tag_begin(span.type) : tag_inside(span.type);
}

bool tags_to_spans(struct span_list *spans, const uint32_t *tags, size_t n_words, bool strict,
                   struct error *err)
{
    for (size_t first = 0, end; first < n_words; first = end) {
        end = first + 1;
        if (tags[first] == TAG_OUTSIDE || (strict && tag_is_inside(tags[first])))
            continue;
        const size_t type = tag_type(tags[first]);
        while (end < n_words && tags[end] == tag_inside(type))
            end++;
        const struct span span = { first, end, type, 1.0f };
        if (!list_push(spans, span, err))
            return false;
    }
    return true;
}
