#include "engine/result.h"

#include <string.h>

static struct shown_entity *show(const struct span_list *spans, const struct names *types,
                                 const struct tagging *tagging, struct arena *arena,
                                 struct error *err)
{
    const struct word *words = tagging->words.items;
    const struct float_list *gate = &tagging->gate;
    struct shown_entity *shown = arena_alloc(arena, spans->count, sizeof *shown, err);
    for (size_t i = 0; shown && i < spans->count; i++) {
        const struct span span = spans->items[i];
        double weight = gate->count > 0 ? 0 : -1;
        for (size_t word = span.first; gate->count > 0 && word < span.end; word++)
            weight += gate->items[word] / (double)(span.end - span.first);
        shown[i].entity = (exner_entity){ words[span.first].start, words[span.end - 1].end,
                                          types->items[span.type], span.score, weight };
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

static void show_sentence(exner_result *result, size_t i, const struct selection *examples,
                          struct error *err)
{
    const struct tagging *tagging = &result->taggings[i];
    struct arena *arena = &result->arena;
    result->entities[i] = show(&tagging->found, &result->types, tagging, arena, err);
    result->matches[i] = show(&tagging->matches, &result->gazetteer_types, tagging, arena, err);
    for (size_t e = 0; e < tagging->reasons.count && !err->failed; e++)
        show_credits(&result->entities[i][e], &tagging->reasons.items[e], examples, arena, err);
}

exner_result *result_find(const struct finder *finder, struct encoder *encoder, struct texts texts,
                          struct error *err)
{
    const size_t count = texts.count;
    struct arena arena = { 0 };
    exner_result *result = arena_alloc(&arena, 1, sizeof *result, err);
    if (!result)
        return NULL;
    *result = (exner_result){ .count = count,
                              .from_examples = finder->plan.approach.kind != SCORER_HEAD,
                              .arena = arena };
    result->taggings = arena_alloc(&result->arena, count, sizeof *result->taggings, err);
    result->entities = arena_alloc(&result->arena, count, sizeof(struct shown_entity *), err);
    result->matches = arena_alloc(&result->arena, count, sizeof(struct shown_entity *), err);
    if (!err->failed && names_copy(&result->types, finder_types(finder), err) &&
        names_copy(&result->gazetteer_types, &finder->plan.gazetteer->types, err))
        finder_tag(finder, encoder, result->taggings, texts, (struct progress){ 0 }, err);
    for (size_t i = 0; i < count && !err->failed; i++)
        show_sentence(result, i, &finder->examples, err);
    if (!err->failed)
        return result;
    result_free(result);
    return NULL;
}

void result_free(exner_result *result)
{
    if (!result)
        return;
    taggings_free(result->taggings, result->count);
    names_free(&result->types);
    names_free(&result->gazetteer_types);
    arena_free(&result->arena);
}
