/* exner eval: the few-shot benchmark. */
#include "base/file.h"
#include "cli/eval.h"
#include "data/write.h"
#include "report/terminal.h"

static bool read_data(struct eval *eval, struct error *err)
{
    const struct option_files *files = &eval->pool_files;
    if (!corpus_read_labelled(&eval->pool, &eval->types, files->items, files->count,
                              &eval->cli->reading, 0, err) ||
        (eval->drop_duplicates && !corpus_drop_duplicates(&eval->pool, err)))
        return false;
    if (corpus_count_spans(&eval->pool) == 0)
        return error_set(err, ERROR_INPUT,
                         "%s: only duplicates have marks; leave out --drop-duplicates",
                         files->items[0]);
    const size_t n_pool_types = eval->types.count;
    if (!eval_read_test(eval, err))
        return false;
    eval_note_unknown_types(eval, n_pool_types, "pool");
    return true;
}

static bool encode_test(struct eval *eval, struct fewshot *fewshot, struct error *err)
{
    struct model *model = &eval->model;
    if (!model->name && !model_open(model, eval->model_name, eval->cli->progress, err))
        return false;
    if (eval->scorers.count == 0)
        eval->scorers.items[eval->scorers.count++] = scorer_for(model->checkpoint.header.objective);
    struct taps taps = { 0 };
    for (size_t i = 0; i < eval->scorers.count; i++) {
        const enum scorer_kind kind = (enum scorer_kind)eval->scorers.items[i];
        taps_add(&taps, scorer_layer(kind, &eval->settings, model));
        if (eval_has_gazetteer(eval) && !scorer_check_gazetteer(kind, err))
            return false;
    }
    return eval_load_gazetteer(eval, NULL, err) &&
           model_load(model, eval->cli->dev, taps_depth(&taps), WEIGHTS_PACKED, err) &&
           fewshot_init(fewshot, model, taps, &eval->pool, eval->test.items, eval->test.count,
                        eval->cli->progress, err) &&
           encodings_match(fewshot->bank.plain, &eval->gazetteer, eval->pool.items,
                           eval->pool.count, &fewshot->arena, err) &&
           encodings_match(fewshot->queries, &eval->gazetteer, eval->test.items, eval->test.count,
                           &fewshot->arena, err);
}

static bool save_draw(const struct eval *eval, struct eval_line row, struct draw draw,
                      const struct examples *examples, struct error *err)
{
    struct atomic_file file;
    char path[PATH_MAX];
    if (!path_format(path, err, "%s/examples-%zushot-draw%zu.conll", eval->save_folder, draw.shots,
                     draw.number + 1) ||
        !atomic_begin(&file, path, err))
        return false;
    for (const struct example *e = examples->items; e < examples->items + examples->count; e++)
        write_conll(file.stream, &eval->pool.items[e->index], e->spans, e->n_spans, &eval->types);
    return atomic_finish(&file, err) &&
           path_format(path, err, "%s-%zushot-draw%zu", row.scorer, draw.shots, draw.number + 1) &&
           eval_save(eval, path, row.found, err);
}

/* One row of the table. Every scorer gets the same draws. */
static bool run_draws(struct eval *eval, struct fewshot *fewshot, enum scorer_kind kind,
                      size_t shots, struct error *err)
{
    const size_t n_types = eval->types.count;
    struct scorer_settings settings = eval->settings;
    settings.layer = scorer_layer(kind, &settings, &eval->model);
    struct arena arena = { 0 };
    struct tally *tallies = arena_alloc(&arena, eval->draws * n_types, sizeof *tallies, err);
    const struct eval_line row = { scorer_names[kind], shots,   eval->draws,
                                   settings.layer,     tallies, fewshot->found };
    bool ok = tallies != NULL;
    for (size_t i = 0; ok && i < eval->draws; i++) {
        if (!eval->cli->quiet)
            terminal_status("%s, %zu shots: draw %zu/%zu", row.scorer, shots, i + 1, eval->draws);
        const struct draw draw = { shots, (enum labels)eval->labels, settings.seed, i };
        struct examples examples;
        ok = fewshot_draw(&examples, &eval->pool, &eval->types, draw, &arena, err) &&
             fewshot_score(fewshot, tallies + i * n_types, kind, &settings, &examples, err) &&
             (!eval->save_folder || save_draw(eval, row, draw, &examples, err));
    }
    ok = ok && eval_report(eval, row, err);
    arena_free(&arena);
    return ok;
}

bool eval_fewshot(struct eval *eval, struct error *err)
{
    struct fewshot fewshot = { 0 };
    bool ok = read_data(eval, err) && encode_test(eval, &fewshot, err);
    for (size_t s = 0; s < eval->scorers.count; s++)
        for (size_t i = 0; ok && i < eval->shots.count; i++)
            ok = run_draws(eval, &fewshot, (enum scorer_kind)eval->scorers.items[s],
                           eval->shots.items[i], err);
    fewshot_free(&fewshot);
    return ok;
}
