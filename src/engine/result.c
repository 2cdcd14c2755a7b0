#include "engine/result.h"

#include <stdlib.h>
#include <string.h>

static struct shown_list show(const struct span_list *spans, const struct names *types,
                              const struct tagging *tagging, struct error *err)
{
    const struct word *words = tagging->words.items;
    const struct float_list *gate = &tagging->gate;
    struct shown_list shown = { 0 };
    if (!list_reserve(&shown, spans->count, err))
        return shown;
    for (size_t i = 0; i < spans->count; i++) {
        const struct span span = spans->items[i];
        double weight = gate->count > 0 ? 0 : -1;
        for (size_t word = span.first; gate->count > 0 && word < span.end; word++)
            weight += gate->items[word] / (double)(span.end - span.first);
        const exner_entity entity = { words[span.first].start, words[span.end - 1].end,
                                      types->items[span.type], span.score, weight };
        shown.items[shown.count++] = (struct shown_entity){ entity, .type = (uint32_t)span.type };
    }
    return shown;
}

static const char *copy_text(const char *text, struct arena *arena, struct error *err)
{
    return text ? arena_string(arena, text, strlen(text), err) : NULL;
}

static void show_credits(struct shown_entity *shown, const struct explanation *explanation,
                         const struct selection *examples, struct arena *arena, struct error *err)
{
    shown->name_share = explanation->name_share;
    shown->contributions =
        arena_alloc(arena, explanation->count, sizeof *shown->contributions, err);
    for (size_t i = 0; shown->contributions && i < explanation->count; i++) {
        const struct credit credit = explanation->items[i];
        const struct sentence *example = &examples->supports.sentences[credit.mark.sentence];
        const struct span mark = example->spans[credit.mark.span];
        shown->contributions[shown->n_contributions++] = (exner_contribution){
            .example = examples->examples[credit.mark.sentence]->id,
            .file = copy_text(example->file, arena, err),
            .line = example->line,
            .text = copy_text(example->text, arena, err),
            .start = example->words[mark.first].start,
            .end = example->words[mark.end - 1].end,
            .weight = credit.share,
        };
    }
}

/* Takes the tagging's words. */
static void show_text(exner_result *result, struct shown_text *text, struct tagging *tagging,
                      const struct selection *examples, struct error *err)
{
    text->entities = show(&tagging->found, &result->types, tagging, err);
    text->matches = show(&tagging->matches, &result->gazetteer_types, tagging, err);
    for (size_t e = 0; e < min_size(tagging->reasons.count, text->entities.count); e++)
        show_credits(&text->entities.items[e], &tagging->reasons.items[e], examples, &result->arena,
                     err);
    text->doubt = tagging->doubt;
    text->words = tagging->words;
    tagging->words = (struct word_list){ 0 };
}

exner_result *result_find(const struct finder *finder, struct encoder *encoder, struct texts texts,
                          struct progress progress, struct error *err)
{
    const size_t count = texts.count;
    struct arena arena = { 0 }, scratch = { 0 };
    exner_result *result = arena_alloc(&arena, 1, sizeof *result, err);
    if (!result)
        return NULL;
    *result = (exner_result){ .count = count,
                              .explained = finder->plan.settings.explain,
                              .from_examples = finder->plan.approach.kind != SCORER_HEAD,
                              .arena = arena };
    result->texts = arena_alloc(&result->arena, count, sizeof *result->texts, err);
    struct tagging *taggings = arena_alloc(&scratch, count, sizeof *taggings, err);
    if (!err->failed && names_copy(&result->types, finder_types(finder), err) &&
        names_copy(&result->gazetteer_types, &finder->plan.gazetteer->types, err))
        finder_tag(finder, encoder, taggings, texts, progress, err);
    for (size_t i = 0; i < count && !err->failed; i++)
        show_text(result, &result->texts[i], &taggings[i], &finder->examples, err);
    taggings_free(taggings, count);
    arena_free(&scratch);
    if (!err->failed)
        return result;
    result_free(result);
    return NULL;
}

void result_free(exner_result *result)
{
    if (!result)
        return;
    for (size_t i = 0; result->texts && i < result->count; i++) {
        free(result->texts[i].words.items);
        free(result->texts[i].entities.items);
        free(result->texts[i].matches.items);
        free(result->texts[i].dropped.items);
        free(result->texts[i].overruled.items);
    }
    names_free(&result->types);
    names_free(&result->gazetteer_types);
    arena_free(&result->arena);
}
