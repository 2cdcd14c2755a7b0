#include "bert/encoder.h"

#include "base/threads.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

/* On a CPU, threads share each op of one batch. Given enough work they each take whole batches
 * instead, which keeps a batch in one core's cache and needs no waiting between ops. */
#define WORKER_TOKENS ((size_t)128)
#define LEAST_WORKER_TOKENS ((size_t)64) /* towards the end, so that they finish together */
#define LOT_BATCHES 8

/* tokens->ids[start, start + size) with its two ends replaced by [CLS] and [SEP]. Its rows from
 * `skip` on give `count` rows of the result, from `to` on. */
struct window {
    const struct tokens *tokens;
    size_t start, size, skip, count, to;
};

/* One call of encoder_run(). */
struct job {
    const struct encoder *encoder;
    struct LIST(struct window) windows;
    size_t next, n_workers, tokens_left;
    pthread_mutex_t lock;    /* of those that take a batch or report a failure */
    float *states[MAX_TAPS]; /* of all its sentences, end to end */
    struct error *err;
};

size_t taps_add(struct taps *taps, size_t layer)
{
    assert(taps->count < MAX_TAPS);
    return number_in_order(taps->layers, &taps->count, layer);
}

size_t taps_depth(const struct taps *taps)
{
    size_t depth = 0;
    for (size_t tap = 0; tap < taps->count; tap++)
        depth = max_size(depth, taps->layers[tap]);
    return depth;
}

bool encoder_init(struct encoder *encoder, const struct bert *bert, struct taps taps,
                  struct error *err)
{
    const size_t max_tokens = bert->dev->batch_tokens;
    assert(taps_depth(&taps) <= bert->config.n_layers);
    *encoder = (struct encoder){ .taps = taps };
    return bert_pass_init(&encoder->pass, bert, max_tokens, max_tokens / 2, false, err);
}

void encoder_free(struct encoder *encoder)
{
    for (size_t i = 0; i < encoder->n_workers; i++)
        bert_pass_free(&encoder->workers[i]);
    bert_pass_free(&encoder->pass);
    arena_free(&encoder->arena);
}

/* The sentence's states start at `row`. */
static void add_windows(struct job *job, const struct tokens *tokens, size_t row)
{
    const size_t n = tokens->n_ids;
    const size_t size = min_size(n, bert_window(&job->encoder->pass.bert->config));
    const size_t margin = size / 8 + 1;
    for (size_t done = 0; done < n; job->tokens_left += size) {
        const size_t start = min_size(done - min_size(done, margin), n - size);
        const size_t end = start + size == n ? n : start + size - margin;
        const struct window window = { tokens, start, size, done - start, end - done, row + done };
        if (!list_push(&job->windows, window, job->err))
            return;
        done = end;
    }
}

/* Fills the pass with the next windows, and returns the first. The cuts do not depend on who asks.
 */
static const struct window *take_batch(struct job *job, struct bert_pass *pass)
{
    const struct window *first = job->windows.items + job->next;
    const size_t even_share =
        max_size(job->tokens_left / (2 * job->n_workers), LEAST_WORKER_TOKENS);
    const size_t limit =
        job->n_workers > 1 ? min_size(even_share, WORKER_TOKENS) : pass->max_tokens;
    bert_pass_clear(pass);
    for (; job->next < job->windows.count && !job->err->failed; job->next++) {
        const struct window *window = &job->windows.items[job->next];
        if (window > first && pass->batch.n_tokens + window->size > limit)
            break;
        const struct tokens *tokens = window->tokens;
        uint32_t *ids = bert_pass_copy(pass, tokens->ids + window->start, window->size);
        ids[0] = tokens->ids[0];
        ids[window->size - 1] = tokens->ids[tokens->n_ids - 1];
    }
    job->tokens_left -= pass->batch.n_tokens;
    return first;
}

/* Whole sentences follow each other here as they do in the batch, so most batches are one copy. */
static void keep_states(float *states, const float *hidden, const struct bert_pass *pass,
                        const struct window *windows, struct error *err)
{
    const struct device *dev = pass->bert->dev;
    const size_t dim = pass->bert->config.dim, n = pass->batch.n_sentences;
    for (size_t i = 0; i < n;) {
        const size_t from = pass->sentences[i].first + windows[i].skip, to = windows[i].to;
        size_t count = 0;
        while (i < n && pass->sentences[i].first + windows[i].skip == from + count)
            count += windows[i++].count;
        dev->download(dev, states + to * dim, hidden + from * dim, count * dim * sizeof *hidden,
                      err);
    }
}

static void run_batches(struct job *job, struct bert_pass *pass, struct progress progress)
{
    const struct taps *taps = &job->encoder->taps;
    for (struct error own = { 0 };;) {
        pthread_mutex_lock(&job->lock);
        error_merge(job->err, &own);
        const struct window *windows = take_batch(job, pass);
        pthread_mutex_unlock(&job->lock);
        if (pass->batch.n_sentences == 0)
            return;
        progress_report(progress, "encoding", (double)(windows - job->windows.items),
                        (double)job->windows.count, &own);
        bert_embed(pass);
        for (size_t layer = 1; layer <= taps_depth(taps); layer++) {
            const float *hidden = bert_layer_forward(pass, layer - 1);
            for (size_t tap = 0; tap < taps->count; tap++)
                if (taps->layers[tap] == layer)
                    keep_states(job->states[tap], hidden, pass, windows, &own);
        }
    }
}

