/* exner tag: find entities in each line, paragraph, file or record. */
#include "cli/compute.h"
#include "cli/flags.h"
#include "cli/tag_output.h"
#include "cli/tagging.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <unistd.h>

#define ERRORS_SHOWN 5 /* on stderr, where the output has them all */

enum { FORMAT_TEXT, FORMAT_JSONL, FORMAT_CONLL, FORMAT_HTML, FORMAT_CSV, FORMAT_REDACT };
static const char *const format_names[] = {
    "text", "jsonl", "conll", "html", "csv", "redact", NULL
};

static bool write_record(struct output *output, struct tagged text, struct arena *arena,
                         struct error *err)
{
    (void)arena;
    record_write(stdout, output->style, text, NULL, err);
    putchar('\n');
    return !err->failed;
}

static const struct format jsonl_format = { .write = write_record,
                                            .explains = true,
                                            .shows_errors = true };
static const struct format *const formats[] = { &text_format, &jsonl_format, &conll_format,
                                                &html_format, &csv_format,   &redact_format };

struct tag {
    struct tagging_flags flags;
    struct input input;
    size_t format;

    struct output output;
    struct watch watch;
    const struct lot *lot; /* that is being tagged */
    size_t n_texts, n_skipped;
    bool shows_progress;
};

#define FIELD(name) offsetof(struct tag, name)

/* clang-format off */
static const struct option_spec tag_options[] = {
    { "format", OPTION_CHOICE, FIELD(format),
      .help = "by default text on a terminal, else jsonl", .choices = format_names },
    { 0 },
};
/* clang-format on */

/* From the share of one lot to that of the whole input. A pipe's length is not known. */
static bool show_progress(void *context, const char *task, double done, double total)
{
    const struct tag *tag = context;
    const struct lot *lot = tag->lot;
    if (tag->input.size > 0)
        terminal_progress(NULL, task, lot->start + (lot->end - lot->start) * done / total,
                          tag->input.size);
    else if (lot->texts.count == 1)
        terminal_progress(NULL, task, done, total);
    else
        terminal_status("%s: %zu texts", task, tag->n_texts + (size_t)done);
    return true;
}

static void note_skipped(struct tag *tag, const char *error)
{
    if (!tag->output.quiet &&
        (tag->n_skipped < ERRORS_SHOWN || !formats[tag->format]->shows_errors))
        terminal_note("skipped %s", error);
    tag->n_skipped++;
}

static bool tag_lot(void *context, const struct lot *lot, struct error *err)
{
    struct tag *tag = context;
    const struct format *format = formats[tag->format];
    const struct progress progress = { tag->shows_progress ? show_progress : NULL, tag };
    tag->lot = lot;
    exner_result *result =
        tagger_tag_watched(tag->flags.tagger, lot->texts.items, lot->texts.count, progress, err);
    if (!result)
        return false;
    if (isatty(STDOUT_FILENO))
        terminal_clear_status();
    watch_result(&tag->watch, result, lot->texts.items, err);
    for (size_t i = 0, index = 0; i < lot->documents.count && !err->failed; i++) {
        const struct document *document = &lot->documents.items[i];
        struct arena arena = { 0 };
        if (document->error)
            note_skipped(tag, document->error);
        if (!document->is_filler || format->takes_fillers)
            format->write(&tag->output, (struct tagged){ document, result, index }, &arena, err);
        index += !document->is_filler;
        arena_free(&arena);
    }
    tag->n_texts += lot->texts.count;
    result_free(result);
    return !err->failed;
}

static bool choose_format(struct tag *tag, struct cli *cli, struct error *err)
{
    if (!options_given(&cli->options, "format"))
        tag->format = cli->json || !isatty(STDOUT_FILENO) ? FORMAT_JSONL : FORMAT_TEXT;
    if (cli->json && tag->format != FORMAT_JSONL)
        return error_set(err, ERROR_USAGE, "--json means --format jsonl, so give only one of them");
    return !tag->flags.settings.scoring.explain || formats[tag->format]->explains ||
           error_set(err, ERROR_USAGE, "--explain needs --format text, jsonl or html");
}

static bool open_input(struct tag *tag, const struct cli *cli, struct error *err)
{
    struct input *input = &tag->input;
    input->has_flags = true;
    input_open(input, cli, err);
    for (size_t i = 0; i < input->files.count && tag->format == FORMAT_REDACT; i++)
        if (input_is_columns(input, cli, input->files.items[i]))
            error_set(err, ERROR_USAGE,
                      "%s: columns cannot be redacted; give --unit=line to read them as text",
                      input->files.items[i]);
    return !err->failed;
}

static bool tag_input(struct tag *tag, const struct cli *cli, struct error *err)
{
    const struct format *format = formats[tag->format];
    const bool is_typed = cli->n_operands == 0 && isatty(STDIN_FILENO);
    tag->output = (struct output){ &tag->input,
                                   &tag->flags.types,
                                   cli->quiet,
                                   .is_terminal = isatty(STDOUT_FILENO),
                                   .colour = isatty(STDOUT_FILENO) && !getenv("NO_COLOR"),
                                   .style = input_record_style(&tag->input) };
    tag->output.style.renamed = cli->quiet ? NULL : &tag->output.renamed;
    tag->watch = (struct watch){ &tag->flags.engine, .adviser = cli_adviser(cli) };
    tag->shows_progress = !cli->quiet && !is_typed && isatty(STDERR_FILENO);
    if (!cli->quiet && is_typed)
        terminal_note("%zu types. Type a line to tag it; Ctrl-D ends.", tag->flags.types.count);
    if ((!format->begin || format->begin(&tag->output, err)) &&
        input_each_lot(&tag->input, cli, tag_lot, tag, err))
        watch_end(&tag->watch);
    if (format->end)
        format->end(&tag->output, err);
    if (tag->n_texts == 0 && tag->input.settings.field && !cli->quiet && !err->failed)
        terminal_note("warning: the input holds no record");
    if (tag->n_skipped > 0 && !err->failed)
        terminal_note("skipped %zu of %zu texts, which could not be read", tag->n_skipped,
                      tag->n_texts);
    names_free(&tag->output.renamed);
    return !err->failed;
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct tag *tag = state;
    const bool ok = cli_start(cli, err) && choose_format(tag, cli, err) &&
                    open_input(tag, cli, err) && tagging_open(&tag->flags, cli, err) &&
                    tag_input(tag, cli, err);
    tagging_close(&tag->flags);
    input_close(&tag->input);
    return ok;
}

const struct command tag_command = {
    .name = "tag",
    .usage = "(--examples FILE | --types A,B | --bank FILE | --model WITH_HEAD) [FLAGS] [INPUT...]",
    .summary = "find entities like those in the examples, in lines, documents or records",
    .example = "echo 'Halo freezes on my Steam Deck' | exner tag --examples examples/support.txt",
    .max_operands = SIZE_MAX,
    .reads_text = true,
    .reads_stdin = true,
    .reads_columns = true,
    .flags = { { example_options, FIELD(flags) },
               { labels_options, FIELD(flags.settings) },
               { finding_options, FIELD(flags) },
               { .specs = tag_options },
               { input_options, FIELD(input) },
               { bank_options, FIELD(flags) },
               { layer_options, FIELD(flags.choice) },
               { scorer_options, FIELD(flags.settings.scoring) } },
    .state_size = sizeof(struct tag),
    .run = run,
};
