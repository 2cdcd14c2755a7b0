/* exner tag: find entities in each line of text. */
#include "cli/tag_bank.h"
#include "data/read.h"
#include "data/write.h"
#include "infer/scorer.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum format { FORMAT_TEXT, FORMAT_JSONL, FORMAT_CONLL };
static const char *const format_names[] = { "text", "jsonl", "conll", NULL };

struct tag {
    struct option_files example_files;
    const char *model_name;
    struct tag_bank bank_flags;
    size_t scorer_kind, labels, format;
    struct scorer_settings settings;

    bool colour;
    struct names types;
    struct corpus corpus;
    struct model model;
    struct encoder encoder;
    struct scorer scorer;
};

#define FIELD(name) offsetof(struct tag, name)

/* clang-format off */
static const struct option_spec tag_options[] = {
    { "examples", OPTION_FILES, FIELD(example_files),
      .help = "[words](type) lines, or CoNLL columns; repeat for more" },
    { "model", OPTION_TEXT, FIELD(model_name), DEFAULT_MODEL,
      "checkpoint, Hugging Face folder or hub name", .placeholder = "MODEL" },
    { "scorer", OPTION_CHOICE, FIELD(scorer_kind),
      .help = "by default what the model was trained for, or fit", .choices = scorer_names },
    { "labels", OPTION_CHOICE, FIELD(labels), "sentence",
      "mention: the examples may hold unmarked entities", .choices = labels_names },
    { "format", OPTION_CHOICE, FIELD(format),
      .help = "by default text on a terminal, else jsonl", .choices = format_names },
    { 0 },
};
/* clang-format on */

static bool write_sentence(const struct tag *tag, const struct sentence *sentence,
                           struct span_list *found, struct error *err)
{
    if (tag->format == FORMAT_JSONL)
        return write_jsonl(stdout, sentence, found->items, found->count, &tag->types, err);
    if (tag->scorer_kind == SCORER_VOTE)
        spans_drop_overlaps(found);
    if (tag->format == FORMAT_CONLL)
        write_conll(stdout, sentence, found->items, found->count, &tag->types);
    else
        terminal_entities(stdout, sentence, found, &tag->types, tag->colour);
    return true;
}

static bool tag_batch(void *context, const struct corpus *lines, struct error *err)
{
    struct tag *tag = context;
    if (!model_check_files(&tag->model, err))
        return false;
    struct arena arena = { 0 };
    struct span_list *found = arena_alloc(&arena, lines->count, sizeof *found, err);
    const struct encoding *queries = encoder_run_sentences(&tag->encoder, &tag->model.tokenizer,
                                                           lines->items, lines->count, &arena, err);
    bool ok = queries && scorer_tag(&tag->scorer, found, queries, lines->count, err);
    for (size_t i = 0; found && i < lines->count; i++) {
        ok = ok && write_sentence(tag, &lines->items[i], &found[i], err);
        free(found[i].items);
    }
    arena_free(&arena);
    return ok;
}

static bool learn_examples(struct tag *tag, const struct cli *cli, struct error *err)
{
    struct model *model = &tag->model;
    if (!model_open(model, tag->model_name, cli->progress, err))
        return tag_bank_blame(&tag->bank_flags, err);
    if (!options_given(&cli->options, "scorer"))
        tag->scorer_kind = scorer_for(model->checkpoint.header.objective);
    const enum scorer_kind kind = (enum scorer_kind)tag->scorer_kind;
    tag->settings.layer = scorer_layer(kind, &tag->settings, model);
    const struct taps taps = { { tag->settings.layer }, 1 };
    model->digesting = tag->bank_flags.from.count > 0 || tag->bank_flags.to;
    if (!model_load(model, cli->dev, taps_depth(&taps), WEIGHTS_PACKED, err))
        return tag_bank_blame(&tag->bank_flags, err);

    struct bank bank = { 0 };
    struct examples examples;
    bool ok = encoder_init(&tag->encoder, &model->bert, taps, err) &&
              bank_init(&bank, model, &tag->encoder, &tag->corpus, err) &&
              tag_bank_lend(&tag->bank_flags, cli, &bank, err) &&
              examples_all(&examples, &tag->corpus, tag->types.count, (enum labels)tag->labels,
                           &bank.arena, err);
    tag->encoder.progress = cli->progress;
    ok = ok && scorer_init(&tag->scorer, kind, &tag->settings, &bank, &examples, err) &&
         tag_bank_save(&tag->bank_flags, cli, &bank, &tag->types, err);
    tag->encoder.progress = (struct progress){ 0 };
    bank_free(&bank);
    return ok;
}

static bool run(struct cli *cli, struct error *err)
{
    struct tag tag = { 0 };
    options_add(&cli->options, tag_options, &tag);
    tag_bank_add_options(&cli->options, &tag.bank_flags);
    scorer_add_options(&cli->options, &tag.settings);
    if (!cli_parse(cli, err) || !cli_start(cli, err) ||
        (tag.bank_flags.from.count == 0 && !cli_require(cli, "examples", err)))
        return false;
    const bool terminal = isatty(STDOUT_FILENO);
    tag.colour = terminal && !getenv("NO_COLOR");
    if (!options_given(&cli->options, "format"))
        tag.format = cli->json || !terminal ? FORMAT_JSONL : FORMAT_TEXT;
    if (cli->json && tag.format != FORMAT_JSONL)
        return cli_misused(cli, "--json means --format jsonl, so give only one of them", err);
    for (size_t i = 0; i < tag.example_files.count; i++)
        if (!strcmp(tag.example_files.items[i], "-") && !strcmp(cli_input(cli), "-"))
            return cli_misused(cli, "stdin cannot be both the examples and the INPUT", err);

    bool ok = cli_check_input(cli, err) &&
              tag_bank_read(&tag.bank_flags, cli, &tag.corpus, &tag.types, err) &&
              corpus_read_labelled(&tag.corpus, &tag.types, tag.example_files.items,
                                   tag.example_files.count, &cli->reading, READ_PLAIN_TOO, err) &&
              tag_bank_check_new(&tag.bank_flags, &tag.corpus, err) &&
              learn_examples(&tag, cli, err);
    saved_bank_free(&tag.bank_flags.saved);
    if (ok && !cli->quiet && cli->n_operands == 0 && isatty(STDIN_FILENO))
        terminal_note("%zu types from %zu examples. Type a line to tag it; Ctrl-D ends.",
                      tag.types.count, tag.corpus.count);
    ok = ok && cli_each_batch(cli, tag_batch, &tag, err);

    scorer_free(&tag.scorer);
    encoder_free(&tag.encoder);
    model_free(&tag.model);
    corpus_free(&tag.corpus);
    names_free(&tag.types);
    return ok;
}

const struct command tag_command = {
    .name = "tag",
    .usage = "(--examples FILE | --bank FILE) [FLAGS] [INPUT]",
    .summary = "find entities like those in the examples, in each line of text",
    .example = "echo 'Halo freezes on my Steam Deck' | exner tag --examples examples/support.txt",
    .max_operands = 1,
    .reads_text = true,
    .run = run,
};
