/* exner suggest: the texts that are most worth labelling next. */
#include "cli/compute.h"
#include "cli/tag_output.h"
#include "cli/tagging.h"
#include "engine/shortlist.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <unistd.h>

struct suggest {
    struct tagging_flags flags;
    struct input input;
    size_t count;

    const struct cli *cli;
    struct shortlist list;
    struct names renamed;
    size_t n_texts;
};

#define FIELD(name) offsetof(struct suggest, name)

/* clang-format off */
static const struct option_spec suggest_options[] = {
    { "count", OPTION_COUNT, FIELD(count), "10", "texts to suggest",
      .min = 1, .max = MOST_SUGGESTIONS },
    { 0 },
};
/* clang-format on */

/* Its lot will be gone by the time that it is known to be among the best. */
static bool keep_record(struct suggest *suggest, struct candidate *candidate, struct tagged text,
                        struct error *err)
{
    size_t size;
    FILE *out = open_memstream(&candidate->record, &size);
    if (!out)
        return error_out_of_memory(err);
    if (suggest->cli->json) {
        struct record_style style = input_record_style(&suggest->input);
        style.renamed = suggest->cli->quiet ? NULL : &suggest->renamed;
        record_write(out, style, text, &candidate->worth, err);
        fputc('\n', out);
    } else {
        write_as_example(out, text, isatty(STDOUT_FILENO), err);
    }
    return fclose(out) == 0 ? !err->failed : error_out_of_memory(err);
}

static bool offer_lot(void *context, const struct lot *lot, struct error *err)
{
    struct suggest *suggest = context;
    exner_result *result =
        tagger_tag(suggest->flags.tagger, lot->texts.items, lot->texts.count, err);
    for (size_t i = 0, index = 0; result && i < lot->documents.count && !err->failed; i++) {
        const struct document *document = &lot->documents.items[i];
        if (document->error && !suggest->cli->quiet)
            terminal_note("skipped %s", document->error);
        if (document->is_filler)
            continue;
        const struct tagged text = { document, result, index++ };
        struct candidate *candidate = shortlist_offer(&suggest->list, document->sentence.text,
                                                      tagged_shown(text), suggest->n_texts++, err);
        if (candidate)
            keep_record(suggest, candidate, text, err);
    }
    result_free(result);
    if (!suggest->cli->quiet)
        terminal_status("reading: %zu texts", suggest->n_texts);
    return !err->failed;
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct suggest *suggest = state;
    suggest->cli = cli;
    suggest->input.has_flags = true;
    suggest->flags.choice.scorers = (struct option_numbers){ { SCORER_FIT }, 1 };
    const bool ok = cli_start(cli, err) && input_open(&suggest->input, cli, err) &&
                    tagging_open(&suggest->flags, cli, err) &&
                    shortlist_init(&suggest->list, suggest->flags.tagger, suggest->count, err) &&
                    input_each_lot(&suggest->input, cli, offer_lot, suggest, err);
    terminal_clear_status();
    const size_t count = shortlist_count(&suggest->list);
    for (size_t i = 0; ok && i < count; i++)
        fputs(suggest->list.best.items[i].record, stdout);
    if (ok && count < suggest->count && !cli->quiet)
        terminal_note("note: only %zu of the %zu texts; the rest are empty, examples already, or "
                      "nearly copies of these",
                      count, suggest->n_texts);
    shortlist_free(&suggest->list);
    names_free(&suggest->renamed);
    tagging_close(&suggest->flags);
    input_close(&suggest->input);
    return ok;
}

const struct command suggest_command = {
    .name = "suggest",
    .usage = "(--examples FILE | --types A,B | --bank FILE) [FLAGS] [INPUT...]\n\n"
             "It writes each with its guesses marked, to be corrected and added to the examples.",
    .summary = "choose the texts that are most worth labelling next",
    .example = "exner suggest --examples examples/support.txt --count 3 examples/requests.txt",
    .max_operands = SIZE_MAX,
    .reads_text = true,
    .reads_stdin = true,
    .reads_columns = true,
    .flags = { { example_options, FIELD(flags) },
               { .specs = suggest_options },
               { labels_options, FIELD(flags.settings) },
               { input_options, FIELD(input) },
               { bank_options, FIELD(flags) },
               { layer_options, FIELD(flags.choice) },
               { scorer_options, FIELD(flags.settings.scoring) } },
    .state_size = sizeof(struct suggest),
    .run = run,
};
