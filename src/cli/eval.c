/* exner eval: the few-shot benchmark. */
#include "base/file.h"
#include "cli/cli.h"
#include "data/read.h"
#include "data/write.h"
#include "infer/fewshot.h"
#include "report/scores.h"
#include "report/terminal.h"

struct eval {
    struct option_files pool_files, test_files;
    const char *model_name, *save_folder;
    struct option_numbers scorers, shots;
    size_t draws, labels, limit;
    bool drop_duplicates, per_type;
    struct scorer_settings settings;

    struct names types;
    struct corpus pool, test;
    struct model model;
    struct fewshot fewshot;
    size_t layers[N_SCORERS];
};

#define FIELD(name) offsetof(struct eval, name)

/* clang-format off */
static const struct option_spec eval_options[] = {
    { "pool", OPTION_FILES, FIELD(pool_files), .help = "where examples are drawn; repeat to join" },
    { "test", OPTION_FILES, FIELD(test_files), .help = "what is tagged; repeat to join" },
    { "model", OPTION_TEXT, FIELD(model_name), DEFAULT_MODEL,
      "checkpoint, Hugging Face folder or hub name", .placeholder = "MODEL" },
    { "scorer", OPTION_CHOICES, FIELD(scorers),
      .help = "by default what the model was trained for, or fit", .choices = scorer_names },
    { "shots", OPTION_COUNTS, FIELD(shots), "10", "mentions of each type", .min = 1, .max = 1e6 },
    { "draws", OPTION_COUNT, FIELD(draws), "10", "of the examples", .min = 1, .max = 1e4 },
    { "labels", OPTION_CHOICE, FIELD(labels), "sentence",
      "mention: keep only drawn marks, as the paper does", .choices = labels_names },
    { "limit", OPTION_COUNT, FIELD(limit), .help = "only the first N test sentences",
      .min = 1, .max = 1e12 },
    { "drop-duplicates", OPTION_SWITCH, FIELD(drop_duplicates),
      .help = "of repeated sentences in the pool, or the test, keep one" },
    { "per-type", OPTION_SWITCH, FIELD(per_type), .help = "show each type's scores too" },
    { "save", OPTION_TEXT, FIELD(save_folder), .help = "write each draw's examples and predictions",
      .placeholder = "DIR" },
    { 0 },
};
/* clang-format on */

static bool load_data(struct eval *eval, const struct read_settings *reading, struct error *err)
{
    const struct option_files *pools = &eval->pool_files, *tests = &eval->test_files;
    if (!corpus_read_labelled(&eval->pool, &eval->types, pools->items, pools->count, reading, 0,
                              err) ||
        !corpus_read_labelled(&eval->test, &eval->types, tests->items, tests->count, reading, 0,
                              err))
        return false;
    if (eval->drop_duplicates && corpus_drop_duplicates(&eval->pool, err) &&
        corpus_drop_duplicates(&eval->test, err) && corpus_count_spans(&eval->pool) == 0)
        error_set(err, "%s: only duplicates have marks; leave out --drop-duplicates",
                  pools->items[0]);
    if (eval->limit > 0)
        eval->test.count = min_size(eval->test.count, eval->limit);
    return !err->failed && (!eval->save_folder || folder_create(eval->save_folder, err));
}

/* So that a type spelled two ways does not pass for a poor score. */
static bool note_unknown_types(struct eval *eval, struct error *err)
{
    struct mention_index pool, test;
    if (!mention_index_build(&pool, &eval->pool, eval->types.count, &eval->pool.arena, err) ||
        !mention_index_build(&test, &eval->test, eval->types.count, &eval->test.arena, err))
        return false;
    size_t missed = 0, example = 0;
    for (size_t type = 0; type < eval->types.count; type++)
        if (pool.starts[type + 1] == pool.starts[type] &&
            test.starts[type + 1] > test.starts[type]) {
            missed += test.starts[type + 1] - test.starts[type];
            example = type;
        }
    if (missed > 0)
        terminal_note(
            "note: %zu of %zu test entities have a type that the pool lacks, such as '%s'", missed,
            corpus_count_spans(&eval->test), eval->types.items[example]);
    return true;
}

static bool encode_test(struct eval *eval, const struct cli *cli, struct error *err)
{
    struct model *model = &eval->model;
    if (eval->scorers.count == 0)
        eval->scorers.items[eval->scorers.count++] = scorer_for(model->checkpoint.header.objective);
    struct taps taps = { 0 };
    for (size_t i = 0; i < eval->scorers.count; i++) {
        const enum scorer_kind kind = (enum scorer_kind)eval->scorers.items[i];
        eval->layers[kind] = scorer_layer(kind, &eval->settings, model);
        taps_add(&taps, eval->layers[kind]);
    }
    return model_load(model, cli->dev, taps_depth(&taps), WEIGHTS_PACKED, err) &&
           fewshot_init(&eval->fewshot, model, taps, &eval->pool, eval->test.items,
                        eval->test.count, cli->progress, err);
}

static bool begin_file(struct atomic_file *file, const struct eval *eval, const char *name,
                       struct draw draw, const char *extension, struct error *err)
{
    char path[PATH_MAX];
    return path_format(path, err, "%s/%s-%zushot-draw%zu.%s", eval->save_folder, name, draw.shots,
                       draw.number + 1, extension) &&
           atomic_begin(file, path, err);
}

