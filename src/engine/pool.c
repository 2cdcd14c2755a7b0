#include "engine/pool.h"

#include "base/random.h"

#include <stdlib.h>
#include <string.h>

/* Of text in a round. Scoring a held one takes about a third of the time of a new one. */
#define HELD_BYTES ((size_t)3500)
#define NEW_BYTES ((size_t)1500)
#define MOST_HELD ((size_t)100) /* texts */

bool pool_init(struct pool *pool, const struct sentence *texts, size_t count, uint64_t seed,
               struct error *err)
{
    *pool = (struct pool){ .texts = texts, .count = count };
    pool->order = arena_alloc(&pool->arena, count, sizeof *pool->order, err);
    pool->standings = arena_alloc(&pool->arena, count, sizeof *pool->standings, err);
    struct rng rng = rng_stream(seed, RNG_DRAW, 0);
    if (!err->failed)
        rng_order(&rng, pool->order, count, count);
    return !err->failed;
}

void pool_free(struct pool *pool)
{
    free(pool->held.items);
    memo_free(&pool->memo);
    arena_free(&pool->arena);
}

void pool_skip(struct pool *pool, size_t text, bool is_skipped)
{
    if (is_skipped || pool->standings[text] == TEXT_SKIPPED)
        pool->standings[text] = is_skipped ? TEXT_SKIPPED : TEXT_FREE;
}

/* Returns the bytes that it adds. */
static size_t join(struct round *round, const struct pool *pool, size_t index, struct error *err)
{
    const char *text = pool->texts[index].text;
    if (!*text || shortlist_knows(&round->list, text))
        return 0;
    return list_push(&round->texts, index, err) ? strlen(text) : 0;
}

static bool choose_texts(struct round *round, struct pool *pool, size_t wanted, struct error *err)
{
    size_t held_bytes = 0, new_bytes = 0;
    for (size_t i = 0; i < pool->held.count; i++)
        if (pool->standings[pool->held.items[i]] == TEXT_HELD)
            held_bytes += join(round, pool, pool->held.items[i], err);
    const size_t room = NEW_BYTES + HELD_BYTES - min_size(held_bytes, HELD_BYTES);
    for (size_t met = 0;
         met < pool->count && !err->failed && (new_bytes < room || round->texts.count < 2 * wanted);
         met++) {
        const size_t index = pool->order[pool->next];
        pool->next = (pool->next + 1) % pool->count;
        if (pool->standings[index] == TEXT_FREE)
            new_bytes += join(round, pool, index, err);
    }
    return !err->failed;
}

static bool hold_best(struct pool *pool, const struct round *round, struct error *err)
{
    for (size_t i = 0; i < pool->held.count; i++)
        if (pool->standings[pool->held.items[i]] == TEXT_HELD)
            pool->standings[pool->held.items[i]] = TEXT_FREE;
    pool->held.count = 0;
    for (size_t i = 0, bytes = 0; i < shortlist_count(&round->list) && bytes < HELD_BYTES; i++) {
        const size_t index = round->texts.items[round->list.best.items[i].index];
        if (!list_push(&pool->held, index, err))
            return false;
        pool->standings[index] = TEXT_HELD;
        bytes += strlen(pool->texts[index].text);
    }
    return true;
}

bool pool_suggest(struct round *round, struct pool *pool, struct tagger *tagger, size_t wanted,
                  struct error *err)
{
    if (!shortlist_init(&round->list, tagger, max_size(wanted, MOST_HELD), err) ||
        !choose_texts(round, pool, wanted, err))
        return false;
    const size_t count = round->texts.count;
    struct arena arena = { 0 };
    struct sentence *texts = arena_alloc(&arena, count, sizeof *texts, err);
    for (size_t i = 0; texts && i < count; i++)
        texts[i] = pool->texts[round->texts.items[i]];
    round->result = texts ? tagger_tag_again(tagger, texts, count, &pool->memo, err) : NULL;
    for (size_t i = 0; round->result && texts && i < count && !err->failed; i++)
        shortlist_offer(&round->list, texts[i].text, &round->result->texts[i], i, err);
    arena_free(&arena);
    const bool ok = !err->failed && hold_best(pool, round, err);
    round->list.wanted = wanted;
    return ok;
}

void round_free(struct round *round)
{
    free(round->texts.items);
    result_free(round->result);
    shortlist_free(&round->list);
}
