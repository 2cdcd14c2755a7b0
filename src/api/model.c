/* exner_model: weights that many threads share, each with a workspace of its own. */
#include "api/library.h"
#include "base/threads.h"
#include "base/version.h"

#include <hdf5.h>
#include <stdlib.h>
#include <string.h>

const char *exner_version(void)
{
    return EXNER_VERSION;
}

bool library_report(exner_error *to, const struct error *err)
{
    if (to && err->failed)
        snprintf(to->message, sizeof to->message, "%s", err->library_message);
    return !err->failed;
}

static bool load(exner_model *self, struct model_choice choice, const struct device *dev,
                 struct error *err)
{
    struct model *model = &self->model;
    self->has_head = head_is_in(&model->checkpoint) && choice.scorer == NOT_FOUND;
    if (self->has_head) {
        self->layer = model->config.n_layers;
        return tagger_load(model, &self->head, dev, choice.layer, err);
    }
    self->scorer = choice.scorer == NOT_FOUND ? scorer_for(model->checkpoint.header.objective)
                                              : (enum scorer_kind)choice.scorer;
    self->layer =
        scorer_layer(self->scorer, &(struct scorer_settings){ .layer = choice.layer }, model);
    model->digesting = choice.digesting;
    return model_load(model, dev, self->layer, WEIGHTS_PACKED, err);
}

exner_model *library_open(struct model_choice choice, const struct device *dev,
                          struct progress progress, struct error *err)
{
    struct arena arena = { 0 };
    exner_model *self = arena_alloc(&arena, 1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (exner_model){ .threads = choice.threads,
                           .idle_lock = PTHREAD_MUTEX_INITIALIZER,
                           .gpu_lock = PTHREAD_MUTEX_INITIALIZER,
                           .arena = arena };
    const char *name = arena_string(&self->arena, choice.name, strlen(choice.name), err);
    if (name && model_open(&self->model, name, progress, err) && load(self, choice, dev, err))
        return self;
    exner_model_close(self);
    return NULL;
}

exner_model *exner_model_open(const char *name, const char *const *settings, exner_error *error)
{
    static const struct option_spec model_options[] = {
        { "scorer", OPTION_CHOICE, offsetof(struct model_choice, scorer), .choices = scorer_names },
        { "layer", OPTION_COUNT, offsetof(struct model_choice, layer), .min = 1, .max = 1024 },
        { 0 },
    };
    struct error err = { 0 };
    struct options options = { 0 };
    struct compute compute = { 0 };
    struct model_choice choice = { .name = name ? name : DEFAULT_MODEL, .scorer = NOT_FOUND };
    options_add(&options, compute_options, &compute);
    options_add(&options, model_options, &choice);
    const struct device *dev =
        options_read_pairs(&options, settings, &err) ? compute_open(compute, &err) : NULL;
    choice.threads = compute.threads;
    H5E_auto2_t handler = NULL; /* the program's own, which reading a checkpoint turns off */
    void *handler_data = NULL;
    H5Eget_auto2(H5E_DEFAULT, &handler, &handler_data);
    exner_model *self = dev ? library_open(choice, dev, (struct progress){ 0 }, &err) : NULL;
    H5Eset_auto2(H5E_DEFAULT, handler, handler_data);
    if (self)
        self->own_device = dev;
    else
        compute_close(dev);
    options_free(&options);
    library_report(error, &err);
    return self;
}

static void free_workspace(struct workspace *workspace)
{
    tagger_free(&workspace->tagger);
    free(workspace);
}

void exner_model_close(exner_model *model)
{
    if (!model)
        return;
    while (model->idle) {
        struct workspace *workspace = model->idle;
        model->idle = workspace->next;
        free_workspace(workspace);
    }
    head_free(&model->head);
    model_free(&model->model);
    compute_close(model->own_device);
    arena_free(&model->arena);
}

static struct workspace *new_workspace(const exner_model *model, struct error *err)
{
    struct workspace *workspace = calloc(1, sizeof *workspace);
    if (!workspace) {
        error_out_of_memory(err);
        return NULL;
    }
    if (model->has_head ? tagger_init(&workspace->tagger, &model->model, &model->head, NULL, err)
                        : encoder_init(&workspace->tagger.encoder, &model->model.bert,
                                       (struct taps){ { model->layer }, 1 }, err))
        return workspace;
    free_workspace(workspace);
    return NULL;
}

struct workspace *library_enter(exner_model *model, struct error *err)
{
    const bool on_gpu = !model->model.bert.dev->is_host;
    if (on_gpu)
        pthread_mutex_lock(&model->gpu_lock);
    pthread_mutex_lock(&model->idle_lock);
    struct workspace *workspace = model->idle;
    if (workspace)
        model->idle = workspace->next;
    pthread_mutex_unlock(&model->idle_lock);
    if (!workspace && !(workspace = new_workspace(model, err))) {
        if (on_gpu)
            pthread_mutex_unlock(&model->gpu_lock);
        return NULL;
    }
    workspace->callers_threads = threads_use(model->threads ? model->threads : threads_count());
    return workspace;
}

void library_leave(exner_model *model, struct workspace *workspace)
{
    threads_use(workspace->callers_threads);
    pthread_mutex_lock(&model->idle_lock);
    workspace->next = model->idle;
    model->idle = workspace;
    pthread_mutex_unlock(&model->idle_lock);
    if (!model->model.bert.dev->is_host)
        pthread_mutex_unlock(&model->gpu_lock);
}
