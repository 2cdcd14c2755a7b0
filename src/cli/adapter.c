/* exner adapter: keep a trained model as a small change to the one that it started from. */
#include "cli/compute.h"
#include "engine/make_adapter.h"
#include "report/terminal.h"

#define FIELD(name) offsetof(struct adapter_request, name)

/* clang-format off */
static const struct option_spec adapter_options[] = {
    { "rank", OPTION_COUNT, FIELD(rank), .help = "of each matrix's change; by default 32, or an adapter's own",
      .min = 1, .max = MAX_ADAPTER_RANK },
    { "scale", OPTION_REAL, FIELD(scale), "1", "of the change; below 1 keeps more of the base", .max = 10 },
    { "base", OPTION_TEXT, FIELD(base), .help = "by default the model that training started from",
      .placeholder = "MODEL" },
    { 0 },
};
/* clang-format on */

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct adapter_request *request = state;
    struct cut_report report;
    request->model = cli->operands[0];
    request->out = cli->operands[1];
    if (!cli_start(cli, err) || !make_adapter(&report, request, cli->progress, err))
        return false;
    const double kept = report.whole > 0 ? report.kept / report.whole : 1;
    if (report.words > 0 && !cli->quiet)
        terminal_note("warning: %s: training changed the word embeddings, which no adapter holds; "
                      "check its F1, or train with --freeze-words or --rank",
                      request->model);
    if (!cli->quiet)
        terminal_note("%s has rank %zu, and holds %.0f%% of the change, by its sum of squares",
                      request->out, request->rank, 100 * kept);
    return !cli->json ||
           json_write_line(stdout,
                           json_pack("{so sI sf}", "adapter", json_path(request->out), "rank",
                                     (json_int_t)request->rank, "kept", json_round(kept, 4)),
                           err);
}

const struct command adapter_command = {
    .name = "adapter",
    .usage = "MODEL OUT.h5 [FLAGS]\n\nMODEL is a checkpoint or an adapter, and OUT.h5 must be new.",
    .summary = "cut a trained model to a small low-rank adapter, or scale one",
    .example = "exner adapter runs/demo/last.h5 demo.h5 --rank 16 --scale 0.7",
    .min_operands = 2,
    .max_operands = 2,
    .flags = { { .specs = adapter_options } },
    .state_size = sizeof(struct adapter_request),
    .run = run,
};
