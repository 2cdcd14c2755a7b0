/* What a command is, and what one run of it has. */
#pragma once

#include "base/progress.h"
#include "data/read.h"
#include "engine/compute.h"
#include "nn/ranks.h"

struct cli;

/* Flags whose fields lie in a struct, at this offset of a command's state. */
struct flag_table {
    const struct option_spec *specs;
    size_t offset;
};

#define MAX_FLAG_TABLES 8

struct command {
    const char *name, *usage, *summary, *example;
    size_t min_operands, max_operands;
    bool reads_text;                          /* so it takes the flags of read_options */
    bool reads_stdin;                         /* if INPUT is left out */
    bool reads_columns;                       /* as INPUT, too */
    struct flag_table flags[MAX_FLAG_TABLES]; /* its own, in the order that help shows */
    size_t state_size;
    /* The state holds the flags' values, and is otherwise zero. */
    bool (*run)(struct cli *cli, void *state, struct error *err);
};

extern const struct command tag_command, train_command, eval_command, score_command, encode_command,
    bench_command, info_command, check_command, convert_command, audit_command, export_command,
    adapter_command, plot_command, table_command, compare_command, manual_command, suggest_command,
    serve_command;

/* All of them, in the order that help shows. */
extern const struct command *const commands[];
extern const size_t n_commands;

/* One run of a command. */
struct cli {
    const struct command *command;
    struct options options;

    /* Set by cli_parse(), before the command runs. */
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
