/* exner info: describe a model, or this build. */
#include "base/threads.h"
#include "base/version.h"
#include "cli/compute.h"
#include "engine/objectives.h"
#include "gemnet/head_load.h"
#include "nn/cpu/cpu.h"
#include "nn/cuda/cuda.h"
#include "nn/ranks.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static json_t *describe_levels(void)
{
    json_t *names = json_array();
    for (const struct cpu_level *level = cpu_levels; level->name; level++)
        if (level->runs_here())
            json_array_append_new(names, json_string(level->name));
    return names;
}

/* A build with CUDA also names its GPU, or says why it has none. */
static json_t *describe_build(const struct cli *cli)
{
    const struct device *cpu = cli->dev->is_host ? cli->dev : cpu_device();
    struct error why_not = { 0 };
    const struct device *gpu =
        cli->dev->is_host ? cuda_open(FIRST_GPU, PRECISION_FP32, &why_not) : cli->dev;
    const char *about_gpu = gpu ? cuda_describe(gpu) : why_not.message;
    json_t *json =
        json_pack("{ss si s[ss*] sI ss ss ss ss ss*}", "version", EXNER_VERSION, "format_version",
                  CHECKPOINT_VERSION, "devices", "cpu", gpu ? gpu->name : NULL, "threads",
                  (json_int_t)threads_count(), "kernels", cpu_kernels_name(cpu), "products",
                  cpu_products_name(cpu), "blas", "none", "unicode", utf8proc_unicode_version(),
                  "gpu", cuda_is_built ? about_gpu : NULL);
    json_put(&json, "precision", json_string(precision_names[cli->dev->precision]));
    json_put(&json, "cpu_levels", describe_levels());
    json_put(&json, "mpi", json_boolean(ranks_are_built));
    if (gpu && gpu != cli->dev)
        cuda_close(gpu);
    return json;
}

static json_t *describe_model(const struct model *model, struct error *err)
{
    const struct bert_config *config = &model->config;
    const struct checkpoint_header *header = &model->checkpoint.header;
    json_t *json = json_pack(
        "{ss sI sI sI sI sI sI sI sb ss}", "model", model->name, "layers",
        (json_int_t)config->n_layers, "hidden_size", (json_int_t)config->dim, "heads",
        (json_int_t)config->n_heads, "intermediate_size", (json_int_t)config->inner_dim,
        "positions", (json_int_t)config->n_positions, "vocabulary", (json_int_t)config->n_words,
        "parameters", (json_int_t)bert_count_weights(config), "lowercase",
        model->tokenizer.lowercase, "scorer", scorer_name(model, scorer_of(model)));
    json_put(&json, "family", json_string(config->family->model_type));
    json_put(&json, "tokenizer", json_string(tokenizer_kind(&model->tokenizer)));
    if (objective_name_of(model))
        json_put(&json, "objective", json_string(objective_name_of(model)));
    struct head head = { 0 };
    if (model_has_head(model) && head_try_open(&head, model, err)) {
        json_put(&json, "labels", names_json(&head.labels));
        json_put(&json, "gazetteer_types", names_json(&head.gazetteer_types));
    }
    head_free(&head);
    if (model_is_adapter(model)) {
        json_put(&json, "base", json_path(model->base_name));
        json_put(&json, "rank", json_integer((json_int_t)header->rank));
        json_put(&json, "trained_layers", json_integer((json_int_t)model->trained_layers));
    }
    if (model_is_trained_file(model)) {
        json_put(&json, "knows_names", json_boolean(model_knows_names(model)));
        json_put(&json, "format_version", json_integer(header->version));
        json_put(&json, "step", json_integer((json_int_t)header->step));
        if (header->best_f1 >= 0)
            json_put(&json, "best_dev_f1", json_real(json_round(header->best_f1, 2)));
    }
    return json;
}

static void write_table(json_t *json)
{
    const char *key;
    json_t *value;
    json_object_foreach(json, key, value)
    {
        char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
        const char *text = json_is_string(value) || !dumped ? json_string_value(value) : dumped;
        printf("%-18s", key);
        terminal_write(stdout, text, text ? strlen(text) : 0);
        putchar('\n');
        free(dumped);
    }
    json_decref(json);
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    (void)state;
    if (!cli_start(cli, err))
        return false;
    struct model model = { 0 };
    if (cli->n_operands == 0 || model_open(&model, cli->operands[0], cli->progress, err)) {
        json_t *json = cli->n_operands ? describe_model(&model, err) : describe_build(cli);
        if (err->failed)
            json_decref(json);
        else if (cli->json || !json)
            json_write_line(stdout, json, err);
        else
            write_table(json);
    }
    model_free(&model);
    return !err->failed;
}

const struct command info_command = {
    .name = "info",
    .usage = "[MODEL]",
    .summary = "describe a model, or this build and its devices",
    .example = "exner info runs/demo/last.h5",
    .max_operands = 1,
    .run = run,
};
