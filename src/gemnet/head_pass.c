#include "gemnet/head_pass.h"

#include "data/tags.h"

#include <assert.h>
#include <string.h>

static void allocate_gazetteer_expert(struct head_pass *pass, bool training, struct arena *arena,
                                      struct device_arena *memory, struct error *err)
{
    const struct head *head = pass->head;
    const size_t n = pass->max_words, dim = head->dim;

    struct range *pairs = arena_alloc(arena, 2 * n, sizeof *pairs, err);
    for (size_t i = 0; pairs && i < 2 * n; i++)
        pairs[i] = range_at(i % 2 * n + i / 2);
    pass->pairs = device_copy(memory, pairs, 2 * n, sizeof *pairs, err);
    pass->bits = device_floats(memory, n * head->n_bits, err);
    pass->dense = device_floats(memory, n * head->dense_size, err);
    pass->both = device_floats(memory, 2 * n * dim, err);
    pass->gate = device_floats(memory, n * dim, err);
    pass->mixed = device_floats(memory, n * dim, err);
    bilstm_pass_init(&pass->lstm, &head->lstm, n, training, arena, memory, err);
    if (training) {
        pass->raised = device_floats(memory, n * head->dense_size, err);
        pass->d_dense = device_floats(memory, n * head->dense_size, err);
        pass->d_bits = device_floats(memory, n * head->n_bits, err);
        pass->d_both = device_floats(memory, 2 * n * dim, err);
        pass->d_mixed = device_floats(memory, n * dim, err);
    }
}

bool head_pass_init(struct head_pass *pass, const struct head *head, size_t max_words,
                    bool training, struct arena *arena, struct device_arena *memory,
                    struct error *err)
{
    const size_t n = max_words;
    *pass = (struct head_pass){ head, memory->dev, .max_words = n };
    pass->host_sentences = arena_alloc(arena, n, sizeof *pass->sentences, err);
    pass->host_bits = arena_alloc(arena, n * head->n_bits, sizeof *pass->bits, err);
    pass->sentences = device_alloc(memory, n, sizeof *pass->sentences, err);
    pass->experts = device_floats(memory, 2 * n * head->dim, err);
    pass->d_experts = training ? device_floats(memory, 2 * n * head->dim, err) : NULL;
    pass->scores = device_floats(memory, n * head->output.out, err);
    if (head_has_gazetteer(head))
        allocate_gazetteer_expert(pass, training, arena, memory, err);
    return !err->failed;
}

void head_pass_clear(struct head_pass *pass)
{
    pass->n_words = pass->n_sentences = 0;
}

size_t head_pass_add(struct head_pass *pass, struct range words)
{
    const size_t first = pass->n_words, n_bits = pass->head->n_bits;
    pass->n_words += range_size(words);
    assert(pass->n_words > first && pass->n_words <= pass->max_words);
    pass->host_sentences[pass->n_sentences++] =
        (struct range){ (uint32_t)first, (uint32_t)pass->n_words };
    memset(pass->host_bits + first * n_bits, 0, range_size(words) * n_bits * sizeof(float));
    for (size_t row = first; row < pass->n_words; row++)
        pass->host_bits[row * n_bits + TAG_OUTSIDE] = 1;
    return first;
}

void head_pass_mark(struct head_pass *pass, struct range words, struct span match)
{
    const size_t end = min_size(match.end, words.end);
    for (size_t word = max_size(match.first, words.first); word < end; word++) {
        float *bits = pass->host_bits + (pass->n_words - (words.end - word)) * pass->head->n_bits;
        bits[TAG_OUTSIDE] = 0;
        bits[head_match_bit(pass->head, match, word)] = 1;
    }
}

void head_pass_upload(struct head_pass *pass)
{
    const struct device *dev = pass->dev;
    dev->upload(dev, pass->sentences, pass->host_sentences,
                pass->n_sentences * sizeof *pass->sentences);
    if (!head_has_gazetteer(pass->head))
        return;
    dev->upload(dev, pass->bits, pass->host_bits,
                pass->n_words * pass->head->n_bits * sizeof *pass->bits);
    bilstm_prepare(&pass->lstm, pass->host_sentences, pass->n_sentences);
}

/* What the output layer reads, and its gradient. */
static struct tensor features_of(const struct head_pass *pass)
{
    if (!head_has_gazetteer(pass->head))
        return (struct tensor){ pass->experts, pass->d_experts };
    return pass->head->fusion == FUSION_GATE ? (struct tensor){ pass->mixed, pass->d_mixed }
                                             : (struct tensor){ pass->both, pass->d_both };
}

/* listed = BiLSTM(gelu(dense(bits)))
 * w = sigmoid(gate([word, listed]))
 * scores = output(dropout(w word + (1 - w) listed)) */
void head_forward(struct head_pass *pass)
{
    const struct device *dev = pass->dev;
    const struct head *head = pass->head;
    const size_t n = pass->n_words, dim = head->dim;
    if (head_has_gazetteer(head)) {
        dev->linear_gelu_forward(dev, pass->dense, pass->raised, pass->bits, &head->dense, n);
        bilstm_forward(&pass->lstm, pass->experts + pass->max_words * dim, pass->dense);
        dev->pool_forward(dev, pass->both, pass->experts, pass->pairs, 2 * n, dim);
    }
    if (head_has_gate(head)) {
        dev->linear_forward(dev, pass->gate, pass->both, &head->gate, n);
        dev->gate_forward(dev, pass->mixed, pass->gate, pass->both, n, dim);
    }
    float *features = features_of(pass).value;
    dev->dropout(dev, features, pass->dropout, n, head->output.in);
    dev->linear_forward(dev, pass->scores, features, &head->output, n);
}

/* The same lines in reverse. */
void head_backward(struct head_pass *pass)
{
    const struct device *dev = pass->dev;
    const struct head *head = pass->head;
    const size_t n = pass->n_words, dim = head->dim;
    const struct tensor features = features_of(pass);
    dev->linear_backward(dev, features.grad, pass->scores, features.value, &head->output, n, false);
    dev->dropout(dev, features.grad, pass->dropout, n, head->output.in);
    if (head_has_gate(head)) {
        dev->gate_backward(dev, pass->d_both, pass->gate, pass->d_mixed, pass->both, n, dim);
        dev->linear_backward(dev, pass->d_both, pass->gate, pass->both, &head->gate, n, true);
    }
    if (head_has_gazetteer(head)) {
        dev->zero(dev, pass->d_experts, (pass->max_words + n) * dim * sizeof *pass->d_experts);
        dev->pool_backward(dev, pass->d_experts, pass->d_both, pass->pairs, 2 * n, dim);
        bilstm_backward(&pass->lstm, pass->d_dense, pass->d_experts + pass->max_words * dim);
        dev->linear_gelu_backward(dev, pass->d_bits, pass->d_dense, pass->raised, pass->bits,
                                  &head->dense, n, false);
    }
}