/* The examples, and the predictions twice: with scores, and as columns for `exner score`. */
static bool save_draw(const struct eval *eval, enum scorer_kind kind, struct draw draw,
                      const struct examples *examples, struct error *err)
{
    struct atomic_file file;
    if (!begin_file(&file, eval, "examples", draw, "conll", err))
        return false;
    for (const struct example *e = examples->items; e < examples->items + examples->count; e++)
        write_conll(file.stream, &eval->pool.items[e->index], e->spans, e->n_spans, &eval->types);

    struct span_list *found = eval->fewshot.found;
    if (!atomic_finish(&file, err) ||
        !begin_file(&file, eval, scorer_names[kind], draw, "jsonl", err))
        return false;
    for (size_t i = 0; i < eval->test.count && !err->failed; i++)
        write_jsonl(file.stream, &eval->test.items[i], found[i].items, found[i].count, &eval->types,
                    err);

    if (!atomic_finish(&file, err) ||
        !begin_file(&file, eval, scorer_names[kind], draw, "conll", err))
        return false;
    for (size_t i = 0; i < eval->test.count; i++) {
        spans_drop_overlaps(&found[i]);
        write_conll(file.stream, &eval->test.items[i], found[i].items, found[i].count,
                    &eval->types);
    }
    return atomic_finish(&file, err);
}

static bool report(const struct eval *eval, const struct cli *cli, enum scorer_kind kind,
                   size_t shots, const struct tally *tallies, struct error *err)
{
    terminal_clear_status();
    if (cli->json) {
        json_t *line = json_pack("{ss sI ss sI sI sI}", "scorer", scorer_names[kind], "shots",
                                 (json_int_t)shots, "labels", labels_names[eval->labels], "draws",
                                 (json_int_t)eval->draws, "layer", (json_int_t)eval->layers[kind],
                                 "sentences", (json_int_t)eval->test.count);
        json_merge(&line, scores_json(tallies, eval->draws, &eval->types));
        json_write_line(stdout, line, err);
    } else if (eval->per_type) {
        printf("\n%s, %zu shots\n", scorer_names[kind], shots);
        scores_table(stdout, tallies, eval->draws, &eval->types);
    } else {
        const struct summary all =
            tally_summary(tallies, eval->draws, eval->types.count, NOT_FOUND);
        printf("%-9s %6zu %10.2f %7.2f %7.2f ± %.2f\n", scorer_names[kind], shots,
               all.mean.precision, all.mean.recall, all.mean.f1, all.f1_sd);
    }
    fflush(stdout);
    return !err->failed;
}

/* One row of the table. Every scorer gets the same draws. */
static bool run_draws(struct eval *eval, const struct cli *cli, enum scorer_kind kind, size_t shots,
                      struct error *err)
{
    const size_t n_types = eval->types.count;
    struct scorer_settings settings = eval->settings;
    settings.layer = eval->layers[kind];
    struct arena arena = { 0 };
    struct tally *tallies = arena_alloc(&arena, eval->draws * n_types, sizeof *tallies, err);
    bool ok = tallies != NULL;
    for (size_t i = 0; ok && i < eval->draws; i++) {
        if (!cli->quiet)
            terminal_status("%s, %zu shots: draw %zu/%zu", scorer_names[kind], shots, i + 1,
                            eval->draws);
        const struct draw draw = { shots, (enum labels)eval->labels, settings.seed, i };
        struct examples examples;
        ok =
            fewshot_draw(&examples, &eval->pool, &eval->types, draw, &arena, err) &&
            fewshot_score(&eval->fewshot, tallies + i * n_types, kind, &settings, &examples, err) &&
            (!eval->save_folder || save_draw(eval, kind, draw, &examples, err));
    }
    ok = ok && report(eval, cli, kind, shots, tallies, err);
    arena_free(&arena);
    return ok;
}

static bool run(struct cli *cli, struct error *err)
{
    struct eval eval = { 0 };
    options_add(&cli->options, eval_options, &eval);
    scorer_add_options(&cli->options, &eval.settings);
    if (!cli_parse(cli, err) || !cli_start(cli, err) || !cli_require(cli, "pool", err) ||
        !cli_require(cli, "test", err))
        return false;

    bool ok = load_data(&eval, &cli->reading, err) &&
              (cli->quiet || note_unknown_types(&eval, err)) &&
              model_open(&eval.model, eval.model_name, cli->progress, err) &&
              encode_test(&eval, cli, err);
    if (ok && !cli->json)
        printf("%zu test sentences, %zu draws, --labels %s\n%s", eval.test.count, eval.draws,
               labels_names[eval.labels],
               eval.per_type ? "" : "scorer     shots  precision  recall      F1   sd\n");
    for (size_t s = 0; s < eval.scorers.count; s++)
        for (size_t i = 0; ok && i < eval.shots.count; i++)
            ok = run_draws(&eval, cli, (enum scorer_kind)eval.scorers.items[s], eval.shots.items[i],
                           err);

    fewshot_free(&eval.fewshot);
    model_free(&eval.model);
    corpus_free(&eval.pool);
    corpus_free(&eval.test);
    names_free(&eval.types);
    return ok;
}

const struct command eval_command = {
    .name = "eval",
    .usage = "--pool FILE --test FILE [FLAGS]",
    .summary = "few-shot benchmark: draw examples from a pool, tag a test set, report F1",
    .example = "exner eval --pool train.conll --test test.conll --shots 5,10 --scorer fit,neighbor",
    .reads_text = true,
    .run = run,
};
