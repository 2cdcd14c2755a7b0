/* Picks the command, and turns its result into a message and an exit status. */
#include "base/file.h"
#include "base/version.h"
#include "cli/cli.h"
#include "report/terminal.h"

#include <signal.h>
#include <string.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };

const struct command *const commands[] = {
    &tag_command,   &train_command,  &eval_command,    &score_command,
    &audit_command, &check_command,  &convert_command, &encode_command,
    &bench_command, &export_command, &info_command,    &manual_command,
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

static int run(const struct command *command, int argc, char **argv)
{
    struct cli cli = { .command = command, .argc = argc, .argv = argv };
    struct error err = { 0 };
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is then a failed write, like a full disk */
    command->run(&cli, &err);
    cli_end(&cli);
    terminal_clear_status();
    if (fflush(stdout) != 0 || ferror(stdout))
        file_write_error("stdout", &err);
    if (!err.failed)
        return EXIT_DONE;
    if (cli.bad_usage)
        terminal_note("exner: %s; see `exner %s --help`", err.message, command->name);
    else
        terminal_note("exner: %s", err.message);
    return cli.bad_usage ? EXIT_USAGE : EXIT_FAILED;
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
    return EXIT_DONE;
}
