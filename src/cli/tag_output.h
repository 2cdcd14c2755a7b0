/* What `tag` writes to stdout, in each of its formats. */
#pragma once

#include "cli/input.h"
#include "data/census.h"
#include "report/tag_page.h"

/* Set the first group, and zero the rest. */
struct output {
    const struct input *input;
    const struct names *types;
    bool quiet, is_terminal, colour;
    struct record_style style;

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

extern const struct format text_format, conll_format, html_format, csv_format, redact_format;

/* The text with its entities marked, as a line of examples. Only for a terminal does it show
 * control characters as escapes. */
bool write_as_example(FILE *out, struct tagged text, bool is_terminal, struct error *err);
