/* A fiber for each CUDA thread, one block at a time. A barrier or a shuffle is a yield.
 *
 * The schedule is as unfair as CUDA allows, so that a missing barrier shows: a lane runs until it
 * must wait, and a warp runs all the way to the next barrier before another starts. */

/* glibc's checked longjmp refuses to change stacks. swapcontext() would make a system call. */
#undef _FORTIFY_SOURCE

#include "stand_in.h"

#include <csetjmp>
#include <string>
#include <ucontext.h>
#include <vector>

dim3 threadIdx, blockIdx;

constexpr unsigned WARP = 32, MAX_THREADS = 1024;
constexpr size_t STACK_BYTES = 64 << 10;

/* Where a fiber waits: one of these, or a barrier's number. */
constexpr size_t AT_END = SIZE_MAX, AT_SHUFFLE = SIZE_MAX - 1;

struct fiber {
    jmp_buf context;
    bool started;
    size_t place, n_shuffles;
    alignas(16) char stack[STACK_BYTES];
};

struct barrier_site {
    const char *file;
    int line;
    std::string name;
};

static fiber fibers[MAX_THREADS];
static jmp_buf scheduler;
static const std::function<void()> *kernel;
static uint32_t exchanged[2][WARP]; /* two, as a lane may be one shuffle ahead of another */
static std::vector<barrier_site> sites;

static void yield(size_t place)
{
    fiber &self = fibers[threadIdx.x];
    self.place = place;
    if (!_setjmp(self.context))
        _longjmp(scheduler, 1);
}

static void serve()
{
    for (;;) {
        (*kernel)();
        yield(AT_END);
    }
}

static void start(fiber &next)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = { next.stack, 0, STACK_BYTES };
    context.uc_link = nullptr;
    makecontext(&context, serve, 0);
    next.started = true;
    setcontext(&context);
}

static void resume(unsigned thread)
{
    threadIdx.x = thread;
    if (_setjmp(scheduler))
        return;
    if (!fibers[thread].started)
        start(fibers[thread]);
    _longjmp(fibers[thread].context, 1);
}

static unsigned in_order(unsigned i, unsigned count)
{
    return host_gpu.reversed ? count - 1 - i : i;
}

/* Returns where its lanes stop. */
static size_t run_warp(unsigned first)
{
    for (unsigned i = 0; i < WARP; i++)
        fibers[first + i].n_shuffles = 0;
    do {
        for (unsigned i = 0; i < WARP; i++)
            resume(first + in_order(i, WARP));
        for (unsigned i = 1; i < WARP; i++)
            host::require(fibers[first + i].place == fibers[first].place,
                          "all lanes of a warp reach each shuffle and barrier");
    } while (fibers[first].place == AT_SHUFFLE);
    return fibers[first].place;
}

static void run_block(unsigned n_warps)
{
    for (size_t place = 0; place != AT_END;) {
        place = run_warp(in_order(0, n_warps) * WARP);
        for (unsigned i = 1; i < n_warps; i++)
            host::require(run_warp(in_order(i, n_warps) * WARP) == place,
                          "all warps of a block reach each barrier");
    }
}

void host::run_grid(dim3 grid, unsigned threads, const std::function<void()> &thread)
{
    require(threads % WARP == 0, "a block is whole warps");
    kernel = &thread;
    for (unsigned y = 0; y < grid.y; y++)
        for (unsigned x = 0; x < grid.x; x++) {
            blockIdx = { in_order(x, grid.x), in_order(y, grid.y) };
            run_block(threads / WARP);
        }
}

void host::barrier(const char *file, int line)
{
    size_t site = 0;
    while (site < sites.size() && (sites[site].line != line || strcmp(sites[site].file, file) != 0))
        site++;
    if (site == sites.size())
        sites.push_back({ file, line, file + (":" + std::to_string(line)) });
    host_gpu.n_barriers = sites.size();
    if (site != host_gpu.skipped_barrier)
        yield(site);
}

const uint32_t *host::exchange(unsigned mask, uint32_t value)
{
    require(mask == 0xffffffff, "a shuffle is of the whole warp");
    uint32_t *values = exchanged[fibers[threadIdx.x].n_shuffles++ % 2];
    values[threadIdx.x % WARP] = value;
    yield(AT_SHUFFLE);
    return values;
}

const char *host_gpu_barrier_name(size_t barrier)
{
    return sites[barrier].name.c_str();
}
