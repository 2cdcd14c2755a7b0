/* exner export: write a model as a Hugging Face folder. */
#include "bert/export.h"

#include "cli/compute.h"
#include "engine/objectives.h"
#include "gemnet/head_load.h"
#include "nn/cpu/cpu.h"
#include "report/terminal.h"

/* GEMNET's head is more than a linear layer, so it stays behind. */
static bool load_head(struct exported_head *exported, struct head *head, struct model *model,
                      struct error *err)
{
    if (!model_has_head(model) || !head_try_open(head, model, err) || head_has_gazetteer(head))
        return !err->failed;
    if (!head_init(head, cpu_device(), model->config.dim, err) ||
        !head_read_weights(head, model, err))
        return false;
    *exported = (struct exported_head){ &head->output, head_classifier_config(head, model) };
    return exported->config || error_out_of_memory(err);
}

static void explain(const char *folder, const struct model *model, const struct head *exported)
{
    terminal_note("%s holds the tokenizer and the encoder, up to layer %zu%s", folder,
                  model->trained_layers, exported ? ", with its head as a token classifier" : "");
    if (model_knows_names(model))
        terminal_note(
            "note: the folder has no head for the names of types, so exner finds less with it");
    if (!exported && model_has_head(model))
        terminal_note("note: the folder has no head, as a token classifier cannot hold this one");
    if (exported && !exported->lacks_crf)
        terminal_note("note: a token classifier has no CRF, which costs about 6 F1 on CoNLL-2003; "
                      "`exner eval --model %s --test FILE` measures it on your data, and a tagger "
                      "that is trained with --no-crf loses nothing",
                      folder);
    if (exported && !exported->first_piece)
        terminal_note("note: its words' scores are means over their pieces, so give the pipeline "
                      "aggregation_strategy=\"average\"");
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    (void)state;
    if (!cli_start(cli, err))
        return false;
    const char *folder = cli->operands[1];
    struct model model = { 0 };
    struct head head = { 0 };
    struct exported_head exported = { 0 };
    const bool ok = export_check_folder(folder, err) &&
                    model_open(&model, cli->operands[0], cli->progress, err) &&
                    model_load(&model, cpu_device(), model.trained_layers, WEIGHTS_PLAIN, err) &&
                    load_head(&exported, &head, &model, err) &&
                    export_model(&model, objective_name_of(&model), exported, folder, err);
    if (ok && !cli->quiet)
        explain(folder, &model, exported.output ? &head : NULL);
    if (ok && cli->json)
        json_write_line(stdout,
                        json_pack("{ss sI so*}", "folder", folder, "layers",
                                  (json_int_t)model.trained_layers, "labels",
                                  exported.output ? names_json(&head.labels) : NULL),
                        err);
    json_decref(exported.config);
    head_free(&head);
    model_free(&model);
    return !err->failed;
}

const struct command export_command = {
    .name = "export",
    .usage = "MODEL DIR [FLAGS]\n\nDIR must be new or empty.",
    .summary = "write a model's encoder, or a tagger, as a Hugging Face folder",
    .example = "exner export runs/demo/last.h5 demo-encoder",
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
