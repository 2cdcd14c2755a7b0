/* Symmetric and triangular matrices. Each op cuts its matrix in two, as
 *     [ A11  A12 ]
 *     [ A21  A22 ],
 * and calls itself on A11 and A22, so that nearly all its arithmetic is in large products. */
#include "nn/cpu/ops.h"

#include <math.h>
#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): the depth is log n */

/* A part of a matrix, whose rows are `step` apart. */
struct part {
    float *at;
    size_t step;
};

static struct part part_from(struct part x, size_t i, size_t j)
{
    return (struct part){ x.at + i * x.step + j, x.step };
}

static struct view plain(struct part x)
{
    return rows_of(x.at, x.step);
}

static struct view flipped(struct part x)
{
    return transpose_of(x.at, x.step);
}

/* The size of A11: whole panels and blocks, where there is room for them. */
static size_t first_half(size_t n)
{
    const size_t unit = n > 6 * SOLVE_BLOCK ? 3 * SOLVE_BLOCK : n > SOLVE_BLOCK ? SOLVE_BLOCK : 1;
    return count_parts(n / 2, unit) * unit;
}

/* c [m, n] += a [m, k] b [k, n], or -= if negated. */
static struct product update(struct part c, struct view a, struct view b, size_t m, size_t n,
                             size_t k, bool negated)
{
    return (struct product){
        m, n, k, a, b, .negated = negated, .addend = c.at, .c = c.at, .c_step = c.step
    };
}

static void multiply(const struct device *dev, struct product p)
{
    product_run(kernels_of(dev), state_of(dev)->exact, p);
}

/* A square update, of the lower triangle and a little more. */
static void update_lower(const struct device *dev, struct product p)
{
    if (p.n <= 3 * SOLVE_BLOCK) {
        multiply(dev, p);
        return;
    }
    const size_t n1 = first_half(p.n), n2 = p.n - n1;
    const struct part c = { p.c, p.c_step };
    const struct view a2 = view_from(p.a, n1, 0), b2 = view_from(p.b, 0, n1);
    update_lower(dev, update(c, p.a, p.b, n1, n1, p.k, p.negated));
    multiply(dev, update(part_from(c, n1, 0), a2, p.b, n2, n1, p.k, p.negated));
    update_lower(dev, update(part_from(c, n1, n1), a2, b2, n2, n2, p.k, p.negated));
}

void cpu_add_gram(const struct device *dev, float *g, const float *z, size_t rows, size_t n)
{
    update_lower(
        dev, update((struct part){ g, n }, transpose_of(z, n), rows_of(z, n), n, n, rows, false));
}

/* b [rows, n] = b L^-1, or b L^-T. */
struct solve {
    const struct device *dev;
    struct part b, l;
    size_t rows, n;
    bool transposed;
};

/* For n up to SOLVE_BLOCK. It solves the transposed system, with a row of b in each lane. */
static void solve_rows(const void *job, size_t block)
{
    const struct solve *s = job;
    const struct cpu_kernels *kernels = kernels_of(s->dev);
    const size_t rows = min_size(SOLVE_BLOCK, s->rows - block * SOLVE_BLOCK);
    const struct part b = part_from(s->b, block * SOLVE_BLOCK, 0);
    _Alignas(64) float x[SOLVE_BLOCK][SOLVE_BLOCK];
    if (rows < SOLVE_BLOCK)
        memset(x, 0, s->n * sizeof *x);
    kernels->transpose((float *)x, SOLVE_BLOCK, b.at, b.step, rows, s->n);
    kernels->substitute(x, s->transposed ? plain(s->l) : flipped(s->l), s->n, !s->transposed);
    kernels->transpose(b.at, b.step, (float *)x, SOLVE_BLOCK, s->n, rows);
}

