#include "gemnet/head_method.h"

#include "data/tags.h"
#include "gemnet/crf.h"
#include "gemnet/head_pass.h"

#include <math.h>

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
    const float *states; /* device: of the whole batch */
    /* [max_words] each, on the host and on the device: a word's rows in those; its row of the gate
     */
    struct range *host_pieces, *pieces, *gate_rows;
    float *host_gates, *gates; /* [max_words]: the means of those rows */
    float **scores;            /* of each sentence: [n_words, n_tags] */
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
    if (!device_download(scorer->dev, moves, head->moves.value, n_moves * sizeof *moves, err))
        return false;
    crf_forbid(moves, head->n_tags);
    return true;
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
    dev->upload(dev, job->pieces, job->host_pieces, n * sizeof *job->pieces);
    dev->pool_forward(dev, pass->experts, job->states, job->pieces, n, dim);
    head_pass_upload(pass);
    head_forward(pass);
    if (head_has_gate(pass->head)) {
        dev->pool_forward(dev, job->gates, pass->gate, job->gate_rows, n, 1);
        dev->fetch(dev, job->host_gates, job->gates, n * sizeof *job->gates);
    }
    if (!device_download(dev, job->pass_scores, pass->scores, n * n_outputs * sizeof(float), err))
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
            gate->items[gate->count++] = job->host_gates[from + i];
    }
    head_pass_clear(pass);
    return true;
}

/* Its states start at that token of the batch. */
static bool add_sentence(struct job *job, size_t sentence, uint32_t token, struct error *err)
{
    struct head_pass *pass = &job->pass;
    const struct encoding *encoding = &job->batch->queries[sentence];
    const struct span *matches = encoding->matches;
    const size_t n = encoding->tokens.n_words, size = min_size(n, WINDOW_WORDS);
    for (size_t done = 0, passed = 0; done < n;) {
        if (pass->n_words + size > pass->max_words && !run_pass(job, err))
            return false;
        const size_t start = min_size(done - min_size(done, MARGIN_WORDS), n - size);
        const size_t end = start + size == n ? n : start + size - MARGIN_WORDS;
        const struct range words = { (uint32_t)start, (uint32_t)(start + size) };
        const size_t row = head_pass_add(pass, words);
        job->windows[pass->n_sentences - 1] =
            (struct window){ sentence, row, words, { (uint32_t)done, (uint32_t)end } };
        for (size_t i = 0; i < size; i++) {
            const struct range own = head_pieces(pass->head, encoding->tokens.words[start + i]);
            job->host_pieces[row + i] = (struct range){ token + own.first, token + own.end };
        }
        while (passed < encoding->n_matches && matches[passed].end <= start)
            passed++;
        for (size_t i = passed; i < encoding->n_matches && matches[i].first < words.end; i++)
            head_pass_mark(pass, words, matches[i]);
        done = end;
    }
    return true;
}

static void allocate_gates(struct job *job, size_t n, struct error *err)
{
    struct query_batch *batch = job->batch;
    const uint32_t dim = (uint32_t)job->scorer->dim;
    struct range *rows = arena_alloc(&batch->arena, n, sizeof *rows, err);
    for (uint32_t i = 0; rows && i < n; i++)
        rows[i] = (struct range){ i * dim, (i + 1) * dim };
    job->gate_rows = device_copy(&batch->memory, rows, n, sizeof *rows, err);
    job->gates = device_floats(&batch->memory, n, err);
    job->host_gates = arena_alloc(&batch->arena, n, sizeof(float), err);
}

/* A batch may take several passes, so it scores too. */
static bool decode(const struct scorer *scorer, struct query_batch *batch, struct error *err)
{
    const struct head *head = scorer->head;
    const size_t max_words =
        min_size(batch->n_words, max_size(scorer->dev->batch_tokens, WINDOW_WORDS));
    struct arena *arena = &batch->arena;
    struct job job = { .scorer = scorer, .batch = batch };
    job.states = batch_states(scorer, batch, err);
    job.host_pieces = arena_alloc(arena, max_words, sizeof *job.pieces, err);
    job.pieces = device_alloc(&batch->memory, max_words, sizeof *job.pieces, err);
    if (head_has_gate(head))
        allocate_gates(&job, max_words, err);
    job.scores = arena_alloc(arena, batch->count, sizeof *job.scores, err);
    job.windows = arena_alloc(arena, max_words, sizeof *job.windows, err);
    job.pass_scores = arena_alloc(arena, max_words * head->output.out, sizeof(float), err);
    head_pass_init(&job.pass, head, max_words, false, arena, &batch->memory, err);

    for (size_t i = 0, token = 0; i < batch->count && !err->failed;
         token += batch->queries[i++].tokens.n_ids) {
        const size_t n = batch->queries[i].tokens.n_words;
        job.scores[i] = arena_alloc(arena, n * head->n_tags, sizeof(float), err);
        if (job.scores[i] &&
            list_reserve(&batch->taggings[i].gate, head_has_gate(head) ? n : 0, err))
            add_sentence(&job, i, (uint32_t)token, err);
    }
    if (!err->failed)
        run_pass(&job, err);
    for (size_t i = 0; i < batch->count && !err->failed; i++)
        crf_decode(&batch->taggings[i].found, job.scores[i], scorer->state,
                   batch->queries[i].tokens.n_words, head->n_tags, err);
    return !err->failed;
}

const struct method head_method = { .reads_matches = true, .prepare = prepare, .decode = decode };
