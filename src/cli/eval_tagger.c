/* exner eval: the test of a tagger or GEMNET checkpoint, which needs no examples. */
#include "cli/eval.h"
#include "gemnet/tagger.h"
#include "report/terminal.h"

static bool load_gazetteer(struct eval *eval, const struct head *head, struct error *err)
{
    const char *warning = head_gazetteer_warning(head, eval_has_gazetteer(eval));
    if (warning && !eval->cli->quiet)
        terminal_note("warning: %s: %s", eval->model_name, warning);
    return !head_has_gazetteer(head) || eval_load_gazetteer(eval, &head->gazetteer_types, err);
}

static bool score_test(struct eval *eval, struct tagger *tagger, struct error *err)
{
    const struct corpus *test = &eval->test;
    struct arena arena = { 0 };
    struct tagging *taggings = arena_alloc(&arena, test->count, sizeof *taggings, err);
    struct span_list *found = arena_alloc(&arena, test->count, sizeof *found, err);
    struct tally *tallies = arena_alloc(&arena, eval->types.count, sizeof *tallies, err);
    const struct eval_line row = {
        eval->model.checkpoint.header.objective, 0, 1, eval->model.config.n_layers, tallies, found
    };
    tagger->threshold = eval->settings.threshold;
    if (tagger_tag(tagger, taggings, test->items, test->count, eval->cli->progress, err)) {
        taggings_tally(tallies, taggings, test);
        for (size_t i = 0; i < test->count; i++)
            found[i] = taggings[i].found;
        if (!eval->save_folder || eval_save(eval, row.scorer, found, err))
            eval_report(eval, row, err);
    }
    taggings_free(taggings, test->count);
    arena_free(&arena);
    return !err->failed;
}

bool eval_tagger(struct eval *eval, struct error *err)
{
    const struct cli *cli = eval->cli;
    cli_warn_unused(
        cli,
        FLAGS("pool", "shots", "draws", "labels", "top-k", "temperature", "exact-limit", "centres"),
        "on a trained tagger; add --scorer fit to test its encoder on examples");
    struct head head = { 0 };
    struct tagger tagger = { 0 };
    if (tagger_load(&eval->model, &head, cli->dev, eval->settings.layer, err) &&
        names_copy(&eval->types, &head.labels, err) && eval_read_test(eval, err) &&
        load_gazetteer(eval, &head, err) &&
        tagger_init(&tagger, &eval->model, &head, &eval->gazetteer, err)) {
        eval_note_unknown_types(eval, head.labels.count, "model");
        score_test(eval, &tagger, err);
    }
    tagger_free(&tagger);
    head_free(&head);
    return !err->failed;
}
