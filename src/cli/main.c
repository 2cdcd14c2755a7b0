/* Picks the command, and turns its result into a message and an exit status. */
#include "base/file.h"
#include "base/version.h"
#include "cli/compute.h"
#include "cli/flags.h"
#include "report/terminal.h"

#include <hdf5.h>
#include <jansson.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };

const struct command *const commands[] = {
    &tag_command,     &suggest_command, &serve_command,  &train_command, &eval_command,
    &score_command,   &compare_command, &table_command,  &plot_command,  &audit_command,
    &check_command,   &convert_command, &encode_command, &bench_command, &export_command,
    &adapter_command, &info_command,    &manual_command,
};
const size_t n_commands = COUNT(commands);

static void write_overview(FILE *out)
{
    fputs("exner finds new kinds of entities in text from a few examples.\n\n"
          "usage: exner COMMAND [FLAGS]\n\n",
          out);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(out, "  %-8s%s\n", commands[i]->name, commands[i]->summary);
    fprintf(out, "\n`exner COMMAND --help` lists a command's flags.\n\nexample:\n  %s\n",
            tag_command.example);
}

/* jansson takes a failed allocation for bad syntax, or drops a character and goes on. So after one
 * it gets no more memory, and the command ends with the true cause. */
static _Atomic bool json_starved;

static void *json_allocate(size_t size)
{
    void *memory = json_starved ? NULL : malloc(size);
    if (!memory)
        json_starved = true;
    return memory;
}

static bool flush_output(struct error *err)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) || file_write_error("stdout", err);
}

static int run(const struct command *command, int argc, char **argv)
{
    struct cli cli = { .command = command, .compute.is_command = true };
    struct error err = { 0 };
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is then a failed write, like a full disk */
    H5dont_atexit(); /* its clean-up crashes on a file that a full disk kept from closing */
    json_set_alloc_funcs(json_allocate, free);
    void *state = arena_alloc(&cli.options.arena, command->state_size, 1, &err);
    if (state && cli_parse(&cli, state, argc, argv, &err))
        command->run(&cli, state, &err);
    if (json_starved) {
        err = (struct error){ 0 };
        error_out_of_memory(&err);
    }
    terminal_clear_status();
    flush_output(&err);
    if (err.failed && (cli.ranks.rank == 0 || cli.ranks.cut_off)) {
        if (err.kind == ERROR_USAGE)
            terminal_note("exner: %s; see `exner %s --help`", err.message, command->name);
        else
            terminal_note("exner: %s", err.message);
    }
    cli_end(&cli);
    options_free(&cli.options);
    return !err.failed ? EXIT_DONE : err.kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        write_overview(stderr);
        return EXIT_USAGE;
    }
    for (size_t i = 0; i < COUNT(commands); i++)
        if (strcmp(argv[1], commands[i]->name) == 0)
            return run(commands[i], argc - 1, argv + 1);
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        write_overview(stdout);
    } else if (!strcmp(argv[1], "--version")) {
        puts("exner " EXNER_VERSION);
    } else {
        terminal_note("exner: unknown command '%s'; see `exner --help`", argv[1]);
        return EXIT_USAGE;
    }
    struct error err = { 0 };
    if (!flush_output(&err))
        terminal_note("exner: %s", err.message);
    return err.failed ? EXIT_FAILED : EXIT_DONE;
}
