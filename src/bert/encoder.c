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
#define LOT_BATCHES 8                    /* on a CPU */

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
    bool is_resident;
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
    return bert_pass_init(&encoder->pass, bert,
                          (struct batch_limits){ max_tokens, max_tokens / 2, 0 }, err);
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
        job->n_workers > 1 ? min_size(even_share, WORKER_TOKENS) : pass->batch.limits.tokens;
    batch_clear(&pass->batch);
    for (; job->next < job->windows.count && !job->err->failed; job->next++) {
        const struct window *window = &job->windows.items[job->next];
        if (window > first && pass->batch.n_tokens + window->size > limit)
            break;
        const struct tokens *tokens = window->tokens;
        uint32_t *ids = batch_copy(&pass->batch, tokens->ids + window->start, window->size);
        ids[0] = tokens->ids[0];
        ids[window->size - 1] = tokens->ids[tokens->n_ids - 1];
    }
    job->tokens_left -= pass->batch.n_tokens;
    return first;
}

/* Whole sentences follow each other here as they do in the batch, so most batches are one copy. */
static void keep_states(const struct job *job, size_t tap, struct bert_pass *pass,
                        const struct window *windows, struct error *err)
{
    const struct device *dev = pass->bert->dev;
    const struct range *sentences = pass->batch.sentences;
    const float *hidden = bert_states(pass, job->encoder->taps.layers[tap] - 1);
    const size_t dim = pass->bert->config.dim, n = pass->batch.n_sentences;
    for (size_t i = 0; i < n;) {
        const size_t from = sentences[i].first + windows[i].skip;
        float *to = job->states[tap] + windows[i].to * dim;
        size_t count = 0;
        while (i < n && sentences[i].first + windows[i].skip == from + count)
            count += windows[i++].count;
        if (job->is_resident)
            dev->scale(dev, to, hidden + from * dim, 1, count * dim);
        else
            device_download(dev, to, hidden + from * dim, count * dim * sizeof *to, err);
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
            bert_layer_forward(pass, layer - 1);
            for (size_t tap = 0; tap < taps->count; tap++)
                if (taps->layers[tap] == layer)
                    keep_states(job, tap, pass, windows, &own);
        }
    }
}

