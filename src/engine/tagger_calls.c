/* All that uses a tagger without changing it. */
#include "engine/edition.h"

#include <stdlib.h>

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

exner_result *tagger_tag(struct tagger *tagger, const struct sentence *sentences, size_t count,
                         struct error *err)
{
    struct call call;
    if (!call_begin(&call, tagger, 0, err))
        return NULL;
    exner_result *result = result_find(&call.edition->finder, &call.workspace->encoder,
                                       (struct texts){ sentences, count, NULL }, err);
    call_end(&call);
    return result;
}

bool tagger_save(struct tagger *tagger, const char *path, const json_t *settings, struct error *err)
{
    struct call call;
    if (!bank_check_target(path, err) || !call_begin(&call, tagger, 0, err))
        return false;
    const struct selection *examples = &call.edition->finder.examples;
    struct bank_header header = bank_header_of(tagger->engine);
    char *text = json_dumps(settings, 0);
    header.settings = text;
    if (examples->types.count == 0)
        error_set(err, ERROR_INPUT, "%s: there is no example with a mark to save; add one first",
                  path);
    else if (!text)
        error_set(err, ERROR_MEMORY, "%s: out of memory while saving; free some and try again",
                  path);
    else
        bank_write(path, &header, examples, tagger->engine->model.config.dim, err);
    free(text);
    call_end(&call);
    return !err->failed;
}

static bool audit_finder(struct audit *audit, struct listing *listing, const struct finder *finder,
                         struct error *err)
{
    const struct support_set *supports = &finder->examples.supports;
    if (supports->n_types == 0)
        return error_set(err, ERROR_INPUT,
                         "there is no example with a mark to audit; add some first");
    if (supports->count == 1) {
        const char *file = supports->sentences[0].file;
        return error_set(err, ERROR_INPUT,
                         "%s: one example has no others to be tagged from; add more",
                         file ? file : "audit");
    }
    return audit_examples(audit, &finder->scorer, err) &&
           list_selection(listing, &finder->examples, err);
}

/* With an edition of its own, so that the tagger's need not hold what only an audit reads. */
static bool audit_aside(struct tagger *tagger, struct audit *audit, struct listing *listing,
                        struct error *err)
{
    struct workspace *workspace = engine_enter(tagger->engine, err);
    if (!workspace)
        return false;
    struct edition *edition = edition_take(tagger, err);
    if (edition) {
        edition->finder.plan.settings.leave_out = true;
        edition->finder.plan.settings.explain = false;
        pthread_mutex_lock(&tagger->building);
        const bool built = finder_build(&edition->finder, &workspace->encoder, NULL, err);
        pthread_mutex_unlock(&tagger->building);
        if (built)
            audit_finder(audit, listing, &edition->finder, err);
    }
    edition_release(edition);
    engine_leave(tagger->engine, workspace);
    return !err->failed;
}

bool tagger_audit(struct tagger *tagger, struct audit *audit, struct listing *listing,
                  struct error *err)
{
    const struct engine *engine = tagger->engine;
    if (engine->approaches[0].kind != SCORER_FIT)
        return error_set(err, ERROR_SETTING,
                         "%s: only scorer fit can audit; open the model with --scorer=fit",
                         engine->model.name);
    if (!tagger->settings.scoring.leave_out)
        return audit_aside(tagger, audit, listing, err);
    struct call call;
    if (!call_begin(&call, tagger, 0, err))
        return false;
    audit_finder(audit, listing, &call.edition->finder, err);
    call_end(&call);
    return !err->failed;
}

/* On a copy of the examples, so that a long evaluation holds up no change. */
bool tagger_evaluate(struct tagger *tagger, const struct dataset *test, struct protocol protocol,
                     struct evaluation_hooks hooks, struct error *err)
{
    struct engine *engine = tagger->engine;
    struct edition *now = edition_take(tagger, err);
    if (!now)
        return false;
    const struct support_set *supports = &now->finder.examples.supports;
    struct dataset gold = { 0 };
    protocol.labels = tagger->settings.labels;
    protocol.seed = tagger->settings.scoring.seed;
    struct evaluation evaluation = {
        .plan = now->finder.plan,
        .approaches = engine->approaches,
        .n_approaches = 1,
        .pool = &(struct corpus){ .items = supports->sentences, .count = supports->count },
        .test = &gold.corpus,
        .types = &gold.types,
        .protocol = protocol,
        .hooks = hooks,
    };
    evaluation.plan.settings.explain = evaluation.plan.settings.updatable = false;
    if (finder_types(&now->finder)->count == 0)
        error_set(err, ERROR_INPUT, "there is no example with a mark to evaluate; add some first");
    struct workspace *workspace =
        names_copy(&gold.types, finder_types(&now->finder), err) && dataset_append(&gold, test, err)
            ? engine_enter(engine, err)
            : NULL;
    if (workspace) {
        evaluate(&evaluation, &workspace->encoder, err);
        engine_leave(engine, workspace);
    }
    dataset_free(&gold);
    edition_release(now);
    return !err->failed;
}