static bool add_workers(struct encoder *encoder, size_t count, struct error *err)
{
    if (encoder->workers)
        return true;
    encoder->workers = arena_alloc(&encoder->arena, count, sizeof *encoder->workers, err);
    while (encoder->n_workers < count && !err->failed)
        bert_pass_init(&encoder->workers[encoder->n_workers++], encoder->pass.bert, NN_MAX_SENTENCE,
                       WORKER_TOKENS / 2, false, err);
    return !err->failed;
}

/* Each thread has a pass of its own. */
static void run_worker(const void *job_address, size_t item)
{
    (void)item;
    struct job *job = *(struct job *const *)job_address;
    const size_t seat = threads_seat();
    run_batches(job, &job->encoder->workers[seat],
                seat == 0 ? job->encoder->progress : (struct progress){ 0 });
}

static void run_job(struct encoder *encoder, struct job *job)
{
    const size_t threads = threads_count();
    job->n_workers = 1;
    if (!encoder->pass.bert->dev->is_host || threads == 1 ||
        job->tokens_left < 2 * threads * WORKER_TOKENS) {
        run_batches(job, &encoder->pass, encoder->progress);
    } else if (add_workers(encoder, threads, job->err)) {
        job->n_workers = encoder->n_workers;
        parallel_for(job->n_workers, 1, run_worker, &job);
    }
    progress_report(encoder->progress, "encoding", 1, 1, job->err);
}

/* LayerNorm spreads a NaN or an infinity over its whole row, so one column shows it. */
static bool check_finite(const struct job *job, size_t rows, size_t dim)
{
    for (size_t tap = 0; tap < job->encoder->taps.count; tap++)
        for (size_t row = 0; row < rows; row++)
            if (!isfinite(job->states[tap][row * dim]))
                return error_set(job->err, ERROR_MODEL,
                                 "the model's output is not finite, so its weights are "
                                 "damaged; get it again, or give another --model");
    return true;
}

bool encoder_run(struct encoder *encoder, struct encoding *encodings, size_t count,
                 struct arena *arena, struct error *err)
{
    const size_t dim = encoder->pass.bert->config.dim;
    struct job job = { .encoder = encoder, .lock = PTHREAD_MUTEX_INITIALIZER, .err = err };
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += encodings[i].tokens.n_ids;
    for (size_t tap = 0; tap < encoder->taps.count; tap++)
        job.states[tap] = arena_alloc(arena, rows * dim, sizeof(float), err);

    for (size_t i = 0, row = 0; i < count && !err->failed; row += encodings[i++].tokens.n_ids) {
        for (size_t tap = 0; tap < encoder->taps.count; tap++)
            encodings[i].states[tap] = job.states[tap] + row * dim;
        if (bert_need_words(encoder->pass.bert, encodings[i].tokens.ids, encodings[i].tokens.n_ids,
                            err))
            add_windows(&job, &encodings[i].tokens, row);
    }
    if (job.windows.count > 0 && !err->failed)
        run_job(encoder, &job);
    free(job.windows.items);
    encoder->n_encoded += count;
    return !err->failed && check_finite(&job, rows, dim);
}

size_t encodings_count_words(const struct encoding *encodings, size_t count)
{
    size_t n_words = 0;
    for (size_t i = 0; i < count; i++)
        n_words += encodings[i].tokens.n_words;
    return n_words;
}

/* Sentences that were encoded together lie together, and go in one copy. */
void encodings_upload(const struct device *dev, float *states, const struct encoding *encodings,
                      size_t count, size_t tap, size_t dim)
{
    for (size_t i = 0, size; i < count; states += size) {
        const float *first = encodings[i].states[tap];
        for (size = 0; i < count && encodings[i].states[tap] == first + size; i++)
            size += encodings[i].tokens.n_ids * dim;
        dev->upload(dev, states, first, size * sizeof *states);
    }
}

bool encodings_match(struct encoding *encodings, const struct gazetteer *gazetteer,
                     const struct sentence *sentences, size_t count, struct arena *arena,
                     struct error *err)
{
    struct span_list matches = { 0 };
    for (size_t i = 0; i < count && gazetteer_match(gazetteer, &matches, &sentences[i], err); i++) {
        encodings[i].n_matches = matches.count;
        if (matches.count > 0)
            encodings[i].matches =
                arena_copy(arena, matches.items, matches.count, sizeof *matches.items, err);
    }
    free(matches.items);
    return !err->failed;
}

size_t encoder_lot_words(const struct encoder *encoder)
{
    return LOT_BATCHES * max_size(encoder->pass.max_tokens, threads_count() * WORKER_TOKENS);
}
