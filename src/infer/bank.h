/* The example bank: labelled sentences, each encoded when first needed and never again. */
#pragma once

#include "bert/encoder.h"
#include "bert/model.h"

/* What the marks of an example promise. */
enum labels {
    LABELS_SENTENCE, /* every entity in it is marked */
    LABELS_MENTION,  /* others may be unmarked */
};

/* A sentence of the bank, with all or some of its marks. */
struct example {
    size_t index;
    const struct span *spans;
    size_t n_spans;
};

struct examples {
    struct example *items;
    size_t count;
    size_t n_types; /* above every span's type; some may have no mention */
    enum labels labels;
};

/* The paper's support: three vectors of a sentence that has markers around one mention. */
enum support_part { SUPPORT_OPEN, SUPPORT_CLOSE, SUPPORT_SUM, SUPPORT_PARTS };

/* Start from { 0 }. */
struct bank {
    const struct model *model;
    struct encoder *encoder;
    const struct corpus *corpus;
    struct encoding *plain; /* for each sentence; states are NULL until encoded */
    float ***supports;      /* by sentence and first word: [taps, SUPPORT_PARTS, dim] */
    struct arena arena;
};

/* Call bank_free() whatever this returns. */
bool bank_init(struct bank *bank, const struct model *model, struct encoder *encoder,
               const struct corpus *corpus, struct error *err);
void bank_free(struct bank *bank);

/* Every sentence with all its marks. */
bool examples_all(struct examples *examples, const struct corpus *corpus, size_t n_types,
                  enum labels labels, struct arena *arena, struct error *err);

size_t examples_count_marks(const struct examples *examples);

/* The BIO tag of each of their *n_words words, end to end. On failure: NULL. */
uint32_t *examples_tags(const struct examples *examples, const struct corpus *corpus,
                        size_t *n_words, struct arena *arena, struct error *err);

/* Makes sure of bank->plain for these examples. */
bool bank_encode_sentences(struct bank *bank, const struct examples *examples, struct error *err);
/* Makes sure of bank_support() for each of their marks. */
bool bank_encode_supports(struct bank *bank, const struct examples *examples, struct error *err);
const float *bank_support(const struct bank *bank, size_t sentence, struct span span, size_t tap,
                          enum support_part part);

/* sum [dim] = the sum of rows [n, dim]: the paper's vector of a sentence (Eq. 9-10). */
void sum_rows(float *sum, const float *rows, size_t n, size_t dim);
