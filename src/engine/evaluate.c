#include "engine/evaluate.h"

#include "bert/memo.h"
#include "engine/type_names.h"

struct job {
    const struct evaluation *evaluation;
    struct encoder *encoder;
    struct examples pool;
    struct texts test;
    struct tagging *taggings; /* of the latest draw */
    struct span_list *found;  /* the same entities */
    struct corpus aligned;    /* the test set in words that those fit too */
    struct memo memo;
    struct arena arena;
};

/* The finder's words need not end where the marks do, so they are cut there only now. */
static bool align(struct job *job, size_t i, struct error *err)
{
    struct sentence *gold = &job->aligned.items[i];
    const struct tagging *tagging = &job->taggings[i];
    *gold = job->test.sentences[i];
    job->found[i] = tagging->found;
    if (!gold->is_raw)
        return true;
    if (!sentence_take_words(gold, &tagging->words, &job->aligned.arena, err))
        return false;
    struct span *found = tagging->found.items;
    for (size_t s = 0; s < tagging->found.count; s++)
        found[s] = span_move(found[s], tagging->words.items, gold->words, gold->n_words);
    return true;
}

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

    /* With a memo, only the first draw has much to encode. */
    const struct progress progress =
        job->memo.known.count > 0 ? (struct progress){ 0 } : e->hooks.progress;
    bool ok = (draw.shots == 0 || select_draw(&own.examples, &job->pool, draw, err)) &&
              (e->ready || finder_build(&own, job->encoder, NULL, err)) &&
              finder_tag(finder, job->encoder, job->taggings, job->test, progress, err);
    arena_free(&job->aligned.arena);
    for (size_t i = 0; ok && i < job->test.count && (ok = align(job, i, err)); i++) {
        const struct sentence *gold = &job->aligned.items[i];
        const struct span_list found = job->found[i];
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
    const struct score_row row = { approach, shots,         draws,     e->types,
                                   tallies,  &job->aligned, job->found };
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

/* The words of raw text depend on the draw, so only its states can be kept. */
static void keep_encodings(struct job *job, struct error *err)
{
    for (size_t i = 0; i < job->test.count; i++)
        if (job->test.sentences[i].is_raw) {
            job->encoder->memo = &job->memo;
            return;
        }
    job->encoder->progress = job->evaluation->hooks.progress;
    texts_encode(&job->test, &job->evaluation->plan, job->encoder, &job->arena, err);
    job->encoder->progress = (struct progress){ 0 };
}

bool evaluate(const struct evaluation *evaluation, struct encoder *encoder, struct error *err)
{
    const struct protocol *protocol = &evaluation->protocol;
    const bool draws = !evaluation->ready && evaluation->approaches[0].kind != SCORER_HEAD &&
                       evaluation->pool->count > 0;
    const struct option_numbers *shots =
        draws ? &protocol->shots : &(struct option_numbers){ .count = 1 };
    const size_t n_test = evaluation->test->count;
    struct job job = { evaluation, encoder, .test = { evaluation->test->items, .count = n_test } };
    job.taggings = arena_alloc(&job.arena, n_test, sizeof *job.taggings, err);
    job.found = arena_alloc(&job.arena, n_test, sizeof *job.found, err);
    job.aligned.items = arena_alloc(&job.arena, n_test, sizeof *job.aligned.items, err);
    job.aligned.count = n_test;
    struct finder_plan plan = evaluation->plan;
    for (size_t a = 0; !evaluation->ready && a < evaluation->n_approaches; a++) {
        plan.approach = evaluation->approaches[a];
        type_names_check(&plan, err);
    }
    if (draws && !err->failed)
        examples_add(&job.pool, evaluation->pool, evaluation->types, err);

    /* A test set that is tagged only once need not be held in memory. */
    if (draws && evaluation->n_approaches * shots->count * protocol->draws > 1 && !err->failed)
        keep_encodings(&job, err);
    for (size_t a = 0; a < evaluation->n_approaches; a++)
        for (size_t i = 0; i < shots->count && !err->failed; i++)
            run_row(&job, evaluation->approaches[a], shots->items[i], err);

    taggings_free(job.taggings, n_test);
    examples_free(&job.pool);
    encoder->memo = NULL;
    memo_free(&job.memo);
    arena_free(&job.aligned.arena);
    arena_free(&job.arena);
    return !err->failed;
}
