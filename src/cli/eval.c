/* exner eval: its flags and its data. eval_output.c and eval_save.c write the results. */
#include "cli/eval.h"

#include "cli/compute.h"
#include "cli/flags.h"
#include "cli/tagging.h"
#include "engine/type_names.h"
#include "report/terminal.h"

#include <stdlib.h>

#define FIELD(name) offsetof(struct eval, name)

/* clang-format off */
static const struct option_spec eval_options[] = {
    { "pool", OPTION_FILES, FIELD(pool_files), .help = "where examples are drawn; repeat to join" },
    { "test", OPTION_FILES, FIELD(test_files), .help = "what is tagged; repeat to join" },
    { "model", OPTION_TEXT, FIELD(choice.model), DEFAULT_MODEL,
      "general, multilingual, a checkpoint, a folder or a hub name", .placeholder = "MODEL" },
    { "scorer", OPTION_CHOICES, FIELD(choice.scorers),
      .help = "by default what the model was trained for, or fit", .choices = scorer_names },
    { "shots", OPTION_COUNTS, FIELD(protocol.shots), "10", "mentions of each type", .min = 1, .max = 1e6 },
    { "draws", OPTION_COUNT, FIELD(protocol.draws), "10", "of the examples", .min = 1, .max = 1e4 },
    { "labels", OPTION_CHOICE, FIELD(protocol.labels), "sentence",
      "mention: keep only drawn marks, as the paper does", .choices = labels_names },
    { "limit", OPTION_COUNT, FIELD(limit), .help = "only the first N test sentences",
      .min = 1, .max = 1e12 },
    { "drop-duplicates", OPTION_SWITCH, FIELD(drop_duplicates),
      .help = "of repeated sentences in the pool, or the test, keep one" },
    { "gazetteer", OPTION_FILES, FIELD(gazetteer_files),
      .help = "gemnet, fit: name<TAB>TYPE lines; repeat for more" },
    { "gold-names", OPTION_REAL, FIELD(gold_names), "0",
      "coverage experiment: share of the test's names added to it", .max = 1 },
    { "coverage", OPTION_REAL, FIELD(coverage), "1",
      "share of the gazetteer's names that is kept", .max = 1 },
    { "per-type", OPTION_SWITCH, FIELD(per_type), .help = "show each type's scores too" },
    { "save", OPTION_TEXT, FIELD(save_folder), .help = "write each draw's examples and predictions",
      .placeholder = "DIR" },
    { "report", OPTION_TEXT, FIELD(report_path), .help = "write an HTML page of scores and mistakes",
      .placeholder = "FILE" },
    { 0 },
};
/* clang-format on */

static bool read_pool(struct eval *eval, struct error *err)
{
    const struct option_files *files = &eval->pool_files;
    if (!corpus_read_labelled(&eval->pool, &eval->types, files->items, files->count,
                              &eval->cli->reading, 0, err) ||
        (eval->drop_duplicates && !corpus_drop_duplicates(&eval->pool, err)))
        return false;
    return corpus_count_spans(&eval->pool) > 0 ||
           error_set(err, ERROR_INPUT,
                     "%s: only duplicates have marks; leave out --drop-duplicates",
                     files->items[0]);
}

static bool read_test(struct eval *eval, struct error *err)
{
    const struct option_files *files = &eval->test_files;
    eval->n_known_types = eval->types.count;
    return corpus_read_labelled(&eval->test, &eval->types, files->items, files->count,
                                &eval->cli->reading, 0, err);
}

static bool load_gazetteer(struct eval *eval, struct error *err)
{
    const struct gazetteer_source source = {
        .files = &eval->gazetteer_files,
        .encoding = eval->cli->reading.encoding,
        .gold = &eval->test,
        .gold_types = &eval->types,
        .gold_share = eval->gold_names,
        .left_out = 1 - eval->coverage,
        .seed = eval->settings.seed,
    };
    struct span_list matches = { 0 };
    engine_load_gazetteer(&eval->engine, &eval->gazetteer, source, err);
    for (size_t i = 0; i < eval->test.count && !err->failed; i++)
        if (gazetteer_match(&eval->gazetteer, &matches, &eval->test.items[i], err))
            eval->n_listed += matches_count_listed(&matches, &eval->test.items[i]);
    free(matches.items);
    return !err->failed;
}

/* So that a type spelled two ways does not pass for a poor score. */
static void note_unknown_types(const struct eval *eval)
{
    const char *source = !engine_takes_examples(&eval->engine) ? "model"
                         : eval->pool.count > 0                ? "pool"
                                                               : "list of --types";
    size_t missed = 0, example = 0;
    for (const struct sentence *s = eval->test.items; s < eval->test.items + eval->test.count; s++)
        for (size_t i = 0; i < s->n_spans; i++)
            if (s->spans[i].type >= eval->n_known_types) {
                missed++;
                example = s->spans[i].type;
            }
    if (missed > 0 && !eval->cli->quiet)
        terminal_note("note: %zu of %zu test entities have a type that the %s lacks, such as '%s'",
                      missed, corpus_count_spans(&eval->test), source, eval->types.items[example]);
}

