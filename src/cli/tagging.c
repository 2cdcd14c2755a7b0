#include "cli/tagging.h"

#include "cli/compute.h"
#include "cli/flags.h"
#include "cli/input.h"
#include "engine/example_file.h"
#include "report/terminal.h"

#include <string.h>

#define FIELD(name) offsetof(struct tagging_flags, name)

/* clang-format off */
const struct option_spec example_options[] = {
    { "examples", OPTION_FILES, FIELD(examples),
      .help = "[words](type) lines, or any labelled file; repeat for more" },
    { "model", OPTION_TEXT, FIELD(choice.model), DEFAULT_MODEL,
      "general, multilingual, a checkpoint, a folder or a hub name", .placeholder = "MODEL" },
    { "gazetteer", OPTION_FILES, FIELD(gazetteers),
      .help = "fit, GEMNET: name<TAB>TYPE lines; repeat for more" },
    { 0 },
};

const struct option_spec finding_options[] = {
    { "scorer", OPTION_CHOICE, FIELD(choice.scorers.items),
      .help = "by default what the model was trained for, or fit", .choices = scorer_names },
    { "rules", OPTION_FILES, FIELD(rules),
      .help = "always|never<TAB>TYPE<TAB>PATTERN lines; repeat for more" },
    { "explain", OPTION_SWITCH, FIELD(settings.scoring.explain),
      .help = "show the examples, rules, matches and gate behind each entity" },
    { 0 },
};

const struct option_spec bank_options[] = {
    { "bank", OPTION_FILES, FIELD(banks), .help = "examples that --save-bank wrote, ready encoded" },
    { "save-bank", OPTION_TEXT, FIELD(save_bank),
      .help = "write the examples with their encodings, for --bank", .placeholder = "FILE" },
    { 0 },
};
/* clang-format on */

