/* Writes a sentence with the given entities, which are sorted left to right. */
#pragma once

#include "base/json.h"
#include "data/corpus.h"

/* `word<TAB>tag` lines in IOB2, then a blank line. The spans must not overlap. */
void write_conll(FILE *out, const struct sentence *sentence, const struct span *spans,
                 size_t n_spans, const struct names *types);

/* The text with each entity as [words](type), and no line end. The spans must not overlap. */
void write_marks(FILE *out, const struct sentence *sentence, const struct span *spans,
                 size_t n_spans, const struct names *types);
/* The same as a line. */
void write_marked(FILE *out, const struct sentence *sentence, const struct span *spans,
                  size_t n_spans, const struct names *types);

/* {"text", "entities": [{"start", "end", "text", "label", "score"}]}, in code points; and "words":
 * [[start, end]] if they are its own, and the word rule would find others. NULL if it could not be
 * built. */
json_t *sentence_json(const struct sentence *sentence, const struct span *spans, size_t n_spans,
                      const struct names *types);
/* Adds those "words" alone. */
void sentence_put_words(json_t **record, const struct sentence *sentence);
/* That record on one line. */
bool write_jsonl(FILE *out, const struct sentence *sentence, const struct span *spans,
                 size_t n_spans, const struct names *types, struct error *err);

/* Whether a sentence's own entities, once written in that format, would read back. If not, err
 * says why. */
bool conll_can_hold(const struct sentence *sentence, const struct names *types, struct error *err);
bool marked_can_hold(const struct sentence *sentence, const struct names *types, struct error *err);
/* The same for one type. */
bool marked_can_hold_type(const char *type, struct error *err);
/* Whether its words would too, as typed examples. */
bool marked_keeps_words(const struct sentence *sentence, struct error *err);
