#include "gemnet/head_method.h"

#include "data/tags.h"
#include "gemnet/crf.h"
#include "gemnet/head_pass.h"

#include <math.h>
#include <string.h>

/* The BiLSTM reads a longer line in windows, and a word keeps its scores from one in which it is
 * clear of the edges. The CRF then runs over the whole line. */
#define WINDOW_WORDS ((size_t)512)
#define MARGIN_WORDS ((size_t)64)
#define NEVER (-1e4f) /* the score of a tag that a classifier lacks */

/* Words of one sentence that are in the pass from `row` on, and those of them that count. */
struct window {
    size_t sentence, row;
    struct range words, kept;
};

struct job {
    const struct scorer *scorer;
    struct query_batch *batch;
    struct head_pass pass;
    float *vectors; /* host, [max_words, dim] */
    float **scores; /* of each sentence: [n_words, n_tags] */
    struct window *windows;
    float *pass_scores;
};

/* The state is the CRF's moves on the host, with the forbidden ones. With no CRF they are all zero,
 * and the best path takes each word's best tag. */
static bool prepare(struct scorer *scorer, struct error *err)
{
    const struct head *head = scorer->head;
    const size_t n_moves = (head->n_tags + 1) * (head->n_tags + 1);
    float *moves = scorer->state = arena_alloc(&scorer->arena, n_moves, sizeof *moves, err);
    if (!moves || head->lacks_crf)
        return moves != NULL;
    if (!scorer->dev->download(scorer->dev, moves, head->moves.value, n_moves * sizeof *moves, err))
        return false;
    crf_forbid(moves, head->n_tags);
    return true;
}

static void mean_of_rows(float *mean, const float *states, struct range rows, size_t dim)
{
    memset(mean, 0, dim * sizeof *mean);
    for (size_t row = rows.first; row < rows.end; row++)
        for (size_t j = 0; j < dim; j++)
            mean[j] += states[row * dim + j];
    for (size_t j = 0; j < dim; j++)
        mean[j] /= (float)range_size(rows);
}

static bool ends_entity(const float *outputs, const struct head *head)
{
    size_t best = 0;
    for (size_t i = 1; i < head->n_outputs; i++)
        if (outputs[i] > outputs[best])
            best = i;
    return head->meanings[best].ends_entity;
}

/* One word's scores [n_tags], given the outputs of the word before, or NULL. A tag that several
 * outputs stand for takes the best of them. After an entity's end, an I stands for its B. */
static void score_tags(float *scores, const float *outputs, const float *before,
                       const struct head *head)
{
    for (size_t tag = 0; tag < head->n_tags; tag++)
        scores[tag] = head->own_outputs ? NEVER : outputs[tag];
    if (!head->own_outputs)
        return;
    const bool after_end = before && ends_entity(before, head);
    for (size_t i = 0; i < head->n_outputs; i++) {
        const uint32_t own = head->meanings[i].tag;
        const uint32_t tag = after_end && tag_is_inside(own) ? tag_begin(tag_type(own)) : own;
        scores[tag] = fmaxf(scores[tag], outputs[i]);
    }
}

