/* From texts to entities. A raw text is cut into words and then into passages, which are encoded
 * and scored a lot at a time. So only its words and its entities are ever held whole.
 *
 * On a GPU a lot's states never leave it, and the host cuts the next lot and decodes the one before
 * while it works. */
#include "bert/memo.h"
#include "data/passages.h"
#include "engine/finder.h"

#include <stdlib.h>

/* A word of many bytes may be many tokens, so it takes more of a lot. */
#define BYTES_PER_WORD 16

struct origin {
    struct tagging *tagging; /* of the whole text */
    struct passage passage;
};

/* Passages that are scored together, with those of their texts' words that each holds. */
struct lot {
    struct LIST(struct sentence) sentences;
    struct LIST(struct origin) origins;
    size_t size; /* in words */

    struct scoring scoring; /* once it has started */
    struct resident_states states;
    struct arena arena;
};

struct pipeline {
    const struct finder *finder;
    struct encoder *encoder;
    struct lot *filling, *running;
};

/* The states are resident, or else in the arena. */
static bool encode(struct texts *texts, const struct finder_plan *plan, struct encoder *encoder,
                   struct resident_states *resident, struct arena *arena, struct error *err)
{
    const size_t count = texts->count;
    struct encoding *encodings = arena_alloc(arena, count, sizeof *encodings, err);
    for (size_t i = 0; i < count && !err->failed; i++)
        tokenizer_sentence(&plan->model->tokenizer, &encodings[i].tokens, &texts->sentences[i],
                           arena, err);
    texts->encodings = encodings;
    return !err->failed &&
           (resident        ? encoder_start(encoder, encodings, count, resident, err)
            : encoder->memo ? memo_encode(encoder->memo, encoder, encodings, count, err)
                            : encoder_run(encoder, encodings, count, arena, err)) &&
           encodings_match(encodings, plan->gazetteer, texts->sentences, count, arena, err);
}

bool texts_encode(struct texts *texts, const struct finder_plan *plan, struct encoder *encoder,
                  struct arena *arena, struct error *err)
{
    return encode(texts, plan, encoder, NULL, arena, err);
}

static struct span in_text(struct span span, struct passage passage)
{
    span.first += passage.first;
    span.end += passage.first;
    return span;
}

/* Where windows overlap, an entity stands if it touches the window's own words, and no entity of
 * the window before. */
static bool keep_entities(struct tagging *whole, const struct tagging *part, struct passage passage,
                          struct error *err)
{
    const size_t count = whole->found.count;
    const size_t taken = count > 0 ? whole->found.items[count - 1].end : 0;
    for (size_t i = 0; i < part->found.count; i++) {
        const struct span span = in_text(part->found.items[i], passage);
        if (span.first < taken || span.end <= passage.own_first || span.first >= passage.own_end)
            continue;
        if (!list_push(&whole->found, span, err) ||
            (part->reasons.count > 0 && !list_push(&whole->reasons, part->reasons.items[i], err)))
            return false;
    }
    return true;
}

static bool keep_passage(struct origin origin, const struct tagging *part, struct error *err)
{
    const struct passage passage = origin.passage;
    struct tagging *whole = origin.tagging;
    whole->doubt += part->doubt * (double)(passage.own_end - passage.own_first) /
                    (double)(passage.end - passage.first);
    for (size_t i = 0; i < part->matches.count; i++) {
        const struct span match = in_text(part->matches.items[i], passage);
        if (match.first >= passage.own_first && match.first < passage.own_end &&
            !list_push(&whole->matches, match, err))
            return false;
    }
    for (size_t word = passage.own_first; part->gate.count > 0 && word < passage.own_end; word++)
        if (!list_push(&whole->gate, part->gate.items[word - passage.first], err))
            return false;
    return keep_entities(whole, part, passage, err);
}

/* A memo keeps its states on the host, and explanations read them there. */
static bool overlaps(const struct pipeline *p)
{
    const struct scorer *scorer = &p->finder->scorer;
    return !scorer->dev->is_host && !p->encoder->memo && !scorer->settings.explain;
}

static void start_lot(const struct pipeline *p, struct lot *lot, struct error *err)
{
    const struct scorer *scorer = &p->finder->scorer;
    struct texts texts = { lot->sentences.items, lot->sentences.count, NULL };
    struct tagging *parts = arena_alloc(&lot->arena, texts.count, sizeof *parts, err);
    if (!parts || !encode(&texts, &p->finder->plan, p->encoder, overlaps(p) ? &lot->states : NULL,
                          &lot->arena, err))
        return;
    lot->scoring = (struct scoring){ scorer, parts, texts.encodings, .count = texts.count };
    if (overlaps(p))
        scoring_start(&lot->scoring, err);
    else
        scorer_tag(scorer, parts, texts.encodings, texts.count, err);
}

