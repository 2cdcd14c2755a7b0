/* exner tag: find entities in each line of text. */
#include "base/file.h"
#include "cli/cli.h"
#include "data/read.h"
#include "data/write.h"
#include "infer/bank_file.h"
#include "infer/scorer.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum format { FORMAT_TEXT, FORMAT_JSONL, FORMAT_CONLL };
static const char *const format_names[] = { "text", "jsonl", "conll", NULL };

struct tag {
    struct option_files example_files;
    const char *model_name, *bank_path, *save_path;
    size_t scorer_kind, labels, format;
    struct scorer_settings settings;

    bool colour;
    struct names types;
    struct corpus corpus;
    struct saved_bank saved;
    struct model model;
    struct encoder encoder;
    struct scorer scorer;
};

#define FIELD(name) offsetof(struct tag, name)

/* clang-format off */
static const struct option_spec tag_options[] = {
    { "examples", OPTION_FILES, FIELD(example_files),
      .help = "[words](type) lines, or CoNLL columns; repeat for more" },
    { "bank", OPTION_TEXT, FIELD(bank_path),
      .help = "examples that --save-bank wrote, ready encoded", .placeholder = "FILE" },
    { "save-bank", OPTION_TEXT, FIELD(save_path),
      .help = "write the examples with their encodings, for --bank", .placeholder = "FILE" },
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

/* The flags that a bank was saved with, unless they are given again. */
static bool take_bank_flags(struct tag *tag, struct options *options, struct error *err)
{
    const struct bank_header *header = &tag->saved.header;
    char layer[32] = "";
    if (header->layer > 0)
        snprintf(layer, sizeof layer, "%zu", header->layer);
    const char *const flags[][2] = {
        { "model", header->model },
        { "scorer", header->scorer },
        { "labels", header->labels },
        { "layer", layer },
    };
    for (size_t i = 0; i < COUNT(flags); i++)
        if (*flags[i][1] && !options_suggest(options, flags[i][0], flags[i][1], err))
            return error_prefix(err, "%s", tag->bank_path);
    return true;
}

static bool read_examples(struct tag *tag, struct cli *cli, struct error *err)
{
    return (!tag->save_path || bank_file_check_target(tag->save_path, err)) &&
           (!tag->bank_path ||
            (bank_file_read(&tag->saved, &tag->corpus, &tag->types, tag->bank_path, err) &&
             take_bank_flags(tag, &cli->options, err))) &&
           corpus_read_labelled(&tag->corpus, &tag->types, tag->example_files.items,
                                tag->example_files.count, READ_PLAIN_TOO, err);
}

static bool use_saved_encodings(struct tag *tag, struct bank *bank, const struct cli *cli,
                                struct error *err)
{
    const struct bank_header *header = &tag->saved.header;
    const char *difference = header->encoded_layer != tag->settings.layer ? "at another layer"
                             : header->digest != tag->model.digest        ? "with other weights"
                             : strcmp(header->precision, precision_names[cli->precision]) != 0
                                 ? "in another precision"
                                 : NULL;
    if (difference && !cli->quiet && !tag->save_path)
        terminal_note("note: %s was saved %s, so its examples are encoded again; add --save-bank "
                      "to keep them",
                      tag->bank_path, difference);
    return difference || bank_adopt(bank, &tag->saved, err);
}

static bool save_bank(const struct tag *tag, const struct bank *bank, const struct cli *cli,
                      struct error *err)
{
    char whole_path[PATH_MAX]; /* so that the bank finds its model from any folder */
    const struct bank_header header = {
        .model = realpath(tag->model_name, whole_path) ? whole_path : tag->model_name,
        .scorer = options_given(&cli->options, "scorer") ? scorer_names[tag->scorer_kind] : "",
        .labels = labels_names[tag->labels],
        .layer = options_given(&cli->options, "layer") ? tag->settings.layer : 0,
        .precision = precision_names[cli->precision],
        .encoded_layer = tag->settings.layer,
        .digest = tag->model.digest,
    };
    return bank_file_write(tag->save_path, &header, bank, &tag->types, err);
}

static bool learn_examples(struct tag *tag, const struct cli *cli, struct error *err)
{
    struct model *model = &tag->model;
    if (!options_given(&cli->options, "scorer"))
        tag->scorer_kind = scorer_for(model->checkpoint.header.objective);
    const enum scorer_kind kind = (enum scorer_kind)tag->scorer_kind;
    tag->settings.layer = scorer_layer(kind, &tag->settings, model);
    const struct taps taps = { { tag->settings.layer }, 1 };
    model->digesting = tag->bank_path || tag->save_path;

    struct bank bank = { 0 };
    struct examples examples;
    bool ok = model_load(model, cli->dev, taps_depth(&taps), WEIGHTS_PACKED, err) &&
              encoder_init(&tag->encoder, &model->bert, taps, err) &&
              bank_init(&bank, model, &tag->encoder, &tag->corpus, err) &&
              (!tag->bank_path || use_saved_encodings(tag, &bank, cli, err)) &&
              examples_all(&examples, &tag->corpus, tag->types.count, (enum labels)tag->labels,
                           &bank.arena, err);
    tag->encoder.progress = cli->progress;
    ok = ok && scorer_init(&tag->scorer, kind, &tag->settings, &bank, &examples, err) &&
         (!tag->save_path || save_bank(tag, &bank, cli, err));
    tag->encoder.progress = (struct progress){ 0 };
    bank_free(&bank);
    return ok;
}

static bool run(struct cli *cli, struct error *err)
{
    struct tag tag = { 0 };
    options_add(&cli->options, tag_options, &tag);
    scorer_add_options(&cli->options, &tag.settings);
    if (!cli_parse(cli, err) || !cli_start(cli, err) ||
        (!tag.bank_path && !cli_require(cli, "examples", err)))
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

    bool ok = cli_check_input(cli, err) && read_examples(&tag, cli, err) &&
              model_open(&tag.model, tag.model_name, cli->progress, err) &&
              learn_examples(&tag, cli, err);
    saved_bank_free(&tag.saved);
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
    .run = run,
};
