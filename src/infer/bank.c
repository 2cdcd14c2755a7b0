#include "infer/bank.h"

#include "bert/markers.h"
#include "data/tags.h"

#include <string.h>

bool bank_init(struct bank *bank, const struct model *model, struct encoder *encoder,
               const struct corpus *corpus, struct error *err)
{
    *bank = (struct bank){ .model = model, .encoder = encoder, .corpus = corpus };
    bank->plain = arena_alloc(&bank->arena, corpus->count, sizeof *bank->plain, err);
    bank->supports = arena_alloc(&bank->arena, corpus->count, sizeof *bank->supports, err);
    return !err->failed;
}

void bank_free(struct bank *bank)
{
    arena_free(&bank->arena);
}

bool examples_all(struct examples *examples, const struct corpus *corpus, size_t n_types,
                  enum labels labels, struct arena *arena, struct error *err)
{
    *examples = (struct examples){ .count = corpus->count, .n_types = n_types, .labels = labels };
    examples->items = arena_alloc(arena, corpus->count, sizeof *examples->items, err);
    for (size_t i = 0; examples->items && i < corpus->count; i++)
        examples->items[i] =
            (struct example){ i, corpus->items[i].spans, corpus->items[i].n_spans };
    return examples->items != NULL;
}

size_t examples_count_marks(const struct examples *examples)
{
    size_t count = 0;
    for (size_t i = 0; i < examples->count; i++)
        count += examples->items[i].n_spans;
    return count;
}

uint32_t *examples_tags(const struct examples *examples, const struct corpus *corpus,
                        size_t *n_words, struct arena *arena, struct error *err)
{
    *n_words = 0;
    for (size_t i = 0; i < examples->count; i++)
        *n_words += corpus->items[examples->items[i].index].n_words;
    uint32_t *tags = arena_alloc(arena, *n_words, sizeof *tags, err);
    for (size_t i = 0, at = 0; tags && i < examples->count; i++) {
        const struct example *example = &examples->items[i];
        for (size_t s = 0; s < example->n_spans; s++)
            tags_mark(tags + at, example->spans[s]);
        at += corpus->items[example->index].n_words;
    }
    return tags;
}

static bool tokenise(struct bank *bank, const struct examples *examples, struct error *err)
{
    for (size_t i = 0; i < examples->count && !err->failed; i++) {
        const size_t index = examples->items[i].index;
        if (!bank->plain[index].tokens.ids)
            tokenizer_sentence(&bank->model->tokenizer, &bank->plain[index].tokens,
                               &bank->corpus->items[index], &bank->arena, err);
    }
    return !err->failed;
}

bool bank_encode_sentences(struct bank *bank, const struct examples *examples, struct error *err)
{
    struct arena scratch = { 0 };
    struct encoding *fresh = arena_alloc(&scratch, examples->count, sizeof *fresh, err);
    size_t *indices = arena_alloc(&scratch, examples->count, sizeof *indices, err), count = 0;
    const bool ready = tokenise(bank, examples, err);
    for (size_t i = 0; ready && i < examples->count; i++) {
        const size_t index = examples->items[i].index;
        if (!bank->plain[index].states[0]) {
            fresh[count] = bank->plain[index];
            indices[count++] = index;
        }
    }
    if (ready && encoder_run(bank->encoder, fresh, count, &bank->arena, err))
        for (size_t i = 0; i < count; i++)
            bank->plain[indices[i]] = fresh[i];
    arena_free(&scratch);
    return !err->failed;
}

void sum_rows(float *sum, const float *rows, size_t n, size_t dim)
{
    memset(sum, 0, dim * sizeof *sum);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < dim; j++)
            sum[j] += rows[i * dim + j];
}

/* Marked sentences that wait to be encoded. Only three vectors of each are kept, so they go in
 * small lots. */
struct support_lot {
    struct encoding encodings[256];
    struct markers markers[256];
    float **homes[256];
    size_t count;
    struct arena arena;
};

/* A sentence past the model's window keeps one window of text around its mention. */
static void crop(struct tokens *tokens, struct markers *at, size_t window)
{
    const size_t n = tokens->n_ids, size = max_size(window, at->close - at->open + 3);
    if (n <= size)
        return;
    const size_t before = (size - (at->close - at->open + 1)) / 2;
    const uint32_t start = (uint32_t)min_size(at->open - min_size(at->open, before), n - size);
    tokens->ids[start] = tokens->ids[0];
    tokens->ids[start + size - 1] = tokens->ids[n - 1];
    *tokens = (struct tokens){ .ids = tokens->ids + start, .n_ids = size };
    *at = (struct markers){ at->open - start, at->close - start };
}

static bool encode_lot(struct bank *bank, struct support_lot *lot, struct error *err)
{
    const size_t dim = bank->model->config.dim, n_taps = bank->encoder->taps.count;
    encoder_run(bank->encoder, lot->encodings, lot->count, &lot->arena, err);
    for (size_t i = 0; i < lot->count && !err->failed; i++) {
        float *parts = arena_alloc(&bank->arena, n_taps * SUPPORT_PARTS * dim, sizeof *parts, err);
        *lot->homes[i] = parts;
        for (size_t tap = 0; parts && tap < n_taps; tap++, parts += SUPPORT_PARTS * dim) {
            const float *states = lot->encodings[i].states[tap];
            sum_rows(parts + SUPPORT_OPEN * dim, states + lot->markers[i].open * dim, 1, dim);
            sum_rows(parts + SUPPORT_CLOSE * dim, states + lot->markers[i].close * dim, 1, dim);
            sum_rows(parts + SUPPORT_SUM * dim, states, lot->encodings[i].tokens.n_ids, dim);
        }
    }
    lot->count = 0;
    arena_free(&lot->arena);
    return !err->failed;
}

static bool add_to_lot(struct bank *bank, struct support_lot *lot, size_t index, struct span span,
                       struct error *err)
{
    const struct tokens *plain = &bank->plain[index].tokens;
    if (!bank->supports[index])
        bank->supports[index] = arena_alloc(&bank->arena, plain->n_words, sizeof(float *), err);
    if (err->failed || bank->supports[index][span.first])
        return !err->failed;
    struct tokens marked = { .n_ids = plain->n_ids + 2 };
    marked.ids = arena_alloc(&lot->arena, marked.n_ids, sizeof *marked.ids, err);
    if (!marked.ids)
        return false;
    lot->markers[lot->count] = model_mark(bank->model, marked.ids, plain, span);
    crop(&marked, &lot->markers[lot->count], bert_window(&bank->model->config));
    lot->encodings[lot->count].tokens = marked;
    lot->homes[lot->count++] = &bank->supports[index][span.first];
    return lot->count < COUNT(lot->homes) || encode_lot(bank, lot, err);
}

bool bank_encode_supports(struct bank *bank, const struct examples *examples, struct error *err)
{
    struct support_lot lot = { 0 };
    bool ok = tokenise(bank, examples, err);
    for (size_t i = 0; ok && i < examples->count; i++)
        for (size_t s = 0; ok && s < examples->items[i].n_spans; s++)
            ok = add_to_lot(bank, &lot, examples->items[i].index, examples->items[i].spans[s], err);
    ok = ok && encode_lot(bank, &lot, err);
    arena_free(&lot.arena);
    return ok;
}

const float *bank_support(const struct bank *bank, size_t sentence, struct span span, size_t tap,
                          enum support_part part)
{
    return bank->supports[sentence][span.first] +
           (tap * SUPPORT_PARTS + part) * bank->model->config.dim;
}
