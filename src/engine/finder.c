#include "engine/finder.h"

#include "data/words.h"
#include "engine/type_names.h"
#include "gemnet/head.h"
#include "gemnet/head_method.h"

#include <assert.h>
#include <string.h>

const struct method *method_of(enum scorer_kind kind)
{
    static const struct method *const methods[] = {
        [SCORER_FIT] = &fit_method,    [SCORER_HARD] = &paper_method,
        [SCORER_SOFT] = &paper_method, [SCORER_TOPK_SOFT] = &paper_method,
        [SCORER_VOTE] = &paper_method, [SCORER_NEIGHBOR] = &neighbor_method,
        [SCORER_HEAD] = &head_method,
    };
    return methods[kind];
}

static bool finds_nothing(const struct finder *finder)
{
    return finder->plan.approach.kind != SCORER_HEAD && !finder->plan.settings.types &&
           supports_count_marks(&finder->examples.supports) == 0;
}

bool finder_encode(struct finder *finder, struct encoder *encoder, struct error *err)
{
    const struct finder_plan *plan = &finder->plan;
    const struct method *method = method_of(plan->approach.kind);
    struct support_set *supports = &finder->examples.supports;
    if (finds_nothing(finder))
        return true;
    struct taps taps = encoder->taps;
    finder->scorer = (struct scorer){
        .method = method,
        .kind = plan->approach.kind,
        .settings = plan->settings,
        .supports = supports,
        .model = plan->model,
        .head = plan->head,
        .dev = plan->model->bert.dev,
        .dim = plan->model->config.dim,
        .tap = taps_add(&taps, plan->approach.layer),
        .memory.dev = plan->model->bert.dev,
    };
    assert(taps.count == encoder->taps.count);
    return model_check_files(plan->model, err) && type_names_encode(finder, encoder, err) &&
           selection_encode(&finder->examples, method->reads_markers, plan->model, encoder, err) &&
           encodings_match(supports->encodings, plan->gazetteer, supports->sentences,
                           supports->count, &finder->examples.arena, err);
}

bool finder_solve(struct finder *finder, struct finder *previous, struct error *err)
{
    struct scorer *scorer = &finder->scorer;
    if (!scorer->method)
        return true;
    return previous && scorer->method->update
               ? scorer->method->update(scorer, &previous->scorer, err)
               : scorer->method->prepare(scorer, err);
}

bool finder_build(struct finder *finder, struct encoder *encoder, struct finder *previous,
                  struct error *err)
{
    return finder_encode(finder, encoder, err) && finder_solve(finder, previous, err);
}

void finder_free(struct finder *finder)
{
    scorer_free(&finder->scorer);
    selection_free(&finder->examples);
}

const struct names *finder_types(const struct finder *finder)
{
    return finder->plan.approach.kind == SCORER_HEAD ? &finder->plan.head->labels
                                                     : &finder->examples.types;
}

bool texts_encode(struct texts *texts, const struct finder_plan *plan, struct encoder *encoder,
                  struct arena *arena, struct error *err)
{
    struct encoding *encodings = arena_alloc(arena, texts->count, sizeof *encodings, err);
    for (size_t i = 0; i < texts->count && !err->failed; i++)
        tokenizer_sentence(&plan->model->tokenizer, &encodings[i].tokens, &texts->sentences[i],
                           arena, err);
    texts->encodings = encodings;
    return !err->failed && model_check_files(plan->model, err) &&
           encoder_run(encoder, encodings, texts->count, arena, err) &&
           encodings_match(encodings, plan->gazetteer, texts->sentences, texts->count, arena, err);
}

static bool tag_words(const struct finder *finder, struct encoder *encoder,
                      struct tagging *taggings, struct texts texts, struct progress progress,
                      struct error *err)
{
    if (!finder->scorer.method)
        return true;
    if (texts.encodings)
        return scorer_tag(&finder->scorer, taggings, texts.encodings, texts.count, err);
    for (size_t done = 0; done < texts.count && !err->failed;) {
        struct texts lot = { .sentences = texts.sentences + done };
        lot.count = encoder_lot_size(encoder, lot.sentences, texts.count - done);
        struct arena arena = { 0 };
        if (texts_encode(&lot, &finder->plan, encoder, &arena, err))
            scorer_tag(&finder->scorer, taggings + done, lot.encodings, lot.count, err);
        arena_free(&arena);
        done += lot.count;
        progress_report(progress, "tagging", (double)done, (double)texts.count, err);
    }
    return !err->failed;
}

bool finder_tag(const struct finder *finder, struct encoder *encoder, struct tagging *taggings,
                struct texts texts, struct progress progress, struct error *err)
{
    struct arena arena = { 0 };
    struct sentence *cut = arena_copy(&arena, texts.sentences, texts.count, sizeof *cut, err);
    for (size_t i = 0; i < texts.count && !err->failed; i++) {
        struct word_list *words = &taggings[i].words;
        if (cut[i].is_raw)
            words_split(words, cut[i].text, 0, strlen(cut[i].text), err);
        for (size_t w = 0; !cut[i].is_raw && w < cut[i].n_words && !err->failed; w++)
            (void)list_push(words, cut[i].words[w], err);
        cut[i].words = words->items;
        cut[i].n_words = words->count;
    }
    texts.sentences = cut;
    const bool ok = !err->failed && tag_words(finder, encoder, taggings, texts, progress, err);
    arena_free(&arena);
    return ok;
}
