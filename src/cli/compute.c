#include "cli/compute.h"

#include "base/cores.h"
#include "base/threads.h"
#include "nn/cuda/cuda.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <unistd.h>

const char *cli_describe_device(const struct cli *cli)
{
    return cli->compute.device == DEVICE_CUDA ? cuda_describe(cli->dev) : cli->dev->name;
}

bool cli_join_ranks(struct cli *cli, struct error *err)
{
    struct ranks *ranks = &cli->ranks;
    if (!ranks_start(ranks, err))
        return false;
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    if (ranks->count == 1 && tasks && strtol(tasks, NULL, 10) > 1) {
        if (ranks_are_built)
            return error_set(err, ERROR_SETTING,
                             "srun: its %s tasks cannot find each other; give it %s, or "
                             "for separate runs unset SLURM_STEP_NUM_TASKS",
                             tasks, "--mpi=pmix");
        if (!cli->quiet)
            terminal_note("warning: this build has no MPI, so each of srun's %s tasks trains "
                          "alone; give each its own --out, or build with `make MPI=1`",
                          tasks);
    }
    cli->compute.local_rank = ranks->local_rank;
    const size_t cores = min_size((size_t)sysconf(_SC_NPROCESSORS_ONLN), cores_quota());
    const size_t part = cores / ranks->local_count;
    if (cli->compute.threads == 0 && ranks->local_count > 1)
        cli->compute.threads = min_size(threads_count(), max_size(part, 1));
    if (ranks->rank > 0) {
        cli->quiet = true;
        cli->json = false;
        cli->reading.warn = NULL;
    }
    return true;
}

bool cli_start(struct cli *cli, struct error *err)
{
    if (!(cli->dev = compute_open(cli->compute, err)))
        return false;
    threads_use(cli->compute.threads);
    if (!cli->quiet)
        cli->progress.update = terminal_progress;
    return true;
}

const struct device *cli_device_for(const struct cli *cli, const struct model *model)
{
    return compute_suit(cli->compute, cli->dev, model->config.family);
}

void cli_end(struct cli *cli)
{
    ranks_end(&cli->ranks);
    compute_close(cli->dev);
}