static bool add_workers(struct encoder *encoder, size_t count, struct error *err)
{
    if (encoder->workers)
        return true;
    encoder->workers = arena_alloc(&encoder->arena, count, sizeof *encoder->workers, err);
    while (encoder->n_workers < count && !err->failed)
        bert_pass_init(&encoder->workers[encoder->n_workers++], encoder->pass.bert,
                       (struct batch_limits){ NN_MAX_SENTENCE, WORKER_TOKENS / 2, 0 }, err);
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

size_t encodings_count_tokens(const struct encoding *encodings, size_t count)
{
    size_t n_tokens = 0;
    for (size_t i = 0; i < count; i++)
        n_tokens += encodings[i].tokens.n_ids;
    return n_tokens;
}

/* Once the job has room for its states. */
static bool encode(struct encoder *encoder, struct job *job, struct encoding *encodings,
                   size_t count)
{
    const struct bert *bert = encoder->pass.bert;
    for (size_t i = 0, row = 0; i < count && !job->err->failed;
         row += encodings[i++].tokens.n_ids) {
        for (size_t tap = 0; tap < encoder->taps.count; tap++)
            encodings[i].states[tap] = job->states[tap] + row * bert->config.dim;
        encodings[i].is_resident = job->is_resident;
        if (bert_need_words(bert, encodings[i].tokens.ids, encodings[i].tokens.n_ids, job->err))
            add_windows(job, &encodings[i].tokens, row);
    }
    if (job->windows.count > 0 && !job->err->failed)
        run_job(encoder, job);
    free(job->windows.items);
    encoder->n_encoded += count;
    return !job->err->failed;
}

static bool check_finite(float value, struct error *err)
{
    return isfinite(value) || error_set(err, ERROR_MODEL,
                                        "the model's output is not finite, so its weights are "
                                        "damaged; get it again, or give another --model");
}

bool encoder_run(struct encoder *encoder, struct encoding *encodings, size_t count,
                 struct arena *arena, struct error *err)
{
    const size_t dim = encoder->pass.bert->config.dim,
                 rows = encodings_count_tokens(encodings, count);
    struct job job = { .encoder = encoder, .lock = PTHREAD_MUTEX_INITIALIZER, .err = err };
    for (size_t tap = 0; tap < encoder->taps.count; tap++)
        job.states[tap] = arena_alloc(arena, rows * dim, sizeof(float), err);
    bool ok = encode(encoder, &job, encodings, count);
    /* LayerNorm spreads a NaN or an infinity over its whole row, so one column shows it. */
    for (size_t tap = 0; tap < encoder->taps.count; tap++)
        for (size_t row = 0; ok && row < rows; row++)
            ok = check_finite(job.states[tap][row * dim], err);
    return ok;
}

bool encoder_start(struct encoder *encoder, struct encoding *encodings, size_t count,
                   struct resident_states *states, struct error *err)
{
    const struct device *dev = encoder->pass.bert->dev;
    if (dev->is_host)
        return encoder_run(encoder, encodings, count, &states->arena, err);
    const size_t size = encodings_count_tokens(encodings, count) * encoder->pass.bert->config.dim;
    struct job job = { encoder, .lock = PTHREAD_MUTEX_INITIALIZER, .is_resident = true,
                       .err = err };
    states->memory.dev = dev;
    float *all = device_floats(&states->memory, encoder->taps.count * size + 1, err);
    for (size_t tap = 0; all && tap < encoder->taps.count; tap++)
        job.states[tap] = all + tap * size;
    if (!all || !encode(encoder, &job, encodings, count))
        return false;
    float *squares = all + encoder->taps.count * size;
    dev->sum_squares(dev, squares, all, encoder->taps.count * size);
    states->fetch = dev->fetch(dev, &states->squares, squares, sizeof *squares);
    return true;
}

bool resident_states_check(struct resident_states *states, struct error *err)
{
    const struct device *dev = states->memory.dev;
    return !dev || (dev->wait(dev, states->fetch, err) && check_finite(states->squares, err));
}

void resident_states_free(struct resident_states *states)
{
    resident_states_check(states, &(struct error){ 0 }); /* the sum may be on its way */
    device_arena_free(&states->memory);
    arena_free(&states->arena);
    *states = (struct resident_states){ 0 };
}

size_t encodings_count_words(const struct encoding *encodings, size_t count)
{
    size_t n_words = 0;
    for (size_t i = 0; i < count; i++)
        n_words += encodings[i].tokens.n_words;
    return n_words;
}

/* How many of the first sentences lie end to end, as those that were encoded together do. */
static size_t count_adjacent(const struct encoding *encodings, size_t count, size_t tap, size_t dim)
{
    size_t n = 1;
    while (n < count && encodings[n].states[tap] ==
                            encodings[n - 1].states[tap] + encodings[n - 1].tokens.n_ids * dim)
        n++;
    return n;
}

const float *encodings_on_device(const struct encoding *encodings, size_t count, size_t tap,
                                 size_t dim, struct device_arena *memory, struct error *err)
{
    const struct device *dev = memory->dev;
    if ((dev->is_host || encodings->is_resident) &&
        count_adjacent(encodings, count, tap, dim) == count)
        return encodings->states[tap];
    assert(!encodings->is_resident);
    float *states = device_floats(memory, encodings_count_tokens(encodings, count) * dim, err),
          *to = states;
    for (size_t i = 0, n; states && i < count; i += n) {
        n = count_adjacent(encodings + i, count - i, tap, dim);
        const size_t size = encodings_count_tokens(encodings + i, n) * dim;
        dev->upload(dev, to, encodings[i].states[tap], size * sizeof *to);
        to += size;
    }
    return states;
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
    const size_t tokens = encoder->pass.batch.limits.tokens;
    if (!encoder->pass.bert->dev->is_host)
        return tokens / 4 * 3; /* about one batch, so that the host's work overlaps the next */
    return LOT_BATCHES * max_size(tokens, threads_count() * WORKER_TOKENS);
}
