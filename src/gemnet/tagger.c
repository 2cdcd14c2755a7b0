#include "gemnet/tagger.h"

#include "gemnet/crf.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The BiLSTM reads a longer line in windows, and a word keeps its scores from one in which it is
 * clear of the edges. The CRF then runs over the whole line. */
#define WINDOW_WORDS ((size_t)512)
#define MARGIN_WORDS ((size_t)64)

/* Words of one sentence that are in the batch from `row` on, and those of them that count. */
struct window {
    size_t sentence, row;
    struct range words, kept;
};

struct job {
    struct tagger *tagger;
    struct tagging *taggings;
    const struct encoding *encodings;
    float **scores; /* of each sentence: [n_words, n_tags] */
    struct window *windows;
    float *batch_scores;
};

bool tagger_load(struct model *model, struct head *head, const struct device *dev, size_t layer,
                 struct error *err)
{
    const size_t depth = model->config.n_layers;
    if (layer != 0 && layer != depth)
        return error_set(err, ERROR_SETTING,
                         "%s: its head was trained on layer %zu; leave out --layer", model->name,
                         depth);
    return head_describe(head, &model->checkpoint, err) &&
           head_init(head, dev, model->config.dim, err) &&
           checkpoint_read_weights(&model->checkpoint, &head->params, err) &&
           model_load(model, dev, depth, WEIGHTS_PACKED, err);
}

