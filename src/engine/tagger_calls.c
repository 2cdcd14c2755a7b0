/* All that uses a tagger without changing it. */
#include "bert/memo.h"
#include "engine/edition.h"

#include <stdlib.h>

#define MEMO_BYTES ((size_t)64 << 20)

static bool list_selection(struct listing *listing, const struct selection *selection,
                           struct error *err)
{
    const struct support_set *supports = &selection->supports;
    listing->ids =
        arena_alloc(&listing->examples.corpus.arena, supports->count, sizeof *listing->ids, err);
    for (size_t i = 0; i < supports->count && !err->failed; i++) {
        listing->ids[i] = selection->examples[i]->id;
        dataset_add(&listing->examples, &supports->sentences[i], &selection->types, err);
    }
    return !err->failed;
}

bool tagger_list(struct tagger *tagger, struct listing *listing, struct error *err)
{
    struct edition *now = edition_take(tagger, err);
    const bool ok = now && list_selection(listing, &now->finder.examples, err);
    edition_release(now);
    return ok;
}

bool tagger_prepare(struct tagger *tagger, struct names *types, struct error *err)
{
    struct call call;
    if (!call_begin(&call, tagger, 0, err))
        return false;
    names_copy(types, finder_types(&call.edition->finder), err);
    call_end(&call);
    return !err->failed;
}

/* NULL if it has none. */
static struct shared_rules *hold_rules(struct tagger *tagger)
{
    pthread_mutex_lock(&tagger->lock);
    struct shared_rules *shared = tagger->rules;
    if (shared)
        atomic_fetch_add(&shared->holders, 1);
    pthread_mutex_unlock(&tagger->lock);
    return shared;
}

static exner_result *find_with_rules(struct tagger *tagger, const struct finder *finder,
                                     struct encoder *encoder, struct texts texts,
                                     struct progress progress, struct error *err)
{
    struct shared_rules *shared = hold_rules(tagger);
    exner_result *result = result_find(finder, encoder, texts, progress, err);
    if (result && shared && !result_apply_rules(result, &shared->rules, texts.sentences, err)) {
        result_free(result);
        result = NULL;
    }
    shared_rules_release(shared);
    return result;
}

exner_result *tagger_tag_watched(struct tagger *tagger, const struct sentence *sentences,
                                 size_t count, struct progress progress, struct error *err)
{
    struct call call;
    if (!call_begin_watched(&call, tagger, progress, err))
        return NULL;
    exner_result *result = find_with_rules(tagger, &call.edition->finder, &call.workspace->encoder,
                                           (struct texts){ sentences, count, NULL }, progress, err);
    call_end(&call);
    return result;
}

exner_result *tagger_tag_again(struct tagger *tagger, const struct sentence *sentences,
                               size_t count, struct memo *memo, struct error *err)
{
    struct call call;
    if (!call_begin(&call, tagger, 0, err))
        return NULL;
    struct encoder *encoder = &call.workspace->encoder;
    const size_t token_bytes =
        encoder->taps.count * tagger->engine->model.config.dim * sizeof(float);
    exner_result *result = NULL;
    encoder->memo = memo;
    if (memo_trim(memo, encoder, MEMO_BYTES / token_bytes, err))
        result =
            find_with_rules(tagger, &call.edition->finder, encoder,
                            (struct texts){ sentences, count, NULL }, (struct progress){ 0 }, err);
    encoder->memo = NULL;
    if (!result)
        memo_free(memo);
    call_end(&call);
    return result;
}

exner_result *tagger_tag(struct tagger *tagger, const struct sentence *sentences, size_t count,
                         struct error *err)
{
    return tagger_tag_watched(tagger, sentences, count, (struct progress){ 0 }, err);
}

