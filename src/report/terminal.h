/* Text for people: progress on stderr, and users' text made safe to show. */
#pragma once

#include "data/corpus.h"

#include <stdio.h>

/* Shows control characters and invalid bytes as \xNN, so that text cannot drive the terminal. */
void terminal_write(FILE *out, const char *text, size_t length);
/* Whether terminal_entities() would write some of this text so. */
bool terminal_would_escape(const char *text);
/* The line with each entity as [words](type). Brackets of its own are escaped, so the result can
 * be corrected and given back as an example; so too a line end becomes a space. The spans must not
 * overlap. */
void terminal_entities(FILE *out, const struct sentence *sentence, const struct span_list *spans,
                       const struct names *types, bool colour);

/* A line on stderr that stays. */
void terminal_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A line on stderr that the next one replaces. In a log, one is kept every ten seconds. */
void terminal_status(const char *format, ...) __attribute__((format(printf, 1, 2)));
void terminal_clear_status(void);
/* For struct progress. */
bool terminal_progress(void *context, const char *task, double done, double total);

/* "45s", "3m20s" or "2h05m". */
const char *format_duration(char text[32], double seconds);
