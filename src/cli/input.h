/* A command's INPUT, in lots of sentences. */
#pragma once

#include "cli/cli.h"

/* The path of INPUT; "-" for stdin. */
const char *cli_input(const struct cli *cli);
bool cli_reads_stdin(const struct cli *cli);
/* So that a mistyped INPUT is refused before a model loads. */
bool cli_check_input(const struct cli *cli, struct error *err);

/* Calls `handle` on the lines of INPUT, as raw sentences: many at a time, but at once
 * when the writer pauses. Lines before a bad one are handled. If the command `reads_columns`, a
 * file named *.conll or *.conll.gz is columns, and keeps its own words. */
typedef bool lot_handler(void *context, const struct corpus *lines, struct error *err);
bool cli_each_lot(const struct cli *cli, lot_handler *handle, void *context, struct error *err);
