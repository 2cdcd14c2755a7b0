#include "base/random.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15u

/* SplitMix64's output function: a bijection in which each input bit flips half the output. */
static uint64_t mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9u;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebu;
    return x ^ (x >> 31);
}

struct rng rng_stream(uint64_t seed, enum rng_purpose purpose, uint64_t index)
{
    return (struct rng){ .key = mix(mix(mix(seed + GOLDEN_RATIO) + purpose) + index) };
}

uint64_t rng_next(struct rng *rng)
{
    return mix(rng->key + ++rng->counter * GOLDEN_RATIO);
}

size_t rng_below(struct rng *rng, size_t bound)
{
    return (size_t)(rng_next(rng) % bound);
}

double rng_uniform(struct rng *rng)
{
    return ((double)(rng_next(rng) >> 12) + 0.5) * 0x1p-52;
}

void rng_sample(struct rng *rng, size_t *items, size_t count, size_t wanted)
{
    for (size_t i = 0; i < wanted && i < count; i++) {
        const size_t j = i + rng_below(rng, count - i), chosen = items[j];
        items[j] = items[i];
        items[i] = chosen;
    }
}

void rng_order(struct rng *rng, size_t *items, size_t count, size_t wanted)
{
    for (size_t i = 0; i < count; i++)
        items[i] = i;
    rng_sample(rng, items, count, wanted);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    const unsigned char *byte = bytes;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ byte[i]) * 0x100000001b3u; /* FNV-1a's step */
    return mix(hash + length);
}
