/* exner train: fine-tune an encoder on labelled corpora. */
#include "train/run.h"

#include "base/json.h"
#include "cli/compute.h"
#include "cli/flags.h"
#include "report/run_page.h"
#include "report/terminal.h"
#include "train/run_advice.h"

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
    interrupted = number;
}

/* The step finishes and is saved. A second Ctrl-C acts as usual. The other signals come from
 * programs, which may send one to a launcher and to its ranks too. */
static void catch_signals(void)
{
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    action.sa_flags |= (int)SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
}

static void on_start(void *context, const struct trainer *trainer)
{
    const struct cli *cli = context;
    catch_signals();
    if (trainer->state.step > 0 && !cli->quiet)
        terminal_note("%s: resuming after step %zu", trainer->settings->out, trainer->state.step);
    advise_on_run(trainer, cli_adviser(cli));
}

static void on_source(const struct source *source)
{
    char usable[64] = "";
    if (source->usable_types.count > 0)
        snprintf(usable, sizeof usable, ", %zu with enough", source->usable_types.count);
    terminal_note(
        "%s%s: %zu sentences (too long: %zu split, %zu skipped), %zu mentions, %zu types%s",
        source->path, source->n_files > 1 ? " and the rest" : "", source->n_read, source->n_split,
        source->n_skipped, corpus_count_spans(&source->corpus), source->types.count, usable);
}

static void on_head(const struct supervision *supervision, const struct source *source,
                    const struct model *model)
{
    const struct gazetteer *gazetteer = &supervision->gazetteer;
    if (head_has_gazetteer(&supervision->head))
        terminal_note("gazetteer: %zu names of %zu types, which list %zu of those %zu mentions",
                      gazetteer->n_entries, gazetteer->types.count, supervision->n_listed,
                      corpus_count_spans(&source->corpus));
    if (model_has_head(model))
        terminal_note("%s: %s", model->name,
                      supervision->inherited
                          ? "its head is trained further"
                          : "its head has other types or another shape, so a new one is trained");
}

static void on_step(void *context, const struct step_report *report)
{
    (void)context;
    char left[32], dev[64] = "";
    if (report->dev_f1 >= 0)
        snprintf(dev, sizeof dev, "  dev F1 %.2f%s", report->dev_f1, report->best ? " (best)" : "");
    (report->saved ? terminal_note : terminal_status)(
        "step %zu/%zu  loss %.4f  %.0f tokens/s  %s left%s%s", report->step, report->steps,
        report->loss, report->tokens_per_second, format_duration(left, report->seconds_left), dev,
        report->saved ? "  saved" : "");
}

static void warn_of_other_objectives(const struct cli *cli, const struct train_settings *settings)
{
    char reason[64];
    snprintf(reason, sizeof reason, "on objective %s", objective_names[settings->objective]);
    cli_warn_unused(cli,
                    is_supervised(settings)
                        ? FLAGS("min-mentions", "ways", "supports", "queries", "empty-queries",
                                "context-share", "dev-shots", "dev-labels")
                        : FLAGS("batch", "frozen-share", "drop-words", "no-crf", "io"),
                    reason);
    if (!objectives[settings->objective].reads_gazetteer)
        cli_warn_unused(cli,
                        FLAGS("gazetteer", "fusion", "match-tags", "dense-size", "drop-sentences",
                              "drop-matches", "gold-names", "coverage"),
                        reason);
    if (settings->objective != OBJECTIVE_SPAN)
        cli_warn_unused(cli, FLAGS("loss", "temperature", "negative-share", "query-labels"),
                        reason);
    if (!teaches_names(settings))
        cli_warn_unused(
            cli, is_supervised(settings) ? FLAGS("type-names") : FLAGS("type-names", "head-lr"),
            reason);
    if (!objectives[settings->objective].solves)
        cli_warn_unused(cli, FLAGS("anchor"), reason);
}

static bool start(struct cli *cli, struct train_settings *settings, struct error *err)
{
    if (!cli_join_ranks(cli, err))
        return false;
    cli->compute.training = true;
    if (train_settings_finish(settings, &cli->options,
                              cli->n_operands > 0 ? cli->operands[0] : NULL, err)) {
        settings->reading = cli->reading;
        warn_of_other_objectives(cli, settings);
        cli_start(cli, err);
    }
    if (!ranks_agree(&cli->ranks, err))
        return false;
    if (settings->episodes % cli->ranks.count != 0 && !cli->quiet)
        terminal_note("warning: %zu ranks share --episodes %zu, so some will wait; give a multiple",
                      cli->ranks.count, settings->episodes);
    return true;
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct train_settings *settings = state;
    if (!start(cli, settings, err))
        return false;

    const struct train_hooks hooks = {
        .loading = { cli->progress, cli->quiet ? NULL : on_source, cli->quiet ? NULL : on_head },
        .on_start = on_start,
        .on_step = cli->quiet ? NULL : on_step,
        .context = cli,
        .on_end = run_page_write,
        .stop = &interrupted,
    };
    size_t step;
    if (!train(&step, settings, cli->dev, &cli->ranks, &hooks, err))
        return false;
    char verdict[VERDICT_SIZE];
    if (!cli->quiet)
        terminal_note("%s/last.h5 holds step %zu of %zu", settings->out, step, settings->steps);
    if (!cli->quiet && run_verdict(verdict, settings->out, err) && *verdict)
        terminal_note("warning: %s: %s", settings->out, verdict);
    return !err->failed &&
           (!cli->json || json_write_line(stdout,
                                          json_pack("{ss+ sI}", "checkpoint", settings->out,
                                                    "/last.h5", "step", (json_int_t)step),
                                          err));
}

const struct command train_command = {
    .name = "train",
    .usage = "[CONFIG.ini] --train FILE --out DIR [FLAGS]\n\n"
             "Each flag is also a key of the config file, and a flag wins over its key.",
    .summary = "fine-tune an encoder, with or without a head, on labelled corpora",
    .example = "exner train configs/demo.ini --out runs/demo",
    .max_operands = 1,
    .reads_text = true,
    .flags = { { .specs = sitting_options },
               { .specs = file_options },
               { .specs = recipe_options } },
    .state_size = sizeof(struct train_settings),
    .run = run,
};
