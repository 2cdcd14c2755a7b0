/* exner tag: find entities in each line of text. */
#include "cli/compute.h"
#include "cli/input.h"
#include "cli/tag_explain.h"
#include "cli/tagging.h"
#include "data/write.h"
#include "report/tag_page.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <unistd.h>

enum format { FORMAT_TEXT, FORMAT_JSONL, FORMAT_CONLL, FORMAT_HTML };
static const char *const format_names[] = { "text", "jsonl", "conll", "html", NULL };

struct tag {
    struct tagging_flags flags;
    size_t format;
    bool colour;
};

#define FIELD(name) offsetof(struct tag, name)

/* clang-format off */
static const struct option_spec tag_options[] = {
    { "scorer", OPTION_CHOICE, FIELD(flags.choice.scorers.items),
      .help = "by default what the model was trained for, or fit", .choices = scorer_names },
    { "format", OPTION_CHOICE, FIELD(format),
      .help = "by default text on a terminal, else jsonl", .choices = format_names },
    { "explain", OPTION_SWITCH, FIELD(flags.settings.scoring.explain),
      .help = "show the examples, matches and gate behind each entity" },
    { 0 },
};
/* clang-format on */

static bool write_record(const struct tag *tag, struct explained line, struct error *err)
{
    const struct span_list *found = &line.result->taggings[line.index].found;
    json_t *record = sentence_json(line.sentence, found->items, found->count, &line.result->types);
    if (tag->flags.settings.scoring.explain)
        explain_in_json(&record, line);
    return json_write_line(stdout, record, err);
}

static bool write_sentence(const struct tag *tag, struct explained line, struct arena *arena,
                           struct error *err)
{
    if (tag->format == FORMAT_JSONL)
        return write_record(tag, line, err);
    const bool explain = tag->flags.settings.scoring.explain;
    const struct names *types = &line.result->types;
    struct span_list found = line.result->taggings[line.index].found;
    const char *const *notes = explain ? explain_in_notes(line, arena, err) : NULL;
    found.items = arena_copy(arena, found.items, found.count, sizeof *found.items, err);
    if (err->failed)
        return false;
    if (tag->format != FORMAT_HTML)
        spans_drop_overlaps(&found);
    if (tag->format == FORMAT_HTML)
        tag_page_sentence(stdout, line.sentence, &found, types, notes);
    else if (tag->format == FORMAT_CONLL)
        write_conll(stdout, line.sentence, found.items, found.count, types);
    else
        terminal_entities(stdout, line.sentence, &found, types, tag->colour);
    return tag->format != FORMAT_TEXT || !explain ||
           explain_in_text(stdout, line, notes, arena, err);
}

static bool tag_lot(void *context, const struct corpus *lines, struct error *err)
{
    const struct tag *tag = context;
    exner_result *result = tagger_tag(tag->flags.tagger, lines->items, lines->count, err);
    for (size_t i = 0; result && i < lines->count && !err->failed; i++) {
        struct arena arena = { 0 };
        struct sentence sentence = lines->items[i];
        sentence.words = result->taggings[i].words.items;
        sentence.n_words = result->taggings[i].words.count;
        write_sentence(tag, (struct explained){ result, i, &sentence }, &arena, err);
        arena_free(&arena);
    }
    result_free(result);
    return !err->failed;
}

static bool choose_format(struct tag *tag, struct cli *cli, struct error *err)
{
    const bool terminal = isatty(STDOUT_FILENO);
    tag->colour = terminal && !getenv("NO_COLOR");
    if (!options_given(&cli->options, "format"))
        tag->format = cli->json || !terminal ? FORMAT_JSONL : FORMAT_TEXT;
    if (cli->json && tag->format != FORMAT_JSONL)
        return error_set(err, ERROR_USAGE, "--json means --format jsonl, so give only one of them");
    if (tag->flags.settings.scoring.explain && tag->format == FORMAT_CONLL)
        return error_set(err, ERROR_USAGE, "--explain needs --format text, jsonl or html");
    return true;
}

static bool tag_input(struct tag *tag, const struct cli *cli, struct error *err)
{
    const struct names *types = &tag->flags.types;
    if (!cli->quiet && cli->n_operands == 0 && isatty(STDIN_FILENO))
        terminal_note("%zu types. Type a line to tag it; Ctrl-D ends.", types->count);
    if (tag->format == FORMAT_HTML)
        tag_page_begin(stdout, cli->n_operands > 0 ? cli->operands[0] : NULL, types);
    if (cli_each_lot(cli, tag_lot, tag, err) && tag->format == FORMAT_HTML)
        tag_page_end(stdout);
    return !err->failed;
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct tag *tag = state;
    const bool ok = cli_start(cli, err) && choose_format(tag, cli, err) &&
                    cli_check_input(cli, err) && tagging_open(&tag->flags, cli, err) &&
                    tag_input(tag, cli, err);
    tagging_close(&tag->flags);
    return ok;
}

const struct command tag_command = {
    .name = "tag",
    .usage = "(--examples FILE | --types A,B | --bank FILE | --model WITH_HEAD) [FLAGS] [INPUT]",
    .summary = "find entities like those in the examples, in each line of text",
    .example = "echo 'Halo freezes on my Steam Deck' | exner tag --examples examples/support.txt",
    .max_operands = 1,
    .reads_text = true,
    .reads_stdin = true,
    .reads_columns = true,
    .flags = { { example_options, FIELD(flags) },
               { labels_options, FIELD(flags.settings) },
               { .specs = tag_options },
               { bank_options, FIELD(flags) },
               { layer_options, FIELD(flags.choice) },
               { scorer_options, FIELD(flags.settings.scoring) } },
    .state_size = sizeof(struct tag),
    .run = run,
};
