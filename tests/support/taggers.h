/* Taggers on the tiny model, through exner.h. */
#pragma once

#include "exner.h"
#include "shell.h"

#define EPISODE "tests/fixtures/episode.txt"
#define SETTINGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define assert_done(call) CHECK(call, "%s: %s", #call, error.message)
#define assert_fails(call, words)                                                                  \
    do {                                                                                           \
        CHECK(!(call), "%s did not fail", #call);                                                  \
        assert_contains(error.message, words);                                                     \
    } while (0)

#define assert_fails_as(call, kind, words)                                                         \
    do {                                                                                           \
        assert_fails(call, words);                                                                 \
        assert_int_equal(exner_error_kind(&error), kind);                                          \
    } while (0)

extern exner_error error;
extern const char *const texts[4];

/* Every entity of the texts, with its exact score. Threads may call it. */
bool describe(char text[2048], exner_tagger *tagger);
const char *found_by(exner_tagger *tagger);

/* The setting may be NULL. */
exner_model *open_tiny(const char *setting);
exner_tagger *tagger_with_episode(exner_model *model, const char *setting);
