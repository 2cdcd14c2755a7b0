/* The index. A name is its normalised parts, each with a space after it. So is a sentence, and a
 * run of its words is then a slice of bytes that can be looked up as it grows. */
#include "text/gazetteer.h"

#include <stdlib.h>
#include <string.h>

#define BITS_PER_SLOT 8 /* in `beginnings`, where about one in eight is then set */

struct gazetteer_slot {
    uint32_t check; /* some of the name's hash, which spares most looks at the name */
    uint32_t name;  /* where it starts in `entries`; 0 for an empty slot */
};

/* FNV-1a, a byte at a time. */
#define HASH_START 0xcbf29ce484222325u

static uint64_t hash_on(uint64_t hash, char byte)
{
    return (hash ^ (uint8_t)byte) * 0x100000001b3u;
}

/* Scales a hash to [0, count), for count < 2^32. */
static size_t place_of(uint64_t hash, size_t count)
{
    return (size_t)((hash * 0x9e3779b97f4a7c15u >> 32) * count >> 32);
}

static size_t beginning_of(const struct gazetteer *gazetteer, uint64_t hash)
{
    return place_of(hash, min_size(gazetteer->n_slots * BITS_PER_SLOT, UINT32_MAX));
}

/* From slot *at on: the next one that is empty or has this name, whose `length` leaves out its last
 * space. Leaves *at past it. */
static struct gazetteer_slot *next_slot(const struct gazetteer *gazetteer, size_t *at,
                                        uint64_t hash, const char *name, size_t length)
{
    for (;;) {
        struct gazetteer_slot *slot = &gazetteer->slots[*at];
        *at = *at + 1 < gazetteer->n_slots ? *at + 1 : 0;
        if (slot->name == 0)
            return slot;
        const char *other = gazetteer->entries.items + slot->name;
        if (slot->check == (uint32_t)hash && !strncmp(other, name, length) &&
            other[length] == ' ' && !other[length + 1])
            return slot;
    }
}

static size_t type_in(const struct gazetteer *gazetteer, const struct gazetteer_slot *slot)
{
    return (uint8_t)gazetteer->entries.items[slot->name - 1];
}

/* A name on its way into the index. */
struct pending {
    const char *name;
    size_t length;
    uint64_t hash;
};

/* Marks the name's beginnings, and asks for its slot, which is seldom in the cache. */
static struct pending announce(const struct gazetteer *gazetteer, const char *name)
{
    struct pending entry = { name, 0, HASH_START };
    while (name[entry.length]) {
        entry.hash = hash_on(entry.hash, name[entry.length]);
        if (name[entry.length++] == ' ' && name[entry.length]) {
            const size_t bit = beginning_of(gazetteer, entry.hash);
            gazetteer->beginnings[bit / 8] |= (uint8_t)(1 << bit % 8);
        }
    }
    __builtin_prefetch(&gazetteer->slots[place_of(entry.hash, gazetteer->n_slots)]);
    return entry;
}

static void insert(struct gazetteer *gazetteer, struct pending entry)
{
    size_t at = place_of(entry.hash, gazetteer->n_slots);
    struct gazetteer_slot *slot;
    bool is_new = true;
    for (; (slot = next_slot(gazetteer, &at, entry.hash, entry.name, entry.length - 1))->name;
         is_new = false)
        if (type_in(gazetteer, slot) == (uint8_t)entry.name[-1])
            return;
    *slot = (struct gazetteer_slot){ (uint32_t)entry.hash,
                                     (uint32_t)(entry.name - gazetteer->entries.items) };
    gazetteer->n_names += is_new;
    gazetteer->n_entries++;
}

bool gazetteer_index(struct gazetteer *gazetteer, size_t count, struct error *err)
{
    struct arena *arena = &gazetteer->arena;
    gazetteer->n_slots = count + count / 2 + 1;
    gazetteer->slots = arena_alloc(arena, gazetteer->n_slots, sizeof *gazetteer->slots, err);
    gazetteer->beginnings = arena_alloc(arena, gazetteer->n_slots, BITS_PER_SLOT / 8, err);
    for (size_t at = 0; at < gazetteer->entries.count && !err->failed;) {
        struct pending lot[16];
        size_t n = 0;
        for (; n < COUNT(lot) && at < gazetteer->entries.count; at += lot[n++].length + 2)
            lot[n] = announce(gazetteer, gazetteer->entries.items + at + 1);
        for (size_t i = 0; i < n; i++)
            insert(gazetteer, lot[i]);
    }
    return !err->failed;
}

bool gazetteer_renumber(struct gazetteer *gazetteer, const struct names *types, struct error *err)
{
    struct names *own = &gazetteer->types;
    char numbers[GAZETTEER_TYPE_LIMIT] = { 0 }, *entries = gazetteer->entries.items;
    for (size_t i = 0; i < own->count; i++)
        numbers[i] = (char)names_find(types, own->items[i], strlen(own->items[i]));
    for (size_t at = 0; at < gazetteer->entries.count; at += strlen(entries + at + 1) + 2)
        entries[at] = numbers[(uint8_t)entries[at]];
    names_free(own);
    return names_copy(own, types, err);
}

