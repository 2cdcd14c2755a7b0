/* `tag --explain`, in each format. */
#pragma once

#include "base/json.h"
#include "engine/result.h"

/* One text of a result. */
struct explained {
    const exner_result *result;
    size_t index;
    const struct sentence *sentence;
};

/* Adds to the text's record, and to its entities. */
void explain_in_json(json_t **record, struct explained line);
/* A few lines of plain text for each entity. On failure: NULL. */
const char *const *explain_in_notes(struct explained line, struct arena *arena, struct error *err);
/* Writes those notes under a heading each, and then the matches that touch no entity. */
bool explain_in_text(FILE *out, struct explained line, const char *const *notes,
                     struct arena *arena, struct error *err);
