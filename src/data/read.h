/* Reads labelled data, telling its format from its content. */
#pragma once

#include "data/corpus.h"

/* Appends a file's sentences; `path` must outlive them. Span types are numbers in `types`, which
 * grows, so corpora that share it can be compared. `strict` is that of tags_to_spans(). */
bool corpus_read(struct corpus *corpus, struct names *types, const char *path, bool strict,
                 struct error *err);

/* Several files in turn. It is an error if together they mark no entity. */
bool corpus_read_labelled(struct corpus *corpus, struct names *types, const char *const *paths,
                          size_t n_paths, struct error *err);