static bool run_pass(struct job *job, struct error *err)
{
    struct head_pass *pass = &job->pass;
    const struct device *dev = pass->dev;
    const size_t n = pass->n_words, n_tags = pass->head->n_tags, dim = pass->head->dim;
    const size_t n_outputs = pass->head->output.out;
    float *gates = job->vectors; /* which are on the device by then */
    dev->upload(dev, pass->experts, job->vectors, n * dim * sizeof(float));
    head_pass_upload(pass);
    head_forward(pass);
    if (!dev->download(dev, job->pass_scores, pass->scores, n * n_outputs * sizeof(float), err) ||
        (head_has_gate(pass->head) &&
         !dev->download(dev, gates, pass->gate, n * dim * sizeof(float), err)))
        return false;
    for (size_t i = 0; i < n * n_outputs; i++)
        if (!isfinite(job->pass_scores[i]))
            return error_set(err, ERROR_MODEL,
                             "the head's scores are not finite, so its weights are damaged; "
                             "give another --model");

    for (const struct window *w = job->windows; w < job->windows + pass->n_sentences; w++) {
        const size_t from = w->row + w->kept.first - w->words.first, count = range_size(w->kept);
        struct float_list *gate = &job->batch->taggings[w->sentence].gate;
        for (size_t i = 0; i < count; i++) {
            const float *outputs = job->pass_scores + (from + i) * n_outputs;
            score_tags(job->scores[w->sentence] + (w->kept.first + i) * n_tags, outputs,
                       from + i > w->row ? outputs - n_outputs : NULL, pass->head);
        }
        for (size_t i = 0; i < count && head_has_gate(pass->head); i++)
            mean_of_rows(&gate->items[gate->count++], gates + (from + i) * dim,
                         (struct range){ 0, (uint32_t)dim }, 1);
    }
    head_pass_clear(pass);
    return true;
}

static bool add_sentence(struct job *job, size_t sentence, struct error *err)
{
    struct head_pass *pass = &job->pass;
    const struct encoding *encoding = &job->batch->queries[sentence];
    const struct span *matches = encoding->matches;
    const size_t n = encoding->tokens.n_words, dim = pass->head->dim;
    const size_t size = min_size(n, WINDOW_WORDS);
    for (size_t done = 0, passed = 0; done < n;) {
        if (pass->n_words + size > pass->max_words && !run_pass(job, err))
            return false;
        const size_t start = min_size(done - min_size(done, MARGIN_WORDS), n - size);
        const size_t end = start + size == n ? n : start + size - MARGIN_WORDS;
        const struct range words = { (uint32_t)start, (uint32_t)(start + size) };
        const size_t row = head_pass_add(pass, words);
        job->windows[pass->n_sentences - 1] =
            (struct window){ sentence, row, words, { (uint32_t)done, (uint32_t)end } };
        for (size_t i = 0; i < size; i++)
            mean_of_rows(job->vectors + (row + i) * dim, encoding->states[job->scorer->tap],
                         head_pieces(pass->head, encoding->tokens.words[start + i]), dim);
        while (passed < encoding->n_matches && matches[passed].end <= start)
            passed++;
        for (size_t i = passed; i < encoding->n_matches && matches[i].first < words.end; i++)
            head_pass_mark(pass, words, matches[i]);
        done = end;
    }
    return true;
}

static bool tag_batch(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct head *head = scorer->head;
    const size_t max_words =
        min_size(batch->n_words, max_size(scorer->dev->batch_tokens, WINDOW_WORDS));
    struct arena *arena = &batch->arena;
    struct job job = { .scorer = scorer, .batch = batch };
    job.vectors = arena_alloc(arena, max_words * head->dim, sizeof *job.vectors, err);
    job.scores = arena_alloc(arena, batch->count, sizeof *job.scores, err);
    job.windows = arena_alloc(arena, max_words, sizeof *job.windows, err);
    job.pass_scores = arena_alloc(arena, max_words * head->output.out, sizeof(float), err);
    head_pass_init(&job.pass, head, max_words, false, arena, &batch->memory, err);

    for (size_t i = 0; i < batch->count && !err->failed; i++) {
        const size_t n = batch->queries[i].tokens.n_words;
        job.scores[i] = arena_alloc(arena, n * head->n_tags, sizeof(float), err);
        if (job.scores[i] &&
            list_reserve(&batch->taggings[i].gate, head_has_gate(head) ? n : 0, err))
            add_sentence(&job, i, err);
    }
    if (!err->failed)
        run_pass(&job, err);
    for (size_t i = 0; i < batch->count && !err->failed; i++)
        crf_decode(&batch->taggings[i].found, job.scores[i], scorer->state,
                   batch->queries[i].tokens.n_words, head->n_tags, err);
    return !err->failed;
}

const struct method head_method = { .reads_matches = true, .prepare = prepare, .tag = tag_batch };
