/* The table of routes, those that never wait, and the lanes' lives. */
#include "base/version.h"
#include "serve/routes.h"

#include <stdlib.h>
#include <string.h>

static bool get_health(struct request *request, struct error *err)
{
    const size_t n_examples = request->service->n_examples;
    return reply_json(request,
                      json_pack("{ss ss sI}", "status", "ok", "version", EXNER_VERSION, "examples",
                                (json_int_t)n_examples),
                      err);
}

static void write_metric(FILE *out, const char *name, const char *kind, const char *help)
{
    fprintf(out, "# HELP exner_%s %s\n# TYPE exner_%s %s\n", name, help, name, kind);
}

static void write_count(FILE *out, const char *name, const char *help, size_t count)
{
    write_metric(out, name, text_ends_with(name, "_total") ? "counter" : "gauge", help);
    fprintf(out, "exner_%s %zu\n", name, count);
}

static bool get_metrics(struct request *request, struct error *err)
{
    static const char *const lane_names[] = { NULL, "tagging", "bulk", "editing", "review" };
    struct service *s = request->service;
    FILE *out = request->out;
    write_metric(out, "replies_total", "counter", "Replies, by the class of their status.");
    for (size_t digit = 2; digit < COUNT(s->n_replies); digit += digit == 2 ? 2 : 1)
        fprintf(out, "exner_replies_total{status=\"%zuxx\"} %zu\n", digit, s->n_replies[digit]);
    write_metric(out, "waiting_requests", "gauge", "Requests that a lane has not yet answered.");
    for (size_t lane = LANE_TAGGING; lane < N_LANES; lane++)
        fprintf(out, "exner_waiting_requests{lane=\"%s\"} %zu\n", lane_names[lane],
                lane_length(&s->lanes[lane]));
    write_count(out, "texts_total", "Texts that were tagged for clients.", s->n_tagged);
    write_count(out, "batches_total", "Batches that those were joined into.", s->n_batches);
    write_count(out, "encodings_total", "Passages that went through the encoder, for any route.",
                s->offer.engine->n_encoded);
    write_count(out, "examples", "Examples in use.", s->n_examples);
    write_count(out, "connections", "Open connections.", s->n_connections);
    return !err->failed;
}

#define SCRIPT "text/javascript; charset=utf-8"

static const struct route routes[] = {
    { "GET", "/health", .run = get_health, .is_open = true },
    { "POST", "/tag", LANE_TAGGING, post_tag, .write = write_tagged },
    { "GET", "/results", LANE_BULK, get_results, .write = write_result },
    { "GET", "/examples", LANE_EDITING, .run = get_examples },
    { "POST", "/examples", LANE_EDITING, .run = post_example },
    { "PUT", "/examples/{id}", LANE_EDITING, .run = put_example },
    { "DELETE", "/examples/{id}", LANE_EDITING, .run = delete_example },
    { "POST", "/undo/{id}", LANE_EDITING, .run = post_undo },
    { "GET", "/status", LANE_EDITING, .run = get_status },
    { "PUT", "/types", LANE_EDITING, .run = put_types },
    { "GET", "/suggest", LANE_EDITING, .run = get_suggest },
    { "POST", "/skip/{id}", LANE_EDITING, .run = post_skip },
    { "DELETE", "/skip/{id}", LANE_EDITING, .run = delete_skip },
    { "GET", "/audit", LANE_REVIEW, .run = get_audit },
    { "GET", "/progress", LANE_REVIEW, .run = get_progress },
    { "POST", "/explain", LANE_REVIEW, .run = post_explain },
    { "POST", "/token-classification", LANE_TAGGING, post_token_classification,
      .write = write_token_classes },
    { "GET", "/label-studio", .run = get_studio_health, .is_open = true },
    { "GET", "/label-studio/health", .run = get_studio_health, .is_open = true },
    { "POST", "/label-studio/setup", LANE_EDITING, .run = post_studio_setup },
    { "POST", "/label-studio/predict", LANE_TAGGING, post_studio_predict,
      .write = write_prediction },
    { "POST", "/label-studio/webhook", LANE_EDITING, .run = post_studio_webhook },
    { "GET", "/metrics", .run = get_metrics, .type = "text/plain; version=0.0.4" },
    { "GET", "/openapi.json", .run = get_asset },
    { "GET", "/", .run = get_asset, .type = "text/html; charset=utf-8" },
    { "GET", "/style.css", .run = get_asset, .type = "text/css; charset=utf-8" },
    { "GET", "/icon.svg", .run = get_asset, .type = "image/svg+xml" },
    { "GET", "/app.js", .run = get_asset, .type = SCRIPT },
    { "GET", "/common.js", .run = get_asset, .type = SCRIPT },
    { "GET", "/editor.js", .run = get_asset, .type = SCRIPT },
    { "GET", "/panels.js", .run = get_asset, .type = SCRIPT },
};

/* One slash more at the end makes no difference. */
static bool matches(const char *pattern, const char *path, uint64_t *id)
{
    const size_t fixed = strcspn(pattern, "{");
    if (strncmp(pattern, path, fixed) != 0)
        return false;
    const size_t digits = pattern[fixed] ? strspn(path + fixed, "0123456789") : 0;
    const char *rest = path + fixed + digits;
    *id = digits ? strtoull(path + fixed, NULL, 10) : 0;
    return (digits > 0 || !pattern[fixed]) && (!*rest || strcmp(rest, "/") == 0);
}

bool route_find(struct request *request, const char *method, const char *path,
                char allowed[ALLOWED_SIZE], struct error *err)
{
    size_t used = 0;
    for (const struct route *route = routes; route < routes + COUNT(routes); route++) {
        if (!matches(route->path, path, &request->id))
            continue;
        if (strcmp(route->method, strcmp(method, "HEAD") == 0 ? "GET" : method) == 0) {
            request->route = route;
            return true;
        }
        used += (size_t)snprintf(allowed + used, ALLOWED_SIZE - used, "%s%s", used ? ", " : "",
                                 route->method);
    }
    if (used > 0)
        return request_refuse(request, STATUS_NO_SUCH_METHOD, err, "this route takes only %s",
                              allowed);
    return request_refuse(request, STATUS_NOT_FOUND, err,
                          "there is no such route; /openapi.json lists them");
}

struct lane *lane_of(const struct request *request)
{
    const enum lane_name name = request->route->lane;
    const bool is_large = name == LANE_TAGGING && request->body.count > SMALL_BODY;
    return &request->service->lanes[is_large ? LANE_BULK : name];
}

bool service_start(struct service *service, struct offer offer, struct error *err)
{
    service->offer = offer;
    if (editor_open(service, err) && reviewer_open(service, err) &&
        lane_start(&service->lanes[LANE_TAGGING], tagging_work, service, err) &&
        lane_start(&service->lanes[LANE_BULK], bulk_work, service, err) &&
        lane_start(&service->lanes[LANE_EDITING], editing_work, service, err) &&
        lane_start(&service->lanes[LANE_REVIEW], review_work, service, err))
        service->phase = PHASE_READY;
    return !err->failed;
}

void service_stop(struct service *service)
{
    service->phase = PHASE_STOPPING;
    for (size_t lane = LANE_TAGGING; lane < N_LANES; lane++)
        lane_close(&service->lanes[lane]);
    reviewer_close(service);
    editor_close(service);
}
