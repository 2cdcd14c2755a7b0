#include "engine/advice.h"

#include "base/text.h"
#include "data/words.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLED_WORDS ((size_t)256) /* of each result */
#define FEWEST_UNKNOWN 6            /* letters */
/* Fewer entities than one in this many words are next to nothing. News has one in ten. */
#define WORDS_PER_ENTITY 500
#define FAIR_WORDS 200

void advise(struct adviser adviser, const char *format, ...)
{
    char message[ERROR_SIZE];
    va_list args;
    va_start(args, format);
    error_compose(message, adviser.for_library, NULL, format, args);
    va_end(args);
    if (adviser.warn)
        adviser.warn(adviser.context, message);
}

static bool has_word_outside_marks(const struct sentence *example)
{
    for (size_t word = 0, next = 0; word < example->n_words; word++) {
        next += next < example->n_spans && example->spans[next].end == word;
        if ((next == example->n_spans || word < example->spans[next].first) &&
            word_shape(example->text, example->words[word]) != SHAPE_NO_LETTER)
            return true;
    }
    return false;
}

void advise_on_examples(const struct corpus *examples, struct adviser adviser)
{
    for (size_t i = 0; i < examples->count; i++)
        if (has_word_outside_marks(&examples->items[i]))
            return;
    if (examples->count > 0)
        advise(adviser,
               "the examples have no word outside a mark, so whole sentences may become entities; "
               "mark each name in a sentence like those of your text, and give lists of names to "
               "--gazetteer");
}

void advise_on_rules(const struct rules *rules, const struct names *types, struct adviser adviser)
{
    for (size_t i = 0; i < rules->list.count; i++) {
        const struct rule *rule = &rules->list.items[i];
        if (!rule->type || names_find(types, rule->type, strlen(rule->type)) != NOT_FOUND)
            continue;
        const char *twin = names_find_miscased(types, rule->type);
        if (twin)
            advise(adviser,
                   "%s:%zu: the type '%s' is not '%s', since letter case counts; write it as that",
                   rule->file, rule->line, rule->type, twin);
        else if (!rule->always &&
                 names_find(&rules->types, rule->type, strlen(rule->type)) == NOT_FOUND)
            advise(adviser,
                   "%s:%zu: there is no type '%s', so this rule drops nothing; give * or one of %s",
                   rule->file, rule->line, rule->type,
                   names_join((char[NAMES_JOINED_SIZE]){ 0 }, types));
    }
}

/* Letters and not tokens are counted, since a whole phrase of Thai may be one unknown token. */
static bool sample_word(struct watch *watch, const char *text, struct word word,
                        struct piece_list *pieces, struct error *err)
{
    const struct tokenizer *tokenizer = &watch->engine->model.tokenizer;
    const enum word_shape shape = word_shape(text, word);
    pieces->count = 0;
    if (shape == SHAPE_NO_LETTER || shape == SHAPE_HAS_DIGIT)
        return true;
    if (!tokenizer_split_words(tokenizer, pieces, text, word.start, word.end, err))
        return false;
    for (size_t i = 0; i < pieces->count; i++) {
        const struct piece piece = pieces->items[i];
        const size_t n_letters =
            text_count_code_points(text + piece.start, piece.end - piece.start);
        watch->n_letters += n_letters;
        watch->n_unknown += piece.id == tokenizer->special.unknown ? n_letters : 0;
    }
    return true;
}

bool watch_result(struct watch *watch, const exner_result *result, const struct sentence *texts,
                  struct error *err)
{
    struct piece_list pieces = { 0 };
    size_t n_sampled = 0;
    for (size_t i = 0; i < result->count; i++) {
        const struct word_list *words = &result->texts[i].words;
        watch->n_words += words->count;
        watch->n_entities += result->texts[i].entities.count;
        for (size_t w = 0; w < words->count && n_sampled < SAMPLED_WORDS && !err->failed;
             w++, n_sampled++)
            sample_word(watch, texts[i].text, words->items[w], &pieces, err);
    }
    free(pieces.items);
    if (!watch->has_warned && watch->n_unknown >= FEWEST_UNKNOWN &&
        (watch->has_warned = 3 * watch->n_unknown > watch->n_letters))
        advise(watch->adviser,
               "%zu%% of the text's letters lie in tokens that are unknown to %s, so it will find "
               "little; give a model for this language, such as --model=%s",
               100 * watch->n_unknown / watch->n_letters, watch->engine->model.name,
               MULTILINGUAL_MODEL);
    return !err->failed;
}

void watch_end(const struct watch *watch)
{
    if (!watch->has_warned && watch->n_words >= FAIR_WORDS &&
        watch->n_entities * WORDS_PER_ENTITY < watch->n_words)
        advise(watch->adviser,
               "%zu %s found in %zu words; if there are more, %s, or give a lower --threshold",
               watch->n_entities, watch->n_entities == 1 ? "entity was" : "entities were",
               watch->n_words,
               engine_takes_examples(watch->engine) ? "add examples that are like this text, name "
                                                      "the types in plain words (person, not PER)"
                                                    : "train on text that is like this");
}
