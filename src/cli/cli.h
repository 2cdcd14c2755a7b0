/* What the commands share: flags, help, the device, and input in batches. */
#pragma once

#include "api/compute.h"
#include "base/progress.h"
#include "data/read.h"
#include "nn/ranks.h"

struct cli;

struct command {
    const char *name, *usage, *summary, *example;
    size_t min_operands, max_operands;
    bool reads_text;    /* so it takes the flags of read_options */
    bool reads_stdin;   /* if INPUT is left out */
    bool reads_columns; /* as INPUT, too */
    bool (*run)(struct cli *cli, struct error *err);
};

extern const struct command tag_command, train_command, eval_command, score_command, encode_command,
    bench_command, info_command, check_command, convert_command, audit_command, export_command,
    plot_command, manual_command;

/* All of them, in the order that help shows. */
extern const struct command *const commands[];
extern const size_t n_commands;

/* One run of a command. */
struct cli {
    const struct command *command;
    int argc;
    char **argv; /* from the command's name on */
    struct options options;
    bool only_flags; /* cli_parse() completes `options`, and ends the command */

    /* Set by cli_parse(). */
    char **operands;
    size_t n_operands;
    bool json, quiet, help;
    struct compute compute;
    struct read_settings reading;

    struct ranks ranks; /* set by cli_join_ranks() */

    /* Set by cli_start(). */
    const struct device *dev;
    struct progress progress;
};

/* Adds the shared flags to the command's own, and reads the command line. False if the command
 * should end: after an error, or after --help. */
bool cli_parse(struct cli *cli, struct error *err);

struct flags {
    const struct option_spec *items[OPTION_LIMIT];
    size_t count;
};

/* Every flag of a command. This runs it as far as cli_parse(), so before that call a command may
 * only add its tables, which must be static. */
struct flags cli_flags(const struct command *command);

/* For a command that ranks can share, before cli_start(). Each gets its own GPU and its part of the
 * machine's cores, and only the first speaks. */
bool cli_join_ranks(struct cli *cli, struct error *err);
/* Acts on the shared flags: sets `dev` and `progress`. */
bool cli_start(struct cli *cli, struct error *err);
/* "cpu", or the GPU's name. */
const char *cli_describe_device(const struct cli *cli);
void cli_end(struct cli *cli);
/* Warns of each of these that is on the command line. A config may serve several uses, so its keys
 * pass. */
void cli_warn_unused(const struct cli *cli, const char *const *names, const char *reason);
#define FLAGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
/* Bad usage unless the option was given. */
bool cli_require(struct cli *cli, const char *name, struct error *err);

/* The path of INPUT; "-" for stdin. */
const char *cli_input(const struct cli *cli);
/* Calls `handle` on the lines of INPUT, as sentences cut into words: many at a time, but at once
 * when the writer pauses. Lines before a bad one are handled. If the command `reads_columns`, a
 * file named *.conll or *.conll.gz is columns, and keeps its own words. */
typedef bool batch_handler(void *context, const struct corpus *lines, struct error *err);
bool cli_each_batch(const struct cli *cli, batch_handler *handle, void *context, struct error *err);
bool cli_reads_stdin(const struct cli *cli);
/* So that a mistyped INPUT is refused before a model loads. */
bool cli_check_input(const struct cli *cli, struct error *err);
