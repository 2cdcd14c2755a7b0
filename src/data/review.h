/* What looks wrong in labelled data. Each check adds at most a line, with a count and first cases.
 */
#pragma once

#include "data/corpus.h"

#define FEW_MENTIONS 5

/* Start from { 0 }; release with warnings_free(). */
struct warnings {
    struct text_list lines;
    struct arena arena;
};

/* The cases of one kind. Start from { 0 }. */
struct finding {
    size_t count;
    const char *cases; /* the first few, in words */
};

void finding_add(struct finding *finding, struct warnings *warnings, struct error *err,
                 const char *format, ...) __attribute__((format(printf, 4, 5)));
/* Adds "what: count (cases)", if there are any. */
bool finding_report(const struct finding *finding, const char *what, struct warnings *warnings,
                    struct error *err);
bool warnings_add(struct warnings *warnings, const char *line, struct error *err);
void warnings_free(struct warnings *warnings);

/* Types with few mentions, and types that differ only by case. */
bool review_types(struct warnings *warnings, const struct mention_index *mentions,
                  const struct names *types, struct error *err);
/* Sentences that repeat, with the same labels or with others, and phrases with several types. */
bool review_labels(struct warnings *warnings, const struct corpus *corpus,
                   const struct names *types, struct error *err);
/* Sentences that `other` also has. It holds at least one. */
bool review_overlap(struct warnings *warnings, const struct corpus *corpus,
                    const struct corpus *other, struct error *err);
