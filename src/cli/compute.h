/* Acting on the flags that say where a command computes. */
#pragma once

#include "bert/model.h"
#include "cli/cli.h"

/* For a command that ranks can share, before cli_start(). Each gets its own GPU and its part of the
 * machine's cores, and only the first speaks. */
bool cli_join_ranks(struct cli *cli, struct error *err);
/* Sets `dev` and `progress`. */
bool cli_start(struct cli *cli, struct error *err);
/* "cpu", or the GPU's name. */
const char *cli_describe_device(const struct cli *cli);
/* Undoes those, as far as they went. */
void cli_end(struct cli *cli);

/* What should run this open model. See compute_suit(). */
const struct device *cli_device_for(const struct cli *cli, const struct model *model);
