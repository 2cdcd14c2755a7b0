/* A stand-in for a GPU, on which src/nn/cuda runs as ordinary C++. This is how tests steer it.
 *
 * Like a real one, it runs nothing until the host waits for it, and the host cannot touch its
 * memory. It aborts on what a real one would get wrong in silence: a host pointer in a kernel's
 * arguments, a write beside an allocation, threads that part ways at a barrier or a shuffle, a call
 * while another GPU is current, or a wait while a graph is being recorded.
 *
 * With EXNER_STAND_IN=count it has the size of an H100, computes nothing, and prints its counts
 * when the program ends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NO_GPU (-1)

struct host_counts {
    size_t kernels;    /* with cuBLAS calls and memsets, whether launched alone or in a graph */
    size_t launches;   /* the same, but a graph is one */
    size_t copies;     /* of any kind */
    size_t waits;      /* times that the host has waited for work */
    size_t idle_waits; /* those that left the GPU with nothing to do */
    size_t bytes_up, bytes_down;
};

struct host_gpu {
    int driver_version, count, major, n_processors; /* what it says of itself */
    bool has_pools, has_code;
    size_t memory_limit;
    size_t fault_after; /* this many more kernels run, and the next one faults */
    bool only_counts;   /* nothing runs, and what comes back is zeros */

    /* Threads and blocks run from the last, and copies as late as they may. EXNER_FIBERS=reversed
     * sets it. */
    bool reversed;
    size_t skipped_barrier; /* this __syncthreads(), numbered as they are first met, does nothing */

    unsigned started;   /* a bit for each GPU that has been given a context */
    size_t n_barriers;  /* met so far */
    size_t memory_used; /* bytes */
    size_t n_objects;   /* pools, streams, events, graphs, handles and pinned buffers */
    struct host_counts counts;
};

extern struct host_gpu host_gpu;

/* The calling thread's, or NO_GPU. */
int host_gpu_current(void);
void host_gpu_make_current(int gpu);
/* "FILE:LINE" */
const char *host_gpu_barrier_name(size_t barrier);
/* Clears a fault, as a new process would. */
void host_gpu_reset(void);
