#include "cli/cli.h"

const struct command check_command = { .name = "check", .summary = "" };
