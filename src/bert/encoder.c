#include "bert/encoder.h"

#include <assert.h>
#include <math.h>

#define BATCH_TOKENS ((size_t)1024) /* enough rows for GEMM, and few enough to stay in cache */

/* Rows of the batch that become rows of an encoding. */
struct window {
    struct encoding *encoding;
    size_t from, to, count;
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
    const size_t max_sentences = BATCH_TOKENS / 2;
    assert(taps_depth(&taps) <= bert->config.n_layers);
    *encoder = (struct encoder){ .taps = taps };
    encoder->windows = arena_alloc(&encoder->arena, max_sentences, sizeof *encoder->windows, err);
    return bert_pass_init(&encoder->pass, bert, BATCH_TOKENS, max_sentences, false, err);
}

void encoder_free(struct encoder *encoder)
{
    bert_pass_free(&encoder->pass);
    arena_free(&encoder->arena);
}

static void keep_states(const struct encoder *encoder, size_t tap, const float *hidden)
{
    const struct device *dev = encoder->pass.bert->dev;
    const size_t dim = encoder->pass.bert->config.dim;
    for (size_t i = 0; i < encoder->pass.batch.n_sentences; i++) {
        const struct window *window = &encoder->windows[i];
        dev->download(dev, window->encoding->states[tap] + window->to * dim,
                      hidden + window->from * dim, window->count * dim * sizeof *hidden);
    }
}

static void run_batch(struct encoder *encoder)
{
    bert_embed(&encoder->pass);
    for (size_t layer = 1; layer <= taps_depth(&encoder->taps); layer++) {
        const float *hidden = bert_layer_forward(&encoder->pass, layer - 1);
        for (size_t tap = 0; tap < encoder->taps.count; tap++)
            if (encoder->taps.layers[tap] == layer)
                keep_states(encoder, tap, hidden);
    }
    bert_pass_clear(&encoder->pass);
}

/* A window is ids[start, start + size) with its two ends replaced by [CLS] and [SEP]. */
static void add_windows(struct encoder *encoder, struct encoding *encoding)
{
    struct bert_pass *pass = &encoder->pass;
    const uint32_t *ids = encoding->tokens.ids;
    const size_t n = encoding->tokens.n_ids;
    const size_t size = min_size(n, bert_window(&pass->bert->config)), margin = size / 8 + 1;
    for (size_t done = 0; done < n;) {
        const size_t start = min_size(done - min_size(done, margin), n - size);
        const size_t end = start + size == n ? n : start + size - margin;
        if (pass->batch.n_tokens + size > pass->max_tokens)
            run_batch(encoder);
        encoder->windows[pass->batch.n_sentences] =
            (struct window){ encoding, pass->batch.n_tokens + done - start, done, end - done };
        uint32_t *window = bert_pass_copy(pass, ids + start, size);
        window[0] = ids[0];
        window[size - 1] = ids[n - 1];
        done = end;
    }
}

/* LayerNorm spreads a NaN or an infinity over its whole row, so one column shows it. */
static bool is_finite(const struct encoder *encoder, const struct encoding *encoding)
{
    const size_t dim = encoder->pass.bert->config.dim;
    for (size_t tap = 0; tap < encoder->taps.count; tap++)
        for (size_t i = 0; i < encoding->tokens.n_ids; i++)
            if (!isfinite(encoding->states[tap][i * dim]))
                return false;
    return true;
}

bool encoder_run(struct encoder *encoder, struct encoding *encodings, size_t count,
                 struct arena *arena, struct error *err)
{
    const size_t dim = encoder->pass.bert->config.dim;
    bert_pass_clear(&encoder->pass);
    for (size_t i = 0; i < count; i++) {
        for (size_t tap = 0; tap < encoder->taps.count; tap++)
            encodings[i].states[tap] =
                arena_alloc(arena, encodings[i].tokens.n_ids * dim, sizeof(float), err);
        if (err->failed)
            return false;
        progress_report(encoder->progress, "encoding", (double)i, (double)count);
        add_windows(encoder, &encodings[i]);
    }
    if (count > 0)
        run_batch(encoder);
    progress_report(encoder->progress, "encoding", (double)count, (double)count);
    encoder->n_encoded += count;
    for (size_t i = 0; i < count; i++)
        if (!is_finite(encoder, &encodings[i]))
            return error_set(err, "the model's output is not finite, so its weights are damaged; "
                                  "get it again, or give another --model");
    return true;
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
