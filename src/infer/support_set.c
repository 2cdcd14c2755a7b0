#include "infer/support_set.h"

#include "data/tags.h"

const char *const labels_names[] = { "sentence", "mention", NULL };

size_t supports_count_marks(const struct support_set *supports)
{
    return corpus_count_spans(
        &(struct corpus){ .items = supports->sentences, .count = supports->count });
}

struct mention *supports_list_marks(const struct support_set *supports, struct arena *arena,
                                    struct error *err)
{
    struct mention *marks = arena_alloc(arena, supports_count_marks(supports), sizeof *marks, err);
    for (size_t i = 0, n = 0; marks && i < supports->count; i++)
        for (size_t s = 0; s < supports->sentences[i].n_spans; s++)
            marks[n++] = (struct mention){ i, s };
    return marks;
}

uint32_t *supports_tags(const struct support_set *supports, size_t *n_words, struct arena *arena,
                        struct error *err)
{
    const struct sentence *sentences = supports->sentences;
    *n_words = 0;
    for (size_t i = 0; i < supports->count; i++)
        *n_words += sentences[i].n_words;
    uint32_t *tags = arena_alloc(arena, *n_words, sizeof *tags, err);
    for (size_t i = 0, at = 0; tags && i < supports->count; at += sentences[i++].n_words)
        for (size_t s = 0; s < sentences[i].n_spans; s++)
            tags_mark(tags + at, sentences[i].spans[s]);
    return tags;
}
