/* From the operands and the flags to a list of files. input_lots.c reads them. */
#include "cli/input.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const unit_names[] = { "line", "paragraph", "file", NULL };
static const char *const records_names[] = { "auto", "jsonl", "csv", "tsv", "unquoted-tsv", NULL };
static const char *const bad_lines_names[] = { "stop", "skip", NULL };

#define FIELD(name) offsetof(struct input, settings.name)

/* clang-format off */
const struct option_spec input_options[] = {
    { "unit", OPTION_CHOICE, FIELD(unit), "line", "what one text is", .choices = unit_names },
    { "field", OPTION_TEXT, FIELD(field),
      .help = "INPUT holds records, and this key or column is the text", .placeholder = "NAME" },
    { "records", OPTION_CHOICE, FIELD(records), "auto",
      "auto goes by the file's name, or else takes jsonl", .choices = records_names },
    { "bad-lines", OPTION_CHOICE, FIELD(bad_lines), "stop",
      "skip: report a text that cannot be read, and go on", .choices = bad_lines_names },
    { "input-encoding", OPTION_TEXT, FIELD(encoding),
      .help = "of INPUT alone, in place of --encoding", .placeholder = "NAME" },
    { 0 },
};
/* clang-format on */

const char *cli_input(const struct cli *cli)
{
    return cli->n_operands > 0 ? cli->operands[0] : "-";
}

static size_t count_stdin(const struct cli *cli)
{
    size_t count = 0;
    for (size_t i = 0; i < cli->n_operands; i++)
        count += strcmp(cli->operands[i], "-") == 0;
    return count;
}

bool cli_reads_stdin(const struct cli *cli)
{
    return cli->n_operands > 0 ? count_stdin(cli) > 0 : cli->command->reads_stdin;
}

bool cli_check_input(const struct cli *cli, struct error *err)
{
    for (size_t i = 0; i < cli->n_operands; i++)
        if (strcmp(cli->operands[i], "-") != 0 && !path_exists(cli->operands[i]))
            return error_set(err, ERROR_FILE,
                             "%s: no such file; INPUT is a file of text, and stdin if left out",
                             cli->operands[i]);
    return count_stdin(cli) <= 1 || error_set(err, ERROR_USAGE, "give - only once, for stdin");
}

static bool check_flags(const struct input *input, struct error *err)
{
    const struct document_settings *settings = &input->settings;
    if (settings->field && settings->unit != UNIT_LINE)
        return error_set(err, ERROR_USAGE,
                         "with --field each record is one text, so leave out --unit");
    return settings->field || settings->records == RECORDS_AUTO ||
           error_set(err, ERROR_USAGE, "--records needs --field, to name the key or column to tag");
}

/* Reading one's own output would never end. */
static bool is_output(const struct stat *file)
{
    struct stat output;
    return S_ISREG(file->st_mode) && fstat(STDOUT_FILENO, &output) == 0 &&
           output.st_dev == file->st_dev && output.st_ino == file->st_ino;
}

static bool add_operand(struct input *input, const char *operand, struct error *err)
{
    struct text_list *files = &input->files;
    const size_t first = files->count;
    const bool is_stdin = strcmp(operand, "-") == 0,
               is_folder = !is_stdin && path_is_folder(operand);
    input->names_files |= is_folder;
    if (!(is_folder ? folder_list(files, operand, &input->arena, err)
                    : list_push(files, operand, err)))
        return false;
    size_t kept = first;
    for (size_t i = first; i < files->count; i++) {
        struct stat file = { 0 };
        (void)(is_stdin ? fstat(STDIN_FILENO, &file) : stat(files->items[i], &file));
        input->size += S_ISREG(file.st_mode) ? (double)file.st_size : 0;
        if (!is_output(&file))
            files->items[kept++] = files->items[i];
    }
    files->count = kept;
    return kept > first ||
           error_set(err, ERROR_FILE,
                     is_folder ? "%s: the folder holds no file to read; give one that does"
                               : "%s: the INPUT is also the output; write to another file",
                     operand);
}

bool input_open(struct input *input, const struct cli *cli, struct error *err)
{
    if (!input->settings.encoding)
        input->settings.encoding = cli->reading.encoding;
    input->names_files = cli->n_operands > 1 || input->settings.unit == UNIT_FILE;
    if (!check_flags(input, err) || !cli_check_input(cli, err))
        return false;
    for (size_t i = 0; i < max_size(cli->n_operands, 1) && !err->failed; i++)
        add_operand(input, i == 0 ? cli_input(cli) : cli->operands[i], err);
    return !err->failed;
}

void input_close(struct input *input)
{
    free(input->files.items);
    arena_free(&input->arena);
}

struct record_style input_record_style(const struct input *input)
{
    const struct document_settings *settings = &input->settings;
    return (struct record_style){
        .has_members = settings->field,
        .names_files = input->names_files,
        .names_lines = !settings->field && settings->unit != UNIT_FILE &&
                       (input->names_files || settings->unit == UNIT_PARAGRAPH),
        .shows_errors = settings->bad_lines == BAD_LINES_SKIP,
    };
}

bool input_is_columns(const struct input *input, const struct cli *cli, const char *path)
{
    return cli->command->reads_columns && !input->settings.field &&
           !options_given(&cli->options, "unit") &&
           (text_ends_with(path, ".conll") || text_ends_with(path, ".conll.gz"));
}
