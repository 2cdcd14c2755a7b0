/* Entities with all that they point to, so that they outlast their finder. */
#pragma once

#include "engine/finder.h"
#include "exner.h"

struct shown_entity {
    exner_entity entity;
    exner_contribution *contributions;
    size_t n_contributions;
    double name_share;
};

struct exner_result {
    size_t count;
    struct tagging *taggings; /* in words, and with types as numbers */
    struct names types, gazetteer_types;
    bool from_examples;                        /* so that its entities can have contributions */
    struct shown_entity **entities, **matches; /* the same, as exner.h gives them */
    struct arena arena;
};

/* Tags the texts. On failure: NULL. */
exner_result *result_find(const struct finder *finder, struct encoder *encoder, struct texts texts,
                          struct error *err);
/* It may be NULL. */
void result_free(exner_result *result);
