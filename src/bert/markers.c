#include "bert/markers.h"

struct markers model_mark(const struct model *model, uint32_t *ids, const struct tokens *tokens,
                          struct span span)
{
    const struct markers at = { tokens->words[span.first].first,
                                tokens->words[span.end - 1].end + 1 };
    for (size_t i = 0, from = 0; i < tokens->n_ids + N_MARKERS; i++)
        ids[i] = i == at.open    ? model->open_marker
                 : i == at.close ? model->close_marker
                                 : tokens->ids[from++];
    return at;
}
