/* The editing lane, with the routes of types and suggestions. examples.c has those of examples. */
#include "base/random.h"
#include "base/threads.h"
#include "data/write.h"
#include "engine/type_names.h"
#include "serve/editor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_SUGGESTED ((size_t)100)

void editor_publish(struct service *service)
{
    struct editor *editor = service->editor;
    struct listing listing = { 0 };
    const uint64_t now = tagger_version(service->offer.tagger);
    if (editor->published != now &&
        tagger_list(service->offer.tagger, &listing, &(struct error){ 0 })) {
        const char *model = service->offer.engine->whole_name;
        uint64_t digest =
            corpus_hash(hash_bytes(0, model, strlen(model)), &listing.examples.corpus);
        const struct names *lists[] = { &listing.examples.types, &editor->named };
        for (size_t list = 0; list < COUNT(lists); list++)
            for (size_t i = 0; i < lists[list]->count; i++)
                digest = hash_bytes(digest, lists[list]->items[i], strlen(lists[list]->items[i]));
        service->examples_digest = digest;
        service->n_examples = listing.examples.corpus.count;
        editor->published = now;
    }
    dataset_free(&listing.examples);
}

bool editor_open(struct service *service, struct error *err)
{
    const struct offer *offer = &service->offer;
    struct editor *editor = service->editor = calloc(1, sizeof *editor);
    if (!editor)
        return error_out_of_memory(err);
    editor->published = UINT64_MAX;
    const double now = clock_seconds();
    snprintf(editor->run, sizeof editor->run, "%016" PRIx64,
             hash_bytes((uint64_t)getpid(), &now, sizeof now));
    editor->file = (struct example_file){ offer->path, offer->reading, offer->tagger,
                                          .first_id = offer->first_id };
    if (type_names_read(&editor->named, offer->settings.types, err) &&
        pool_init(&editor->pool, offer->texts, offer->n_texts, offer->settings.seed, err) &&
        (!offer->path || example_file_open(&editor->file, err)))
        editor_publish(service);
    return !err->failed;
}

void editor_close(struct service *service)
{
    struct editor *editor = service->editor;
    if (!editor)
        return;
    example_file_close(&editor->file);
    names_free(&editor->named);
    pool_free(&editor->pool);
    free(editor->lessons.items);
    free(editor);
}

/* A file that cannot be read is reported once, and the last examples stay in use. */
static void follow_file(struct service *service)
{
    struct editor *editor = service->editor;
    struct error trouble = { 0 };
    if (service->offer.path && !example_file_refresh(&editor->file, &trouble) &&
        strcmp(trouble.message, editor->file_trouble.message) != 0 && service->offer.warn)
        service->offer.warn(NULL, trouble.message);
    editor->file_trouble = trouble;
}

void *editing_work(void *context)
{
    struct service *service = context;
    struct lane *lane = &service->lanes[LANE_EDITING];
    threads_use(service->offer.threads);
    while (!lane_is_over(lane)) {
        struct request *request = lane_take(lane, 1);
        follow_file(service);
        const char *run = request ? request_parameter(request, "run") : NULL;
        if (run && strcmp(run, service->editor->run) != 0)
            request_refuse(request, STATUS_CONFLICT, &request->err,
                           "the server has started again, and numbers things anew; load the page "
                           "again");
        else if (request)
            request->route->run(request, &request->err);
        editor_publish(service);
        if (request)
            lane_finish(lane, request);
    }
    return NULL;
}

struct example_file *editor_file(struct request *request, struct error *err)
{
    struct editor *editor = request->service->editor;
    if (!request->service->offer.path)
        error_set(err, ERROR_SETTING,
                  "there is no file to keep examples in; start the server with --examples FILE");
    else if (editor->file_trouble.failed)
        error_set(err, ERROR_FILE, "%s. Until then it is left as it is",
                  editor->file_trouble.message);
    return !err->failed && example_file_check_editable(&editor->file, err) ? &editor->file : NULL;
}

/* The page needs names to offer even if the model makes nothing of them. */
static bool reads_names(const struct offer *offer)
{
    struct finder_plan plan = engine_plan(offer->engine, NULL, offer->settings);
    plan.settings.types = "any";
    return type_names_check(&plan, &(struct error){ 0 });
}

static bool tell_tagger(const struct offer *offer, const struct names *types, struct error *err)
{
    struct char_list list = { 0 };
    for (size_t i = 0; i < types->count; i++) {
        char_list_append(&list, ",", i > 0, err);
        char_list_append(&list, types->items[i], strlen(types->items[i]), err);
    }
    if (!err->failed)
        tagger_name_types(offer->tagger, list.items, err);
    free(list.items);
    return !err->failed;
}

bool editor_name_types(struct service *service, const struct names *types, struct error *err)
{
    struct editor *editor = service->editor;
    struct names copy = { 0 };
    if (types->count > MOST_EDITED_TYPES)
        error_set(err, ERROR_INPUT, "more than %zu types; name fewer", MOST_EDITED_TYPES);
    for (size_t i = 0; i < types->count; i++)
        if (strchr(types->items[i], ','))
            error_set(err, ERROR_INPUT, "the type '%s' has a comma; rename it", types->items[i]);
    if (!err->failed && names_copy(&copy, types, err) && reads_names(&service->offer) &&
        !tell_tagger(&service->offer, types, err))
        tell_tagger(&service->offer, &editor->named, &(struct error){ 0 });
    names_free(err->failed ? &copy : &editor->named);
    if (!err->failed)
        editor->named = copy;
    editor->published = UINT64_MAX;
    return !err->failed;
}

