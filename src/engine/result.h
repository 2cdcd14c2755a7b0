/* Entities with all that they point to, so that they outlast their finder. */
#pragma once

#include "engine/finder.h"
#include "exner.h"
#include "text/rules.h"

struct shown_entity {
    exner_entity entity;
    exner_contribution *contributions;
    const exner_rule *rule; /* that gave it or dropped it; else NULL */
    uint32_t type, n_contributions;
    float name_share;
};

struct shown_list LIST(struct shown_entity);

/* What became of one text. Each list goes left to right. */
struct shown_text {
    struct word_list words; /* as the finder cut it; a rule's entity may lie inside one */
    struct shown_list entities;
    struct shown_list matches, dropped; /* with `explain`: of the gazetteer, and by a rule */
    struct shown_list overruled; /* entities and matches that lost an overlap to a rule's match */
    double doubt;                /* as in struct tagging */
};

struct exner_result {
    size_t count;
    struct shown_text *texts;
    struct names types, gazetteer_types;
    bool explained;
    bool from_examples;            /* so that its entities can have contributions */
    exner_suggestion *suggestions; /* of exner_suggest() */
    size_t n_suggestions;
    struct arena arena;
};

/* Tags the texts. On failure: NULL. */
exner_result *result_find(const struct finder *finder, struct encoder *encoder, struct texts texts,
                          struct progress progress, struct error *err);
/* Lets rules add and drop entities. Their own types follow the finder's. */
bool result_apply_rules(exner_result *result, const struct rules *rules,
                        const struct sentence *sentences, struct error *err);
/* It may be NULL. */
void result_free(exner_result *result);
