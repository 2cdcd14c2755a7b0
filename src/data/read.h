/* Reads labelled data, telling its format from its content. */
#pragma once

#include "data/corpus.h"

enum {
    READ_STRICT = 1,    /* as in tags_to_spans() */
    READ_PLAIN_TOO = 2, /* a file with neither tags nor marks is text that holds no entity */
};

/* Appends a file's sentences; `path` must outlive them. Span types are numbers in `types`, which
 * grows, so corpora that share it can be compared. */
bool corpus_read(struct corpus *corpus, struct names *types, const char *path, unsigned flags,
                 struct error *err);

/* Several files in turn. It is an error if together they mark no entity. */
bool corpus_read_labelled(struct corpus *corpus, struct names *types, const char *const *paths,
                          size_t n_paths, unsigned flags, struct error *err);
