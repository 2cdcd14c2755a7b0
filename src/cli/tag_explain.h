/* `tag --explain`, as text. */
#pragma once

#include "cli/tag_output.h"

/* A few lines of plain text for each entity. On failure: NULL. */
const char *const *explain_in_notes(struct tagged line, struct arena *arena, struct error *err);
/* A line for each entity that a rule dropped; NULL if there is none. */
const char *explain_dropped(struct tagged line, struct arena *arena, struct error *err);
/* Writes the notes under a heading each, the matches that touch no entity, and what was dropped. */
bool explain_in_text(FILE *out, struct tagged line, const char *const *notes, struct arena *arena,
                     struct error *err);
