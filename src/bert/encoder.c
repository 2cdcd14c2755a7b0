#include "bert/encoder.h"

#include <assert.h>
#include <math.h>

/* Rows of the batch that become rows of the result. */
struct window {
    size_t from, to, count;
};

/* One call of encoder_run(). */
struct job {
    struct encoder *encoder;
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
    const size_t max_tokens = bert->dev->batch_tokens, max_sentences = max_tokens / 2;
    assert(taps_depth(&taps) <= bert->config.n_layers);
    *encoder = (struct encoder){ .taps = taps };
    encoder->windows = arena_alloc(&encoder->arena, max_sentences, sizeof *encoder->windows, err);
    return bert_pass_init(&encoder->pass, bert, max_tokens, max_sentences, false, err);
}

void encoder_free(struct encoder *encoder)
{
    bert_pass_free(&encoder->pass);
    arena_free(&encoder->arena);
}

/* Whole sentences follow each other here as they do in the batch, so most batches are one copy. */
static void keep_states(const struct job *job, size_t tap, const float *hidden)
{
    const struct bert_pass *pass = &job->encoder->pass;
    const struct device *dev = pass->bert->dev;
    const size_t dim = pass->bert->config.dim;
    const struct window *next = job->encoder->windows, *end = next + pass->batch.n_sentences;
    while (next < end) {
        struct window run = *next++;
        while (next < end && next->from == run.from + run.count)
            run.count += next++->count;
        dev->download(dev, job->states[tap] + run.to * dim, hidden + run.from * dim,
                      run.count * dim * sizeof *hidden, job->err);
    }
}

static void run_batch(const struct job *job)
{
    struct encoder *encoder = job->encoder;
    bert_embed(&encoder->pass);
    for (size_t layer = 1; layer <= taps_depth(&encoder->taps); layer++) {
        const float *hidden = bert_layer_forward(&encoder->pass, layer - 1);
        for (size_t tap = 0; tap < encoder->taps.count; tap++)
            if (encoder->taps.layers[tap] == layer)
                keep_states(job, tap, hidden);
    }
    bert_pass_clear(&encoder->pass);
}

/* A window is ids[start, start + size) with its two ends replaced by [CLS] and [SEP]. The
 * sentence's states start at `row`. */
static void add_windows(const struct job *job, const struct tokens *tokens, size_t row)
{
    struct bert_pass *pass = &job->encoder->pass;
    const uint32_t *ids = tokens->ids;
    const size_t n = tokens->n_ids;
    const size_t size = min_size(n, bert_window(&pass->bert->config)), margin = size / 8 + 1;
    for (size_t done = 0; done < n;) {
        const size_t start = min_size(done - min_size(done, margin), n - size);
        const size_t end = start + size == n ? n : start + size - margin;
        if (pass->batch.n_tokens + size > pass->max_tokens)
            run_batch(job);
        job->encoder->windows[pass->batch.n_sentences] =
            (struct window){ pass->batch.n_tokens + done - start, row + done, end - done };
        uint32_t *window = bert_pass_copy(pass, ids + start, size);
        window[0] = ids[0];
        window[size - 1] = ids[n - 1];
        done = end;
    }
}

/* LayerNorm spreads a NaN or an infinity over its whole row, so one column shows it. */
static bool check_finite(const struct job *job, size_t rows, size_t dim)
{
    for (size_t tap = 0; tap < job->encoder->taps.count; tap++)
        for (size_t row = 0; row < rows; row++)
            if (!isfinite(job->states[tap][row * dim]))
                return error_set(job->err, "the model's output is not finite, so its weights are "
                                           "damaged; get it again, or give another --model");
    return true;
}

bool encoder_run(struct encoder *encoder, struct encoding *encodings, size_t count,
                 struct arena *arena, struct error *err)
{
    const size_t dim = encoder->pass.bert->config.dim;
    struct job job = { .encoder = encoder, .err = err };
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += encodings[i].tokens.n_ids;
    for (size_t tap = 0; tap < encoder->taps.count; tap++)
        job.states[tap] = arena_alloc(arena, rows * dim, sizeof(float), err);

    bert_pass_clear(&encoder->pass);
    for (size_t i = 0, row = 0; i < count && !err->failed; row += encodings[i++].tokens.n_ids) {
        for (size_t tap = 0; tap < encoder->taps.count; tap++)
            encodings[i].states[tap] = job.states[tap] + row * dim;
        progress_report(encoder->progress, "encoding", (double)i, (double)count);
        add_windows(&job, &encodings[i].tokens, row);
    }
    if (count > 0 && !err->failed)
        run_batch(&job);
    progress_report(encoder->progress, "encoding", (double)count, (double)count);
    encoder->n_encoded += count;
    return !err->failed && check_finite(&job, rows, dim);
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

struct encoding *encoder_run_sentences(struct encoder *encoder, const struct wordpiece *tokenizer,
                                       const struct sentence *sentences, size_t count,
                                       struct arena *arena, struct error *err)
{
    struct encoding *encodings = arena_alloc(arena, count, sizeof *encodings, err);
    for (size_t i = 0; i < count && !err->failed; i++)
        wordpiece_sentence(tokenizer, &encodings[i].tokens, &sentences[i], arena, err);
    return !err->failed && encoder_run(encoder, encodings, count, arena, err) ? encodings : NULL;
}
