#include "cli/flags.h"

#include "base/text.h"
#include "report/terminal.h"

#include <string.h>

#define FIELD(name) offsetof(struct cli, name)
static const struct option_spec shared_options[] = {
    { "json", OPTION_SWITCH, FIELD(json), .help = "write JSON, a record a line" },
    { "quiet", OPTION_SWITCH, FIELD(quiet), .help = "no progress or notes, only errors" },
    { "help", OPTION_SWITCH, FIELD(help), .help = "show this" },
    { 0 },
};

static void write_help(const struct cli *cli)
{
    const struct command *command = cli->command;
    printf("exner %s: %s\n\nusage: exner %s %s\n\n", command->name, command->summary, command->name,
           command->usage);
    options_write_help(stdout, &cli->options);
    printf("\nexample:\n  %s\n", command->example);
}

static void warn(void *context, const char *message)
{
    (void)context;
    terminal_note("warning: %s", message);
}

/* Their fields lie in a struct cli. */
static void list_shared_tables(struct flag_table *tables, const struct command *command)
{
    if (command->reads_text)
        *tables++ = (struct flag_table){ read_options, FIELD(reading) };
    *tables++ = (struct flag_table){ compute_options, FIELD(compute) };
    *tables = (struct flag_table){ shared_options, 0 };
}

static void add_tables(struct options *options, const struct flag_table *tables, void *target)
{
    for (size_t i = 0; i < MAX_FLAG_TABLES && tables[i].specs; i++)
        options_add(options, tables[i].specs, (char *)target + tables[i].offset);
}

/* The flag for files that a word follows, as `b` does in `--test a b`. NULL if there is none. */
static const char *files_flag_before(const struct cli *cli, char *const *typed, const char *word)
{
    const char *flag = "--";
    for (; *typed != word; typed++)
        flag = text_starts_with(*typed, "--") ? *typed : flag;
    const size_t length = strcspn(flag += 2, "=");
    for (size_t i = 0; i < cli->options.count; i++) {
        const struct option_spec *spec = cli->options.entries[i].spec;
        if (spec->kind == OPTION_FILES && strlen(spec->name) == length &&
            strncmp(spec->name, flag, length) == 0)
            return spec->name;
    }
    return NULL;
}

/* `typed` has the words in the order that they were given. */
static bool refuse_operand(const struct cli *cli, char *const *typed, struct error *err)
{
    const struct command *command = cli->command;
    const char *word = cli->operands[command->max_operands];
    const char *flag = files_flag_before(cli, typed, word);
    if (flag)
        return error_set(err, ERROR_USAGE, "unexpected '%s'; put --%s before each of its files",
                         word, flag);
    return error_set(err, ERROR_USAGE, "unexpected '%s'; %sthe form is `exner %s %.*s`", word,
                     command->max_operands > 0 ? "give it to a command of its own, since " : "",
                     command->name, (int)strcspn(command->usage, "\n"), command->usage);
}

bool cli_parse(struct cli *cli, void *state, int argc, char **argv, struct error *err)
{
    struct flag_table shared[MAX_FLAG_TABLES] = { 0 };
    list_shared_tables(shared, cli->command);
    add_tables(&cli->options, cli->command->flags, state);
    add_tables(&cli->options, shared, cli);
    char **typed = arena_copy(&cli->options.arena, argv, (size_t)argc, sizeof *argv, err);
    if (!typed)
        return false;
    int first = 0;
    if (!options_read_flags(&cli->options, argc, argv, &first, err)) {
        err->kind = err->kind == ERROR_MEMORY ? ERROR_MEMORY : ERROR_USAGE;
        return false;
    }
    if (cli->help) {
        write_help(cli);
        return false;
    }
    cli->reading.warn = cli->quiet ? NULL : warn;
    cli->operands = argv + first;
    cli->n_operands = (size_t)(argc - first);
    if (cli->n_operands > cli->command->max_operands)
        return refuse_operand(cli, typed, err);
    if (cli->n_operands < cli->command->min_operands)
        return error_set(err, ERROR_USAGE, "expected %s", cli->command->usage);
    return true;
}

static void add_flags(struct flags *flags, const struct flag_table *tables)
{
    for (size_t i = 0; i < MAX_FLAG_TABLES && tables[i].specs; i++)
        for (const struct option_spec *spec = tables[i].specs; spec->name; spec++)
            flags->items[flags->count++] = spec;
}

struct flags cli_flags(const struct command *command)
{
    struct flags flags = { 0 };
    struct flag_table shared[MAX_FLAG_TABLES] = { 0 };
    list_shared_tables(shared, command);
    add_flags(&flags, command->flags);
    add_flags(&flags, shared);
    return flags;
}

struct adviser cli_adviser(const struct cli *cli)
{
    return (struct adviser){ .warn = cli->quiet ? NULL : warn };
}

void cli_warn_unused(const struct cli *cli, const char *const *names, const char *reason)
{
    for (; *names && !cli->quiet; names++)
        if (options_flagged(&cli->options, *names))
            terminal_note("warning: --%s has no effect %s", *names, reason);
}
