#include "engine/engine.h"

#include "base/threads.h"
#include "gemnet/head_load.h"

#include <stdlib.h>

/* clang-format off */
const struct option_spec layer_options[] = {
    { "layer", OPTION_COUNT, offsetof(struct engine_choice, layer),
      .help = "from 1; by default the middle for fit, else the last", .min = 1, .max = 1024 },
    { 0 },
};
/* clang-format on */

static bool open_head(struct engine *engine, struct error *err)
{
    const struct model *model = &engine->model;
    if (!model_has_head(model))
        return error_set(err, ERROR_SETTING,
                         "%s has no trained head; choose another scorer, and give it examples",
                         model->name);
    if (engine->n_approaches > 1)
        return error_set(err, ERROR_SETTING,
                         "scorer head takes no examples, so it runs alone; list no other with it");
    if (engine->approaches[0].layer != model->trained_layers)
        return error_set(err, ERROR_SETTING,
                         "%s: its head was trained on layer %zu; leave out --layer", model->name,
                         model->trained_layers);
    return head_open(&engine->head, model, err);
}

bool engine_open(struct engine *engine, const struct engine_choice *choice,
                 struct progress progress, struct error *err)
{
    *engine = (struct engine){ .threads = choice->threads,
                               .idle_lock = PTHREAD_MUTEX_INITIALIZER,
                               .gpu_lock = PTHREAD_MUTEX_INITIALIZER };
    struct model *model = &engine->model;
    char path[PATH_MAX];
    const char *name = arena_format(&engine->arena, err, "%s", choice->model);
    engine->whole_name =
        arena_format(&engine->arena, err, "%s", model_whole_name(path, choice->model));
    if (err->failed || !model_open(model, name, progress, err))
        return false;
    model->digesting = choice->digesting;
    engine->n_approaches = max_size(choice->scorers.count, 1);
    const enum scorer_kind usual =
        choice->no_types && model_has_head(model) ? SCORER_HEAD : scorer_of(model);
    bool uses_head = false;
    for (size_t i = 0; i < engine->n_approaches; i++) {
        const enum scorer_kind kind =
            choice->scorers.count > 0 ? (enum scorer_kind)choice->scorers.items[i] : usual;
        engine->approaches[i] = approach_for(model, kind, choice->layer);
        taps_add(&engine->taps, engine->approaches[i].layer);
        uses_head |= kind == SCORER_HEAD;
    }
    return !uses_head || open_head(engine, err);
}

bool engine_load(struct engine *engine, const struct device *dev, struct error *err)
{
    struct model *model = &engine->model;
    struct head *head = &engine->head;
    return (engine_takes_examples(engine) || (head_init(head, dev, model->config.dim, err) &&
                                              head_read_weights(head, model, err))) &&
           model_load(model, dev, taps_depth(&engine->taps), WEIGHTS_PACKED, err);
}

static void free_workspace(struct workspace *workspace)
{
    encoder_free(&workspace->encoder);
    free(workspace);
}

void engine_close(struct engine *engine)
{
    while (engine->idle) {
        struct workspace *workspace = engine->idle;
        engine->idle = workspace->next;
        free_workspace(workspace);
    }
    head_free(&engine->head);
    model_free(&engine->model);
    arena_free(&engine->arena);
}

bool engine_takes_examples(const struct engine *engine)
{
    return engine->approaches[0].kind != SCORER_HEAD;
}

bool engine_check_takes_examples(const struct engine *engine, struct error *err)
{
    return engine_takes_examples(engine) ||
           error_set(err, ERROR_SETTING,
                     "%s has a trained head, and takes no examples; leave them out, or choose "
                     "scorer fit to use only its encoder",
                     engine->model.name);
}

const struct names *engine_own_types(const struct engine *engine)
{
    return &engine->head.labels;
}

enum gazetteer_need engine_gazetteer_need(const struct engine *engine)
{
    if (engine_takes_examples(engine))
        return GAZETTEER_OPTIONAL;
    return head_has_gazetteer(&engine->head) ? GAZETTEER_EXPECTED : GAZETTEER_UNREAD;
}

static bool check_reads_names(const struct engine *engine, struct error *err)
{
    if (engine_gazetteer_need(engine) == GAZETTEER_UNREAD)
        return error_set(err, ERROR_SETTING, "%s: it was trained without a gazetteer; give none",
                         engine->model.name);
    for (size_t i = 0; i < engine->n_approaches; i++)
        if (!method_of(engine->approaches[i].kind)->reads_matches)
            return error_set(err, ERROR_SETTING,
                             "scorer %s cannot use a gazetteer; give none, or choose scorer fit",
                             scorer_names[engine->approaches[i].kind]);
    return true;
}

bool engine_load_gazetteer(const struct engine *engine, struct gazetteer *gazetteer,
                           struct gazetteer_source source, struct error *err)
{
    const bool has_names = source.files->count > 0 || source.gold_share > 0;
    source.known_types = engine_takes_examples(engine) ? NULL : &engine->head.gazetteer_types;
    return (!has_names || check_reads_names(engine, err)) &&
           gazetteer_load(gazetteer, &engine->model.tokenizer, &source, err);
}

struct finder_plan engine_plan(const struct engine *engine, const struct gazetteer *gazetteer,
                               struct scorer_settings settings)
{
    return (struct finder_plan){ &engine->model, &engine->head, gazetteer, engine->approaches[0],
                                 settings };
}

static struct workspace *new_workspace(const struct engine *engine, struct error *err)
{
    struct workspace *workspace = calloc(1, sizeof *workspace);
    if (!workspace) {
        error_out_of_memory(err);
        return NULL;
    }
    if (encoder_init(&workspace->encoder, &engine->model.bert, engine->taps, err))
        return workspace;
    free_workspace(workspace);
    return NULL;
}

struct workspace *engine_enter(struct engine *engine, struct error *err)
{
    const bool on_gpu = !engine->model.bert.dev->is_host;
    if (on_gpu)
        pthread_mutex_lock(&engine->gpu_lock);
    pthread_mutex_lock(&engine->idle_lock);
    struct workspace *workspace = engine->idle;
    if (workspace)
        engine->idle = workspace->next;
    pthread_mutex_unlock(&engine->idle_lock);
    if (!workspace && !(workspace = new_workspace(engine, err))) {
        if (on_gpu)
            pthread_mutex_unlock(&engine->gpu_lock);
        return NULL;
    }
    workspace->callers_threads = threads_use(engine->threads ? engine->threads : threads_count());
    return workspace;
}

void engine_leave(struct engine *engine, struct workspace *workspace)
{
    threads_use(workspace->callers_threads);
    engine->n_encoded += workspace->encoder.n_encoded;
    workspace->encoder.n_encoded = 0;
    pthread_mutex_lock(&engine->idle_lock);
    workspace->next = engine->idle;
    engine->idle = workspace;
    pthread_mutex_unlock(&engine->idle_lock);
    if (!engine->model.bert.dev->is_host)
        pthread_mutex_unlock(&engine->gpu_lock);
}
