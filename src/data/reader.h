/* What the readers of each format share. Private to src/data. */
#pragma once

#include "data/read.h"

struct reader {
    const struct read_settings *settings;
    const char *name;       /* of the file */
    struct text_list lines; /* all of it, each line trimmed of white space */
    size_t at;              /* the line that an error is about, from 0 */
    struct corpus *corpus;
    struct names *types;
    bool strict;

    /* The sentence being built. */
    struct char_list text;
    struct word_list words;
    struct span_list spans;
};

/* Adds the sentence that was built, if it has words, and starts an empty one. */
bool reader_end_sentence(struct reader *reader, size_t first_line, struct error *err);

/* Whether a line can only be a CoNLL word with a B or I tag. */
bool conll_is_entity_line(const char *line);
bool conll_read(struct reader *reader, struct error *err);
bool marked_read(struct reader *reader, struct error *err);