static bool is_stdin(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static bool check_paths(const struct tagging_flags *flags, const struct cli *cli, struct error *err)
{
    size_t readers = cli_reads_stdin(cli);
    for (size_t i = 0; i < flags->examples.count; i++)
        readers += is_stdin(flags->examples.items[i]);
    for (size_t i = 0; i < flags->gazetteers.count; i++)
        readers += is_stdin(flags->gazetteers.items[i]);
    for (size_t i = 0; i < flags->rules.count; i++)
        readers += is_stdin(flags->rules.items[i]);
    if (readers > 1)
        return error_set(
            err, ERROR_USAGE,
            "stdin cannot be more than one of the examples, a gazetteer, the rules and the INPUT");
    if (flags->banks.count > 1)
        return error_set(err, ERROR_USAGE,
                         "give one --bank, and any further examples with --examples");
    if (is_stdin(flags->banks.items[0]) || is_stdin(flags->save_bank))
        return error_set(err, ERROR_USAGE, "a bank cannot be -; give a file's name");
    return !flags->save_bank || bank_check_target(flags->save_bank, err);
}

/* No example that has joined the bank's may repeat one of them. */
static bool check_new(const struct bank *bank, const char *path, struct error *err)
{
    const struct corpus *corpus = &bank->examples.corpus;
    struct names banked = { 0 };
    for (size_t i = 0; i < corpus->count && !err->failed; i++) {
        const struct sentence *sentence = &corpus->items[i];
        if (i < bank->sentences.count)
            names_intern(&banked, sentence->text, strlen(sentence->text), err);
        else if (names_find(&banked, sentence->text, strlen(sentence->text)) != NOT_FOUND)
            error_set(err, ERROR_INPUT,
                      "%s:%zu: %s holds this sentence already; give only new examples, or leave "
                      "out --bank",
                      sentence->file, sentence->line, path);
    }
    names_free(&banked);
    return !err->failed;
}

/* The files' examples join those of any bank, whose settings become the defaults. */
static bool read_examples(struct bank *bank, struct tagging_flags *flags, struct cli *cli,
                          struct error *err)
{
    const char *path = flags->banks.items[0];
    if (path && !bank_read(bank, path, err))
        return false;
    if (path && !bank_suggest_settings(bank, &cli->options, err))
        return error_prefix(err, "%s", path);
    struct dataset *all = &bank->examples;
    const char *const *files = flags->examples.items;
    const size_t n_fixed = flags->examples.count - flags->edits_last;
    const bool may_lack_marks = flags->settings.scoring.types || flags->edits_last;
    const unsigned how = READ_PLAIN_TOO | (may_lack_marks ? READ_NO_MARKS_TOO : 0);
    if (n_fixed > 0)
        corpus_read_labelled(&all->corpus, &all->types, files, n_fixed, &cli->reading, how, err);
    flags->n_before_last = all->corpus.count;
    if (!err->failed && (n_fixed == 0 || check_new(bank, path, err)) && flags->edits_last &&
        !example_file_is_blank(files[n_fixed]))
        corpus_read(&all->corpus, &all->types, files[n_fixed], &cli->reading, how, err);
    return !err->failed;
}

void note_unused_head(const struct cli *cli, const struct engine *engine)
{
    if (model_is_classifier(&engine->model) && engine_takes_examples(engine) && !cli->quiet &&
        !options_given(&cli->options, "scorer"))
        terminal_note("note: %s is a token classifier, but only its encoder is used; give no "
                      "examples to tag with its own head",
                      engine->model.name);
}

static bool open_engine(struct tagging_flags *flags, const struct cli *cli, const struct bank *bank,
                        struct error *err)
{
    const bool has_examples = bank->examples.corpus.count > 0;
    const bool has_types = has_examples || flags->settings.scoring.types || flags->edits_last;
    if (!has_types && !model_may_have_head(flags->choice.model))
        return options_require(&cli->options, "examples", err);
    flags->choice.no_types = !has_types;
    flags->choice.scorers.count |= options_given(&cli->options, "scorer");
    flags->choice.digesting = flags->banks.count > 0 || flags->save_bank;
    if (!engine_open(&flags->engine, &flags->choice, cli->progress, err) ||
        (!has_types && engine_takes_examples(&flags->engine) &&
         !options_require(&cli->options, "examples", err)) ||
        !engine_load(&flags->engine, cli_device_for(cli, &flags->engine.model), err))
        return flags->banks.count > 0 &&
               error_prefix(err, "%s, saved for layer %zu of %s", flags->banks.items[0],
                            bank->header.layer, bank->header.model);
    if (!has_examples && flags->save_bank)
        return options_require(&cli->options, "examples", err);
    note_unused_head(cli, &flags->engine);
    if (!engine_takes_examples(&flags->engine))
        cli_warn_unused(cli, FLAGS("labels", "top-k", "temperature", "exact-limit", "centres"),
                        "on a trained head");
    return true;
}

bool gazetteer_is_wanted(const struct cli *cli, const struct engine *engine, bool given)
{
    const enum gazetteer_need need = engine_gazetteer_need(engine);
    if (need == (given ? GAZETTEER_UNREAD : GAZETTEER_EXPECTED) && !cli->quiet)
        terminal_note(
            "warning: %s: %s", engine->model.name,
            given ? "it was trained without a gazetteer, so none is read"
                  : "it was trained with a gazetteer, and finds less with none; add --gazetteer");
    return given && need != GAZETTEER_UNREAD;
}

static bool load_gazetteer(struct tagging_flags *flags, const struct cli *cli, struct error *err)
{
    size_t n_names;
    if (gazetteer_is_wanted(cli, &flags->engine, flags->gazetteers.count > 0) &&
        tagger_set_gazetteer(flags->tagger, &flags->gazetteers, cli->reading.encoding, &n_names,
                             err) &&
        n_names == 0 && !cli->quiet)
        terminal_note("warning: %s: the gazetteer has no names", flags->gazetteers.items[0]);
    return !err->failed;
}

static bool add_examples(struct tagging_flags *flags, const struct cli *cli,
                         const struct bank *bank, struct error *err)
{
    const bool banked = flags->banks.count > 0;
    if (!tagger_add(flags->tagger, &bank->examples, banked ? bank : NULL, err))
        return false;
    const char *mismatch = banked ? bank_mismatch(bank, &flags->engine) : NULL;
    if (mismatch && !cli->quiet && !flags->save_bank)
        terminal_note("note: %s was saved with %s, so its examples are encoded again; add "
                      "--save-bank to keep them",
                      flags->banks.items[0], mismatch);
    return true;
}

static bool save_bank(struct tagging_flags *flags, const struct cli *cli, size_t n_examples,
                      struct error *err)
{
    json_t *settings = json_object();
    bank_note_settings(&settings, &cli->options);
    if (tagger_save(flags->tagger, flags->save_bank, settings, err) && !cli->quiet)
        terminal_note("%s now holds %zu examples of %zu types", flags->save_bank, n_examples,
                      flags->types.count);
    json_decref(settings);
    return !err->failed;
}

static bool read_rules(struct rules *rules, const struct tagging_flags *flags,
                       const struct cli *cli, struct error *err)
{
    for (size_t i = 0; i < flags->rules.count && !err->failed; i++) {
        const size_t before = rules->list.count;
        if (rules_read(rules, flags->rules.items[i], cli->reading.encoding, err) &&
            rules->list.count == before && !cli->quiet)
            terminal_note("warning: %s holds no rule", flags->rules.items[i]);
    }
    return !err->failed;
}

static bool set_rules(struct tagging_flags *flags, struct rules *rules, const struct cli *cli,
                      struct error *err)
{
    advise_on_rules(rules, &flags->types, cli_adviser(cli));
    return rules->list.count == 0 || (names_copy(&flags->types, &rules->types, err) &&
                                      tagger_set_rules(flags->tagger, rules, err));
}

bool tagging_open(struct tagging_flags *flags, struct cli *cli, struct error *err)
{
    struct bank bank = { 0 };
    struct rules rules = { 0 };
    flags->settings.progress = cli->progress;
    const bool added = check_paths(flags, cli, err) && read_examples(&bank, flags, cli, err) &&
                       read_rules(&rules, flags, cli, err) && open_engine(flags, cli, &bank, err) &&
                       (flags->tagger = tagger_new(&flags->engine, flags->settings, err)) &&
                       load_gazetteer(flags, cli, err) &&
                       (bank.examples.corpus.count == 0 || add_examples(flags, cli, &bank, err));
    if (added)
        advise_on_examples(&bank.examples.corpus, cli_adviser(cli));
    if (added && engine_takes_examples(&flags->engine) && !flags->edits_last &&
        corpus_count_spans(&bank.examples.corpus) == 0)
        cli_warn_unused(cli, FLAGS("gazetteer"), "until an example marks one of its names");
    if (added && flags->settings.scoring.leave_out)
        advise_on_scoring(&flags->engine.model, &bank.examples.corpus, &bank.examples.types,
                          cli_adviser(cli));
    const size_t n_examples = bank.examples.corpus.count;
    bank_free(&bank);
    const bool ok = added && tagger_prepare(flags->tagger, &flags->types, err) &&
                    (!flags->save_bank || save_bank(flags, cli, n_examples, err)) &&
                    set_rules(flags, &rules, cli, err);
    rules_free(&rules);
    return ok;
}

void tagging_close(struct tagging_flags *flags)
{
    tagger_free(flags->tagger);
    engine_close(&flags->engine);
    names_free(&flags->types);
}
