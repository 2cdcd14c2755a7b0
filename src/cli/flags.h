/* From a command line to a command's state. */
#pragma once

#include "cli/cli.h"
#include "engine/advice.h"

/* Reads argv, which starts with the command's name, into `cli` and the zeroed state. False if the
 * command should not run: after an error, or after --help. */
bool cli_parse(struct cli *cli, void *state, int argc, char **argv, struct error *err);

struct flags {
    const struct option_spec *items[OPTION_LIMIT];
    size_t count;
};

/* Every flag of a command: its own, and then those that it shares. */
struct flags cli_flags(const struct command *command);

/* Prints advice as warnings, unless the run is quiet. */
struct adviser cli_adviser(const struct cli *cli);

/* Warns of each of these that is on the command line. A config may serve several uses, so its keys
 * pass. */
void cli_warn_unused(const struct cli *cli, const char *const *names, const char *reason);
#define FLAGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
