/* exner_tag() and exner_suggest(), and the result that they give. */
#include "api/library.h"
#include "base/text.h"
#include "data/documents.h"
#include "engine/shortlist.h"

#include <string.h>

static bool check_text(const char *text, struct error *err)
{
    if (!text)
        return error_set(err, ERROR_INPUT, "NULL; give a string");
    const size_t length = strnlen(text, DOCUMENT_LIMIT + 1);
    if (length > DOCUMENT_LIMIT)
        return error_set(err, ERROR_INPUT, "longer than %zu MiB; split it into several texts",
                         DOCUMENT_LIMIT >> 20);
    const size_t valid = text_valid_length(text, length);
    return valid == length ||
           error_set(err, ERROR_INPUT, "not UTF-8 at byte %zu; convert it first", valid);
}

static exner_result *tag_texts(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                               exner_progress_fn *progress, void *context, struct error *err)
{
    struct listener listener = { progress, context, .takes_warnings = true };
    const struct adviser adviser = library_adviser(&listener);
    struct arena arena = { 0 };
    struct sentence *sentences = arena_alloc(&arena, n_texts, sizeof *sentences, err);
    for (size_t i = 0; i < n_texts && !err->failed; i++)
        if (check_text(texts[i], err))
            sentences[i] = (struct sentence){ .text = texts[i], .is_raw = true };
        else
            error_prefix(err, "texts[%zu]", i);
    exner_result *result = err->failed ? NULL
                                       : tagger_tag_watched(tagger->tagger, sentences, n_texts,
                                                            library_progress(&listener), err);
    if (result && adviser.warn && !tagger_advise(tagger->tagger, result, sentences, adviser, err)) {
        result_free(result);
        result = NULL;
    }
    arena_free(&arena);
    return result;
}

exner_result *exner_tag_watched(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                                exner_progress_fn *progress, void *context, exner_error *error)
{
    struct error err = { 0 };
    exner_result *result = tag_texts(tagger, texts, n_texts, progress, context, &err);
    library_report(error, &err);
    return result;
}

exner_result *exner_tag(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                        exner_error *error)
{
    return exner_tag_watched(tagger, texts, n_texts, NULL, NULL, error);
}

static void choose(exner_result *result, struct shortlist *list, const char *const *texts,
                   struct error *err)
{
    for (size_t i = 0; i < result->count && !err->failed; i++)
        shortlist_offer(list, texts[i], &result->texts[i], i, err);
    const size_t count = result->n_suggestions = shortlist_count(list);
    result->suggestions = arena_alloc(&result->arena, count, sizeof *result->suggestions, err);
    for (size_t i = 0; result->suggestions && i < count; i++)
        result->suggestions[i] =
            (exner_suggestion){ list->best.items[i].index, list->best.items[i].worth };
}

exner_result *exner_suggest_watched(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                                    size_t count, exner_progress_fn *progress, void *context,
                                    exner_error *error)
{
    struct error err = { 0 };
    struct shortlist list = { 0 };
    exner_result *result = NULL;
    if (count > MOST_SUGGESTIONS)
        error_set(&err, ERROR_SETTING, "the count is %zu; ask for at most %d suggestions at a time",
                  count, MOST_SUGGESTIONS);
    else if (shortlist_init(&list, tagger->tagger, count, &err) &&
             (result = tag_texts(tagger, texts, n_texts, progress, context, &err)))
        choose(result, &list, texts, &err);
    shortlist_free(&list);
    if (library_report(error, &err))
        return result;
    result_free(result);
    return NULL;
}

exner_result *exner_suggest(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                            size_t count, exner_error *error)
{
    return exner_suggest_watched(tagger, texts, n_texts, count, NULL, NULL, error);
}

const exner_suggestion *exner_suggestion_at(const exner_result *result, size_t i)
{
    return i < result->n_suggestions ? &result->suggestions[i] : NULL;
}

void exner_result_free(exner_result *result)
{
    result_free(result);
}

const char *exner_type_at(const exner_result *result, size_t i)
{
    return i < result->types.count ? result->types.items[i] : NULL;
}

static const exner_entity *item_at(const struct shown_list *list, size_t i)
{
    return i < list->count ? &list->items[i].entity : NULL;
}

const exner_entity *exner_entity_at(const exner_result *result, size_t text, size_t i)
{
    return text < result->count ? item_at(&result->texts[text].entities, i) : NULL;
}

const exner_entity *exner_match_at(const exner_result *result, size_t text, size_t i)
{
    return text < result->count ? item_at(&result->texts[text].matches, i) : NULL;
}

const exner_entity *exner_dropped_at(const exner_result *result, size_t text, size_t i)
{
    return text < result->count ? item_at(&result->texts[text].dropped, i) : NULL;
}

const exner_rule *exner_rule_of(const exner_entity *entity)
{
    return ((const struct shown_entity *)entity)->rule;
}

const exner_contribution *exner_contribution_at(const exner_entity *entity, size_t i)
{
    const struct shown_entity *shown = (const struct shown_entity *)entity;
    return i < shown->n_contributions ? &shown->contributions[i] : NULL;
}

double exner_name_share(const exner_entity *entity)
{
    return ((const struct shown_entity *)entity)->name_share;
}
