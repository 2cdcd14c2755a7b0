#include "cli/cli.h"

#include "base/cores.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"
#include "base/threads.h"
#include "data/words.h"
#include "nn/cuda/cuda.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIELD(name) offsetof(struct cli, name)
/* A lot of input lines fills about three of the device's batches, and gives each thread several. */
#define BYTES_PER_BATCH_TOKEN 16
#define BYTES_PER_THREAD 8192

static const struct option_spec shared_options[] = {
    { "json", OPTION_SWITCH, FIELD(json), .help = "write JSON, a record a line" },
    { "quiet", OPTION_SWITCH, FIELD(quiet), .help = "no progress or notes, only errors" },
    { "help", OPTION_SWITCH, FIELD(help), .help = "show this" },
    { 0 },
};

static void write_help(const struct cli *cli)
{
    const struct command *command = cli->command;
    printf("exner %s: %s\n\nusage: exner %s %s\n\n", command->name, command->summary, command->name,
           command->usage);
    options_write_help(stdout, &cli->options);
    printf("\nexample:\n  %s\n", command->example);
}

void cli_end(struct cli *cli)
{
    ranks_end(&cli->ranks);
    compute_close(cli->dev);
    options_free(&cli->options);
}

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
    cli->compute.gpu = ranks->local_rank;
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

static void warn(void *context, const char *message)
{
    (void)context;
    terminal_note("warning: %s", message);
}

bool cli_parse(struct cli *cli, struct error *err)
{
    if (cli->command->reads_text)
        options_add(&cli->options, read_options, &cli->reading);
    options_add(&cli->options, compute_options, &cli->compute);
    options_add(&cli->options, shared_options, cli);
    if (cli->only_flags)
        return false;
    int first = 0;
    if (!options_read_flags(&cli->options, cli->argc, cli->argv, &first, err)) {
        err->kind = ERROR_USAGE;
        return false;
    }
    if (cli->help) {
        write_help(cli);
        return false;
    }
    cli->reading.warn = cli->quiet ? NULL : warn;
    cli->operands = cli->argv + first;
    cli->n_operands = (size_t)(cli->argc - first);
    if (cli->n_operands > cli->command->max_operands)
        return error_set(err, ERROR_USAGE, "unexpected '%s' (for several files, repeat their flag)",
                         cli->operands[cli->command->max_operands]);
    if (cli->n_operands < cli->command->min_operands)
        return error_set(err, ERROR_USAGE, "expected %s", cli->command->usage);
    return true;
}

struct flags cli_flags(const struct command *command)
{
    struct cli cli = { .command = command, .only_flags = true };
    command->run(&cli, &(struct error){ 0 });
    struct flags flags = { .count = cli.options.count };
    for (size_t i = 0; i < flags.count; i++)
        flags.items[i] = cli.options.entries[i].spec;
    cli_end(&cli);
    return flags;
}

void cli_warn_unused(const struct cli *cli, const char *const *names, const char *reason)
{
    for (; *names && !cli->quiet; names++)
        if (options_flagged(&cli->options, *names))
            terminal_note("warning: --%s has no effect %s", *names, reason);
}

bool cli_require(struct cli *cli, const char *name, struct error *err)
{
    if (options_given(&cli->options, name))
        return true;
    return error_set(err, ERROR_USAGE, "--%s is needed", name);
}

const char *cli_input(const struct cli *cli)
{
    return cli->n_operands > 0 ? cli->operands[0] : "-";
}

bool cli_reads_stdin(const struct cli *cli)
{
    return cli->n_operands > 0 ? strcmp(cli->operands[0], "-") == 0 : cli->command->reads_stdin;
}

bool cli_check_input(const struct cli *cli, struct error *err)
{
    const char *path = cli_input(cli);
    return (path[0] == '-' && !path[1]) || path_exists(path) ||
           error_set(err, ERROR_FILE,
                     "%s: no such file; INPUT is a file of text, and stdin if left out", path);
}

/* False at the end of the input, or on failure. */
static bool read_batch(struct corpus *batch, struct lines *lines, size_t limit, struct error *err)
{
    struct word_list words = { 0 };
    bool more = true;
    for (size_t bytes = 0; more && bytes < limit && (bytes == 0 || lines_ready(lines));) {
        words.count = 0;
        more = lines_next(lines, err) && words_split(&words, lines->text, 0, lines->length, err);
        const struct sentence sentence = { lines->text, words.items, .n_words = words.count,
                                           .file = lines->name, .line = lines->number };
        more = more && corpus_add(batch, &sentence, err);
        bytes += lines->length + 8; /* even an empty line costs two tokens */
    }
    free(words.items);
    return more;
}

static size_t batch_bytes(const struct cli *cli)
{
    return max_size(BYTES_PER_BATCH_TOKEN * cli->dev->batch_tokens,
                    BYTES_PER_THREAD * threads_count());
}

static bool pass_on(const struct corpus *batch, batch_handler *handle, void *context,
                    struct error *err)
{
    return batch->count == 0 || (handle(context, batch, err) &&
                                 (fflush(stdout) == 0 || file_write_error("stdout", err)));
}

static bool each_line(const struct cli *cli, batch_handler *handle, void *context,
                      struct error *err)
{
    struct lines lines;
    struct error reading = { 0 };
    bool warned = cli->quiet;
    for (bool more = lines_open(&lines, cli_input(cli), cli->reading.encoding, &reading);
         more && !err->failed;) {
        struct corpus batch = { 0 };
        more = read_batch(&batch, &lines, batch_bytes(cli), &reading);
        if (!warned && cli->command->reads_columns && (warned = corpus_has_tag_columns(&batch)))
            terminal_note(
                "warning: %s looks like columns, but each line is read as text; give a file "
                "named *.conll to keep its words",
                lines.name);
        pass_on(&batch, handle, context, err);
        corpus_free(&batch);
    }
    lines_close(&lines);
    return error_merge(err, &reading);
}

bool cli_each_batch(const struct cli *cli, batch_handler *handle, void *context, struct error *err)
{
    const char *path = cli_input(cli);
    if (!cli->command->reads_columns ||
        (!text_ends_with(path, ".conll") && !text_ends_with(path, ".conll.gz")))
        return each_line(cli, handle, context, err);
    struct corpus all = { 0 };
    struct names no_types = { 0 };
    corpus_read(&all, &no_types, path, &cli->reading, READ_WORDS_ONLY, err);
    for (size_t next = 0; next < all.count && !err->failed;) {
        struct corpus batch = { .items = all.items + next };
        for (size_t bytes = 0; next < all.count && bytes < batch_bytes(cli); batch.count++)
            bytes += strlen(all.items[next++].text) + 8;
        pass_on(&batch, handle, context, err);
    }
    corpus_free(&all);
    names_free(&no_types);
    return !err->failed;
}
