#include "base/names.h"

#include "base/json.h"
#include "base/random.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* A slot's low bits hold an item's number plus one. The rest are those of its hash, so that a
 * search seldom reads another item's text. */
static uint32_t number_bits(const struct names *names)
{
    return (uint32_t)(names->n_slots - 1);
}

/* The slot that holds this text, or the empty one where it belongs. */
static uint32_t *find_slot(const struct names *names, const char *text, size_t length,
                           uint32_t hash)
{
    const uint32_t mask = number_bits(names);
    for (uint32_t i = hash;; i++) {
        uint32_t *slot = &names->slots[i & mask];
        if (*slot == 0)
            return slot;
        const char *item = (*slot ^ hash) <= mask ? names->items[(*slot & mask) - 1] : NULL;
        if (item && strncmp(item, text, length) == 0 && item[length] == '\0')
            return slot;
    }
}

size_t names_find(const struct names *names, const char *text, size_t length)
{
    const uint32_t hash = (uint32_t)hash_bytes(0, text, length);
    const size_t slot = names->n_slots ? *find_slot(names, text, length, hash) : 0;
    return slot ? (slot & number_bits(names)) - 1 : NOT_FOUND;
}

/* Enters the items from `first` on. Hashing some before placing any lets their slots be fetched
 * from memory together. */
static void enter(struct names *names, size_t first)
{
    enum { GROUP = 32 };
    const uint32_t mask = number_bits(names);
    for (; first < names->count; first += GROUP) {
        const char **items = names->items + first;
        const size_t count = min_size(GROUP, names->count - first);
        size_t lengths[GROUP];
        uint32_t hashes[GROUP];
        for (size_t i = 0; i < count; i++) {
            lengths[i] = strlen(items[i]);
            hashes[i] = (uint32_t)hash_bytes(0, items[i], lengths[i]);
            __builtin_prefetch(&names->slots[hashes[i] & mask]);
        }
        for (size_t i = 0; i < count; i++)
            *find_slot(names, items[i], lengths[i], hashes[i]) =
                (hashes[i] & ~mask) | (uint32_t)(first + i + 1);
    }
}

bool names_index(struct names *names, struct error *err)
{
    size_t n_slots = max_size(64, 4 * names->n_slots);
    while (2 * names->count >= n_slots)
        n_slots *= 2;
    uint32_t *slots = arena_alloc(&names->arena, n_slots, sizeof *slots, err);
    if (!slots)
        return false;
    names->slots = slots;
    names->n_slots = n_slots;
    enter(names, 0);
    return true;
}

size_t names_append(struct names *names, const char *text, size_t length, struct error *err)
{
    if (2 * names->count >= names->n_slots && !names_index(names, err))
        return NOT_FOUND;
    const char *copy = arena_string(&names->arena, text, length, err);
    if (!copy || !list_push(names, copy, err))
        return NOT_FOUND;
    enter(names, names->count - 1);
    return names->count - 1;
}

/* No older item lies beyond a newer one in a run of slots. */
void names_truncate(struct names *names, size_t count)
{
    for (size_t i = 0; i < names->n_slots; i++)
        if ((names->slots[i] & number_bits(names)) > count)
            names->slots[i] = 0;
    names->count = count;
}

const char *names_find_miscased(const struct names *names, const char *text)
{
    if (names_find(names, text, strlen(text)) != NOT_FOUND)
        return NULL;
    for (size_t i = 0; i < names->count; i++)
        if (text_equals_in_any_case(names->items[i], text))
            return names->items[i];
    return NULL;
}

size_t names_intern(struct names *names, const char *text, size_t length, struct error *err)
{
    const size_t found = names_find(names, text, length);
    return found != NOT_FOUND ? found : names_append(names, text, length, err);
}

bool names_copy(struct names *names, const struct names *from, struct error *err)
{
    for (size_t i = 0; i < from->count && !err->failed; i++)
        names_intern(names, from->items[i], strlen(from->items[i]), err);
    return !err->failed;
}

json_t *names_json(const struct names *names)
{
    json_t *array = json_array();
    for (size_t i = 0; i < names->count; i++)
        json_push(&array, json_string(names->items[i]));
    return array;
}

const char *names_join(char text[NAMES_JOINED_SIZE], const struct names *names)
{
    text[0] = '\0';
    for (size_t i = 0, used = 0; i < names->count; i++) {
        const bool fits = used + strlen(names->items[i]) + sizeof ", '', ..." <= NAMES_JOINED_SIZE;
        used += (size_t)snprintf(text + used, NAMES_JOINED_SIZE - used, fits ? "%s'%s'" : "%s...",
                                 i ? ", " : "", names->items[i]);
        if (!fits)
            break;
    }
    return text;
}

void names_free(struct names *names)
{
    free(names->items);
    arena_free(&names->arena);
    *names = (struct names){ 0 };
}

size_t number_in_order(size_t *seen, size_t *count, size_t value)
{
    size_t at = 0;
    while (at < *count && seen[at] != value)
        at++;
    if (at == *count)
        seen[(*count)++] = value;
    return at;
}