bool tagger_init(struct tagger *tagger, const struct model *model, const struct head *head,
                 const struct gazetteer *gazetteer, struct error *err)
{
    const struct device *dev = model->bert.dev;
    const size_t n_moves = (head->n_tags + 1) * (head->n_tags + 1);
    const size_t max_words = max_size(dev->batch_tokens, WINDOW_WORDS);
    const struct taps last = { { model->bert.config.n_layers }, 1 };
    *tagger = (struct tagger){ model, gazetteer, .memory.dev = dev };
    tagger->moves = arena_alloc(&tagger->arena, n_moves, sizeof *tagger->moves, err);
    tagger->vectors = arena_alloc(&tagger->arena, max_words * head->dim, sizeof(float), err);
    if (!encoder_init(&tagger->encoder, &model->bert, last, err) ||
        !head_pass_init(&tagger->pass, head, max_words, false, &tagger->arena, &tagger->memory,
                        err) ||
        !dev->download(dev, tagger->moves, head->moves.value, n_moves * sizeof(float), err))
        return false;
    crf_forbid(tagger->moves, head->n_tags);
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

static bool run_batch(struct job *job, struct error *err)
{
    struct head_pass *pass = &job->tagger->pass;
    const struct device *dev = pass->dev;
    const size_t n = pass->n_words, n_tags = pass->head->n_tags, dim = pass->head->dim;
    float *gates = job->tagger->vectors; /* which are on the device by then */
    dev->upload(dev, pass->experts, job->tagger->vectors, n * dim * sizeof(float));
    head_pass_upload(pass);
    head_forward(pass);
    if (!dev->download(dev, job->batch_scores, pass->scores, n * n_tags * sizeof(float), err) ||
        (head_has_gate(pass->head) &&
         !dev->download(dev, gates, pass->gate, n * dim * sizeof(float), err)))
        return false;
    for (size_t i = 0; i < n * n_tags; i++)
        if (!isfinite(job->batch_scores[i]))
            return error_set(err, ERROR_MODEL,
                             "the tagger's scores are not finite, so its weights are damaged; "
                             "give another --model");

    for (const struct window *w = job->windows; w < job->windows + pass->n_sentences; w++) {
        const size_t from = w->row + w->kept.first - w->words.first, count = range_size(w->kept);
        struct float_list *gate = &job->taggings[w->sentence].gate;
        memcpy(job->scores[w->sentence] + w->kept.first * n_tags, job->batch_scores + from * n_tags,
               count * n_tags * sizeof(float));
        for (size_t i = 0; i < count && head_has_gate(pass->head); i++)
            mean_of_rows(&gate->items[gate->count++], gates + (from + i) * dim,
                         (struct range){ 0, (uint32_t)dim }, 1);
    }
    head_pass_clear(pass);
    return true;
}

static bool add_sentence(struct job *job, size_t sentence, struct error *err)
{
    struct head_pass *pass = &job->tagger->pass;
    const struct encoding *encoding = &job->encodings[sentence];
    const struct span_list *matches = &job->taggings[sentence].matches;
    const size_t n = encoding->tokens.n_words, dim = pass->head->dim;
    const size_t size = min_size(n, WINDOW_WORDS);
    for (size_t done = 0, passed = 0; done < n;) {
        if (pass->n_words + size > pass->max_words && !run_batch(job, err))
            return false;
        const size_t start = min_size(done - min_size(done, MARGIN_WORDS), n - size);
        const size_t end = start + size == n ? n : start + size - MARGIN_WORDS;
        const struct range words = { (uint32_t)start, (uint32_t)(start + size) };
        const size_t row = head_pass_add(pass, words);
        job->windows[pass->n_sentences - 1] =
            (struct window){ sentence, row, words, { (uint32_t)done, (uint32_t)end } };
        for (size_t i = 0; i < size; i++)
            mean_of_rows(job->tagger->vectors + (row + i) * dim, encoding->states[0],
                         encoding->tokens.words[start + i], dim);
        while (passed < matches->count && matches->items[passed].end <= start)
            passed++;
        for (size_t i = passed; i < matches->count && matches->items[i].first < words.end; i++)
            head_pass_mark(pass, words, matches->items[i]);
        done = end;
    }
    return true;
}

static bool tag_lot(struct tagger *tagger, struct tagging *taggings,
                    const struct sentence *sentences, size_t count, struct arena *arena,
                    struct error *err)
{
    struct head_pass *pass = &tagger->pass;
    const size_t n_tags = pass->head->n_tags;
    struct job job = { .tagger = tagger, .taggings = taggings };
    job.scores = arena_alloc(arena, count, sizeof *job.scores, err);
    job.windows = arena_alloc(arena, pass->max_words, sizeof *job.windows, err);
    job.batch_scores = arena_alloc(arena, pass->max_words * n_tags, sizeof(float), err);

    job.encodings = encoder_run_sentences(&tagger->encoder, &tagger->model->tokenizer, sentences,
                                          count, arena, err);
    head_pass_clear(pass);
    for (size_t i = 0; i < count && !err->failed; i++) {
        const size_t n = sentences[i].n_words;
        job.scores[i] = arena_alloc(arena, n * n_tags, sizeof(float), err);
        if (list_reserve(&taggings[i].gate, head_has_gate(pass->head) ? n : 0, err) &&
            gazetteer_match(tagger->gazetteer, &taggings[i].matches, &sentences[i], err) &&
            !err->failed)
            add_sentence(&job, i, err);
    }
    if (!err->failed && pass->n_words > 0)
        run_batch(&job, err);
    for (size_t i = 0; i < count && !err->failed; i++) {
        crf_decode(&taggings[i].found, job.scores[i], tagger->moves, sentences[i].n_words, n_tags,
                   err);
        spans_drop_below(&taggings[i].found, tagger->threshold);
    }
    return !err->failed;
}

bool tagger_tag(struct tagger *tagger, struct tagging *taggings, const struct sentence *sentences,
                size_t count, struct progress progress, struct error *err)
{
    for (size_t first = 0, end; first < count && !err->failed; first = end) {
        end = first + encoder_lot_size(&tagger->encoder, sentences + first, count - first);
        struct arena arena = { 0 };
        tag_lot(tagger, taggings + first, sentences + first, end - first, &arena, err);
        arena_free(&arena);
        progress_report(progress, "tagging", (double)end, (double)count);
    }
    return !err->failed;
}

void tagger_free(struct tagger *tagger)
{
    encoder_free(&tagger->encoder);
    arena_free(&tagger->arena);
    device_arena_free(&tagger->memory);
}

void taggings_tally(struct tally *by_type, const struct tagging *taggings,
                    const struct corpus *corpus)
{
    for (size_t i = 0; i < corpus->count; i++)
        tally_sentence(by_type, corpus->items[i].spans, corpus->items[i].n_spans,
                       taggings[i].found.items, taggings[i].found.count);
}

void taggings_free(struct tagging *taggings, size_t count)
{
    for (size_t i = 0; taggings && i < count; i++) {
        free(taggings[i].found.items);
        free(taggings[i].matches.items);
        free(taggings[i].gate.items);
    }
}
