/* exner_tag(), and the result that it gives. */
#include "api/library.h"
#include "base/text.h"
#include "data/words.h"

#include <stdlib.h>
#include <string.h>

static bool cut_into_words(struct sentence *sentence, const char *text, struct word_list *words,
                           struct arena *arena, struct error *err)
{
    if (!text)
        return error_set(err, ERROR_INPUT, "NULL; give a string");
    const size_t length = strnlen(text, TEXT_LIMIT + 1);
    if (length > TEXT_LIMIT)
        return error_set(err, ERROR_INPUT, "longer than 1 MiB; split it into several texts");
    const size_t valid = text_valid_length(text, length);
    if (valid < length)
        return error_set(err, ERROR_INPUT, "not UTF-8 at byte %zu; convert it first", valid);
    words->count = 0;
    words_split(words, text, 0, length, err);
    *sentence = (struct sentence){
        .text = text,
        .words = arena_copy(arena, words->items, words->count, sizeof *words->items, err),
        .n_words = words->count,
    };
    return !err->failed;
}

exner_result *exner_tag(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                        exner_error *error)
{
    struct error err = { 0 };
    struct arena arena = { 0 };
    struct word_list words = { 0 };
    struct sentence *sentences = arena_alloc(&arena, n_texts, sizeof *sentences, &err);
    for (size_t i = 0; i < n_texts && !err.failed; i++)
        if (!cut_into_words(&sentences[i], texts[i], &words, &arena, &err))
            error_prefix(&err, "texts[%zu]", i);
    exner_result *result = err.failed ? NULL : tagger_tag(tagger->tagger, sentences, n_texts, &err);
    free(words.items);
    arena_free(&arena);
    library_report(error, &err);
    return result;
}

void exner_result_free(exner_result *result)
{
    result_free(result);
}

const exner_entity *exner_entity_at(const exner_result *result, size_t text, size_t i)
{
    return text < result->count && i < result->taggings[text].found.count
               ? &result->entities[text][i].entity
               : NULL;
}

const exner_entity *exner_match_at(const exner_result *result, size_t text, size_t i)
{
    return text < result->count && i < result->taggings[text].matches.count
               ? &result->matches[text][i].entity
               : NULL;
}

const exner_contribution *exner_contribution_at(const exner_entity *entity, size_t i)
{
    const struct shown_entity *shown = (const struct shown_entity *)entity;
    return i < shown->n_contributions ? &shown->contributions[i] : NULL;
}
