#include "train/episode_words.h"

#include "data/tags.h"

bool episode_words_init(struct episode_words *words, struct objective *objective, struct error *err)
{
    const struct episode_limits limits = objective->limits;
    const size_t n = limits.words;
    struct arena *arena = objective->arena;
    struct device_arena *memory = objective->memory;
    objective->words = words;
    words->host_pieces = arena_alloc(arena, n, sizeof *words->pieces, err);
    words->pieces = device_alloc(memory, n, sizeof *words->pieces, err);
    words->host_tags = arena_alloc(arena, n, sizeof *words->tags, err);
    words->tags = device_alloc(memory, n, sizeof *words->tags, err);
    words->host_shapes = arena_alloc(arena, n, sizeof *words->shapes, err);
    words->shapes = device_alloc(memory, n, sizeof *words->shapes, err);
    words->types = arena_alloc(arena, limits.types, sizeof *words->types, err);
    words->host_sentences = arena_alloc(arena, limits.sentences, sizeof *words->sentences, err);
    words->sentences = device_alloc(memory, limits.sentences, sizeof *words->sentences, err);
    return !err->failed;
}

void episode_words_prepare(struct episode_words *words, struct objective *objective,
                           const struct episode *episode, enum word_view view)
{
    const bool whole = view == EVERY_PIECE_AND_TYPE;
    uint32_t n = 0;
    words->n_types = whole ? 0 : episode->n_ways;
    for (size_t i = 0; i < episode_size(episode); i++) {
        const size_t index = episode_sentence(episode, i);
        const struct sentence *sentence = &episode->source->corpus.items[index];
        const struct tokens *tokens = &episode->source->tokens.items[index];
        const struct range *pieces = tokens->words;
        const uint32_t row = objective_add_sentence(objective, episode, i), first = n;
        for (size_t word = 0; word < sentence->n_words; word++, n++) {
            const uint32_t end = whole ? pieces[word].end : pieces[word].first + 1;
            words->host_pieces[n] = (struct range){ row + pieces[word].first, row + end };
            words->host_tags[n] = TAG_OUTSIDE;
            words->host_shapes[n] = tokens->shapes[word];
        }
        for (size_t s = 0; s < sentence->n_spans; s++) {
            struct span span = sentence->spans[s];
            span.type = whole ? number_in_order(words->types, &words->n_types, span.type)
                              : episode_way(episode, span.type);
            if (span.type != NOT_FOUND)
                tags_mark(words->host_tags + first, span);
        }
        words->host_sentences[i] = (struct range){ first, n };
    }
    words->n_queries = words->host_sentences[episode->n_queries].first;
    words->n_supports = n - words->n_queries;

    const struct device *dev = objective->dev;
    dev->upload(dev, words->pieces, words->host_pieces, n * sizeof *words->pieces);
    dev->upload(dev, words->tags, words->host_tags, n * sizeof *words->tags);
    dev->upload(dev, words->shapes, words->host_shapes, n * sizeof *words->shapes);
    dev->upload(dev, words->sentences, words->host_sentences,
                episode_size(episode) * sizeof *words->sentences);
}
