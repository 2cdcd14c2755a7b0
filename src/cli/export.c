/* exner export: write a model as a Hugging Face folder. */
#include "bert/export.h"

#include "cli/compute.h"
#include "engine/objectives.h"
#include "nn/cpu/cpu.h"
#include "report/terminal.h"

static bool run(struct cli *cli, void *state, struct error *err)
{
    (void)state;
    if (!cli_start(cli, err))
        return false;
    const char *folder = cli->operands[1];
    struct model model = { 0 };
    const bool ok = export_check_folder(folder, err) &&
                    model_open(&model, cli->operands[0], cli->progress, err) &&
                    model_load(&model, cpu_device(), model.trained_layers, WEIGHTS_PLAIN, err) &&
                    export_model(&model, objective_name_of(&model), folder, err);
    if (ok && !cli->quiet)
        terminal_note("%s holds the tokenizer and the encoder, up to layer %zu", folder,
                      model.trained_layers);
    if (ok && !cli->quiet && model_knows_names(&model))
        terminal_note(
            "note: the folder has no head for the names of types, so exner finds less with it");
    if (ok && cli->json)
        json_write_line(
            stdout,
            json_pack("{ss sI}", "folder", folder, "layers", (json_int_t)model.trained_layers),
            err);
    model_free(&model);
    return !err->failed;
}

const struct command export_command = {
    .name = "export",
    .usage = "MODEL DIR [FLAGS]\n\nDIR must be new or empty.",
    .summary = "write a model's encoder as a Hugging Face folder",
    .example = "exner export runs/demo/last.h5 demo-encoder",
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