bool tagger_advise(struct tagger *tagger, const exner_result *result,
                   const struct sentence *sentences, struct adviser adviser, struct error *err)
{
    struct call call;
    if (!call_begin(&call, tagger, 0, err))
        return false;
    const struct finder *finder = &call.edition->finder;
    const struct support_set *supports = &finder->examples.supports;
    struct shared_rules *shared = hold_rules(tagger);
    if (shared)
        advise_on_rules(&shared->rules, finder_types(finder), adviser);
    shared_rules_release(shared);
    advise_on_examples(&(struct corpus){ .items = supports->sentences, .count = supports->count },
                       adviser);
    call_end(&call);
    struct watch watch = { tagger->engine, .adviser = adviser };
    if (result->count > 0 && result->types.count == 0)
        advise(adviser, "no example has a mark, so nothing can be found; mark entities as "
                        "[words](type), or give --types");
    else if (watch_result(&watch, result, sentences, err))
        watch_end(&watch);
    return !err->failed;
}

static bool save_edition(struct tagger *tagger, const char *path, const json_t *settings,
                         struct error *err)
{
    struct call call;
    if (!call_begin(&call, tagger, 0, err))
        return false;
    const struct selection *examples = &call.edition->finder.examples;
    struct bank_header header = bank_header_of(tagger->engine);
    char *text = json_dumps(settings, 0);
    header.settings = text;
    if (examples->types.count == 0 || examples->supports.count == 0)
        error_set(err, ERROR_INPUT, "%s: there is no example with a mark to save; add one first",
                  path);
    else if (!text)
        error_set(err, ERROR_MEMORY, "%s: out of memory while saving; free some and try again",
                  path);
    else
        bank_write(path, &tagger->bank_read, &header, examples, tagger->engine->model.config.dim,
                   err);
    free(text);
    call_end(&call);
    return !err->failed;
}

bool tagger_save(struct tagger *tagger, const char *path, const json_t *settings, struct error *err)
{
    pthread_mutex_lock(&tagger->saving);
    const bool ok = engine_check_takes_examples(tagger->engine, err) &&
                    bank_check_target(path, err) && save_edition(tagger, path, settings, err);
    pthread_mutex_unlock(&tagger->saving);
    return ok;
}

bool tagger_check_is_fit(const struct tagger *tagger, const char *task, struct error *err)
{
    return tagger->engine->approaches[0].kind == SCORER_FIT ||
           error_set(err, ERROR_SETTING,
                     "%s: only scorer fit can %s; open the model with --scorer=fit",
                     tagger->engine->model.name, task);
}

bool snapshot_audit(const struct edition *snapshot, struct audit *audit, struct listing *listing,
                    struct error *err)
{
    const struct finder *finder = &snapshot->finder;
    const struct support_set *supports = &finder->examples.supports;
    if (supports_count_marks(supports) == 0)
        return error_set(err, ERROR_INPUT,
                         "there is no example with a mark to audit; add some first");
    if (supports->count == 1) {
        const char *file = supports->sentences[0].file;
        return error_set(err, ERROR_INPUT,
                         "%s: one example has no others to be tagged from; add more",
                         file ? file : "audit");
    }
    /* The audit numbers types as the finder does, and some of those have only a name. */
    return audit_examples(audit, &finder->scorer, err) &&
           names_copy(&listing->examples.types, &finder->examples.types, err) &&
           list_selection(listing, &finder->examples, err);
}

/* So that the tagger's own editions need not hold what only these read. */
struct edition *tagger_snapshot(struct tagger *tagger, bool explains, struct error *err)
{
    struct call call;
    if (!tagger_check_is_fit(tagger, "audit", err) || !call_begin_aside(&call, tagger, err))
        return NULL;
    struct edition *snapshot = call.edition;
    struct finder *finder = &snapshot->finder;
    finder->plan.settings.leave_out = true;
    finder->plan.settings.explain = explains;
    pthread_mutex_lock(&tagger->building);
    const bool encoded = finder_encode(finder, &call.workspace->encoder, err);
    pthread_mutex_unlock(&tagger->building);
    const bool ok = encoded && finder_solve(finder, NULL, err);
    if (ok)
        call.edition = NULL;
    call_end(&call);
    return ok ? snapshot : NULL;
}