static void solve(struct solve s)
{
    if (s.n <= SOLVE_BLOCK) {
        parallel_for(count_parts(s.rows, SOLVE_BLOCK), 2, solve_rows, &s);
        return;
    }
    struct solve left = s, right = s;
    left.n = first_half(s.n), right.n = s.n - left.n;
    right.b = part_from(s.b, 0, left.n), right.l = part_from(s.l, left.n, left.n);
    const struct part l21 = part_from(s.l, left.n, 0);
    const struct solve first = s.transposed ? left : right, second = s.transposed ? right : left;
    solve(first);
    multiply(s.dev, update(second.b, plain(first.b), s.transposed ? flipped(l21) : plain(l21),
                           s.rows, second.n, first.n, true));
    solve(second);
}

void cpu_triangular_solve(const struct device *dev, float *b, const float *l, size_t rows, size_t n,
                          bool transposed)
{
    solve((struct solve){ dev, { b, n }, { (float *)l, n }, rows, n, transposed });
}

/* L21 = A21 L11^-T, and L22 is the factor of A22 - L21 L21^T. A NaN spreads to all later rows. */
static void factor(const struct device *dev, struct part a, size_t n)
{
    if (n == 1)
        *a.at = *a.at > 0 ? sqrtf(*a.at) : NAN;
    if (n <= 1)
        return;
    const size_t n1 = first_half(n), n2 = n - n1;
    const struct part a21 = part_from(a, n1, 0), a22 = part_from(a, n1, n1);
    factor(dev, a, n1);
    solve((struct solve){ dev, a21, a, n2, n1, true });
    update_lower(dev, update(a22, plain(a21), flipped(a21), n2, n2, n1, true));
    factor(dev, a22, n2);
}

void cpu_cholesky(const struct device *dev, float *a, size_t n)
{
    factor(dev, (struct part){ a, n }, n);
}

/* to [cols, rows] = from [rows, cols]^T; if they are one square, from its lower triangle. */
struct mirror {
    const struct device *dev;
    struct part to, from;
    size_t rows, cols;
};

static void mirror_columns(const void *job, size_t block)
{
    const struct mirror *m = job;
    const size_t first = block * SOLVE_BLOCK, end = min_size(first + SOLVE_BLOCK, m->cols);
    const size_t top = m->to.at == m->from.at ? end : 0; /* of the rows that are whole */
    for (size_t i = first; i < top; i++)
        for (size_t j = first; j < i; j++)
            *part_from(m->to, j, i).at = *part_from(m->from, i, j).at;
    kernels_of(m->dev)->transpose(part_from(m->to, first, top).at, m->to.step,
                                  part_from(m->from, top, first).at, m->from.step, m->rows - top,
                                  end - first);
}

static void mirror(struct mirror m)
{
    for_rows(count_parts(m.cols, SOLVE_BLOCK), m.rows * SOLVE_BLOCK, mirror_columns, &m);
}

/* With X = L21 L11^-1, and P and S the inverses from L11 and L22:
 *     A^-1 = [ P + X^T S X   -X^T S ]
 *            [    -S X          S   ] */
static void invert(const struct device *dev, struct part a, size_t n)
{
    if (n == 1)
        *a.at = 1 / (*a.at * *a.at);
    if (n <= 1)
        return;
    const size_t n1 = first_half(n), n2 = n - n1;
    const struct part a12 = part_from(a, 0, n1), a21 = part_from(a, n1, 0);
    const struct part a22 = part_from(a, n1, n1);
    solve((struct solve){ dev, a21, a, n2, n1, false });
    invert(dev, a, n1);
    invert(dev, a22, n2);
    multiply(dev, (struct product){ n1, n2, n2, flipped(a21), plain(a22), .negated = true,
                                    .c = a12.at, .c_step = a.step });
    update_lower(dev, update(a, plain(a12), plain(a21), n1, n1, n2, true));
    mirror((struct mirror){ dev, a, a, n1, n1 });
    mirror((struct mirror){ dev, a21, a12, n1, n2 });
}

void cpu_cholesky_invert(const struct device *dev, float *l, size_t n)
{
    invert(dev, (struct part){ l, n }, n);
}

/* NOLINTEND(misc-no-recursion) */
