/* Parts of a line. */
#pragma once

#include "base/memory.h"

#include <string.h>

/* Part of a longer string. */
struct field {
    const char *text;
    size_t length;
};

struct field_list LIST(struct field);

/* For "%.*s" in a message: the start of a field, in whole characters. */
#define SHOW(field) field_shown_length(field), (field).text
int field_shown_length(struct field field);

static inline struct field field_of(const char *text)
{
    return (struct field){ text, strlen(text) };
}

static inline bool field_is(struct field field, const char *text)
{
    return field.length == strlen(text) && memcmp(field.text, text, field.length) == 0;
}

static inline bool fields_equal(struct field a, struct field b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.text, b.text, a.length) == 0);
}

/* Without ASCII's white space at its ends. */
struct field field_trim(struct field field);

/* Sets `fields` to what lies between runs of the characters in `gaps`, less spaces at each end. */
bool fields_split(struct field_list *fields, const char *line, const char *gaps, struct error *err);