/* The named types first, in their order. */
static json_t *types_json(const struct editor *editor, const struct dataset *examples,
                          struct error *err)
{
    struct names all = { 0 };
    json_t *types = json_array();
    names_copy(&all, &editor->named, err);
    names_copy(&all, &examples->types, err);
    struct mention_index marks;
    mention_index_build(&marks, &examples->corpus, examples->types.count, &all.arena, err);
    for (size_t i = 0; i < all.count && !err->failed; i++) {
        const size_t type = names_find(&examples->types, all.items[i], strlen(all.items[i]));
        const size_t count = type == NOT_FOUND ? 0 : marks.starts[type + 1] - marks.starts[type];
        json_push(&types, json_pack("{ss sI sb}", "name", all.items[i], "marks", (json_int_t)count,
                                    "named", i < editor->named.count));
    }
    names_free(&all);
    return types;
}

bool get_status(struct request *request, struct error *err)
{
    const struct offer *offer = &request->service->offer;
    const struct editor *editor = request->service->editor;
    struct listing listing = { 0 };
    struct error locked = { 0 };
    editor_file(request, &locked);
    if (tagger_list(offer->tagger, &listing, err)) {
        json_t *status = json_pack(
            "{ss so sb so? ss? sI sI}", "run", editor->run, "model",
            json_path(offer->engine->model.name), "reads_names", reads_names(offer), "file",
            offer->path ? json_path(offer->path) : NULL, "locked",
            locked.failed ? text_make_valid(locked.message, &request->arena, err) : NULL, "texts",
            (json_int_t)offer->n_texts, "examples", (json_int_t)listing.examples.corpus.count);
        json_put(&status, "types", types_json(editor, &listing.examples, err));
        reply_json(request, status, err);
    }
    dataset_free(&listing.examples);
    return !err->failed;
}

bool put_types(struct request *request, struct error *err)
{
    const json_t *list = json_object_get(request_json(request, err), "types");
    const struct editor *editor = request->service->editor;
    const bool is_marked = request->service->offer.path && editor->file.now.format == INPUT_MARKED;
    struct names types = { 0 };
    if (!err->failed)
        request_take_texts(request, list, "types", err);
    for (size_t i = 0; i < request->texts.count && !err->failed; i++) {
        const char *name = request->texts.items[i].sentence.text;
        if (type_intern(&types, name, strlen(name), err) != NOT_FOUND && is_marked &&
            !marked_can_hold_type(name, err))
            error_prefix(err, "%s cannot hold this, though a file named *.jsonl could",
                         editor->file.path);
    }
    const bool ok = !err->failed && editor_name_types(request->service, &types, err) &&
                    get_status(request, err);
    names_free(&types);
    return ok;
}

/* `results` are the command's records, and `texts` says which text each is of. */
static bool write_suggestions(struct request *request, const struct round *round, struct error *err)
{
    const struct offer *offer = &request->service->offer;
    json_t *texts = json_array();
    fputs("{\"results\": [", request->out);
    for (size_t i = 0; i < shortlist_count(&round->list); i++) {
        const struct candidate *best = &round->list.best.items[i];
        const size_t index = round->texts.items[best->index];
        fputs(i > 0 ? ", " : "", request->out);
        record_write(request->out, offer->style,
                     (struct tagged){ &offer->documents[index], round->result, best->index },
                     &best->worth, err);
        json_push(&texts, json_pack("{sI ss}", "id", (json_int_t)index + 1, "text",
                                    offer->texts[index].text));
    }
    fputs("], \"texts\": ", request->out);
    reply_json(request, texts, err);
    fputc('}', request->out);
    return !err->failed;
}

bool get_suggest(struct request *request, struct error *err)
{
    struct service *service = request->service;
    struct round round = { 0 };
    size_t count = 10;
    if (!request_number(request, &count, "count", 1, MOST_SUGGESTED, err))
        return false;
    if (service->offer.n_texts == 0)
        return error_set(err, ERROR_SETTING,
                         "there are no texts to choose from; start the server with --text FILE");
    const bool ok =
        pool_suggest(&round, &service->editor->pool, service->offer.tagger, count, err) &&
        write_suggestions(request, &round, err);
    round_free(&round);
    return ok;
}

static bool set_skipped(struct request *request, bool is_skipped, struct error *err)
{
    if (request->id == 0 || request->id > request->service->offer.n_texts)
        return error_set(err, ERROR_NOT_FOUND, "no text has that id; give one from /suggest");
    pool_skip(&request->service->editor->pool, request->id - 1, is_skipped);
    return reply_json(request, json_pack("{sI}", "id", (json_int_t)request->id), err);
}

bool post_skip(struct request *request, struct error *err)
{
    return set_skipped(request, true, err);
}

bool delete_skip(struct request *request, struct error *err)
{
    return set_skipped(request, false, err);
}
