/* The gradient's length, and the fused clip and AdamW step. */
#include "nn/cpu/ops.h"

#include <math.h>

#define N_PARTS 256 /* of a sum, added in order whatever the threads */

struct squares_job {
    const struct cpu_kernels *kernels;
    double *parts;
    const float *x;
    size_t n, part_size;
};

static void sum_part(const void *job, size_t part)
{
    const struct squares_job *j = job;
    double sum = 0;
    for (size_t at = part * j->part_size; at < min_size(j->n, (part + 1) * j->part_size);
         at += CHUNK)
        sum += (double)j->kernels->dot(j->x + at, j->x + at, min_size(CHUNK, j->n - at));
    j->parts[part] = sum;
}

void cpu_sum_squares(const struct device *dev, float *sum, const float *x, size_t n)
{
    double parts[N_PARTS], total = 0;
    const size_t part_size = (n / CHUNK / N_PARTS + 1) * CHUNK, count = count_parts(n, part_size);
    parallel_for(count, 1, sum_part,
                 &(struct squares_job){ kernels_of(dev), parts, x, n, part_size });
    for (size_t part = 0; part < count; part++)
        total += parts[part];
    *sum = (float)total;
}

struct step_job {
    const struct cpu_kernels *kernels;
    struct tensor weights;
    float *m, *v;
    struct adamw_factors factors;
    size_t first, n;
};

static void step_chunk(const void *job, size_t chunk)
{
    const struct step_job *j = job;
    const size_t at = j->first + chunk * CHUNK;
    j->kernels->adamw(j->weights.value + at, j->weights.grad + at, j->m + at, j->v + at, j->factors,
                      chunk_size(j->n, chunk));
}

void cpu_adamw(const struct device *dev, struct tensor weights, void *rounded, float *m, float *v,
               const float *grad_squares, struct adamw settings, size_t n, size_t n_decayed)
{
    (void)rounded;
    if (!isfinite(*grad_squares))
        return;
    struct step_job job = {
        kernels_of(dev), weights, m, v, adamw_factors_of(settings), 0, n_decayed
    };
    job.factors.grad_scale = clip_scale(settings.clip, *grad_squares);
    for_chunks(job.n, step_chunk, &job);
    job.factors.keep = 1.0f;
    job.first = n_decayed, job.n = n - n_decayed;
    for_chunks(job.n, step_chunk, &job);
}
