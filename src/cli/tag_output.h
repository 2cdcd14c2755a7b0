/* What `tag` writes to stdout, in each of its formats. */
#pragma once

#include "cli/input.h"
#include "data/census.h"
#include "engine/result.h"
#include "report/tag_page.h"

/* A document, and which text of a result it is. A filler is none. */
struct tagged {
    const struct document *document;
    const exner_result *result;
    size_t index;
};

/* Set the first group, and zero the rest. */
struct output {
    const struct input *input;
    const struct names *types;
    bool quiet, is_terminal, colour;

    const char *file;     /* of the last text */
    struct names renamed; /* fields whose new name the user has been told */
    struct names columns; /* csv: the records' other fields */
    bool has_header, has_other_fields;
    struct census census; /* text: of the lines so far */
    bool has_warned;
    struct tag_page page;
    iconv_t converter; /* redact: back to the input's encoding; NULL for UTF-8 */
};

/* All but `write` may be NULL. end() also frees, and so is called after a failure too. */
struct format {
    bool (*begin)(struct output *output, struct error *err);
    bool (*write)(struct output *output, struct tagged text, struct arena *arena,
                  struct error *err);
    void (*end)(struct output *output, struct error *err);
    bool takes_fillers, explains;
    bool shows_errors; /* of the documents that were skipped */
};

extern const struct format text_format, jsonl_format, conll_format, html_format, csv_format,
    redact_format;

static inline const struct shown_text *tagged_shown(struct tagged text)
{
    return &text.result->texts[text.index];
}

/* What a record's field is called beside exner's own names, which end with NULL: if it is one of
 * them, "input_" goes before it. On failure: NULL. */
const char *output_field_name(struct output *output, const struct document *document, size_t member,
                              const char *const *own, struct arena *arena, struct error *err);
/* Writes `"name": value`, with the value as the record has it. */
bool member_write_json(FILE *out, const char *name, const struct member *member, struct error *err);
