/* exner_tag(), and the result that it gives. */
#include "api/library.h"
#include "base/text.h"
#include "data/words.h"

#include <stdlib.h>
#include <string.h>

static struct shown_entity *show(const struct span_list *spans, const struct names *types,
                                 const struct sentence *sentence, const struct float_list *gate,
                                 struct arena *arena, struct error *err)
{
    struct shown_entity *shown = arena_alloc(arena, spans->count, sizeof *shown, err);
    for (size_t i = 0; shown && i < spans->count; i++) {
        const struct span span = spans->items[i];
        double weight = gate->count > 0 ? 0 : -1;
        for (size_t word = span.first; gate->count > 0 && word < span.end; word++)
            weight += gate->items[word] / (double)(span.end - span.first);
        shown[i].entity =
            (exner_entity){ sentence->words[span.first].start, sentence->words[span.end - 1].end,
                            types->items[span.type], span.score, weight };
    }
    return shown;
}

static bool show_sentence(exner_result *result, size_t i, const struct sentence *sentence,
                          bool explain, struct error *err)
{
    struct tagging *tagging = &result->taggings[i];
    if (!explain)
        tagging->matches.count = 0;
    result->entities[i] =
        show(&tagging->found, &result->types, sentence, &tagging->gate, &result->arena, err);
    result->matches[i] = show(&tagging->matches, &result->gazetteer_types, sentence, &tagging->gate,
                              &result->arena, err);
    return !err->failed;
}

static const char *copy_text(const char *text, struct arena *arena, struct error *err)
{
    return text ? arena_string(arena, text, strlen(text), err) : NULL;
}

static void show_credits(struct shown_entity *shown, const struct explanation *explanation,
                         const struct shelf *shelf, struct arena *arena, struct error *err)
{
    shown->contributions =
        arena_alloc(arena, explanation->count, sizeof *shown->contributions, err);
    for (size_t i = 0; shown->contributions && i < explanation->count; i++) {
        const struct credit credit = explanation->items[i];
        const struct shelved *item = &shelf->items[credit.mark.sentence];
        const struct sentence *example = &item->sentence;
        const struct span mark = example->spans[credit.mark.span];
        shown->contributions[shown->n_contributions++] = (exner_contribution){
            .example = item->id,
            .file = copy_text(example->file, arena, err),
            .line = example->line,
            .text = copy_text(example->text, arena, err),
            .start = example->words[mark.first].start,
            .end = example->words[mark.end - 1].end,
            .weight = credit.share,
        };
    }
}

static bool explain(exner_result *result, size_t i, const exner_tagger *tagger,
                    const struct encoding *query, struct arena *scratch, struct error *err)
{
    const struct span_list *found = &result->taggings[i].found;
    struct explanation *why = arena_alloc(scratch, found->count, sizeof *why, err);
    if (why && scorer_explain(&tagger->scorer, why, &tagger->shelf.bank, &tagger->examples, query,
                              found, err))
        for (size_t e = 0; e < found->count; e++)
            show_credits(&result->entities[i][e], &why[e], &tagger->shelf, &result->arena, err);
    return !err->failed;
}

/* Sentences [first, end), from the examples. */
static bool score_lot(exner_result *result, const exner_tagger *tagger, struct encoder *encoder,
                      const struct sentence *sentences, size_t first, size_t end, struct error *err)
{
    const bool explaining = tagger->choice.scoring.explain;
    struct arena scratch = { 0 };
    struct tagging *taggings = result->taggings + first;
    struct span_list *found = arena_alloc(&scratch, end - first, sizeof *found, err);
    struct encoding *queries = encoder_run_sentences(encoder, &tagger->model->model.tokenizer,
                                                     sentences + first, end - first, &scratch, err);
    for (size_t i = 0; i < end - first && !err->failed; i++) {
        gazetteer_match(&tagger->gazetteer, &taggings[i].matches, &sentences[first + i], err);
        queries[i].matches = taggings[i].matches.items;
        queries[i].n_matches = taggings[i].matches.count;
    }
    if (!err->failed)
        scorer_tag(&tagger->scorer, found, queries, end - first, err);
    for (size_t i = 0; found && i < end - first; i++) {
        taggings[i].found = found[i];
        if (!err->failed &&
            show_sentence(result, first + i, &sentences[first + i], explaining, err) && explaining)
            explain(result, first + i, tagger, &queries[i], &scratch, err);
    }
    arena_free(&scratch);
    return !err->failed;
}

static bool fill(exner_result *result, const exner_tagger *tagger, struct tagger *worker,
                 const struct sentence *sentences, struct error *err)
{
    const exner_model *model = tagger->model;
    const size_t count = result->count;
    if (!names_copy(&result->types, model->has_head ? &model->head.labels : &tagger->shelf.types,
                    err) ||
        !names_copy(&result->gazetteer_types, &tagger->gazetteer.types, err))
        return false;
    if (model->has_head) {
        worker->gazetteer = &tagger->gazetteer;
        worker->threshold = tagger->choice.scoring.threshold;
        tagger_tag(worker, result->taggings, sentences, count, (struct progress){ 0 }, err);
        for (size_t i = 0; i < count && !err->failed; i++)
            show_sentence(result, i, &sentences[i], tagger->choice.scoring.explain, err);
    } else if (result->types.count > 0) {
        for (size_t first = 0, end; first < count && !err->failed; first = end) {
            end = first + encoder_lot_size(&worker->encoder, sentences + first, count - first);
            score_lot(result, tagger, &worker->encoder, sentences, first, end, err);
        }
    }
    return !err->failed;
}

exner_result *library_tag(exner_tagger *tagger, const struct sentence *sentences, size_t count,
                          struct error *err)
{
    struct arena arena = { 0 };
    exner_result *result = arena_alloc(&arena, 1, sizeof *result, err);
    if (!result)
        return NULL;
    *result = (exner_result){ .count = count, .arena = arena };
    result->taggings = arena_alloc(&result->arena, count, sizeof *result->taggings, err);
    result->entities = arena_alloc(&result->arena, count, sizeof(struct shown_entity *), err);
    result->matches = arena_alloc(&result->arena, count, sizeof(struct shown_entity *), err);
    struct workspace *workspace = err->failed ? NULL : library_enter(tagger->model, err);
    if (workspace && library_hold_solved(tagger, workspace, err)) {
        fill(result, tagger, &workspace->tagger, sentences, err);
        pthread_rwlock_unlock(&tagger->lock);
    }
    if (workspace)
        library_leave(tagger->model, workspace);
    if (!err->failed)
        return result;
    exner_result_free(result);
    return NULL;
}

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
    exner_result *result = err.failed ? NULL : library_tag(tagger, sentences, n_texts, &err);
    free(words.items);
    arena_free(&arena);
    library_report(error, &err);
    return result;
}

void exner_result_free(exner_result *result)
{
    if (!result)
        return;
    taggings_free(result->taggings, result->count);
    names_free(&result->types);
    names_free(&result->gazetteer_types);
    arena_free(&result->arena);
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
