#include "infer/fit/relabel.h"

#include "base/random.h"
#include "infer/fit/chain.h"

#include <math.h>
#include <stdlib.h>

#define ROUNDS 3
#define RIDGE 0.05f
#define MOST_OUTSIDE_COST 0.3

/* How far a word's tag is trusted. A mark has 1. */
#define ESTIMATED 0.25f
#define UNTUNED_ESTIMATED 0.1f
#define BESIDE_A_MARK 0.1f /* at first: the mark would have taken it in, so it is likely O */
#define UNMARKED 0.1f      /* at first, over the number of types: more types hide more entities */
#define LIKE_A_MARK 1e-4f  /* at first: the same words are marked elsewhere */

struct hash_list LIST(uint64_t);

static int compare_hashes(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Of the pieces, so that an uncased encoder folds case here too. */
static uint64_t hash_word(uint64_t hash, const struct tokens *tokens, size_t word)
{
    const struct range pieces = tokens->words[word];
    return hash_bytes(hash, tokens->ids + pieces.first,
                      (pieces.end - pieces.first) * sizeof *tokens->ids);
}

/* A sorted hash of each marked mention. Returns the most words that one has. */
static size_t hash_mentions(struct hash_list *hashes, struct marked_words marked, struct error *err)
{
    size_t longest = 0, length = 0;
    uint64_t hash = 0;
    const uint32_t *column = marked.columns;
    for (const struct encoding *s = marked.sentences; s < marked.sentences + marked.n_sentences;
         s++)
        for (size_t word = 0; word < s->tokens.n_words; word++, column++) {
            if (*column == 0)
                continue;
            hash = hash_word(hash, &s->tokens, word);
            longest = max_size(longest, ++length);
            if (chain_closes(*column) && list_push(hashes, hash, err))
                hash = length = 0;
        }
    if (hashes->count > 1)
        qsort(hashes->items, hashes->count, sizeof *hashes->items, compare_hashes);
    return longest;
}

static bool set_first_weights(float *weights, struct marked_words marked, struct error *err)
{
    struct hash_list hashes = { 0 };
    const size_t longest = min_size(hash_mentions(&hashes, marked, err), RIDGE_BLOCK_LIMIT);
    const uint32_t *columns = marked.columns;
    for (size_t s = 0; s < marked.n_sentences && hashes.count > 0; s++) {
        const struct tokens *tokens = &marked.sentences[s].tokens;
        const size_t n = tokens->n_words;
        for (size_t i = 0; i < n; i++) {
            const bool beside = (i > 0 && columns[i - 1]) || (i + 1 < n && columns[i + 1]);
            weights[i] = columns[i] ? 1.0f
                         : beside   ? BESIDE_A_MARK
                                    : UNMARKED / (float)marked.n_types;
        }
        for (size_t first = 0; first < n; first++) {
            uint64_t hash = 0;
            for (size_t last = first; last < min_size(n, first + longest) && !columns[last];
                 last++) {
                hash = hash_word(hash, tokens, last);
                if (bsearch(&hash, hashes.items, hashes.count, sizeof hash, compare_hashes))
                    for (size_t i = first; i <= last; i++)
                        weights[i] = LIKE_A_MARK;
            }
        }
        weights += n;
        columns += n;
    }
    free(hashes.items);
    return !err->failed;
}

/* Scores are shrunk towards O while marks are few, and towards entities once the marks, which weigh
 * most, are many. Any fixed cost of O would therefore relabel ever more plain words as entities.
 * This one holds the left-out marks at a set lead over O, which is less as marks are added. */
static double outside_cost(const float *scores, struct marked_words marked, size_t n_words)
{
    const size_t n_columns = chain_columns(marked.n_types);
    double lead = 0, n_marked = 0, n_marks = 0;
    for (size_t word = 0; word < n_words; word++, scores += n_columns) {
        if (marked.columns[word] == 0)
            continue;
        for (enum place place = 0; place < N_PLACES; place++)
            lead += scores[chain_column(chain_type_of(marked.columns[word]), place)];
        lead -= scores[0];
        n_marked++;
        n_marks += chain_closes(marked.columns[word]);
    }
    if (n_marks == 0)
        return 0;
    const double wanted = 0.35 + 1.7 / sqrt(n_marks / (double)marked.n_types);
    return fmin(wanted - lead / n_marked, MOST_OUTSIDE_COST);
}

/* From left-out scores to the probability of each tag, with the marks held fixed. */
static void estimate_tags(float *scores, struct chain chain, struct marked_words marked)
{
    const size_t n_columns = chain_columns(marked.n_types);
    for (size_t s = 0, at = 0; s < marked.n_sentences; s++, at += chain.n_words) {
        chain.n_words = marked.sentences[s].tokens.n_words;
        for (size_t word = at; word < at + chain.n_words; word++)
            chain_share_evidence(scores + word * n_columns, marked.n_types);
        chain_solve(&chain, scores + at * n_columns, marked.columns + at);
        for (size_t i = at * n_columns; i < (at + chain.n_words) * n_columns; i++)
            scores[i] = scores[i] < 1e-6f ? 0 : scores[i]; /* or they end as slow denormals */
    }
}

bool relabel(struct ridge *ridge, float *targets, float *precisions, struct marked_words marked,
             struct error *err)
{
    const size_t n = ridge->words.count;
    size_t longest = 0;
    for (size_t s = 0; s < marked.n_sentences; s++)
        longest = max_size(longest, marked.sentences[s].tokens.n_words);
    struct arena arena = { 0 };

    struct chain chain = {
        .rules = { marked.n_types, .sharpness = 20, .entity_cost = CHAIN_ENTITY_COST,
                   .repeat_cost = CHAIN_REPEAT_COST },
        .weights =
            arena_alloc(&arena, longest * chain_columns(marked.n_types), sizeof(double), err),
    };
    bool ok = !err->failed && set_first_weights(precisions, marked, err);

    for (size_t i = 0; ok && i < n; i++)
        precisions[i] /= RIDGE;
    ridge_weigh(ridge, precisions);
    ok = ok && ridge_solve(ridge, targets, err);
    for (size_t round = 0; ok && round < ROUNDS; round++) {
        if (!ridge_leave_out_sentences(ridge, targets, marked.sentences, marked.n_sentences, err))
            break;
        prior_add(targets, 1, marked.prior, marked.prior->guesses, 0, n);
        chain.rules.outside_cost =
            marked.no_tuning ? MOST_OUTSIDE_COST : outside_cost(targets, marked, n);
        estimate_tags(targets, chain, marked);
        prior_add(targets, -1, marked.prior, marked.prior->guesses, 0, n);
        if (round == 0) { /* the weights change only once */
            const float estimated = marked.no_tuning ? UNTUNED_ESTIMATED : ESTIMATED;
            for (size_t i = 0; i < n; i++)
                precisions[i] = (marked.columns[i] ? 1.0f : estimated) / RIDGE;
            ridge_weigh(ridge, precisions);
        }
        ok = ridge_solve(ridge, targets, err);
    }
    arena_free(&arena);
    return !err->failed;
}
