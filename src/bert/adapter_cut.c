/* From a whole change D to the adapter that is nearest to it. Subspace iteration finds the
 * orthonormal rows `down` that span most of D's, and then up = D down^T. */
#include "bert/adapter.h"

#include <math.h>
#include <string.h>

#define ITERATIONS 12
#define DEPENDENT 1e-5 /* a row with no more of its length left adds no direction */

static double dot(const float *a, const float *b, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

/* Gram-Schmidt, twice over, since once leaves rows that were nearly parallel far from square. */
static void orthonormalise(float *rows, size_t count, size_t cols)
{
    for (float *row = rows; row < rows + count * cols; row += cols) {
        const double before = sqrt(dot(row, row, cols));
        for (size_t round = 0; round < 2; round++)
            for (const float *other = rows; other < row; other += cols) {
                const float overlap = (float)dot(row, other, cols);
                for (size_t j = 0; j < cols; j++)
                    row[j] -= overlap * other[j];
            }
        const double length = sqrt(dot(row, row, cols));
        for (size_t j = 0; j < cols; j++)
            row[j] = length > DEPENDENT * before ? (float)(row[j] / length) : 0;
    }
}

/* `room` has the size of `up`. */
static void factorise(const struct device *dev, const struct change *c, const float *d,
                      const struct param *view, float *room)
{
    for (size_t i = 0; i < ITERATIONS; i++) {
        dots_forward(dev, room, c->down.value, d, c->rank, view->rows, view->cols);
        orthonormalise(room, c->rank, view->rows);
        dev->gemm(dev, c->down.value, room, d,
                  (struct gemm){ .m = c->rank, .n = view->cols, .k = view->rows });
        orthonormalise(c->down.value, c->rank, view->cols);
    }
    dots_forward(dev, c->up.value, d, c->down.value, view->rows, c->rank, view->cols);
}

bool adapter_cut(struct adapter *adapter, struct cut_report *report, const struct bert *base,
                 float scale, struct error *err)
{
    const struct device *dev = adapter->params.memory.dev;
    const struct params *encoder = adapter->encoder;
    struct arena arena = { 0 };
    float *d = params_staging(encoder, &arena, err);
    float *room = params_staging(&adapter->params, &arena, err);
    const bool ready = d && room && adapter_randomize(adapter, 0, err);
    *report = (struct cut_report){ 0 };
    for (size_t i = 0; ready && i < adapter->n_changes; i++) {
        const struct param *view = &encoder->items[i];
        const struct change *change = &adapter->changes[i];
        const size_t size = param_size(view);
        dev->scale(dev, d, encoder->values + view->offset, 1, size);
        dev->add(dev, d, base->params.values + view->offset, -1, size);
        report->whole += dot(d, d, size);
        if (!adapter_changes(adapter, i)) {
            report->words = report->whole;
            continue;
        }
        const size_t up_size = change->rank > 0 ? view->rows * change->rank : size;
        if (change->rank > 0)
            factorise(dev, change, d, view, room);
        else
            memcpy(change->up.value, d, size * sizeof *d);
        report->kept += dot(change->up.value, change->up.value, up_size);
        dev->scale(dev, change->up.value, change->up.value, scale, up_size);
    }
    arena_free(&arena);
    return ready;
}
