/* A document as its file has it, with each entity replaced by [TYPE]. */
#pragma once

#include "data/documents.h"

/* Appends that to `out`. The entities count bytes of the text, go left to right, and may overlap.
 * One that is part of a word takes the whole word with it. */
bool redact(struct char_list *out, const struct document *document,
            const struct span_list *entities, const struct names *types, struct error *err);