static bool read_data(struct eval *eval, struct error *err)
{
    const struct cli *cli = eval->cli;
    const bool takes_examples = engine_takes_examples(&eval->engine);
    const bool has_pool = takes_examples && (eval->pool_files.count > 0 || !eval->settings.types);
    if ((has_pool && !options_require(&cli->options, "pool", err)) ||
        !options_require(&cli->options, "test", err))
        return false;
    if (takes_examples && !has_pool)
        cli_warn_unused(cli, FLAGS("shots", "draws", "labels"), "with no --pool");
    if (!takes_examples)
        cli_warn_unused(cli,
                        FLAGS("pool", "shots", "draws", "labels", "top-k", "temperature",
                              "exact-limit", "centres"),
                        "on a trained head; add --scorer fit to test its encoder on examples");
    if (!names_copy(&eval->types, engine_own_types(&eval->engine), err) ||
        (has_pool && !read_pool(eval, err)))
        return false;
    if (!type_names_read(&eval->types, eval->settings.types, err) || !read_test(eval, err))
        return false;
    eval->uses_gazetteer = gazetteer_is_wanted(cli, &eval->engine, eval->uses_gazetteer);
    return true;
}

/* The model knows its training files only whole, so it is asked first. */
static bool thin_test(struct eval *eval, struct error *err)
{
    advise_on_scoring(&eval->engine.model, &eval->test, &eval->types, cli_adviser(eval->cli));
    if (eval->drop_duplicates && !corpus_drop_duplicates(&eval->test, err))
        return false;
    if (eval->limit > 0)
        eval->test.count = min_size(eval->test.count, eval->limit);
    note_unused_head(eval->cli, &eval->engine);
    note_unknown_types(eval);
    return true;
}

/* The model says whether a pool is needed. One that may need a download is opened after the data
 * has been read, if there is a pool to read. */
static bool load(struct eval *eval, struct error *err)
{
    const struct cli *cli = eval->cli;
    struct engine *engine = &eval->engine;
    const char *name = eval->choice.model;
    eval->choice.no_types = eval->pool_files.count == 0 && !eval->settings.types;
    const bool early = model_is_checkpoint(name) || eval->choice.scorers.items[0] == SCORER_HEAD ||
                       (eval->choice.no_types && model_may_have_head(name));
    return (!early || engine_open(engine, &eval->choice, cli->progress, err)) &&
           read_data(eval, err) &&
           (early || engine_open(engine, &eval->choice, cli->progress, err)) &&
           eval_check_outputs(eval, err) && thin_test(eval, err) &&
           (!eval->uses_gazetteer || load_gazetteer(eval, err)) &&
           engine_load(engine, cli_device_for(cli, &engine->model), err);
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct eval *eval = state;
    struct engine *engine = &eval->engine;
    if (!cli_start(cli, err))
        return false;
    eval->cli = cli;
    eval->protocol.seed = eval->settings.seed;
    eval->uses_gazetteer = eval->gazetteer_files.count > 0 || eval->gold_names > 0;
    if (!eval->uses_gazetteer)
        cli_warn_unused(cli, FLAGS("coverage"), "with no gazetteer");
    eval->page = (struct eval_page){ &eval->test, &eval->types, eval->choice.model,
                                     .options = &cli->options };

    struct workspace *workspace = load(eval, err) ? engine_enter(engine, err) : NULL;
    if (workspace) {
        const struct evaluation evaluation = {
            .plan = engine_plan(engine, &eval->gazetteer, eval->settings),
            .approaches = engine->approaches,
            .n_approaches = engine->n_approaches,
            .pool = &eval->pool,
            .test = &eval->test,
            .types = &eval->types,
            .protocol = eval->protocol,
            .hooks = { cli->progress, eval->save_folder ? eval_save_draw : NULL, eval_report,
                       eval },
        };
        evaluate(&evaluation, &workspace->encoder, err);
        engine_leave(engine, workspace);
    }
    eval_page_free(&eval->page);
    gazetteer_free(&eval->gazetteer);
    engine_close(engine);
    corpus_free(&eval->pool);
    corpus_free(&eval->test);
    names_free(&eval->types);
    return !err->failed;
}

const struct command eval_command = {
    .name = "eval",
    .usage = "(--pool FILE | --types A,B | --model WITH_HEAD) --test FILE [FLAGS]",
    .summary = "benchmark: tag a test set from drawn examples, or with a head, and report F1",
    .example = "exner eval --pool train.conll --test test.conll --shots 5,10 --scorer fit,neighbor",
    .reads_text = true,
    .flags = { { .specs = eval_options },
               { layer_options, FIELD(choice) },
               { scorer_options, FIELD(settings) } },
    .state_size = sizeof(struct eval),
    .run = run,
};
