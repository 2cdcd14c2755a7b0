#include "cli/cli.h"

const struct command export_command = { .name = "export", .summary = "" };
