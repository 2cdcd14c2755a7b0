/* What offsets count, and the evidence of a file for each way of counting. Private to src/data. */
#pragma once

#include "data/json_keys.h"

struct counting {
    enum offset_unit unit; /* not auto */
    bool is_inclusive;     /* an end is the entity's last unit, not the one after it */
};

#define USUAL_COUNTING ((struct counting){ OFFSETS_CODE_POINTS, false })

/* Where each unit of one text starts. Start from { 0 }. */
struct ruler {
    struct field text;
    size_t first_emoji; /* the byte of its first character of two UTF-16 units, or its end */
    struct size_list code_points, utf16; /* and then the text's end; NOT_FOUND inside a character */
    struct word_list tokens;             /* a blank one is empty */
};

/* The caller adds the tokens. */
bool ruler_set(struct ruler *ruler, struct field text, struct error *err);
size_t ruler_length(const struct ruler *ruler, enum offset_unit unit);
/* False if the offsets are no part of the text. */
bool ruler_locate(struct word *bytes, const struct ruler *ruler, struct counting counting,
                  struct written_span span);
/* Whether those bytes are the quoted text. */
bool ruler_matches(const struct ruler *ruler, struct word bytes, struct field quote);
/* Whether they start and end with these words of the word rule, or at seams. */
bool ruler_fits_words(const struct ruler *ruler, const struct word_list *words, struct word bytes);
void ruler_free(struct ruler *ruler);
/* "code points", for a message. */
const char *unit_in_words(enum offset_unit unit);

#define N_COUNTINGS 8

/* Start from { 0 }. Each array is indexed by the set of countings that an entity fits. */
struct unit_survey {
    size_t n_entities[1 << N_COUNTINGS];
    struct place first[1 << N_COUNTINGS];
    size_t n_unquoted;
    unsigned refuted; /* the countings under which some entity is outside its text, or misquoted */
};

/* `words` are those of the word rule. */
void unit_survey_add(struct unit_survey *survey, const struct ruler *ruler,
                     const struct word_list *words, struct written_span span, struct place place);
/* Above 0 if more entities fit `a` than `b`, and below if fewer do. */
int unit_survey_compare(const struct unit_survey *survey, struct counting a, struct counting b);
/* Changes a format's own counting by the user's flags. It refuses offsets that fit only another. */
bool unit_survey_settle(const struct unit_survey *survey, struct counting *counting,
                        struct reader *reader, struct error *err);
