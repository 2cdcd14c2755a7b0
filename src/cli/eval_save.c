/* exner eval: the files of --save, and the check of every place that it will write. */
#include "base/outfile.h"
#include "cli/eval.h"
#include "data/write.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

/* Everything is saved twice. JSON has the scores, and the spacing that teaches the cuts of raw
 * text. Columns are for `exner score` and other tools. */
enum { AS_JSONL, AS_CONLL, N_FORMS };

struct saved {
    const char *stem; /* "examples", or a scorer's name */
    size_t shots, draw;
};

static bool saved_path(char path[PATH_MAX], const struct eval *eval, struct saved saved, int form,
                       struct error *err)
{
    char draw[64] = "";
    if (saved.shots > 0)
        snprintf(draw, sizeof draw, "-%zushot-draw%zu", saved.shots, saved.draw + 1);
    return path_format(path, err, "%s/%s%s.%s", eval->save_folder, saved.stem, draw,
                       form == AS_JSONL ? "jsonl" : "conll");
}

static void write_apart(FILE *out, const struct sentence *sentence, struct span_list spans,
                        const struct names *types, struct error *err)
{
    struct arena arena = { 0 };
    if ((spans.items = arena_copy(&arena, spans.items, spans.count, sizeof *spans.items, err))) {
        spans_drop_overlaps(&spans);
        write_conll(out, sentence, spans.items, spans.count, types);
    }
    arena_free(&arena);
}

/* With the entities that were found in each sentence, or if that is NULL with its own. */
static bool save(const struct eval *eval, struct saved saved, const struct sentence *sentences,
                 size_t count, const struct span_list *found, struct error *err)
{
    for (int form = 0; form < N_FORMS && !err->failed; form++) {
        struct outfile file;
        char path[PATH_MAX];
        if (!saved_path(path, eval, saved, form, err) || !outfile_begin(&file, path, err))
            return false;
        for (size_t i = 0; i < count && !err->failed; i++) {
            const struct sentence *s = &sentences[i];
            const struct span_list spans =
                found ? found[i] : (struct span_list){ (struct span *)s->spans, s->n_spans, 0 };
            if (form == AS_JSONL)
                write_jsonl(file.stream, s, spans.items, spans.count, &eval->types, err);
            else
                write_apart(file.stream, s, spans, &eval->types, err);
        }
        outfile_finish(&file, err);
    }
    return !err->failed;
}

bool eval_save_draw(void *context, const struct score_row *row, size_t number,
                    const struct support_set *drawn, struct error *err)
{
    const struct eval *eval = context;
    const char *scorer = scorer_name(&eval->engine.model, row->approach.kind);
    return (row->shots == 0 || save(eval, (struct saved){ "examples", row->shots, number },
                                    drawn->sentences, drawn->count, NULL, err)) &&
           save(eval, (struct saved){ scorer, row->shots, number }, row->test->items,
                row->test->count, row->found, err);
}

static bool is_the_page(const struct eval *eval, const char *saved)
{
    char copy[PATH_MAX], a[PATH_MAX], b[PATH_MAX];
    const char *page = eval->report_path, *slash = page ? strrchr(page, '/') : NULL;
    return page && strcmp(slash ? slash + 1 : page, strrchr(saved, '/') + 1) == 0 &&
           path_format(copy, &(struct error){ 0 }, "%s", page) && realpath(dirname(copy), a) &&
           realpath(eval->save_folder, b) && strcmp(a, b) == 0;
}

/* Under the names of every draw, or with no pool under the stem alone. */
static bool check_saved(const struct eval *eval, const char *stem, bool has_draws,
                        const struct text_list *inputs, struct error *err)
{
    const struct option_numbers *shots = &eval->protocol.shots;
    const size_t draws = eval->protocol.draws, count = has_draws ? shots->count * draws : 1;
    char path[PATH_MAX];
    for (size_t i = 0; i < count && !err->failed; i++) {
        const struct saved saved = { stem, has_draws ? shots->items[i / draws] : 0, i % draws };
        for (int form = 0; form < N_FORMS && saved_path(path, eval, saved, form, err); form++)
            if (outfile_check(path, inputs, err) && is_the_page(eval, path))
                error_set(err, ERROR_FILE,
                          "%s: --save writes this file too; give --report another name", path);
    }
    return !err->failed;
}

static bool list_inputs(struct text_list *inputs, const struct eval *eval, struct arena *arena,
                        struct error *err)
{
    const struct option_files *const lists[] = { &eval->pool_files, &eval->test_files,
                                                 &eval->gazetteer_files };
    for (size_t i = 0; i < COUNT(lists); i++)
        for (size_t f = 0; f < lists[i]->count; f++)
            corpus_list_files(inputs, lists[i]->items[f], arena, err);
    return model_list_files(inputs, &eval->engine.model, arena, err);
}

bool eval_check_outputs(const struct eval *eval, struct error *err)
{
    const struct engine *engine = &eval->engine;
    struct text_list inputs = { 0 };
    struct arena arena = { 0 };
    /* The page may go into that folder. */
    if (list_inputs(&inputs, eval, &arena, err) && eval->save_folder &&
        folder_create(eval->save_folder, err) && eval->pool.count > 0)
        check_saved(eval, "examples", true, &inputs, err);
    for (size_t i = 0; eval->save_folder && i < engine->n_approaches; i++) {
        const enum scorer_kind kind = engine->approaches[i].kind;
        check_saved(eval, scorer_name(&engine->model, kind),
                    kind != SCORER_HEAD && eval->pool.count > 0, &inputs, err);
    }
    if (eval->report_path && !err->failed)
        outfile_check(eval->report_path, &inputs, err);
    free(inputs.items);
    arena_free(&arena);
    return !err->failed;
}