/* The names that start at word `first`. Word w is text[starts[w], starts[w + 1]), and ends with a
 * space unless the next word goes on with its last part. */
static void match_from(const struct gazetteer *gazetteer, struct span_list *matches,
                       const char *text, const size_t *starts, size_t first, size_t n_words,
                       struct error *err)
{
    const char *name = text + starts[first];
    uint64_t hash = HASH_START;
    for (size_t end = first + 1; end <= n_words && !err->failed; end++) {
        if (starts[end] == starts[end - 1]) /* a word of nothing can only be inside a name */
            continue;
        for (size_t i = starts[end - 1]; i < starts[end]; i++)
            hash = hash_on(hash, text[i]);
        const bool goes_on = text[starts[end] - 1] != ' ';
        const uint64_t whole = goes_on ? hash_on(hash, ' ') : hash;
        size_t at = place_of(whole, gazetteer->n_slots);
        const size_t length = starts[end] - starts[first], bit = beginning_of(gazetteer, hash);
        for (const struct gazetteer_slot *slot;
             (slot = next_slot(gazetteer, &at, whole, name, length - !goes_on))->name;)
            if (!list_push(matches,
                           ((struct span){ first, end, type_in(gazetteer, slot), MATCH_NESTED }),
                           err))
                return;
        if (goes_on ? length > GAZETTEER_NAME_LIMIT
                    : !(gazetteer->beginnings[bit / 8] >> bit % 8 & 1))
            return;
    }
}

/* Appends a word's parts. If it was cut from the next word where a name would not be, as Thai and
 * kana are, the space after it is left out. */
static bool add_parts(struct char_list *parts, const struct tokenizer *tokenizer,
                      const struct sentence *sentence, size_t i, struct error *err)
{
    const struct word word = sentence->words[i];
    const size_t start = parts->count;
    if (!tokenizer_normalise(tokenizer, parts, sentence->text, word.start, word.end, err))
        return false;
    const size_t end = parts->count;
    if (end == start || i + 1 == sentence->n_words || sentence->words[i + 1].start > word.end)
        return true;
    if (!tokenizer_normalise(tokenizer, parts, sentence->text, word.start,
                             sentence->words[i + 1].end, err))
        return false;
    const size_t joint = end + (end - start) - 1;
    parts->count = end - (joint < parts->count && parts->items[joint] != ' ');
    return true;
}

/* Those are the longest of their first word, if nothing earlier reaches as far. */
static void mark_outermost(struct span_list *sorted)
{
    struct span *matches = sorted->items;
    for (size_t first = 0, end = 0, reach = 0; first < sorted->count; first = end) {
        while (end < sorted->count && matches[end].first == matches[first].first)
            end++;
        const size_t longest = matches[end - 1].end;
        for (size_t i = first; i < end && longest > reach; i++)
            matches[i].score = matches[i].end == longest ? MATCH_OUTERMOST : MATCH_NESTED;
        reach = max_size(reach, longest);
    }
}

bool gazetteer_match(const struct gazetteer *gazetteer, struct span_list *matches,
                     const struct sentence *sentence, struct error *err)
{
    matches->count = 0;
    if (gazetteer->n_entries == 0)
        return true;
    struct arena arena = { 0 };
    struct char_list text = { 0 };
    const size_t n = sentence->n_words;
    size_t *starts = arena_alloc(&arena, n + 1, sizeof *starts, err);
    for (size_t i = 0; i < n && !err->failed; starts[++i] = text.count)
        add_parts(&text, gazetteer->tokenizer, sentence, i, err);
    for (size_t first = 0; first < n && !err->failed; first++)
        if (starts[first + 1] > starts[first])
            match_from(gazetteer, matches, text.items, starts, first, n, err);
    spans_sort(matches);
    mark_outermost(matches);
    free(text.items);
    arena_free(&arena);
    return !err->failed;
}

bool gazetteer_lists(const struct gazetteer *gazetteer, const char *text, struct word bytes,
                     struct error *err)
{
    struct span_list matches = { 0 };
    gazetteer_match(gazetteer, &matches, &(struct sentence){ text, &bytes, .n_words = 1 }, err);
    free(matches.items);
    return matches.count > 0;
}

size_t matches_count_listed(const struct span_list *matches, const struct sentence *sentence)
{
    size_t count = 0, at = 0;
    for (size_t i = 0; i < sentence->n_spans; i++) {
        const struct span span = sentence->spans[i];
        bool listed = false;
        for (; at < matches->count && matches->items[at].first <= span.first; at++)
            listed |= matches->items[at].first == span.first && matches->items[at].end == span.end;
        count += listed;
    }
    return count;
}

void gazetteer_free(struct gazetteer *gazetteer)
{
    names_free(&gazetteer->types);
    free(gazetteer->entries.items);
    arena_free(&gazetteer->arena);
    *gazetteer = (struct gazetteer){ 0 };
}
