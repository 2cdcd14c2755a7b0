/* `exner tag` with entities that a test can foresee: no score of the tiny model reaches 1, so only
 * the rules find any. */
#pragma once

#include "shell.h"

#define TAG_TINY "$EXNER tag --threads 1 --model " TINY " "
#define TAG_BY_RULES                                                                               \
    TAG_TINY "--examples tests/fixtures/episode.txt --threshold 1 --rules "                        \
             "tests/fixtures/rules.tsv "

/* As JSON has it. */
#define ENTITY(start, end, text, label)                                                            \
    "{\"start\": " #start ", \"end\": " #end ", \"text\": \"" text "\", \"label\": \"" label       \
    "\", \"score\": 1.0}"

/* The command ends with that status, and its one message holds these words. */
#define assert_stops(status, command, input, words)                                                \
    do {                                                                                           \
        CHECK(run(command, input) == (status), "%s: %s", command, messages);                       \
        assert_contains(messages, words);                                                          \
        assert_int_equal(count_of(messages, "\n"), 1);                                             \
    } while (0)
