/* What the two halves of `exner eval` share: the few-shot benchmark, and a trained tagger's test.
 */
#pragma once

#include "cli/cli.h"
#include "infer/fewshot.h"
#include "report/eval_page.h"
#include "text/gazetteer.h"

struct eval {
    struct option_files pool_files, test_files, gazetteer_files;
    const char *model_name, *save_folder, *report_path;
    struct option_numbers scorers, shots;
    size_t draws, labels, limit;
    double gold_names, coverage;
    bool drop_duplicates, per_type;
    struct scorer_settings settings;

    const struct cli *cli;
    struct names types;
    struct corpus pool, test;
    struct model model;
    struct gazetteer gazetteer;
    size_t n_listed; /* test entities that the gazetteer has */
    char about_gazetteer[160];
    size_t n_rows; /* reported so far */
    struct eval_page page;
};

/* One line of results. A tagger has no shots, and one draw. */
struct eval_line {
    const char *scorer;
    size_t shots, draws, layer;
    const struct tally *tallies;   /* [draws, types] */
    const struct span_list *found; /* for each test sentence, in the last draw */
};

static inline bool eval_has_gazetteer(const struct eval *eval)
{
    return eval->gazetteer_files.count > 0 || eval->gold_names > 0;
}

bool eval_fewshot(struct eval *eval, struct error *err);
bool eval_tagger(struct eval *eval, struct error *err);

bool eval_read_test(struct eval *eval, struct error *err);
/* After that. `known_types` is as in struct gazetteer_source. */
bool eval_load_gazetteer(struct eval *eval, const struct names *known_types, struct error *err);
/* So that a type spelled two ways does not pass for a poor score. Types from n_known on are those
 * that the `source` lacks. */
void eval_note_unknown_types(const struct eval *eval, size_t n_known, const char *source);
/* Writes the predictions twice: with scores as STEM.jsonl, and as STEM.conll for `exner score`. */
bool eval_save(const struct eval *eval, const char *stem, const struct span_list *found,
               struct error *err);
bool eval_report(struct eval *eval, struct eval_line row, struct error *err);
