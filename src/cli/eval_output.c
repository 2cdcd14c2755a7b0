/* exner eval: its tables, records and page. */
#include "base/outfile.h"
#include "cli/eval.h"
#include "report/scores.h"
#include "report/terminal.h"

static const char *name_of(const struct eval *eval, const struct score_row *row)
{
    return scorer_name(&eval->engine.model, row->approach.kind);
}

static json_t *row_json(const struct eval *eval, const struct score_row *row)
{
    json_t *line = json_pack("{ss sI ss* sI sI sI}", "scorer", name_of(eval, row), "shots",
                             (json_int_t)row->shots, "labels",
                             row->shots ? labels_names[eval->protocol.labels] : NULL, "draws",
                             (json_int_t)row->draws, "layer", (json_int_t)row->approach.layer,
                             "sentences", (json_int_t)eval->test.count);
    if (eval->uses_gazetteer)
        json_put(&line, "gazetteer",
                 json_pack("{sI sI sf sf}", "names", (json_int_t)eval->gazetteer.n_entries,
                           "listed", (json_int_t)eval->n_listed, "gold_names", eval->gold_names,
                           "coverage", eval->coverage));
    json_merge(&line, scores_json(row->tallies, row->draws, &eval->types));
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

static void write_heading(const struct eval *eval, const struct score_row *row)
{
    printf("%zu test sentences", eval->test.count);
    if (row->shots > 0)
        printf(", %zu draws, --labels %s", row->draws, labels_names[eval->protocol.labels]);
    if (eval->uses_gazetteer)
        printf("\n%s", eval->about_gazetteer);
    puts(eval->per_type || row->shots == 0 ? ""
                                           : "\nscorer     shots  precision  recall      F1   sd");
}

bool eval_report(void *context, const struct score_row *row, struct error *err)
{
    struct eval *eval = context;
    terminal_clear_status();
    if (eval->uses_gazetteer)
        describe_gazetteer(eval);
    if (eval->n_rows++ == 0 && !eval->cli->json)
        write_heading(eval, row);
    if (eval->cli->json) {
        json_write_line(stdout, row_json(eval, row), err);
    } else if (eval->per_type || row->shots == 0) {
        if (row->shots > 0)
            printf("\n%s, %zu shots\n", name_of(eval, row), row->shots);
        scores_table(stdout, row->tallies, row->draws, &eval->types);
    } else {
        const struct summary all =
            tally_summary(row->tallies, row->draws, eval->types.count, NOT_FOUND);
        printf("%-9s %6zu %10.2f %7.2f %7.2f ± %.2f\n", name_of(eval, row), row->shots,
               all.mean.precision, all.mean.recall, all.mean.f1, all.f1_sd);
    }
    fflush(stdout);
    if (!eval->report_path || err->failed)
        return !err->failed;
    /* After each row, so that a stopped run leaves its rows. A pipe must get only the last. */
    eval->page.labels = row->shots ? labels_names[eval->protocol.labels] : NULL;
    eval->page.test = row->test;
    const size_t n_rows = eval->engine.n_approaches * (row->shots ? eval->protocol.shots.count : 1);
    return eval_page_add(&eval->page, name_of(eval, row), row->shots, row->tallies, row->draws,
                         row->found, err) &&
           ((eval->n_rows < n_rows && !outfile_is_replaced(eval->report_path)) ||
            eval_page_write(&eval->page, eval->report_path, err));
}
