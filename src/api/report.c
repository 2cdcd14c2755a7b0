/* exner_evaluate() and exner_audit(), and the report that they give. */
#include "api/library.h"

#include <stdlib.h>

struct exner_report {
    exner_score *scores;
    exner_suspect *suspects;
    size_t n_scores, n_suspects;
    struct listing listing; /* that the suspects point into */
    struct arena arena;
};

static exner_score score_of(const char *label, struct summary s)
{
    return (exner_score){ label,   s.mean.precision, s.mean.recall, s.mean.f1,
                          s.f1_sd, s.gold,           s.predicted };
}

/* tallies: [n_draws, types->count]. */
static bool set_scores(exner_report *report, const struct tally *tallies, size_t n_draws,
                       const struct names *types, struct error *err)
{
    if (!(report->scores =
              arena_alloc(&report->arena, 1 + types->count, sizeof *report->scores, err)))
        return false;
    report->scores[report->n_scores++] =
        score_of(NULL, tally_summary(tallies, n_draws, types->count, NOT_FOUND));
    for (size_t type = 0; type < types->count; type++) {
        const struct summary summary = tally_summary(tallies, n_draws, types->count, type);
        if (summary.gold > 0 || summary.predicted > 0)
            report->scores[report->n_scores++] =
                score_of(arena_format(&report->arena, err, "%s", types->items[type]), summary);
    }
    return !err->failed;
}

static exner_report *new_report(struct error *err)
{
    exner_report *report = calloc(1, sizeof *report);
    if (!report)
        error_out_of_memory(err);
    return report;
}

static exner_report *deliver(exner_report *report, const struct error *err, exner_error *error)
{
    if (library_report(error, err))
        return report;
    exner_report_free(report);
    return NULL;
}

static bool keep_row(void *report, const struct score_row *row, struct error *err)
{
    return set_scores(report, row->tallies, row->draws, row->types, err);
}

static const struct option_spec protocol_options[] = {
    { "shots", OPTION_COUNT, offsetof(struct protocol, shots.items), .min = 1, .max = 1e6 },
    { "draws", OPTION_COUNT, offsetof(struct protocol, draws), "10", .min = 1, .max = 1e4 },
    { 0 },
};

exner_report *exner_evaluate(exner_tagger *tagger, const exner_corpus *test,
                             const char *const *settings, exner_progress_fn *progress,
                             void *context, exner_error *error)
{
    struct error err = { 0 };
    struct options options = { 0 };
    struct protocol protocol = { 0 };
    struct listener listener = { progress, .context = context };
    options_add(&options, protocol_options, &protocol);
    options_add(&options, listener_options, &listener);
    options_read_pairs(&options, settings, &err);
    protocol.shots.count = options_given(&options, "shots");
    if (options_given(&options, "draws") && protocol.shots.count == 0)
        error_set(&err, ERROR_SETTING,
                  "--draws needs --shots; give both, or neither to score the tagger as it is");
    if (!test || corpus_count_spans(&test->dataset.corpus) == 0)
        error_set(&err, ERROR_INPUT, "test: no entity is marked; give a corpus with marks");
    exner_report *report = err.failed ? NULL : new_report(&err);
    if (report && test)
        tagger_evaluate(tagger->tagger, &test->dataset, protocol,
                        (struct evaluation_hooks){ library_progress(&listener), .on_row = keep_row,
                                                   .context = report },
                        library_adviser(&listener), &err);
    options_free(&options);
    return deliver(report, &err, error);
}

static bool set_suspects(exner_report *report, const struct audit *audit, struct error *err)
{
    const struct dataset *all = &report->listing.examples;
    const exner_example *examples = library_show_examples(&report->listing, err);
    report->suspects =
        arena_alloc(&report->arena, audit->suspects.count, sizeof *report->suspects, err);
    for (size_t i = 0; i < audit->suspects.count && !err->failed; i++) {
        const struct suspect *s = &audit->suspects.items[i];
        const struct sentence *sentence = &all->corpus.items[s->example];
        report->suspects[report->n_suspects++] =
            (exner_suspect){ &examples[s->example], doubt_names[s->doubt],
                             library_mark(sentence, s->marked, &all->types),
                             library_mark(sentence, s->suggested, &all->types), s->margin };
    }
    return !err->failed;
}

exner_report *exner_audit(exner_tagger *tagger, exner_error *error)
{
    struct error err = { 0 };
    struct audit audit = { 0 };
    exner_report *report = new_report(&err);
    if (report && tagger_audit(tagger->tagger, &audit, &report->listing, &err) &&
        set_scores(report, audit.tallies, 1, &report->listing.examples.types, &err))
        set_suspects(report, &audit, &err);
    audit_free(&audit);
    return deliver(report, &err, error);
}

const exner_score *exner_score_at(const exner_report *report, size_t i)
{
    return i < report->n_scores ? &report->scores[i] : NULL;
}

const exner_suspect *exner_suspect_at(const exner_report *report, size_t i)
{
    return i < report->n_suspects ? &report->suspects[i] : NULL;
}

void exner_report_free(exner_report *report)
{
    if (!report)
        return;
    dataset_free(&report->listing.examples);
    arena_free(&report->arena);
    free(report);
}
