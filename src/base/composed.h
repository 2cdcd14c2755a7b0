/* A text as a reader sees it, with the way back to its own bytes: in Unicode's composed form, NFC,
 * with plain spaces for no-break ones, and without a terminal's escape sequences. */
#pragma once

#include "base/memory.h"

/* A character whose bytes [start, end) became [composed_start, composed_end). */
struct respelling {
    size_t start, end, composed_start, composed_end;
};

/* Start from { 0 }. It may be set many times. */
struct composed {
    const char *text; /* the original, unless something changed */
    size_t length;
    struct char_list copy;
    struct LIST(struct respelling) changes;
};

/* `text` is valid UTF-8. */
bool composed_set(struct composed *composed, const char *text, size_t length, struct error *err);
/* Turns a range of the composed bytes into one of the original's, with changed characters whole
 * and no escape sequence at its ends. */
void composed_restore(const struct composed *composed, size_t *start, size_t *end);
void composed_free(struct composed *composed);
