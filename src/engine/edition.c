#include "engine/edition.h"

#include "data/read.h"

#include <stdlib.h>
#include <string.h>

void shared_gazetteer_release(struct shared_gazetteer *shared)
{
    if (!shared || atomic_fetch_sub(&shared->holders, 1) > 1)
        return;
    gazetteer_free(&shared->gazetteer);
    free(shared);
}

void shared_rules_release(struct shared_rules *shared)
{
    if (!shared || atomic_fetch_sub(&shared->holders, 1) > 1)
        return;
    rules_free(&shared->rules);
    free(shared);
}

/* A threshold whose type the examples once had is no slip, so that type may be removed. */
static bool excuse_thresholds(struct finder *finder, const struct names *labels, struct error *err)
{
    for (const struct named_real **link = &finder->plan.settings.type_thresholds; *link;) {
        struct named_real *copy = arena_copy(&finder->examples.arena, *link, 1, sizeof *copy, err);
        if (!copy)
            return false;
        copy->is_suggested |= names_find(labels, copy->name, strlen(copy->name)) != NOT_FOUND;
        *link = copy;
        link = &copy->next;
    }
    return true;
}

struct edition *edition_take(struct tagger *tagger, struct error *err)
{
    const struct engine *engine = tagger->engine;
    struct edition *edition = calloc(1, sizeof *edition);
    if (!edition) {
        error_out_of_memory(err);
        return NULL;
    }
    pthread_mutex_lock(&tagger->lock);
    struct shared_gazetteer *names = tagger->names;
    atomic_fetch_add(&names->holders, 1);
    *edition = (struct edition){
        .finder.plan = engine_plan(engine, &names->gazetteer, tagger->settings.scoring),
        .names = names,
        .version = tagger->version,
        .holders = 1,
    };
    const char **types = &edition->finder.plan.settings.types;
    if (*types) /* the tagger's may change */
        *types = arena_format(&edition->finder.examples.arena, err, "%s", *types);
    const bool ok = select_all(&edition->finder.examples, &tagger->examples,
                               (enum labels)tagger->settings.labels, err) &&
                    excuse_thresholds(&edition->finder, &tagger->examples.labels, err);
    pthread_mutex_unlock(&tagger->lock);
    if (ok)
        return edition;
    edition_release(edition);
    return NULL;
}

void edition_release(struct edition *edition)
{
    if (!edition || atomic_fetch_sub(&edition->holders, 1) > 1)
        return;
    finder_free(&edition->finder);
    shared_gazetteer_release(edition->names);
    free(edition);
}

/* The newest edition, if it has that version; else NULL. */
static struct edition *hold_newest(struct tagger *tagger, uint64_t version)
{
    pthread_mutex_lock(&tagger->lock);
    struct edition *edition =
        tagger->edition && tagger->edition->version >= version ? tagger->edition : NULL;
    if (edition)
        atomic_fetch_add(&edition->holders, 1);
    pthread_mutex_unlock(&tagger->lock);
    return edition;
}

/* Under `building`, which alone replaces tagger->edition. */
static bool publish_edition(struct tagger *tagger, struct encoder *encoder,
                            struct progress progress, struct error *err)
{
    struct edition *edition = edition_take(tagger, err), *spare = edition;
    if (edition && edition->finder.examples.types.count > TYPE_LIMIT)
        error_set(err, ERROR_INPUT, "the examples have more than %d types; remove some",
                  TYPE_LIMIT);
    struct finder *previous = tagger->edition ? &tagger->edition->finder : NULL;
    encoder->progress = progress.update ? progress : tagger->settings.progress;
    if (edition && !err->failed && finder_build(&edition->finder, encoder, previous, err) &&
        thresholds_check(edition->finder.plan.settings.type_thresholds,
                         finder_types(&edition->finder), err)) {
        pthread_mutex_lock(&tagger->lock);
        spare = tagger->edition;
        tagger->edition = edition;
        pthread_mutex_unlock(&tagger->lock);
    }
    encoder->progress = (struct progress){ 0 };
    edition_release(spare);
    return !err->failed;
}

static void note_caller(struct tagger *tagger)
{
    if (tagger->n_callers == 0)
        tagger->first_caller = pthread_self();
    tagger->n_callers =
        max_size(tagger->n_callers, pthread_equal(tagger->first_caller, pthread_self()) ? 1 : 2);
}

static bool begin(struct call *call, struct tagger *tagger, uint64_t version,
                  struct progress progress, struct error *err)
{
    *call = (struct call){ tagger, .workspace = engine_enter(tagger->engine, err) };
    if (!call->workspace)
        return false;
    pthread_mutex_lock(&tagger->lock);
    tagger->n_calls++;
    if (version == 0) /* or else this is a change, building its own edition */
        note_caller(tagger);
    version = version > tagger->promised ? version : tagger->promised;
    pthread_mutex_unlock(&tagger->lock);

    if (!(call->edition = hold_newest(tagger, version))) {
        pthread_mutex_lock(&tagger->building);
        if (!(call->edition = hold_newest(tagger, version)) &&
            publish_edition(tagger, &call->workspace->encoder, progress, err))
            call->edition = hold_newest(tagger, version);
        pthread_mutex_unlock(&tagger->building);
    }
    if (call->edition)
        return true;
    call_end(call);
    return false;
}

bool call_begin(struct call *call, struct tagger *tagger, uint64_t version, struct error *err)
{
    return begin(call, tagger, version, (struct progress){ 0 }, err);
}

bool call_begin_watched(struct call *call, struct tagger *tagger, struct progress progress,
                        struct error *err)
{
    return begin(call, tagger, 0, progress, err);
}

bool call_begin_aside(struct call *call, struct tagger *tagger, struct error *err)
{
    *call = (struct call){ tagger, .workspace = engine_enter(tagger->engine, err) };
    if (!call->workspace)
        return false;
    pthread_mutex_lock(&tagger->lock);
    tagger->n_calls++;
    pthread_mutex_unlock(&tagger->lock);
    if ((call->edition = edition_take(tagger, err)))
        return true;
    call_end(call);
    return false;
}

void call_end(struct call *call)
{
    struct tagger *tagger = call->tagger;
    edition_release(call->edition);
    pthread_mutex_lock(&tagger->lock);
    tagger->n_calls--;
    pthread_mutex_unlock(&tagger->lock);
    engine_leave(tagger->engine, call->workspace);
}
