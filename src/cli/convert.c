#include "cli/cli.h"

const struct command convert_command = { .name = "convert", .summary = "" };
