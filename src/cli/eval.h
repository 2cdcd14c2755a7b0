/* The state of `exner eval`. */
#pragma once

#include "cli/cli.h"
#include "engine/engine.h"
#include "engine/evaluate.h"
#include "report/eval_page.h"

struct eval {
    struct option_files pool_files, test_files, gazetteer_files;
    const char *save_folder, *report_path;
    size_t limit;
    double gold_names, coverage;
    bool drop_duplicates, per_type;
    struct engine_choice choice;
    struct protocol protocol;
    struct scorer_settings settings;

    const struct cli *cli;
    struct names types;
    size_t n_known_types; /* the first so many, which the pool or the head has */
    struct corpus pool, test;
    struct engine engine;
    bool uses_gazetteer;
    struct gazetteer gazetteer;
    size_t n_listed; /* test entities that the gazetteer has */
    char about_gazetteer[160];
    size_t n_rows; /* reported so far */
    struct eval_page page;
};

/* Once the data has been read and the model opened, and before any work. */
bool eval_check_outputs(const struct eval *eval, struct error *err);

/* The hooks of its evaluation, whose context is a struct eval. */
bool eval_save_draw(void *context, const struct score_row *row, size_t number,
                    const struct support_set *drawn, struct error *err);
bool eval_report(void *context, const struct score_row *row, struct error *err);
