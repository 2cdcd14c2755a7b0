/* The review lane: audits, explanations, and what each change did. The first two need a full solve,
 * which is made once for each version of the examples, and only when it is asked for. */
#include "base/threads.h"
#include "bert/memo.h"
#include "report/audit_record.h"
#include "serve/routes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define NICENESS 10
#define WATCHED_TEXTS ((size_t)200)
#define WATCHED_BYTES ((size_t)12000)
#define MOST_HISTORY ((size_t)400)
#define SHOWN_SUSPECTS ((size_t)20)
#define EXPLAINED_TEXTS ((size_t)20)

struct reviewer {
    struct edition *snapshot;
    uint64_t snapshot_version;

    /* A sample of the texts, which is tagged again after each change. */
    struct sentence watched[WATCHED_TEXTS];
    size_t n_watched;
    struct memo memo;
    exner_result *tagged;

    json_t *progress, *history; /* the last reply of that route, and a part of it */
    uint64_t progress_version;
};

bool reviewer_open(struct service *service, struct error *err)
{
    const struct offer *offer = &service->offer;
    struct reviewer *r = service->reviewer = calloc(1, sizeof *r);
    if (!r || !(r->history = json_array()))
        return error_out_of_memory(err);
    const size_t count = min_size(offer->n_texts, WATCHED_TEXTS);
    for (size_t i = 0, bytes = 0; i < count; i++) {
        const struct sentence *text = &offer->texts[part_start(offer->n_texts, count, i)];
        if (bytes * count <= i * WATCHED_BYTES && strlen(text->text) <= WATCHED_BYTES) {
            r->watched[r->n_watched++] = *text;
            bytes += strlen(text->text);
        }
    }
    return true;
}

void reviewer_close(struct service *service)
{
    struct reviewer *r = service->reviewer;
    if (!r)
        return;
    snapshot_free(service->offer.tagger, r->snapshot);
    memo_free(&r->memo);
    result_free(r->tagged);
    json_decref(r->progress);
    json_decref(r->history);
    free(r);
}

