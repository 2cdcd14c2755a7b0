#include "engine/evaluate.h"

struct job {
    const struct evaluation *evaluation;
    struct encoder *encoder;
    struct examples pool;
    struct texts test;
    struct tagging *taggings; /* of the latest draw */
    struct span_list *found;  /* the same entities */
    struct arena arena;
};

static bool run_draw(struct job *job, const struct score_row *row, size_t number,
                     struct tally *by_type, struct error *err)
{
    const struct evaluation *e = job->evaluation;
    const struct draw draw = { row->shots, (enum labels)e->protocol.labels, e->protocol.seed,
                               number };
    struct finder own = { .plan = e->plan };
    const struct finder *finder = e->ready ? e->ready : &own;
    own.plan.approach = row->approach;
    taggings_free(job->taggings, job->test.count);
    for (size_t i = 0; i < job->test.count; i++)
        job->taggings[i] = (struct tagging){ 0 };

    bool ok = (draw.shots == 0 || select_draw(&own.examples, &job->pool, draw, err)) &&
              (e->ready || finder_build(&own, job->encoder, NULL, err)) &&
              finder_tag(finder, job->encoder, job->taggings, job->test, e->hooks.progress, err);
    for (size_t i = 0; ok && i < job->test.count; i++) {
        const struct sentence *gold = &job->test.sentences[i];
        const struct span_list found = job->found[i] = job->taggings[i].found;
        tally_sentence(by_type, gold->spans, gold->n_spans, found.items, found.count);
    }
    ok = ok && (!e->hooks.on_draw ||
                e->hooks.on_draw(e->hooks.context, row, number, &finder->examples.supports, err));
    finder_free(&own);
    return ok;
}

static bool run_row(struct job *job, struct approach approach, size_t shots, struct error *err)
{
    const struct evaluation *e = job->evaluation;
    const size_t draws = shots > 0 ? e->protocol.draws : 1, n_types = e->types->count;
    struct arena arena = { 0 };
    struct tally *tallies = arena_alloc(&arena, draws * n_types, sizeof *tallies, err);
    const struct score_row row = { approach, shots, draws, e->types, tallies, job->found };
    const char *task =
        shots > 0 ? arena_format(&arena, err, "%s, %zu shots", scorer_names[approach.kind], shots)
                  : "tagging";
    for (size_t i = 0;
         i < draws && progress_report(e->hooks.progress, task, (double)i, (double)draws, err); i++)
        run_draw(job, &row, i, tallies + i * n_types, err);
    const bool ok = !err->failed && e->hooks.on_row(e->hooks.context, &row, err);
    arena_free(&arena);
    return ok;
}

bool evaluate(const struct evaluation *evaluation, struct encoder *encoder, struct error *err)
{
    const struct protocol *protocol = &evaluation->protocol;
    const bool draws = !evaluation->ready && evaluation->approaches[0].kind != SCORER_HEAD;
    const struct option_numbers *shots =
        draws ? &protocol->shots : &(struct option_numbers){ .count = 1 };
    const size_t n_test = evaluation->test->count;
    struct job job = { evaluation, encoder, .test = { evaluation->test->items, n_test } };
    job.taggings = arena_alloc(&job.arena, n_test, sizeof *job.taggings, err);
    job.found = arena_alloc(&job.arena, n_test, sizeof *job.found, err);
    if (draws && !err->failed)
        examples_add(&job.pool, evaluation->pool, evaluation->types, err);

    /* A test set that is tagged only once need not be held in memory. */
    if (draws && evaluation->n_approaches * shots->count * protocol->draws > 1 && !err->failed) {
        encoder->progress = evaluation->hooks.progress;
        texts_encode(&job.test, &evaluation->plan, encoder, &job.arena, err);
        encoder->progress = (struct progress){ 0 };
    }
    for (size_t a = 0; a < evaluation->n_approaches; a++)
        for (size_t i = 0; i < shots->count && !err->failed; i++)
            run_row(&job, evaluation->approaches[a], shots->items[i], err);

    taggings_free(job.taggings, n_test);
    examples_free(&job.pool);
    arena_free(&job.arena);
    return !err->failed;
}
