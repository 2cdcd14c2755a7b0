#include "engine/shortlist.h"

#include "base/random.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define WORDS_OF_EFFORT 4 /* to turn to a text at all */
#define NEAR_COPY 0.5     /* the share of two texts' features that both have */

double text_worth(const struct shown_text *shown)
{
    return shown->doubt / (double)(shown->words.count + WORDS_OF_EFFORT);
}

static int by_value(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t hash_letters(const char *text)
{
    uint64_t hash = 0;
    for (size_t at = 0, length = strlen(text); at < length;) {
        const int32_t code = text_next(text, length, &at);
        if (!text_is_space(code))
            hash = hash_bytes(hash, &code, sizeof code);
    }
    return hash;
}

bool shortlist_init(struct shortlist *list, struct tagger *tagger, size_t wanted, struct error *err)
{
    *list = (struct shortlist){ .wanted = wanted };
    struct listing listing = { 0 };
    const struct corpus *examples = &listing.examples.corpus;
    if (tagger_check_is_fit(tagger, "suggest", err) && tagger_list(tagger, &listing, err) &&
        examples->count > 0 && list_reserve(&list->known, examples->count, err)) {
        for (size_t i = 0; i < examples->count; i++)
            list->known.items[list->known.count++] = hash_letters(examples->items[i].text);
        qsort(list->known.items, list->known.count, sizeof(uint64_t), by_value);
    }
    dataset_free(&listing.examples);
    return !err->failed;
}

static void candidate_free(struct candidate *candidate)
{
    free(candidate->record);
    free(candidate->features);
}

void shortlist_free(struct shortlist *list)
{
    for (size_t i = 0; i < list->best.count; i++)
        candidate_free(&list->best.items[i]);
    free(list->best.items);
    free(list->known.items);
}

bool shortlist_knows(const struct shortlist *list, const char *text)
{
    const uint64_t hash = hash_letters(text);
    return list->known.count > 0 &&
           bsearch(&hash, list->known.items, list->known.count, sizeof hash, by_value);
}

/* In any case, and with all numbers alike. */
static uint64_t hash_word(const char *text, struct word word)
{
    uint64_t hash = 1;
    int32_t last = 0;
    for (size_t at = word.start; at < word.end;) {
        int32_t code = utf8proc_tolower(text_next(text, word.end, &at));
        code = utf8proc_category(code) == UTF8PROC_CATEGORY_ND ? '0' : code;
        if (code != '0' || last != '0')
            hash = hash_bytes(hash, &code, sizeof code);
        last = code;
    }
    return hash;
}

static bool set_features(struct candidate *candidate, const char *text,
                         const struct word_list *words, struct error *err)
{
    const size_t n = 2 * words->count + 1;
    uint64_t *features = candidate->features = calloc(n, sizeof *features), before = 0;
    if (!features)
        return error_out_of_memory(err);
    for (size_t i = 0; i < words->count; i++) {
        const uint64_t own = features[2 * i] = hash_word(text, words->items[i]);
        features[2 * i + 1] = hash_bytes(before, &own, sizeof own);
        before = own;
    }
    features[n - 1] = ~before;
    qsort(features, n, sizeof *features, by_value);
    for (size_t i = 0; i < n; i++)
        if (i == 0 || features[i] != features[candidate->n_features - 1])
            features[candidate->n_features++] = features[i];
    return true;
}

static bool are_near_copies(const struct candidate *a, const struct candidate *b)
{
    size_t shared = 0;
    for (size_t i = 0, j = 0; i < a->n_features && j < b->n_features;) {
        const int order = by_value(&a->features[i], &b->features[j]);
        shared += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return (double)shared >= NEAR_COPY * (double)(a->n_features + b->n_features - shared);
}

/* One text may push out several, so it holds some in reserve. */
static size_t capacity_of(const struct shortlist *list)
{
    return 2 * list->wanted + 16;
}

/* Puts it there, and drops its near copies and what no longer fits from those after it. */
static struct candidate *insert(struct shortlist *list, size_t place, struct candidate candidate)
{
    struct candidate *best = list->best.items;
    size_t kept = place;
    for (size_t i = place; i < list->best.count; i++)
        if (kept + 1 < capacity_of(list) && !are_near_copies(&candidate, &best[i]))
            best[kept++] = best[i];
        else
            candidate_free(&best[i]);
    memmove(best + place + 1, best + place, (kept - place) * sizeof *best);
    list->best.count = kept + 1;
    best[place] = candidate;
    return &best[place];
}

struct candidate *shortlist_offer(struct shortlist *list, const char *text,
                                  const struct shown_text *shown, size_t index, struct error *err)
{
    const size_t n_words = shown->words.count;
    struct candidate candidate = { text_worth(shown), .index = index };
    size_t place = list->best.count;
    while (place > 0 && list->best.items[place - 1].worth < candidate.worth)
        place--;
    if (n_words == 0 || place == capacity_of(list) || shortlist_knows(list, text) ||
        !list_reserve(&list->best, capacity_of(list), err) ||
        !set_features(&candidate, text, &shown->words, err))
        return NULL;
    for (size_t i = 0; i < place; i++)
        if (are_near_copies(&candidate, &list->best.items[i])) {
            candidate_free(&candidate);
            return NULL;
        }
    return insert(list, place, candidate);
}
