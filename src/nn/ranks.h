/* The processes that train one model together, each on its own episodes. `make MPI=1` links
 * mpi/ranks.c, and any other build mpi/absent.c.
 *
 * Every rank must make the same calls in the same order. */
#pragma once

#include "nn/device.h"

extern const bool ranks_are_built;

struct ranks {
    size_t rank, count;
    size_t local_rank, local_count; /* among those on this machine */
    bool joined;                    /* a launcher started this process */
    bool cut_off;                   /* a sum failed here, and the others may wait in it for ever */
    void *nccl;
};

#define ONE_RANK ((struct ranks){ .count = 1, .local_count = 1 })

/* Finds the other ranks, if mpirun or srun started this one. Call ranks_end() whatever it gives. */
bool ranks_start(struct ranks *ranks, struct error *err);
/* Before the first sum on this device. */
bool ranks_connect(struct ranks *ranks, const struct device *dev, struct error *err);

/* x [n], on the device, becomes the sum of every rank's, with the same bits on each. */
bool ranks_all_reduce(struct ranks *ranks, const struct device *dev, float *x, size_t n,
                      struct error *err);
/* The same for a few numbers on the host. */
void ranks_add(const struct ranks *ranks, double *numbers, size_t n);
/* Rank 0's value. */
uint64_t ranks_first(const struct ranks *ranks, uint64_t value);
/* If any rank has failed, all now have the failure of the first that did. A rank that fails must
 * come here next, so that no other waits for it elsewhere. */
bool ranks_agree(const struct ranks *ranks, struct error *err);

/* Before the device closes. If this rank is cut off, it ends the whole job and does not return. */
void ranks_end(struct ranks *ranks);
