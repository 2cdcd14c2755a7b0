/* exner eval: its tables, records, pages and saved predictions. */
#include "base/file.h"
#include "cli/eval.h"
#include "data/write.h"
#include "report/scores.h"
#include "report/terminal.h"

/* Twice: with scores as STEM.jsonl, and as STEM.conll for `exner score`. */
static bool save_predictions(const struct eval *eval, const char *stem, const struct score_row *row,
                             struct error *err)
{
    const struct corpus *test = row->test;
    const struct span_list *found = row->found;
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

/* Twice, since columns lose the spacing of raw text, and with it the cuts that it teaches. */
static bool save_examples(const struct eval *eval, const char *draw,
                          const struct support_set *drawn, struct error *err)
{
    const struct sentence *end = drawn->sentences + drawn->count;
    struct atomic_file file;
    char path[PATH_MAX];
    if (!path_format(path, err, "%s/examples%s.jsonl", eval->save_folder, draw) ||
        !atomic_begin(&file, path, err))
        return false;
    for (const struct sentence *s = drawn->sentences; s < end && !err->failed; s++)
        write_jsonl(file.stream, s, s->spans, s->n_spans, &eval->types, err);

    if (!atomic_finish(&file, err) ||
        !path_format(path, err, "%s/examples%s.conll", eval->save_folder, draw) ||
        !atomic_begin(&file, path, err))
        return false;
    for (const struct sentence *s = drawn->sentences; s < end; s++)
        write_conll(file.stream, s, s->spans, s->n_spans, &eval->types);
    return atomic_finish(&file, err);
}

static const char *name_of(const struct eval *eval, const struct score_row *row)
{
    return scorer_name(&eval->engine.model, row->approach.kind);
}

bool eval_save_draw(void *context, const struct score_row *row, size_t number,
                    const struct support_set *drawn, struct error *err)
{
    const struct eval *eval = context;
    char draw[64] = "", stem[PATH_MAX];
    if (row->shots > 0)
        snprintf(draw, sizeof draw, "-%zushot-draw%zu", row->shots, number + 1);
    return (row->shots == 0 || save_examples(eval, draw, drawn, err)) &&
           path_format(stem, err, "%s%s", name_of(eval, row), draw) &&
           save_predictions(eval, stem, row, err);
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
    /* After each row, so that a wrong path shows early, and a stopped run leaves its rows. */
    eval->page.labels = row->shots ? labels_names[eval->protocol.labels] : NULL;
    eval->page.test = row->test;
    return eval_page_add(&eval->page, name_of(eval, row), row->shots, row->tallies, row->draws,
                         row->found, err) &&
           eval_page_write(&eval->page, eval->report_path, err);
}
