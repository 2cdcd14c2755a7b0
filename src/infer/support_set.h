/* The examples that one scorer is made from, encoded. It is a view: src/engine owns them. */
#pragma once

#include "bert/encoder.h"

/* What the marks of an example promise. */
enum labels {
    LABELS_SENTENCE, /* every entity in it is marked */
    LABELS_MENTION,  /* others may be unmarked */
};

extern const char *const labels_names[]; /* ends with NULL */

/* The paper's scorers see a mark as three vectors of its sentence with markers around it. */
enum marker_part { MARKER_OPEN, MARKER_CLOSE, MARKER_SUM, MARKER_PARTS };

struct support_set {
    size_t count;
    size_t n_types; /* above every span's type; some may have no mark */
    const struct names *types;
    const bool *named; /* [n_types]: those to find even with no mark; NULL if none is */
    enum labels labels;
    struct sentence *sentences; /* with the marks that count here */
    struct encoding *encodings; /* the states may be NULL if the method `reads_markers` */
    float ***markers;           /* by sentence and a mark's first word: [taps, MARKER_PARTS, dim] */
};

static inline struct span supports_span(const struct support_set *supports, struct mention mark)
{
    return supports->sentences[mark.sentence].spans[mark.span];
}

/* [MARKER_PARTS, dim] */
static inline const float *supports_markers(const struct support_set *supports, struct mention mark,
                                            size_t tap, size_t dim)
{
    return supports->markers[mark.sentence][supports_span(supports, mark).first] +
           tap * MARKER_PARTS * dim;
}

size_t supports_count_marks(const struct support_set *supports);
/* All their marks, in order. On failure: NULL. */
struct mention *supports_list_marks(const struct support_set *supports, struct arena *arena,
                                    struct error *err);
/* The BIO tag of each of their *n_words words, end to end. On failure: NULL. */
uint32_t *supports_tags(const struct support_set *supports, size_t *n_words, struct arena *arena,
                        struct error *err);
