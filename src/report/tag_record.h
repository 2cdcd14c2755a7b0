/* A tagged text as one JSON record. It is written piece by piece, so that an input record's values
 * stay as they were spelt, and a long text's entities are never all held as JSON. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "data/documents.h"
#include "engine/result.h"

/* A document, and which text of a result it is. A filler is none. */
struct tagged {
    const struct document *document;
    const exner_result *result;
    size_t index;
};

static inline const struct shown_text *tagged_shown(struct tagged text)
{
    return &text.result->texts[text.index];
}

/* Zeroed, it is that of a plain line. */
struct record_style {
    bool has_members; /* the texts are fields of records */
    bool names_files, names_lines, shows_errors;
    struct names *renamed; /* fields whose new name the user has been told; NULL to tell none */
};

/* With no line end. A suggestion has a worth, and else that is NULL. */
bool record_write(FILE *out, struct record_style style, struct tagged text, const double *worth,
                  struct error *err);

/* What a record's field is called beside exner's own names, which end with NULL: if it is one of
 * them, "input_" goes before it. On failure: NULL. */
const char *record_field_name(struct record_style style, const struct document *document,
                              size_t member, const char *const *own, struct arena *arena,
                              struct error *err);
/* Writes `"name": value`, with the value as the record has it. */
bool member_write_json(FILE *out, const char *name, const struct member *member, struct error *err);

/* {"start", "end", "text", "label"} in code points, for an entity that is not before `at`. */
json_t *entity_json(struct text_place *at, const exner_entity *entity);
/* The file of an example, for people. */
const char *contribution_source(const exner_contribution *contribution);
