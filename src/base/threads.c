#include "base/threads.h"

#include "base/cores.h"
#include "base/memory.h"
#include "base/progress.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Waking a thread takes longer than a small op does, so a thread spins for a while before it
 * sleeps. Meanwhile it offers its core to any other thread. A helper does so at once, since it had
 * better lose the core now than with an item in hand. Its caller first waits a moment for the last
 * items. */
#define SPIN_SECONDS 2e-3
#define CALLER_KEEPS_CORE_SECONDS 1e-4
#define LEAST_STACK ((size_t)1 << 20)

/* The door of a team holds the number of its loop, whether helpers may still enter that loop, and
 * how many are inside. Threads sleep on it. */
enum { INSIDE = 2 * MAX_THREADS - 1, OPEN = INSIDE + 1, NEXT_LOOP = 2 * OPEN };

struct seat {
    _Atomic size_t next; /* of its run of items */
    size_t end;
    struct team *team;
    pthread_t thread;
    char rest_of_cache_lines[96];
};

struct team {
    _Atomic uint32_t door, helpers_asleep, caller_asleep;
    item_fn *run; /* NULL sends the helpers home */
    const void *job;
    size_t grain, n_seats;
    size_t n_helpers, n_asked; /* the system may have given fewer */
    char rest_of_cache_lines[64];
    struct seat seats[MAX_THREADS];
};

static _Thread_local struct {
    size_t setting, seat;
    bool in_loop;
} self;

static pthread_key_t team_key;
static bool has_team_key;

size_t threads_count(void)
{
    return self.in_loop ? 1
                        : min_size(self.setting ? self.setting : cores_default(), cores_limit());
}

size_t threads_use(size_t count)
{
    const size_t before = self.setting;
    self.setting = count;
    return before;
}

size_t threads_seat(void)
{
    return self.seat;
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Returns the door, once it no longer shows `seen`. */
static uint32_t await_change(struct team *team, uint32_t seen, bool is_helper)
{
    _Atomic uint32_t *asleep = is_helper ? &team->helpers_asleep : &team->caller_asleep;
    for (const double start = clock_seconds();;) {
        for (int turn = 0; turn < 64; turn++, relax())
            if (team->door != seen)
                return team->door;
        const double waited = clock_seconds() - start;
        if (waited > SPIN_SECONDS) {
            ++*asleep;
            syscall(SYS_futex, &team->door, FUTEX_WAIT_BITSET_PRIVATE, seen, NULL, NULL,
                    1 << is_helper);
            --*asleep;
        } else if (is_helper || waited > CALLER_KEEPS_CORE_SECONDS) {
            sched_yield();
        }
    }
}

static void wake(struct team *team, bool helpers)
{
    if (helpers ? team->helpers_asleep : team->caller_asleep)
        syscall(SYS_futex, &team->door, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL,
                1 << helpers);
}

/* Its own run first, and then what is left of the others'. */
static void take_items(struct team *team, size_t own)
{
    for (size_t turn = 0; turn < team->n_seats; turn++) {
        struct seat *seat = &team->seats[(own + turn) % team->n_seats];
        while (seat->next < seat->end) {
            const size_t first = atomic_fetch_add(&seat->next, team->grain);
            for (size_t i = first; i < min_size(first + team->grain, seat->end); i++)
                team->run(team->job, i);
        }
    }
}

static void *help(void *its_seat)
{
    struct team *team = ((struct seat *)its_seat)->team;
    self.seat = (size_t)((struct seat *)its_seat - team->seats);
    self.in_loop = true;
    for (uint32_t door = team->door, served = UINT32_MAX;;) {
        if (!(door & OPEN) || door / NEXT_LOOP == served) {
            door = await_change(team, door, true);
            continue;
        }
        door = ++team->door; /* it may have closed meanwhile */
        if (door & OPEN && !team->run)
            return NULL;
        if (door & OPEN && self.seat < team->n_seats)
            take_items(team, self.seat);
        served = door / NEXT_LOOP;
        door = --team->door;
        if (!(door & (OPEN | INSIDE)))
            wake(team, false);
    }
}

static void open_door(struct team *team)
{
    team->door += NEXT_LOOP + OPEN;
    wake(team, true);
}

static void dismiss(void *its_team)
{
    struct team *team = its_team;
    team->run = NULL;
    open_door(team);
    for (size_t i = 1; i <= team->n_helpers; i++)
        pthread_join(team->seats[i].thread, NULL);
    free(team);
}

/* Only the thread that forked lives on in the child. */
static void forget_team(void)
{
    free(pthread_getspecific(team_key));
    pthread_setspecific(team_key, NULL);
}

static void make_team_key(void)
{
    has_team_key =
        pthread_key_create(&team_key, dismiss) == 0 && pthread_atfork(NULL, NULL, forget_team) == 0;
}

/* Helpers block signals, which are for the program's own threads. */
static void hire(struct team *team, size_t n_helpers)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    size_t stack = 0;
    team->n_asked = n_helpers;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack);
    pthread_attr_setstacksize(&attributes, max_size(stack, LEAST_STACK));
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (; team->n_helpers < n_helpers; team->n_helpers++) {
        struct seat *seat = &team->seats[team->n_helpers + 1];
        seat->team = team;
        if (pthread_create(&seat->thread, &attributes, help, seat) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

/* NULL if there is no memory for one. */
static struct team *own_team(size_t n_seats)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_team_key);
    if (!has_team_key)
        return NULL;
    struct team *team = pthread_getspecific(team_key);
    if (!team && (team = calloc(1, sizeof *team)) && pthread_setspecific(team_key, team) != 0) {
        free(team);
        return NULL;
    }
    if (team && team->n_asked + 1 < n_seats)
        hire(team, n_seats - 1);
    return team;
}

void parallel_for(size_t n, size_t grain, item_fn *run, const void *job)
{
    const size_t n_seats = min_size(threads_count(), count_parts(n, grain));
    struct team *team = n_seats > 1 ? own_team(n_seats) : NULL;
    const size_t outer_seat = self.seat;
    const bool nested = self.in_loop;
    self.seat = 0;
    self.in_loop = true;
    if (team) {
        team->run = run, team->job = job, team->grain = grain, team->n_seats = n_seats;
        for (size_t i = 0; i < n_seats; i++) {
            atomic_store_explicit(&team->seats[i].next, part_start(n, n_seats, i),
                                  memory_order_relaxed);
            team->seats[i].end = part_start(n, n_seats, i + 1);
        }
        open_door(team);
        take_items(team, 0);
        team->door -= OPEN;
        for (uint32_t door = team->door; door & INSIDE;)
            door = await_change(team, door, false);
    } else {
        for (size_t i = 0; i < n; i++)
            run(job, i);
    }
    self.seat = outer_seat;
    self.in_loop = nested;
}
