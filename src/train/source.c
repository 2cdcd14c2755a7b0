#include "train/source.h"

#include "base/random.h"
#include "data/cuts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* [CLS], [SEP] and the two markers must fit beside the pieces. */
#define EXTRA_TOKENS 4

struct loader {
    struct source *source;
    const struct tokenizer *tokenizer;
    size_t limit; /* pieces */
    struct arena scratch;
};

static bool add_sentence(struct loader *loader, const struct sentence *sentence, struct error *err)
{
    struct source *source = loader->source;
    struct tokens tokens;
    return tokenizer_sentence(loader->tokenizer, &tokens, sentence, &source->arena, err) &&
           list_push(&source->tokens, tokens, err) &&
           (sentence->n_spans > 0 || list_push(&source->empty, source->corpus.count, err)) &&
           corpus_add(&source->corpus, sentence, err);
}

/* Words [first, end) with spans [first_span, end_span), as a sentence of their own. */
static bool add_part(struct loader *loader, const struct sentence *whole, size_t first, size_t end,
                     size_t first_span, size_t end_span, struct error *err)
{
    struct sentence part = *whole;
    const size_t start = whole->words[first].start;
    part.n_words = end - first;
    part.n_spans = end_span - first_span;
    struct arena *scratch = &loader->scratch;
    struct word *words =
        arena_copy(scratch, whole->words + first, part.n_words, sizeof *words, err);
    struct span *spans =
        arena_copy(scratch, whole->spans + first_span, part.n_spans, sizeof *spans, err);
    part.text = arena_string(scratch, whole->text + start, whole->words[end - 1].end - start, err);
    if (err->failed)
        return false;
    for (size_t i = 0; i < part.n_words; i++)
        words[i] = (struct word){ words[i].start - start, words[i].end - start };
    for (size_t i = 0; i < part.n_spans; i++) {
        spans[i].first -= first;
        spans[i].end -= first;
    }
    part.words = words;
    part.spans = spans;
    return add_sentence(loader, &part, err);
}

/* Cuts between words, never inside a mention. A word or mention that alone passes the limit is
 * skipped, and counted. */
static bool add_in_parts(struct loader *loader, const struct sentence *sentence,
                         const struct tokens *tokens, struct error *err)
{
    size_t end = 0, end_span = 0;
    while (end < sentence->n_words && !err->failed) {
        const size_t first = end, first_span = end_span;
        bool fits = true;
        while (fits && end < sentence->n_words) {
            const bool opens =
                end_span < sentence->n_spans && sentence->spans[end_span].first == end;
            const size_t next = opens ? sentence->spans[end_span].end : end + 1;
            fits = tokens->words[next - 1].end - tokens->words[first].first <= loader->limit;
            if (!fits && end > first) {
                fits = true;
                break;
            }
            end = next;
            end_span += opens;
        }
        if (fits)
            add_part(loader, sentence, first, end, first_span, end_span, err);
        else
            loader->source->n_skipped++;
    }
    return !err->failed;
}

static bool add_corpus(struct loader *loader, const struct corpus *corpus, bool split,
                       struct error *err)
{
    struct source *source = loader->source;
    source->n_read = corpus->count;
    for (size_t i = 0; i < corpus->count && !err->failed; i++) {
        const struct sentence *sentence = &corpus->items[i];
        struct tokens tokens;
        if (!tokenizer_sentence(loader->tokenizer, &tokens, sentence, &loader->scratch, err))
            break;
        if (tokens.n_ids - 2 <= loader->limit)
            add_sentence(loader, sentence, err);
        else if (split)
            source->n_split += add_in_parts(loader, sentence, &tokens, err);
        else
            source->n_skipped++;
        arena_free(&loader->scratch);
    }
    arena_free(&loader->scratch);
    return !err->failed;
}

/* A type needs a sentence for each support, and one more for a query. */
static bool find_usable_types(struct source *source, const struct train_settings *settings,
                              struct error *err)
{
    const struct mention_index *index = &source->mentions;
    for (size_t type = 0; type < index->n_types; type++) {
        const size_t first = index->starts[type], end = index->starts[type + 1];
        size_t n_sentences = 0;
        for (size_t i = first; i < end; i++)
            n_sentences += i == first || index->items[i].sentence != index->items[i - 1].sentence;
        if (end - first >= settings->min_mentions && n_sentences > settings->supports &&
            !list_push(&source->usable_types, type, err))
            return false;
    }
    return true;
}

static bool check_usable_types(const struct source *source, const struct train_settings *settings,
                               struct error *err)
{
    return source->usable_types.count > 0 ||
           error_set(err, ERROR_INPUT,
                     "%s: no type has %zu mentions in %zu sentences (%zu were skipped as too "
                     "long); add data, lower --supports or --min-mentions, or raise --max-length",
                     source->path, max_size(settings->min_mentions, settings->supports + 1),
                     settings->supports + 1, source->n_skipped);
}

/* By the pieces of the word before, so that an uncased encoder folds case here too. */
static size_t type_in_context(struct source *derived, struct span span, const struct tokens *tokens,
                              struct error *err)
{
    const struct range before = span.first > 0 ? tokens->words[span.first - 1] : range_at(0);
    char name[40];
    const int length = snprintf(
        name, sizeof name, "%zu %" PRIx64, span.type,
        hash_bytes(0, tokens->ids + before.first, range_size(before) * sizeof *tokens->ids));
    const size_t type = names_intern(&derived->types, name, (size_t)length, err);
    return type != derived->kinds.count || list_push(&derived->kinds, span.type, err) ? type
                                                                                      : NOT_FOUND;
}