/* Leaves it empty, even after a failure. */
static void finish_lot(struct lot *lot, struct error *err)
{
    struct scoring *scoring = &lot->scoring;
    resident_states_check(&lot->states, err);
    scoring_finish(scoring, err);
    for (size_t i = 0; i < scoring->count && !err->failed; i++)
        keep_passage(lot->origins.items[i], &scoring->taggings[i], err);
    taggings_free(scoring->taggings, scoring->count);
    resident_states_free(&lot->states);
    arena_free(&lot->arena);
    free(lot->sentences.items);
    free(lot->origins.items);
    *lot = (struct lot){ 0 };
}

/* Starts the lot that was being filled, and leaves an empty one in its place. */
static bool pass_on(struct pipeline *p, struct error *err)
{
    struct lot *full = p->filling;
    start_lot(p, full, err);
    finish_lot(p->running, err);
    if (!overlaps(p))
        finish_lot(full, err);
    p->filling = p->running;
    p->running = full;
    return !err->failed;
}

static bool add_passage(struct lot *lot, const char *text, struct origin origin, struct error *err)
{
    const struct passage passage = origin.passage;
    const struct sentence sentence = { text, origin.tagging->words.items + passage.first,
                                       .n_words = passage.end - passage.first };
    lot->size += 2;
    for (size_t i = 0; i < sentence.n_words; i++)
        lot->size += 1 + (sentence.words[i].end - sentence.words[i].start) / BYTES_PER_WORD;
    return list_push(&lot->sentences, sentence, err) && list_push(&lot->origins, origin, err);
}

static bool copy_words(struct word_list *words, const struct sentence *text, struct error *err)
{
    if (!list_reserve(words, text->n_words, err))
        return false;
    for (; words->count < text->n_words; words->count++)
        words->items[words->count] = text->words[words->count];
    return true;
}

/* Given words are one passage, however many they are. */
static bool next_passage(struct origin *at, const struct sentence *text, const struct cuts *cuts)
{
    const struct word_list *words = &at->tagging->words;
    if (text->is_raw)
        return passage_next(&at->passage, text->text, words, cuts);
    const bool is_first = at->passage.end < words->count;
    at->passage = (struct passage){ .end = words->count, .own_end = words->count };
    return is_first;
}

static void tag_in_lots(struct pipeline *p, struct tagging *taggings, struct texts texts,
                        struct progress progress, struct error *err)
{
    const struct cutter cutter = finder_cutter(p->finder);
    const size_t enough = encoder_lot_words(p->encoder);
    for (size_t i = 0; i < texts.count && !err->failed; i++) {
        const struct sentence *text = &texts.sentences[i];
        struct word_list *words = &taggings[i].words;
        if (text->is_raw)
            cutter_split(cutter, words, text->text, err);
        else
            copy_words(words, text, err);
        for (struct origin at = { .tagging = &taggings[i] };
             p->finder->scorer.method && !err->failed && next_passage(&at, text, cutter.cuts);) {
            const double done = (double)i + (double)at.passage.own_first / (double)words->count;
            if (p->filling->size >= enough && pass_on(p, err))
                progress_report(progress, "tagging", done, (double)texts.count, err);
            add_passage(p->filling, text->text, at, err);
        }
    }
    if (!err->failed && p->filling->sentences.count > 0)
        pass_on(p, err);
}

bool finder_tag(const struct finder *finder, struct encoder *encoder, struct tagging *taggings,
                struct texts texts, struct progress progress, struct error *err)
{
    if (texts.encodings) {
        for (size_t i = 0; i < texts.count && !err->failed; i++)
            copy_words(&taggings[i].words, &texts.sentences[i], err);
        return !err->failed &&
               (!finder->scorer.method ||
                scorer_tag(&finder->scorer, taggings, texts.encodings, texts.count, err));
    }
    struct lot lots[2] = { 0 };
    tag_in_lots(&(struct pipeline){ finder, encoder, &lots[0], &lots[1] }, taggings, texts,
                progress, err);
    finish_lot(&lots[0], err);
    finish_lot(&lots[1], err);
    const double all = (double)texts.count;
    return !err->failed &&
           (texts.count == 0 || progress_report(progress, "tagging", all, all, err));
}
