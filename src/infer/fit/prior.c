#include "infer/fit/prior.h"

#include "base/random.h"
#include "data/plain_names.h"
#include "infer/fit/words.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* The head is too sure of itself on new types, and above all that a word is no entity. */
#define SOFTENING 0.7f
#define NO_ENTITY_HANDICAP 1.5f

#define MOST_TRUST 0.8    /* in the name of a type that has one mark */
#define LASTING_SHARE 0.3 /* of that, however many marks there are */
#define DOUBT 0.5         /* words' worth of belief that a name is right half the time */
#define LONE_TRUST 1.0f   /* in the name of a type that has no mark */
#define TRUST_STEPS 32    /* it is rounded, so that one more example seldom changes it */

static_assert(NAME_HEAD_PLACES == N_PLACES, "the head's places are the chain's");

bool prior_is_possible(const struct scorer *scorer)
{
    const struct name_head *head = &scorer->model->name_head;
    return !scorer->settings.no_names && head->dim > 0 && head->layer == scorer->layer;
}

static size_t guess_width(const struct prior *prior)
{
    return N_PLACES + prior->n_types;
}

static void softmax(float *x, size_t n, float scale)
{
    float most = x[0], sum = 0;
    for (size_t i = 1; i < n; i++)
        most = fmaxf(most, x[i]);
    for (size_t i = 0; i < n; i++)
        sum += x[i] = expf(fmaxf(scale * (x[i] - most), -30)); /* or they end as slow denormals */
    for (size_t i = 0; i < n; i++)
        x[i] /= sum;
}

static void fetch_batch(struct name_logits part, const struct prior *prior,
                        const struct scorer *scorer, struct fit_input input, struct error *err)
{
    const struct device *dev = scorer->dev;
    const size_t n = part.n_words, n_keys = 1 + prior->n_types;
    struct device_arena memory = { .dev = dev };
    struct name_pass pass = { n, n_keys, .keys = prior->keys };
    if (name_pass_alloc(&pass, scorer->dim, &memory, err) &&
        fit_pool_words(pass.x, NULL, input, dev, err)) {
        name_head_forward(&scorer->model->name_head, &pass);
        dev->fetch(dev, part.types, pass.type_scores, n * n_keys * sizeof(float));
        dev->fetch(dev, part.places, pass.place_scores, n * N_PLACES * sizeof(float));
    }
    device_arena_free(&memory);
}

bool prior_fetch(struct name_logits *logits, const struct prior *prior, const struct scorer *scorer,
                 const struct encoding *sentences, size_t count, struct arena *arena,
                 struct error *err)
{
    const size_t n_keys = 1 + prior->n_types;
    *logits = (struct name_logits){ .n_words = encodings_count_words(sentences, count) };
    if (prior->n_types == 0)
        return true;
    logits->types = arena_alloc(arena, logits->n_words * n_keys, sizeof(float), err);
    logits->places = arena_alloc(arena, logits->n_words * N_PLACES, sizeof(float), err);
    for (size_t next = 0, word = 0; next < count && !err->failed;) {
        struct fit_input batch = { sentences + next, .tap = scorer->tap, .dim = scorer->dim };
        struct name_logits part = { 0, logits->types + word * n_keys,
                                    logits->places + word * N_PLACES };
        for (; next < count && part.n_words < scorer->dev->batch_tokens; next++, batch.count++)
            part.n_words += sentences[next].tokens.n_words;
        if (part.n_words > 0)
            fetch_batch(part, prior, scorer, batch, err);
        word += part.n_words;
    }
    return !err->failed;
}

static void set_guesses(float *guesses, const struct prior *prior, struct name_logits logits)
{
    const size_t n_keys = 1 + prior->n_types;
    for (size_t word = 0; word < logits.n_words; word++, guesses += guess_width(prior)) {
        float *types = logits.types + word * n_keys, *places = logits.places + word * N_PLACES;
        types[0] -= NO_ENTITY_HANDICAP;
        softmax(types, n_keys, SOFTENING);
        softmax(places, N_PLACES, 1);
        memcpy(guesses, places, N_PLACES * sizeof *guesses);
        memcpy(guesses + N_PLACES, types + 1, prior->n_types * sizeof *guesses);
    }
}

const float *prior_guess(const struct prior *prior, struct name_logits logits, struct arena *arena,
                         struct error *err)
{
    if (prior->n_types == 0)
        return NULL;
    float *guesses = arena_alloc(arena, logits.n_words * guess_width(prior), sizeof *guesses, err);
    if (guesses)
        set_guesses(guesses, prior, logits);
    return guesses;
}