/* A context teaches nothing unless its kind has another to be told from. */
static bool drop_lone_contexts(struct source *derived, size_t n_kinds, struct error *err)
{
    struct size_list *usable = &derived->usable_types;
    size_t *counts = arena_alloc(&derived->arena, n_kinds, sizeof *counts, err), kept = 0;
    for (size_t i = 0; counts && i < usable->count; i++)
        counts[derived->kinds.items[usable->items[i]]]++;
    for (size_t i = 0; counts && i < usable->count; i++)
        if (counts[derived->kinds.items[usable->items[i]]] > 1)
            usable->items[kept++] = usable->items[i];
    usable->count = kept;
    return kept > 0 || error_set(err, ERROR_INPUT,
                                 "%s: no type has enough mentions after each of two words; lower "
                                 "--min-mentions or --supports, or give --context-share=0",
                                 derived->path);
}

static bool derive_contexts(struct source *source, const struct train_settings *settings,
                            struct error *err)
{
    struct source *derived = source->by_context =
        arena_alloc(&source->arena, 1, sizeof *derived, err);
    for (size_t i = 0; i < source->corpus.count && !err->failed; i++) {
        struct sentence sentence = source->corpus.items[i];

        struct span *spans =
            arena_copy(&derived->arena, sentence.spans, sentence.n_spans, sizeof *spans, err);
        for (size_t s = 0; spans && s < sentence.n_spans; s++)
            spans[s].type = type_in_context(derived, spans[s], &source->tokens.items[i], err);
        sentence.spans = spans;
        if ((sentence.n_spans == 0 && !list_push(&derived->empty, i, err)) ||
            !list_push(&derived->corpus, sentence, err) ||
            !list_push(&derived->tokens, source->tokens.items[i], err))
            break;
    }
    if (err->failed)
        return false;
    derived->path = source->path;
    return mention_index_build(&derived->mentions, &derived->corpus, derived->types.count,
                               &derived->arena, err) &&
           find_usable_types(derived, settings, err) &&
           drop_lone_contexts(derived, source->types.count, err);
}

static bool ready_for_episodes(struct source *source, const struct train_settings *settings,
                               struct error *err)
{
    return find_usable_types(source, settings, err) && check_usable_types(source, settings, err) &&
           (settings->context_share == 0 || derive_contexts(source, settings, err));
}

/* A random share of the sentences, in their order. A larger share holds a smaller one. */
static bool take_share(struct corpus *share, const struct corpus *whole,
                       const struct train_settings *settings, struct error *err)
{
    const size_t wanted = (size_t)round(settings->train_share * (double)whole->count);
    size_t *order = arena_alloc(&share->arena, whole->count, sizeof *order, err);
    bool *kept = arena_alloc(&share->arena, whole->count, sizeof *kept, err);
    if (err->failed || !list_reserve(share, wanted, err))
        return false;
    struct rng rng = rng_stream(settings->seed, RNG_SHARE, 0);
    rng_order(&rng, order, whole->count, wanted);
    for (size_t i = 0; i < wanted; i++)
        kept[order[i]] = true;
    for (size_t i = 0; share->count < wanted; i++)
        if (kept[i])
            share->items[share->count++] = whole->items[i];
    return true;
}

static bool check_mentions(const struct source *source, struct error *err)
{
    return corpus_count_spans(&source->corpus) > 0 ||
           error_set(err, ERROR_INPUT,
                     "%s: no mention is left to train on (%zu sentences were taken, and %zu "
                     "skipped as too long); raise --train-share or --max-length",
                     source->path, source->n_read, source->n_skipped);
}

bool source_load(struct source *source, const struct named_data *data, const struct model *model,
                 const struct train_settings *settings, struct error *err)
{
    *source = (struct source){ .path = data->name, .n_files = data->n_files };
    struct loader loader = {
        .source = source,
        .tokenizer = &model->tokenizer,
        .limit = min_size(settings->max_length, bert_window(&model->config) - EXTRA_TOKENS),
    };
    const struct corpus *whole = &data->dataset.corpus;
    struct corpus corpus = { 0 }; /* the same sentences, to be thinned */
    /* `fit` would score a left-out sentence from its twin. */
    const bool ok =
        names_copy(&source->types, &data->dataset.types, err) &&
        digests_add_corpus(&source->digests, "train", whole, &source->types, err) &&
        take_share(&corpus, whole, settings, err) && corpus_recut(&corpus, err) &&
        (!objectives[settings->objective].solves || corpus_drop_duplicates(&corpus, err)) &&
        add_corpus(&loader, &corpus, settings->long_sentences == LONG_SPLIT, err) &&
        mention_index_build(&source->mentions, &source->corpus, source->types.count, &source->arena,
                            err) &&
        (is_supervised(settings) ? check_mentions(source, err)
                                 : ready_for_episodes(source, settings, err));
    corpus_free(&corpus);
    return ok;
}

static void free_own(struct source *source)
{
    corpus_free(&source->corpus);
    names_free(&source->types);
    free(source->tokens.items);
    free(source->usable_types.items);
    free(source->empty.items);
    free(source->digests.items);
    free(source->kinds.items);
    arena_free(&source->arena);
}

void source_free(struct source *source)
{
    if (source->by_context)
        free_own(source->by_context);
    free_own(source);
}
