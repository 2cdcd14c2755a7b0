/* Values inside a JSON record. Private to src/data. Every number is a real. */
#pragma once

#include "base/json.h"
#include "data/reader.h"

static inline struct field field_of_json(const json_t *string)
{
    return (struct field){ json_string_value(string), json_string_length(string) };
}

/* A whole number from 0 up, or NOT_FOUND. */
size_t record_index(const json_t *number);
/* The value under the first of these keys that the record has. They end with NULL. */
json_t *record_member(const json_t *record, const char *const *keys);