static bool guess_words(float *guesses, const struct prior *prior, const struct scorer *scorer,
                        const struct encoding *sentences, size_t count, struct error *err)
{
    struct arena arena = { 0 };
    struct name_logits logits;
    prior_fetch(&logits, prior, scorer, sentences, count, &arena, err);
    if (scorer->dev->wait(scorer->dev, NN_ALL_FETCHES, err) && !err->failed && logits.types)
        set_guesses(guesses, prior, logits);
    arena_free(&arena);
    return !err->failed;
}

static bool set_keys(struct prior *prior, struct scorer *scorer, struct error *err)
{
    const size_t width = scorer->dim + 1, size = (1 + prior->n_types) * width;
    struct arena arena = { 0 };
    float *keys = arena_alloc(&arena, size, sizeof *keys, err);
    const char **names = arena_alloc(&arena, prior->n_types, sizeof *names, err);
    for (size_t type = 0; names && type < prior->n_types; type++)
        names[type] = plain_name(scorer->settings.plain_names,
                                 scorer->supports->types->items[prior->types[type]]);
    if (keys && names && name_head_keys(keys + width, scorer->model, names, prior->n_types, err)) {
        keys[scorer->dim] = 1;
        prior->digest = hash_bytes(0, keys, size * sizeof *keys);
        prior->keys = device_copy(&scorer->memory, keys, size, sizeof *keys, err);
    }
    arena_free(&arena);
    return !err->failed;
}

/* A name is trusted by the slope of the marks on its guesses, sum(p y) / sum(p p): next to nothing
 * if it points at other words. It counts for less as marks, which know better, are added. */
static float trust_in(const struct prior *prior, size_t type, const uint32_t *columns,
                      size_t n_words, enum labels labels)
{
    double agreement = DOUBT / 2, claim = DOUBT, n_marks = 0;
    for (size_t word = 0; word < n_words; word++) {
        if (columns[word] == 0 && labels == LABELS_MENTION)
            continue;
        const double p = prior->guesses[word * guess_width(prior) + N_PLACES + type];
        const bool is_marked = columns[word] > 0 && chain_type_of(columns[word]) == type;
        agreement += is_marked ? p : 0;
        claim += p * p;
        n_marks += is_marked && chain_closes(columns[word]);
    }
    if (n_marks == 0)
        return LONE_TRUST;
    const double fading = LASTING_SHARE + (1 - LASTING_SHARE) / sqrt(n_marks);
    return (float)round(TRUST_STEPS * MOST_TRUST * fading * fmin(agreement / claim, 1)) /
           TRUST_STEPS;
}

bool prior_build(struct prior *prior, struct scorer *scorer, const uint32_t *columns,
                 const struct prior *previous, size_t n_kept, struct error *err)
{
    const struct support_set *supports = scorer->supports;
    const size_t width = guess_width(prior);
    const size_t n_words = encodings_count_words(supports->encodings, supports->count);
    float *guesses = arena_alloc(&scorer->arena, n_words * width, sizeof *guesses, err);
    prior->guesses = guesses;
    prior->trust = arena_alloc(&scorer->arena, prior->n_types, sizeof *prior->trust, err);
    if (err->failed || !set_keys(prior, scorer, err))
        return false;
    if (n_kept > 0 && previous->digest != prior->digest)
        n_kept = 0;
    const size_t kept = encodings_count_words(supports->encodings, n_kept) * width;
    if (kept > 0)
        memcpy(guesses, previous->guesses, kept * sizeof *guesses);
    if (n_kept < supports->count &&
        !guess_words(guesses + kept, prior, scorer, supports->encodings + n_kept,
                     supports->count - n_kept, err))
        return false;
    for (size_t type = 0; type < prior->n_types; type++)
        prior->trust[type] = trust_in(prior, type, columns, n_words, supports->labels);
    return true;
}

bool prior_equals(const struct prior *a, const struct prior *b)
{
    bool equal = a->n_types == b->n_types && a->digest == b->digest;
    for (size_t type = 0; equal && type < a->n_types; type++)
        equal = a->trust[type] == b->trust[type];
    return equal;
}

void prior_add(float *scores, float sign, const struct prior *prior, const float *guesses,
               size_t first, size_t n_words)
{
    for (size_t word = 0; guesses && word < n_words; word++) {
        const float *guess = guesses + (first + word) * guess_width(prior);
        float *row = scores + word * chain_columns(prior->n_types);
        for (size_t type = 0; type < prior->n_types; type++) {
            const float weight = sign * prior->trust[type] * guess[N_PLACES + type];
            row[0] -= weight;
            for (enum place place = 0; place < N_PLACES; place++)
                row[chain_column(type, place)] += weight * guess[place];
        }
    }
}

double prior_sum(const struct prior *prior, const float *guesses, struct span span)
{
    double sum = 0;
    for (size_t type = 0; type < prior->n_types; type++)
        for (size_t word = span.first; prior->types[type] == span.type && word < span.end; word++)
            sum += prior->trust[type] * guesses[word * guess_width(prior) + N_PLACES + type];
    return sum;
}
