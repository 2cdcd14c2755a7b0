#include "engine/make_adapter.h"

#include "base/outfile.h"
#include "engine/objectives.h"
#include "gemnet/head.h"
#include "nn/cpu/cpu.h"

#include <string.h>

#define USUAL_RANK 32

struct job {
    struct model model, base;
    struct head head;
    struct adapter adapter;
    struct arena arena;
};

/* The value of the recipe's first line, `model = NAME`. */
static const char *starting_model(struct job *job, struct error *err)
{
    const struct checkpoint_header *header = &job->model.checkpoint.header;
    const char *line = strstr(header->recipe, "model = ");
    if (header->base)
        return header->base;
    if (!line) {
        error_set(err, ERROR_MODEL, "%s: its recipe names no model; give --base", job->model.name);
        return NULL;
    }
    line += strlen("model = ");
    return arena_string(&job->arena, line, strcspn(line, "\n"), err);
}

static bool open_models(struct job *job, const struct adapter_request *request,
                        struct progress progress, struct error *err)
{
    if (!model_open_over(&job->model, request->model, request->base, progress, err))
        return false;
    if (!model_is_trained_file(&job->model))
        return error_set(err, ERROR_MODEL,
                         "%s: this is no checkpoint or adapter; give a .h5 file from `exner train`",
                         request->model);
    const char *base = request->base ? request->base : starting_model(job, err);
    if (!base || !model_open(&job->base, base, progress, err))
        return error_prefix(err, "%s: its base, which --base can replace", request->model);
    job->base.unmerged = true;
    const struct bert_config *a = &job->model.config, *b = &job->base.config;
    return (a->family == b->family && a->dim == b->dim && a->inner_dim == b->inner_dim &&
            a->n_heads == b->n_heads && a->n_words == b->n_words &&
            a->n_positions == b->n_positions && a->n_types == b->n_types &&
            job->model.trained_layers <= b->n_layers) ||
           error_set(err, ERROR_MODEL,
                     "%s: it has not the shape of %s; give as --base the model that it was "
                     "trained from",
                     request->model, base);
}

/* Its weights stay whole. */
static const struct params *load_head(struct job *job, struct error *err)
{
    const struct model *model = &job->model;
    if (scorer_of(model) != SCORER_HEAD)
        return model->name_head.dim > 0 ? &model->name_head.params : NULL;
    if (head_describe(&job->head, &model->checkpoint, err) &&
        head_init(&job->head, cpu_device(), model->config.dim, err))
        checkpoint_read_weights(&model->checkpoint, &job->head.params, err);
    return &job->head.params;
}

static bool cut_and_save(struct job *job, struct cut_report *report,
                         const struct adapter_request *request, struct error *err)
{
    const size_t depth = job->model.trained_layers;
    if (!model_load(&job->model, cpu_device(), depth, WEIGHTS_PLAIN, err) ||
        !model_load(&job->base, cpu_device(), depth, WEIGHTS_PLAIN, err) ||
        !adapter_init(&job->adapter, &job->model.bert, depth, request->rank, cpu_device(), err) ||
        !adapter_cut(&job->adapter, report, &job->base.bert, (float)request->scale, err))
        return false;
    struct checkpoint_header header = job->model.checkpoint.header;
    header.head_params = load_head(job, err);
    header.rank = request->rank;
    header.in_bf16 = true;
    return !err->failed &&
           model_save_adapter(&job->base, &job->adapter.params, request->out, header, false, err);
}

bool make_adapter(struct cut_report *report, struct adapter_request *request,
                  struct progress progress, struct error *err)
{
    if (!outfile_check(request->out, NULL, err))
        return false;
    if (path_size(request->out) > 0)
        return error_set(err, ERROR_FILE, "%s: it exists already; give a new name, or remove it",
                         request->out);
    struct job job = { 0 };
    if (open_models(&job, request, progress, err)) {
        const size_t own = job.model.checkpoint.header.rank;
        request->rank = request->rank ? request->rank : own ? own : USUAL_RANK;
        cut_and_save(&job, report, request, err);
    }
    adapter_free(&job.adapter);
    head_free(&job.head);
    model_free(&job.model);
    model_free(&job.base);
    arena_free(&job.arena);
    return !err->failed;
}
