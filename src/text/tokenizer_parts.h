/* The components that a tokenizer.json names. Private to src/text. */
#pragma once

#include "base/json.h"
#include "text/tokenizer.h"

struct special_names {
    const char *unknown, *start, *end;
};

static inline bool is_on(const json_t *part, const char *key)
{
    return json_is_true(json_object_get(part, key));
}

/* Sets the family, its settings and the normalisers of a tokenizer that has its vocabulary, and any
 * names that the file gives. A component that exner lacks is refused by name. */
bool tokenizer_read_parts(struct tokenizer *tokenizer, struct special_names *names,
                          const json_t *root, struct error *err);
