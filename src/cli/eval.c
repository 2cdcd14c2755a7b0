/* exner eval: its flags, its test set and its output. */
#include "cli/eval.h"

#include "base/file.h"
#include "data/write.h"
#include "gemnet/head.h"
#include "report/scores.h"
#include "report/terminal.h"

#include <stdlib.h>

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

bool eval_read_test(struct eval *eval, struct error *err)
{
    const struct option_files *files = &eval->test_files;
    if (!corpus_read_labelled(&eval->test, &eval->types, files->items, files->count,
                              &eval->cli->reading, 0, err) ||
        (eval->drop_duplicates && !corpus_drop_duplicates(&eval->test, err)))
        return false;
    if (eval->limit > 0)
        eval->test.count = min_size(eval->test.count, eval->limit);
    return !eval->save_folder || folder_create(eval->save_folder, err);
}

bool eval_load_gazetteer(struct eval *eval, const struct names *known_types, struct error *err)
{
    const struct gazetteer_source source = {
        .files = &eval->gazetteer_files,
        .encoding = eval->cli->reading.encoding,
        .known_types = known_types,
        .gold = &eval->test,
        .gold_types = &eval->types,
        .gold_share = eval->gold_names,
        .left_out = 1 - eval->coverage,
        .seed = eval->settings.seed,
    };
    struct span_list matches = { 0 };
    gazetteer_load(&eval->gazetteer, &eval->model.tokenizer, &source, err);
    for (size_t i = 0; i < eval->test.count && !err->failed; i++)
        if (gazetteer_match(&eval->gazetteer, &matches, &eval->test.items[i], err))
            eval->n_listed += matches_count_listed(&matches, &eval->test.items[i]);
    free(matches.items);
    return !err->failed;
}

void eval_note_unknown_types(const struct eval *eval, size_t n_known, const char *source)
{
    size_t missed = 0, example = 0;
    for (const struct sentence *s = eval->test.items; s < eval->test.items + eval->test.count; s++)
        for (size_t i = 0; i < s->n_spans; i++)
            if (s->spans[i].type >= n_known) {
                missed++;
                example = s->spans[i].type;
            }
    if (missed > 0 && !eval->cli->quiet)
        terminal_note("note: %zu of %zu test entities have a type that the %s lacks, such as '%s'",
                      missed, corpus_count_spans(&eval->test), source, eval->types.items[example]);
}

bool eval_save(const struct eval *eval, const char *stem, const struct span_list *found,
               struct error *err)
{
    const struct corpus *test = &eval->test;
    struct atomic_file file;
    char path[PATH_MAX];
    if (!path_format(path, err, "%s/%s.jsonl", eval->save_folder, stem) ||
        !atomic_begin(&file, path, err))
        return false;
    for (size_t i = 0; i < test->count && !err->failed; i++)
        write_jsonl(file.stream, &test->items[i], found[i].items, found[i].count, &eval->types,
                    err);

    if (!atomic_finish(&file, err) ||
        !path_format(path, err, "%s/%s.conll", eval->save_folder, stem) ||
        !atomic_begin(&file, path, err))
        return false;
    struct arena arena = { 0 };
    for (size_t i = 0; i < test->count; i++) {
        struct span_list apart = found[i];
        if (!(apart.items = arena_copy(&arena, apart.items, apart.count, sizeof *apart.items, err)))
            break;
        spans_drop_overlaps(&apart);
        write_conll(file.stream, &test->items[i], apart.items, apart.count, &eval->types);
    }
    arena_free(&arena);
    return atomic_finish(&file, err);
}

static bool uses_gazetteer(const struct eval *eval)
{
    return eval->gazetteer.tokenizer && eval_has_gazetteer(eval);
}

static json_t *row_json(const struct eval *eval, struct eval_line row)
{
    json_t *line = json_pack(
        "{ss sI ss* sI sI sI}", "scorer", row.scorer, "shots", (json_int_t)row.shots, "labels",
        row.shots ? labels_names[eval->labels] : NULL, "draws", (json_int_t)row.draws, "layer",
        (json_int_t)row.layer, "sentences", (json_int_t)eval->test.count);
    if (uses_gazetteer(eval))
        json_put(&line, "gazetteer",
                 json_pack("{sI sI sf sf}", "names", (json_int_t)eval->gazetteer.n_entries,
                           "listed", (json_int_t)eval->n_listed, "gold_names", eval->gold_names,
                           "coverage", eval->coverage));
    json_merge(&line, scores_json(row.tallies, row.draws, &eval->types));
    return line;
}

