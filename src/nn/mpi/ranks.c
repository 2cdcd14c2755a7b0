/* Ranks over MPI. No result is checked, since MPI's default is to end the job on any error. */
#include "nn/ranks.h"

#include <mpi.h>
#include <stdlib.h>

#ifdef WITH_NCCL
#include "nn/mpi/nccl_sum.h"
#endif

/* Open MPI passes over a message several times, so one that stays in the cache is summed faster. */
#define FLOATS_PER_MESSAGE ((size_t)1 << 17)

const bool ranks_are_built = true;

static void find_place(size_t *rank, size_t *count, MPI_Comm among)
{
    int number;
    MPI_Comm_rank(among, &number);
    *rank = (size_t)number;
    MPI_Comm_size(among, &number);
    *count = (size_t)number;
}

bool ranks_start(struct ranks *ranks, struct error *err)
{
    *ranks = ONE_RANK;
    /* With no launcher, MPI would start a daemon for nothing. */
    ranks->joined = getenv("PMIX_RANK") || getenv("PMI_RANK");
    if (!ranks->joined)
        return !err->failed;
    int threading;
    MPI_Comm machine;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    find_place(&ranks->rank, &ranks->count, MPI_COMM_WORLD);
    find_place(&ranks->local_rank, &ranks->local_count, machine);
    MPI_Comm_free(&machine);
    return !err->failed;
}

bool ranks_connect(struct ranks *ranks, const struct device *dev, struct error *err)
{
    if (ranks_first(ranks, dev->is_host) != dev->is_host)
        error_set(err, ERROR_SETTING, "--device is not rank 0's; give every rank the same");
    if (!ranks_agree(ranks, err) || ranks->count == 1 || dev->is_host)
        return !err->failed;
#ifdef WITH_NCCL
    return nccl_connect(ranks, dev, err);
#else
    return error_set(err, ERROR_DEVICE,
                     "this build has no NCCL; build it with `make CUDA=1 MPI=1`");
#endif
}

bool ranks_all_reduce(struct ranks *ranks, const struct device *dev, float *x, size_t n,
                      struct error *err)
{
#ifdef WITH_NCCL
    if (ranks->nccl)
        return nccl_sum(ranks, dev, x, n, err);
#endif
    (void)dev;
    for (size_t at = 0; ranks->count > 1 && at < n; at += FLOATS_PER_MESSAGE)
        MPI_Allreduce(MPI_IN_PLACE, x + at, (int)min_size(FLOATS_PER_MESSAGE, n - at), MPI_FLOAT,
                      MPI_SUM, MPI_COMM_WORLD);
    return !err->failed;
}

void ranks_add(const struct ranks *ranks, double *numbers, size_t n)
{
    if (ranks->count > 1)
        MPI_Allreduce(MPI_IN_PLACE, numbers, (int)n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

uint64_t ranks_first(const struct ranks *ranks, uint64_t value)
{
    if (ranks->count > 1)
        MPI_Bcast(&value, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    return value;
}

bool ranks_agree(const struct ranks *ranks, struct error *err)
{
    if (ranks->count == 1 || ranks->cut_off)
        return !err->failed;
    const int count = (int)ranks->count;
    int first = err->failed ? (int)ranks->rank : count;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == count)
        return true;
    MPI_Bcast(err, sizeof *err, MPI_BYTE, first, MPI_COMM_WORLD);
    return first > 0 && error_prefix(err, "rank %d", first);
}

void ranks_end(struct ranks *ranks)
{
    if (ranks->cut_off)
        MPI_Abort(MPI_COMM_WORLD, 1);
#ifdef WITH_NCCL
    nccl_close(ranks);
#endif
    if (ranks->joined)
        MPI_Finalize();
}
