/* Stands in for MPI in a build without it, where a process is always alone. */
#include "nn/ranks.h"

#include <stdlib.h>
#include <string.h>

const bool ranks_are_built = false;

bool ranks_start(struct ranks *ranks, struct error *err)
{
    const char *launched = getenv("OMPI_COMM_WORLD_SIZE");
    *ranks = ONE_RANK;
    return !launched || strcmp(launched, "1") == 0 ||
           error_set(err, ERROR_DEVICE,
                     "mpirun: this build has no MPI; build it with `make MPI=1`");
}

bool ranks_connect(struct ranks *ranks, const struct device *dev, struct error *err)
{
    (void)ranks, (void)dev;
    return !err->failed;
}

bool ranks_all_reduce(struct ranks *ranks, const struct device *dev, float *x, size_t n,
                      struct error *err)
{
    (void)ranks, (void)dev, (void)x, (void)n;
    return !err->failed;
}

void ranks_add(const struct ranks *ranks, double *numbers, size_t n)
{
    (void)ranks, (void)numbers, (void)n;
}

uint64_t ranks_first(const struct ranks *ranks, uint64_t value)
{
    (void)ranks;
    return value;
}

bool ranks_agree(const struct ranks *ranks, struct error *err)
{
    (void)ranks;
    return !err->failed;
}

void ranks_end(struct ranks *ranks)
{
    (void)ranks;
}
