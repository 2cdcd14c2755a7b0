#include "gemnet/bilstm.h"

#include <stdlib.h>
#include <string.h>

bool bilstm_pass_init(struct bilstm_pass *pass, const struct bilstm *weights, size_t max_words,
                      bool training, struct arena *arena, struct device_arena *memory,
                      struct error *err)
{
    const size_t n = N_DIRECTIONS * max_words, in = weights->input[0].in, size = weights->size;
    *pass = (struct bilstm_pass){ weights, memory->dev, .max_words = max_words };
    pass->step_starts = arena_alloc(arena, max_words + 1, sizeof *pass->step_starts, err);
    pass->by_length = arena_alloc(arena, max_words, sizeof *pass->by_length, err);
    pass->host_words = arena_alloc(arena, n, sizeof *pass->words, err);
    pass->host_rows = arena_alloc(arena, n, sizeof *pass->rows, err);
    pass->words = device_alloc(memory, n, sizeof *pass->words, err);
    pass->rows = device_alloc(memory, n, sizeof *pass->rows, err);
    pass->x = device_floats(memory, n * in, err);
    pass->gates = device_floats(memory, n * 4 * size, err);
    pass->c = device_floats(memory, n * size, err);
    pass->h = device_floats(memory, n * size, err);
    if (training) {
        pass->d_h = device_floats(memory, n * size, err);
        pass->d_x = device_floats(memory, max_words * in, err);
        pass->d_c = device_floats(memory, max_words * size, err);
    }
    return !err->failed;
}

static int longest_first(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (range_size(*a) != range_size(*b))
        return range_size(*a) > range_size(*b) ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

void bilstm_prepare(struct bilstm_pass *pass, const struct range *sentences, size_t count)
{
    memcpy(pass->by_length, sentences, count * sizeof *sentences);
    qsort(pass->by_length, count, sizeof *sentences, longest_first);
    pass->n_steps = range_size(pass->by_length[0]);
    size_t row = 0;
    for (size_t step = 0; step < pass->n_steps; pass->step_starts[++step] = row)
        for (size_t s = 0; s < count && step < range_size(pass->by_length[s]); s++, row++)
            for (size_t way = 0; way < N_DIRECTIONS; way++) {
                const struct range sentence = pass->by_length[s];
                const size_t word = way == 0 ? sentence.first + step : sentence.end - 1 - step;
                pass->host_words[way * pass->max_words + row] = range_at(word);
                pass->host_rows[word * N_DIRECTIONS + way] = range_at(way * pass->max_words + row);
            }
    pass->n_words = row;

    const struct device *dev = pass->dev;
    dev->upload(dev, pass->words, pass->host_words, (pass->max_words + row) * sizeof *pass->words);
    dev->upload(dev, pass->rows, pass->host_rows, N_DIRECTIONS * row * sizeof *pass->rows);
}

/* The rows of one step in one direction, and where those of the step before start. */
struct step {
    size_t first, count, before;
};

static struct step step_at(const struct bilstm_pass *pass, size_t way, size_t t)
{
    const size_t *starts = pass->step_starts, base = way * pass->max_words;
    return (struct step){ base + starts[t], starts[t + 1] - starts[t],
                          base + starts[t > 0 ? t - 1 : 0] };
}

/* The mean of one row is that row, so pooling serves to reorder them. */
void bilstm_forward(struct bilstm_pass *pass, float *y, const float *x)
{
    const struct device *dev = pass->dev;
    const struct bilstm *weights = pass->weights;
    const size_t n = pass->n_words, in = weights->input[0].in, size = weights->size;
    for (size_t way = 0, base = 0; way < N_DIRECTIONS; way++, base += pass->max_words) {
        dev->pool_forward(dev, pass->x + base * in, x, pass->words + base, n, in);
        dev->linear_forward(dev, pass->gates + base * 4 * size, pass->x + base * in,
                            &weights->input[way], n);
        for (size_t t = 0; t < pass->n_steps; t++) {
            const struct step s = step_at(pass, way, t);
            float *gates = pass->gates + s.first * 4 * size;
            if (t > 0)
                dev->gemm(
                    dev, gates, pass->h + s.before * size, weights->recurrent[way].value,
                    (struct gemm){ s.count, 4 * size, size, .transpose_b = true, .add = true });
            dev->lstm_forward(dev, pass->h + s.first * size, pass->c + s.first * size, gates,
                              t > 0 ? pass->c + s.before * size : NULL, s.count, size);
        }
    }
    dev->pool_forward(dev, y, pass->h, pass->rows, N_DIRECTIONS * n, size);
}

void bilstm_backward(struct bilstm_pass *pass, float *dx, const float *dy)
{
    const struct device *dev = pass->dev;
    const struct bilstm *weights = pass->weights;
    const size_t n = pass->n_words, in = weights->input[0].in, size = weights->size;
    dev->zero(dev, dx, n * in * sizeof *dx);
    dev->zero(dev, pass->d_h, (pass->max_words + n) * size * sizeof *pass->d_h);
    dev->pool_backward(dev, pass->d_h, dy, pass->rows, N_DIRECTIONS * n, size);
    for (size_t way = 0, base = 0; way < N_DIRECTIONS; way++, base += pass->max_words) {
        const struct tensor recurrent = weights->recurrent[way];
        dev->zero(dev, pass->d_c, pass->step_starts[1] * size * sizeof *pass->d_c);
        for (size_t t = pass->n_steps; t-- > 0;) {
            const struct step s = step_at(pass, way, t);
            float *d_gates = pass->gates + s.first * 4 * size;
            dev->lstm_backward(dev, d_gates, pass->d_c, pass->d_h + s.first * size,
                               pass->c + s.first * size, t > 0 ? pass->c + s.before * size : NULL,
                               s.count, size);
            if (t == 0)
                break;
            dev->gemm(dev, recurrent.grad, d_gates, pass->h + s.before * size,
                      (struct gemm){ 4 * size, size, s.count, .transpose_a = true, .add = true });
            dev->gemm(dev, pass->d_h + s.before * size, d_gates, recurrent.value,
                      (struct gemm){ s.count, size, 4 * size, .add = true });
        }
        dev->linear_backward(dev, pass->d_x, pass->gates + base * 4 * size, pass->x + base * in,
                             &weights->input[way], n, false);
        dev->pool_backward(dev, dx, pass->d_x, pass->words + base, n, in);
    }
}
