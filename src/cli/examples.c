#include "cli/examples.h"

#include "report/terminal.h"

#include <string.h>

#define FIELD(name) offsetof(struct example_flags, name)

/* clang-format off */
static const struct option_spec example_options[] = {
    { "examples", OPTION_FILES, FIELD(files),
      .help = "[words](type) lines, or any labelled file; repeat for more" },
    { "model", OPTION_TEXT, FIELD(model_name), DEFAULT_MODEL,
      "checkpoint, Hugging Face folder or hub name", .placeholder = "MODEL" },
    { "gazetteer", OPTION_FILES, FIELD(gazetteers),
      .help = "fit, GEMNET: name<TAB>TYPE lines; repeat for more" },
    { 0 },
};
/* clang-format on */

void examples_add_options(struct options *options, struct example_flags *flags)
{
    options_add(options, example_options, flags);
    options_add(options, labels_options, &flags->choice);
}

static bool check_stdin(const struct example_flags *flags, struct cli *cli, struct error *err)
{
    size_t readers = cli_reads_stdin(cli);
    for (size_t i = 0; i < flags->files.count; i++)
        readers += strcmp(flags->files.items[i], "-") == 0;
    for (size_t i = 0; i < flags->gazetteers.count; i++)
        readers += strcmp(flags->gazetteers.items[i], "-") == 0;
    return readers <= 1 ||
           error_set(err, ERROR_USAGE,
                     "stdin cannot be more than one of the examples, a gazetteer and the INPUT");
}

static bool open_model(struct example_flags *flags, struct cli *cli, size_t scorer,
                       bool has_examples, struct error *err)
{
    if (!has_examples && !model_is_checkpoint(flags->model_name))
        return cli_require(cli, "examples", err);
    const struct model_choice choice = {
        .name = flags->model_name,
        .scorer = options_given(&cli->options, "scorer") ? flags->scorer : scorer,
        .layer = flags->choice.scoring.layer,
        .digesting = flags->bank.from.count > 0 || flags->bank.to,
    };
    if (!(flags->model = library_open(choice, cli->dev, cli->progress, err)))
        return tag_bank_blame(&flags->bank, err);
    return has_examples || (flags->model->has_head && !flags->bank.to) ||
           cli_require(cli, "examples", err);
}

static bool load_gazetteer(struct example_flags *flags, const struct cli *cli, struct error *err)
{
    const exner_model *model = flags->model;
    if (model->has_head)
        cli_warn_unused(cli, FLAGS("labels", "top-k", "temperature", "exact-limit", "centres"),
                        "on a trained tagger");
    const char *warning =
        model->has_head ? head_gazetteer_warning(&model->head, flags->gazetteers.count > 0) : NULL;
    if (warning && !cli->quiet)
        terminal_note("warning: %s: %s", flags->model_name, warning);
    if (warning || !library_set_gazetteer(flags->tagger, &flags->gazetteers, err))
        return !err->failed;
    if (flags->gazetteers.count > 0 && flags->tagger->gazetteer.n_entries == 0 && !cli->quiet)
        terminal_note("warning: %s: the gazetteer has no names", flags->gazetteers.items[0]);
    return true;
}

static bool add_examples(struct example_flags *flags, const struct cli *cli,
                         const struct corpus *corpus, const struct names *types, struct error *err)
{
    struct shelf *shelf = &flags->tagger->shelf;
    const size_t layer = flags->model->layer;
    return library_add(flags->tagger, corpus, types, err) &&
           shelf_lay_out(shelf, &flags->model->model, err) &&
           tag_bank_lend(&flags->bank, cli, &shelf->bank, layer, err) &&
           library_solve(flags->tagger, err) &&
           tag_bank_save(&flags->bank, cli, &shelf->bank, &shelf->types, layer, err);
}

bool examples_open(struct example_flags *flags, struct cli *cli, size_t scorer, struct error *err)
{
    const bool has_examples = flags->files.count > 0 || flags->bank.from.count > 0;
    struct corpus corpus = { 0 };
    struct names types = { 0 };
    bool ok = check_stdin(flags, cli, err) &&
              tag_bank_read(&flags->bank, cli, &corpus, &types, err) &&
              (!has_examples ||
               corpus_read_labelled(&corpus, &types, flags->files.items, flags->files.count,
                                    &cli->reading, READ_PLAIN_TOO, err)) &&
              tag_bank_check_new(&flags->bank, &corpus, err) &&
              open_model(flags, cli, scorer, has_examples, err);
    flags->choice.reading = cli->reading;
    flags->choice.progress = cli->progress;
    ok = ok && (flags->tagger = library_tagger(flags->model, flags->choice, err)) &&
         load_gazetteer(flags, cli, err) &&
         (!has_examples || add_examples(flags, cli, &corpus, &types, err));
    corpus_free(&corpus);
    names_free(&types);
    return ok;
}

void examples_close(struct example_flags *flags)
{
    exner_tagger_free(flags->tagger);
    exner_model_close(flags->model);
    saved_bank_free(&flags->bank.saved);
}
