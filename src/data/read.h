/* Reads labelled data, telling its format from its content. */
#pragma once

#include "base/options.h"
#include "data/corpus.h"

/* What a user may say about the files. Zeroed, it reads UTF-8 in any format, and warns no one. */
struct read_settings {
    const char *encoding;
    size_t format;
    /* Gets a line that names the file, for each thing that was read by a rule and not as written.
     */
    void (*warn)(void *context, const char *message);
    void *context;
};

extern const struct option_spec read_options[];

enum {
    READ_STRICT = 1,    /* as in tags_to_spans() */
    READ_PLAIN_TOO = 2, /* a file with neither tags nor marks is text that holds no entity */
};

/* Appends a file's sentences; `path` must outlive them. Span types are numbers in `types`, which
 * grows, so corpora that share it can be compared. */
bool corpus_read(struct corpus *corpus, struct names *types, const char *path,
                 const struct read_settings *settings, unsigned flags, struct error *err);

/* Several files in turn. It is an error if together they mark no entity. */
bool corpus_read_labelled(struct corpus *corpus, struct names *types, const char *const *paths,
                          size_t n_paths, const struct read_settings *settings, unsigned flags,
                          struct error *err);
