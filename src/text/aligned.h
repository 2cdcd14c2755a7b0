/* Text that is being rewritten, and that still knows where each of its bytes came from. */
#pragma once

#include "data/corpus.h"

/* Start from { 0 }. */
struct aligned {
    char *bytes;          /* valid UTF-8, with no NUL after it */
    struct word *sources; /* for each byte: its character in the original text */
    size_t count, capacity;
};

/* Each appends. These give all the new bytes one source. */
bool aligned_add(struct aligned *to, const char *bytes, size_t length, struct word source,
                 struct error *err);
bool aligned_add_code(struct aligned *to, int32_t code, struct word source, struct error *err);
/* Bytes [start, end) of another, or of the original. */
bool aligned_copy(struct aligned *to, const struct aligned *from, size_t start, size_t end,
                  struct error *err);
bool aligned_add_original(struct aligned *to, const char *text, size_t start, size_t end,
                          struct error *err);

void aligned_free(struct aligned *text);
