/* Writes a sentence with the given entities, which are sorted left to right. */
#pragma once

#include "data/corpus.h"

#include <stdio.h>

/* `word<TAB>tag` lines in IOB2, then a blank line. The spans must not overlap. */
void write_conll(FILE *out, const struct sentence *sentence, const struct span *spans,
                 size_t n_spans, const struct names *types);

/* One line: {"text", "entities": [{"start", "end", "text", "label", "score"}]}, in code points. */
bool write_jsonl(FILE *out, const struct sentence *sentence, const struct span *spans,
                 size_t n_spans, const struct names *types, struct error *err);
