/* The scores that each block of example words would get if it had been left out. Only they come
 * back from the device. */
#include "infer/fit/ridge.h"

struct leaving {
    struct ridge *ridge;
    const struct range *blocks;
    size_t n_blocks;
    struct pairing *pairings; /* room on the host, for one of each block */
    float *y;                 /* [words, columns]: the targets, and at last the scores */
    struct arena arena;
    struct device_arena memory;
};

/* Of some blocks, with their rows counted from the first one's. Their squares lie on the diagonal
 * of a matrix with that step, or end to end if it is 0. */
static struct pairings pair_blocks(struct leaving *job, const struct range *blocks, size_t count,
                                   size_t step, struct error *err)
{
    struct pairings pairings = { .count = count };
    for (size_t i = 0, at = 0; i < count; i++) {
        const struct range rows = { blocks[i].first - blocks->first,
                                    blocks[i].end - blocks->first };
        const size_t size = range_size(rows);
        job->pairings[i] = (struct pairing){ rows, rows, step ? rows.first * (step + 1) : at };
        pairings.longest = max_size(pairings.longest, size);
        at += size * size;
    }
    pairings.items = device_copy(&job->memory, job->pairings, count, sizeof *job->pairings, err);
    return pairings;
}

/* Y_b -= ((A^-1)_bb)^-1 alpha_b */
static void leave_out_exactly(struct leaving *job, struct error *err)
{
    struct ridge *ridge = job->ridge;
    const struct device *dev = ridge->dev;
    const size_t n = ridge->words.count, n_columns = ridge->model.n_columns;
    const struct pairings blocks = pair_blocks(job, job->blocks, job->n_blocks, n, err);
    float *alpha = device_floats(&job->memory, n * n_columns, err);
    if (err->failed)
        return;
    if (ridge->state != RIDGE_INVERTED)
        dev->cholesky_invert(dev, ridge->factor, n);
    ridge->state = RIDGE_INVERTED;
    dev->gemm(dev, alpha, ridge->factor, job->y, (struct gemm){ .m = n, .n = n_columns, .k = n });
    dev->solve_blocks(dev, alpha, ridge->factor, n, NULL, blocks, n, n_columns);
    dev->add(dev, job->y, alpha, -1, n * n_columns);
}

/* With H = Z_b G^-1 Z_b^T, Woodbury's identity gives (A^-1)_bb = P - P H P, and alpha is
 * P (Y - fitted). So Y_b += S (H + S)^-1 (fitted - Y)_b, where S = -P^-1. */
static void leave_out_on_centres(struct leaving *job, struct error *err)
{
    const struct ridge *ridge = job->ridge;
    const struct device *dev = ridge->dev;
    const struct ridge_model *model = &ridge->model;
    const size_t m = model->keys.count, n_columns = model->n_columns, n = ridge->words.count;
    float *host_shift = arena_alloc(&job->arena, n, sizeof *host_shift, err);
    for (size_t i = 0; host_shift && i < n; i++)
        host_shift[i] = -1 / ridge->precisions[i];
    const float *shift = device_copy(&job->memory, host_shift, n, sizeof *shift, err);
    float *z = device_floats(&job->memory, RIDGE_ROWS * m, err);
    float *h = device_floats(&job->memory, RIDGE_ROWS * RIDGE_BLOCK_LIMIT, err);
    float *miss = device_floats(&job->memory, RIDGE_ROWS * n_columns, err);

    for (size_t b = 0, count; b < job->n_blocks; b += count) {
        const size_t first = job->blocks[b].first;
        for (count = 1; b + count < job->n_blocks; count++)
            if (job->blocks[b + count].end > first + RIDGE_ROWS)
                break;
        const struct pairings blocks = pair_blocks(job, job->blocks + b, count, 0, err);
        if (err->failed)
            return;
        const size_t rows = job->blocks[b + count - 1].end - first;
        float *y = job->y + first * n_columns;
        fit_kernel(dev, z, fit_words_slice(ridge->words, first, rows), model->keys);
        dots_forward(dev, miss, z, model->coefficients, rows, n_columns, m);
        dev->add(dev, miss, y, -1, rows * n_columns);
        dev->triangular_solve(dev, z, ridge->centre_factor, rows, m, true);
        dev->triangular_solve(dev, z, ridge->factor, rows, m, true);
        dev->paired_dots_forward(dev, h, z, z, blocks, m);
        dev->solve_blocks(dev, miss, h, 0, shift + first, blocks, rows, n_columns);
        dev->scale_rows(dev, miss, shift + first, rows, n_columns);
        dev->add(dev, y, miss, 1, rows * n_columns);
    }
}

bool ridge_leave_out(struct ridge *ridge, float *targets, const struct range *blocks,
                     size_t n_blocks, struct error *err)
{
    const size_t size = ridge->words.count * ridge->model.n_columns;
    struct leaving job = { ridge, blocks, n_blocks, .memory.dev = ridge->dev };
    job.pairings = arena_alloc(&job.arena, n_blocks, sizeof *job.pairings, err);
    job.y = device_copy(&job.memory, targets, size, sizeof *targets, err);
    if (job.y)
        (ridge->centre_factor ? leave_out_on_centres : leave_out_exactly)(&job, err);
    const bool ok = !err->failed &&
                    device_download(ridge->dev, targets, job.y, size * sizeof *targets, err) &&
                    ridge_check_scores(targets, size, err);
    device_arena_free(&job.memory);
    arena_free(&job.arena);
    return ok;
}

bool ridge_leave_out_sentences(struct ridge *ridge, float *targets,
                               const struct encoding *sentences, size_t count, struct error *err)
{
    struct arena arena = { 0 };
    struct range *blocks = arena_alloc(&arena, ridge->words.count, sizeof *blocks, err);
    size_t n = 0, at = 0;
    for (size_t s = 0; blocks && s < count; s++)
        for (const size_t end = at + sentences[s].tokens.n_words; at < end; at = blocks[n++].end)
            blocks[n] =
                (struct range){ (uint32_t)at, (uint32_t)min_size(at + RIDGE_BLOCK_LIMIT, end) };
    const bool ok = blocks && ridge_leave_out(ridge, targets, blocks, n, err);
    arena_free(&arena);
    return ok;
}
