#include "cli/cli.h"

const struct command manual_command = { .name = "manual", .summary = "" };