/* So that no one takes a coverage experiment for an ordinary result. */
static void describe_gazetteer(struct eval *eval)
{
    snprintf(eval->about_gazetteer, sizeof eval->about_gazetteer,
             "%s: %zu names, which list %zu of the %zu entities",
             eval->gold_names > 0 ? "Coverage experiment, with the test's own names" : "Gazetteer",
             eval->gazetteer.n_entries, eval->n_listed, corpus_count_spans(&eval->test));
    eval->page.remark = eval->about_gazetteer;
}

static void write_heading(const struct eval *eval, struct eval_line row)
{
    printf("%zu test sentences", eval->test.count);
    if (row.shots > 0)
        printf(", %zu draws, --labels %s", row.draws, labels_names[eval->labels]);
    if (uses_gazetteer(eval))
        printf("\n%s", eval->about_gazetteer);
    puts(eval->per_type || row.shots == 0 ? ""
                                          : "\nscorer     shots  precision  recall      F1   sd");
}

bool eval_report(struct eval *eval, struct eval_line row, struct error *err)
{
    terminal_clear_status();
    if (uses_gazetteer(eval))
        describe_gazetteer(eval);
    if (eval->n_rows++ == 0 && !eval->cli->json)
        write_heading(eval, row);
    if (eval->cli->json) {
        json_write_line(stdout, row_json(eval, row), err);
    } else if (eval->per_type || row.shots == 0) {
        if (row.shots > 0)
            printf("\n%s, %zu shots\n", row.scorer, row.shots);
        scores_table(stdout, row.tallies, row.draws, &eval->types);
    } else {
        const struct summary all =
            tally_summary(row.tallies, row.draws, eval->types.count, NOT_FOUND);
        printf("%-9s %6zu %10.2f %7.2f %7.2f ± %.2f\n", row.scorer, row.shots, all.mean.precision,
               all.mean.recall, all.mean.f1, all.f1_sd);
    }
    fflush(stdout);
    if (!eval->report_path || err->failed)
        return !err->failed;
    /* After each row, so that a wrong path shows early, and a stopped run leaves its rows. */
    eval->page.labels = row.shots ? labels_names[eval->labels] : NULL;
    return eval_page_add(&eval->page, row.scorer, row.shots, row.tallies, row.draws, row.found,
                         err) &&
           eval_page_write(&eval->page, eval->report_path, err);
}

static bool run(struct cli *cli, struct error *err)
{
    struct eval eval = { .cli = cli };
    options_add(&cli->options, eval_options, &eval);
    scorer_add_options(&cli->options, &eval.settings);
    if (!cli_parse(cli, err) || !cli_start(cli, err))
        return false;
    if (!eval_has_gazetteer(&eval))
        cli_warn_unused(cli, FLAGS("coverage"), "with no gazetteer");
    eval.page =
        (struct eval_page){ &eval.test, &eval.types, eval.model_name, .options = &cli->options };
    /* Only a checkpoint can be a tagger. Any other model may need a download, so it comes last. */
    if (!model_is_checkpoint(eval.model_name) ||
        model_open(&eval.model, eval.model_name, cli->progress, err)) {
        const bool is_tagger = head_is_in(&eval.model.checkpoint) && eval.scorers.count == 0;
        if ((is_tagger || cli_require(cli, "pool", err)) && cli_require(cli, "test", err))
            (is_tagger ? eval_tagger : eval_fewshot)(&eval, err);
    }
    eval_page_free(&eval.page);
    gazetteer_free(&eval.gazetteer);
    model_free(&eval.model);
    corpus_free(&eval.pool);
    corpus_free(&eval.test);
    names_free(&eval.types);
    return !err->failed;
}

const struct command eval_command = {
    .name = "eval",
    .usage = "(--pool FILE | --model TAGGER) --test FILE [FLAGS]",
    .summary = "benchmark: tag a test set from drawn examples, or with a tagger, and report F1",
    .example = "exner eval --pool train.conll --test test.conll --shots 5,10 --scorer fit,neighbor",
    .reads_text = true,
    .run = run,
};
