/* Numbered strings with a hash index: a vocabulary, the entity types, the sentences seen. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

#define NOT_FOUND SIZE_MAX

/* Start from { 0 }. */
struct names {
    const char **items;
    size_t count, capacity;
    uint32_t *slots; /* open addressing; 0 for empty */
    size_t n_slots;
    struct arena arena;
};

/* The number of the last item with this text, or NOT_FOUND. */
size_t names_find(const struct names *names, const char *text, size_t length);
/* The first item that differs from the text only in letter case. NULL if none does, or if the text
 * is itself an item. */
const char *names_find_miscased(const struct names *names, const char *text);
/* Adds a copy as the next item, even if the text is there already. NOT_FOUND on failure. */
size_t names_append(struct names *names, const char *text, size_t length, struct error *err);
/* For very many items at once: push them, with their text in `arena`, and then call this. */
bool names_index(struct names *names, struct error *err);
/* Takes back all but the first so many. None of those may be repeated among the others. */
void names_truncate(struct names *names, size_t count);
/* Finds the text, or else appends it. */
size_t names_intern(struct names *names, const char *text, size_t length, struct error *err);
/* Interns every item of another list. */
bool names_copy(struct names *names, const struct names *from, struct error *err);
/* An array of the items; NULL if memory ran out. */
struct json_t *names_json(const struct names *names);
/* "'a', 'b', ...", for a message: as many as fit. */
#define NAMES_JOINED_SIZE 400
const char *names_join(char text[NAMES_JOINED_SIZE], const struct names *names);
void names_free(struct names *names);

/* The same as names_intern() for a few numbers: where `value` is in seen [*count], once it has been
 * appended if it is new. */
size_t number_in_order(size_t *seen, size_t *count, size_t value);
