/* exner manual: write the man page, or the completion script. */
#include "cli/manual.h"

enum target { TO_MAN, TO_BASH };
static const char *const target_names[] = { "man", "bash", NULL };

static const struct option_spec manual_options[] = {
    { "to", OPTION_CHOICE, 0, "man", "a man page, or completion for bash",
      .choices = target_names },
    { 0 },
};

static bool run(struct cli *cli, void *state, struct error *err)
{
    (void)cli, (void)err;
    const size_t target = *(const size_t *)state;
    (target == TO_MAN ? man_page_write : completion_write)(stdout);
    return true;
}

const struct command manual_command = {
    .name = "manual",
    .usage = "[--to man|bash]",
    .summary = "write the man page, or completion for bash",
    .example = "exner manual | man -l -",
    .flags = { { .specs = manual_options } },
    .state_size = sizeof(size_t),
    .run = run,
};
