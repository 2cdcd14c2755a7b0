/* The two lanes that tag. A batch takes a share of each waiting request, so many small ones fill
 * the encoder together, and one of many texts takes turns with the others. */
#include "base/threads.h"
#include "serve/routes.h"

#include <stdlib.h>
#include <string.h>

#define BATCH_BYTES ((size_t)16 << 10) /* of text, on a CPU */
#define SHARES 4                       /* so that one request fills at most a part of it */
#define MOST_RESULTS ((size_t)1000)

/* Some of one request's texts, in a row. */
struct share {
    struct request *request;
    size_t first, count; /* in the batch */
};

struct batch_of_requests {
    struct LIST(struct share) shares;
    struct LIST(struct sentence) texts;
    size_t bytes;
};

static void add_share(struct batch_of_requests *batch, struct request *request, size_t most_bytes)
{
    struct share share = { request, batch->texts.count, 0 };
    for (size_t i = request->texts.n_tagged, bytes = 0;
         i < request->texts.count && bytes < most_bytes && !request->err.failed; i++) {
        const struct sentence text = request->texts.items[i].sentence;
        const size_t size = strlen(text.text) + 8; /* even an empty one costs something */
        share.count += list_push(&batch->texts, text, &request->err);
        bytes += size;
        batch->bytes += size;
    }
    batch->shares.items[batch->shares.count++] = share;
}

static void write_share(struct share share, const exner_result *result)
{
    struct request *request = share.request;
    for (size_t i = 0; i < share.count && !request->err.failed; i++) {
        const size_t own = request->texts.n_tagged++;
        fputs(own > 0 ? ", " : "", request->out);
        request->route->write(
            request, own, (struct tagged){ &request->texts.items[own], result, share.first + i },
            &request->err);
    }
}

/* If the batch fails, each share goes alone, so that one request's fault is not the others'. */
static void tag_batch(struct service *service, const struct batch_of_requests *batch)
{
    struct tagger *tagger = service->offer.tagger;
    exner_result *all =
        tagger_tag(tagger, batch->texts.items, batch->texts.count, &(struct error){ 0 });
    for (size_t i = 0; i < batch->shares.count; i++) {
        struct share share = batch->shares.items[i];
        struct error *err = &share.request->err;
        exner_result *own =
            all || err->failed
                ? NULL
                : tagger_tag(tagger, batch->texts.items + share.first, share.count, err);
        share.first = own ? 0 : share.first;
        write_share(share, own ? own : all);
        result_free(own);
    }
    result_free(all);
    service->n_tagged += batch->texts.count;
    service->n_batches++;
}

static bool is_finished(const struct request *request)
{
    return request->err.failed || request->texts.n_tagged == request->texts.count;
}

static void pass_on(struct lane *lane, struct request *request)
{
    if (!is_finished(request)) {
        lane_put_back(lane, request);
        return;
    }
    if (!request->err.failed)
        fputs(request->texts.closing, request->out);
    lane_finish(lane, request);
}

static void *work(struct service *service, enum lane_name name)
{
    struct lane *lane = &service->lanes[name];
    const size_t most =
        max_size(BATCH_BYTES, 4 * service->offer.engine->model.bert.dev->batch_tokens);
    struct share shares[QUEUE_LIMIT];
    struct batch_of_requests batch = { .shares.items = shares };
    threads_use(service->offer.threads);
    while (!lane_is_over(lane)) {
        batch.shares.count = batch.texts.count = batch.bytes = 0;
        for (struct request *request;
             batch.bytes < most && (request = lane_take(lane, batch.shares.count ? 0 : 60));) {
            if (!request->texts.closing)
                request->route->run(request, &request->err);
            if (is_finished(request))
                pass_on(lane, request);
            else
                add_share(&batch, request, most / SHARES);
        }
        if (batch.shares.count > 0)
            tag_batch(service, &batch);
        for (size_t i = 0; i < batch.shares.count; i++)
            pass_on(lane, shares[i].request);
    }
    free(batch.texts.items);
    return NULL;
}

void *tagging_work(void *service)
{
    return work(service, LANE_TAGGING);
}

void *bulk_work(void *service)
{
    return work(service, LANE_BULK);
}

bool post_tag(struct request *request, struct error *err)
{
    const json_t *body = request_json(request, err);
    fputs("{\"results\": [", request->out);
    request->texts.closing = "]}";
    return body && request_take_texts(request, json_object_get(body, "texts"), "texts", err);
}

bool write_tagged(struct request *request, size_t i, struct tagged text, struct error *err)
{
    (void)i;
    return record_write(request->out, (struct record_style){ 0 }, text, NULL, err);
}

/* The records are strings, since a client that parsed them might not write their numbers back as
 * the input spelt them. */
bool get_results(struct request *request, struct error *err)
{
    const struct offer *offer = &request->service->offer;
    size_t start = 0, count = MOST_RESULTS;
    if (!request_number(request, &start, "start", 0, UINT32_MAX, err) ||
        !request_number(request, &count, "count", 1, MOST_RESULTS, err))
        return false;
    if (start < offer->n_texts) {
        request->texts.items = offer->documents + start;
        request->texts.count = min_size(count, offer->n_texts - start);
    }
    fprintf(request->out, "{\"texts\": %zu, \"lines\": [", offer->n_texts);
    request->texts.closing = "]}";
    return true;
}

bool write_result(struct request *request, size_t i, struct tagged text, struct error *err)
{
    (void)i;
    char *line = NULL;
    FILE *out = open_memstream(&line, &(size_t){ 0 });
    if (out)
        record_write(out, request->service->offer.style, text, NULL, err);
    if (!out || fclose(out) != 0)
        error_out_of_memory(err);
    const bool ok = !err->failed && reply_json(request, json_string(line), err);
    free(line);
    return ok;
}
