/* A stand-in for a GPU, on which src/nn/cuda runs as ordinary C++. This is how tests steer it.
 *
 * Like a real one, it runs nothing until the host waits for it, and the host cannot touch its
 * memory. It aborts on what a real one would get wrong in silence: a host pointer in a kernel's
 * arguments, a write beside an allocation, or threads that part ways at a barrier or a shuffle. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct host_gpu {
    int driver_version, count, major; /* what it says of itself */
    bool has_pools, has_code;
    size_t memory_limit;
    size_t fault_after; /* this many more kernels run, and the next one faults */

    bool reversed; /* threads and blocks run from the last; EXNER_FIBERS=reversed sets it */
    size_t skipped_barrier; /* this __syncthreads(), numbered as they are first met, does nothing */

    int chosen;         /* by cudaSetDevice() */
    size_t n_barriers;  /* met so far */
    size_t n_waits;     /* times that the host has waited for work */
    size_t memory_used; /* bytes */
};

extern struct host_gpu host_gpu;

/* "FILE:LINE" */
const char *host_gpu_barrier_name(size_t barrier);
/* Clears a fault, as a new process would. */
void host_gpu_reset(void);