exner_result *snapshot_tag(struct tagger *tagger, const struct edition *snapshot,
                           const struct sentence *sentences, size_t count, struct error *err)
{
    struct workspace *workspace = engine_enter(tagger->engine, err);
    if (!workspace)
        return NULL;
    exner_result *result =
        find_with_rules(tagger, &snapshot->finder, &workspace->encoder,
                        (struct texts){ sentences, count, NULL }, (struct progress){ 0 }, err);
    engine_leave(tagger->engine, workspace);
    return result;
}

void snapshot_free(struct tagger *tagger, struct edition *snapshot)
{
    pthread_mutex_lock(&tagger->engine->gpu_lock);
    edition_release(snapshot);
    pthread_mutex_unlock(&tagger->engine->gpu_lock);
}

bool tagger_audit(struct tagger *tagger, struct audit *audit, struct listing *listing,
                  struct error *err)
{
    struct call call;
    if (!tagger->settings.scoring.leave_out) {
        struct edition *snapshot = tagger_snapshot(tagger, false, err);
        if (snapshot)
            snapshot_audit(snapshot, audit, listing, err);
        snapshot_free(tagger, snapshot);
    } else if (tagger_check_is_fit(tagger, "audit", err) && call_begin(&call, tagger, 0, err)) {
        snapshot_audit(call.edition, audit, listing, err);
        call_end(&call);
    }
    return !err->failed;
}

/* `finder` is built unless there are shots. Draws are from a copy of its examples, so that a long
 * evaluation holds up no change. */
static bool evaluate_finder(const struct finder *finder, const struct dataset *test,
                            struct evaluation evaluation, struct encoder *encoder,
                            struct adviser adviser, struct error *err)
{
    const struct support_set *supports = &finder->examples.supports;
    const struct corpus pool = { .items = supports->sentences, .count = supports->count };
    struct dataset gold = { 0 };
    evaluation.plan = finder->plan;
    evaluation.plan.settings.explain = evaluation.plan.settings.updatable = false;
    evaluation.ready = evaluation.protocol.shots.count > 0 ? NULL : finder;
    evaluation.approaches = &finder->plan.approach;
    evaluation.n_approaches = 1;
    evaluation.pool = &pool;
    evaluation.test = &gold.corpus;
    evaluation.types = &gold.types;
    if (finder_types(finder)->count == 0)
        error_set(err, ERROR_INPUT, "there is no example with a mark to evaluate; add some first");
    if (!err->failed && names_copy(&gold.types, finder_types(finder), err) &&
        dataset_append(&gold, test, err)) {
        advise_on_types(&gold.corpus, &gold.types, finder_types(finder)->count, "tagger", adviser);
        advise_on_scoring(finder->plan.model, &gold.corpus, &gold.types, adviser);
        evaluate(&evaluation, encoder, err);
    }
    dataset_free(&gold);
    return !err->failed;
}

bool tagger_evaluate(struct tagger *tagger, const struct dataset *test, struct protocol protocol,
                     struct evaluation_hooks hooks, struct adviser adviser, struct error *err)
{
    protocol.labels = tagger->settings.labels;
    protocol.seed = tagger->settings.scoring.seed;
    const struct evaluation evaluation = { .protocol = protocol, .hooks = hooks };
    const bool draws = protocol.shots.count > 0;
    struct call call;
    if (draws ? !engine_check_takes_examples(tagger->engine, err) ||
                    !call_begin_aside(&call, tagger, err)
              : !call_begin_watched(&call, tagger, hooks.progress, err))
        return false;
    evaluate_finder(&call.edition->finder, test, evaluation, &call.workspace->encoder, adviser,
                    err);
    call_end(&call);
    return !err->failed;
}