void *review_work(void *context)
{
    struct service *service = context;
    struct lane *lane = &service->lanes[LANE_REVIEW];
    /* On Linux this is of the one thread, and of the helpers that it starts. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    threads_use(service->offer.threads);
    while (!lane_is_over(lane)) {
        struct request *request = lane_take(lane, 60);
        if (request) {
            request->route->run(request, &request->err);
            lane_finish(lane, request);
        }
    }
    return NULL;
}

/* On failure: NULL. */
static const struct edition *latest(struct service *service, struct error *err)
{
    struct reviewer *r = service->reviewer;
    struct tagger *tagger = service->offer.tagger;
    const uint64_t version = tagger_version(tagger);
    if (!r->snapshot || r->snapshot_version != version) {
        snapshot_free(tagger, r->snapshot);
        r->snapshot = tagger_snapshot(tagger, true, err);
        r->snapshot_version = version;
    }
    return r->snapshot;
}

/* On failure: NULL, with ERROR_INPUT if there are too few examples. */
static json_t *audit_latest(struct service *service, size_t limit, struct error *err)
{
    const struct edition *snapshot = latest(service, err);
    struct audit audit = { 0 };
    struct listing listing = { 0 };
    json_t *json = snapshot && snapshot_audit(snapshot, &audit, &listing, err)
                       ? audit_json(&audit, &listing, limit, true)
                       : NULL;
    audit_free(&audit);
    dataset_free(&listing.examples);
    return json;
}

bool get_audit(struct request *request, struct error *err)
{
    size_t limit = SIZE_MAX;
    if (!request_number(request, &limit, "limit", 1, UINT32_MAX, err))
        return false;
    json_t *audit = audit_latest(request->service, limit, err);
    if (err->kind == ERROR_INPUT)
        request->status = STATUS_CONFLICT;
    return !err->failed && reply_json(request, audit, err);
}

static json_t *entities_json(const char *text, const struct shown_text *shown)
{
    struct text_place at = { .text = text };
    json_t *entities = json_array();
    for (size_t i = 0; i < shown->entities.count; i++)
        json_push(&entities, entity_json(&at, &shown->entities.items[i].entity));
    return entities;
}

/* The watched texts whose entities are not what they were when they were last tagged. */
static json_t *find_changes(struct service *service, struct error *err)
{
    struct reviewer *r = service->reviewer;
    exner_result *now =
        tagger_tag_again(service->offer.tagger, r->watched, r->n_watched, &r->memo, err);
    json_t *changes = json_array();
    for (size_t i = 0; now && r->tagged && i < r->n_watched; i++) {
        const char *text = r->watched[i].text;
        json_t *before = entities_json(text, &r->tagged->texts[i]);
        json_t *after = entities_json(text, &now->texts[i]);
        if (!json_equal(before, after))
            json_push(&changes,
                      json_pack("{ss sO sO}", "text", text, "before", before, "after", after));
        json_decref(before);
        json_decref(after);
    }
    if (now) {
        result_free(r->tagged);
        r->tagged = now;
    }
    return changes;
}

/* When it is full, the older half is thinned. */
static void add_to_history(json_t *history, const json_t *audit)
{
    json_t *types = json_object(), *scores;
    const char *name;
    json_object_foreach(json_object_get(audit, "types"), name, scores)
        json_put(&types, name, json_incref(json_object_get(scores, "f1")));
    if (json_array_size(history) >= MOST_HISTORY)
        for (size_t i = 1; i <= MOST_HISTORY / 4; i++)
            json_array_remove(history, i);
    json_array_append_new(history,
                          json_pack("{sO sO so}", "examples", json_object_get(audit, "examples"),
                                    "f1", json_object_get(audit, "f1"), "types", types));
}

bool get_progress(struct request *request, struct error *err)
{
    struct service *service = request->service;
    struct reviewer *r = service->reviewer;
    const uint64_t version = tagger_version(service->offer.tagger);
    if (!r->progress || r->progress_version != version) {
        struct error why_not = { 0 };
        const bool compares = r->tagged != NULL;
        json_t *changes = find_changes(service, err);
        json_t *audit = audit_latest(service, SHOWN_SUSPECTS, &why_not);
        if (why_not.kind != ERROR_INPUT && why_not.kind != ERROR_SETTING)
            error_merge(err, &why_not);
        if (audit)
            add_to_history(r->history, audit);
        json_decref(r->progress);
        r->progress =
            json_pack("{so? sO sI sb so}", "audit", audit, "history", r->history, "watched",
                      (json_int_t)r->n_watched, "compared", compares, "changes", changes);
        r->progress_version = err->failed ? UINT64_MAX : version;
    }
    return !err->failed && reply_json(request, json_incref(r->progress), err);
}

bool post_explain(struct request *request, struct error *err)
{
    struct service *service = request->service;
    if (!post_tag(request, err))
        return false;
    const size_t count = request->texts.count;
    if (count > EXPLAINED_TEXTS)
        return request_refuse(request, STATUS_TOO_LARGE, err,
                              "texts: at most %zu are explained at a time; send several requests",
                              EXPLAINED_TEXTS);
    struct sentence texts[EXPLAINED_TEXTS];
    for (size_t i = 0; i < count; i++)
        texts[i] = request->texts.items[i].sentence;
    const struct edition *snapshot = latest(service, err);
    exner_result *result =
        snapshot ? snapshot_tag(service->offer.tagger, snapshot, texts, count, err) : NULL;
    for (size_t i = 0; result && i < count; i++) {
        fputs(i > 0 ? ", " : "", request->out);
        write_tagged(request, i, (struct tagged){ &request->texts.items[i], result, i }, err);
    }
    fputs(request->texts.closing, request->out);
    result_free(result);
    return !err->failed;
}
