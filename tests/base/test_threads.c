/* Parallel loops, and how many threads they get. */
#include "base/cores.h"
#include "base/threads.h"
#include "support.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

struct tally {
    _Atomic size_t *visits;
    size_t threads;
};

static void visit(const void *job, size_t item)
{
    const struct tally *tally = job;
    tally->visits[item] += threads_seat() < tally->threads && threads_count() == 1;
}

static bool visits_each_item_once(size_t n, size_t grain, size_t threads)
{
    _Atomic size_t visits[101] = { 0 };
    parallel_for(n, grain, visit, &(struct tally){ visits, threads });
    for (size_t i = 0; i < COUNT(visits); i++)
        if (visits[i] != (i < n))
            return false;
    return true;
}

static void each_item_runs_once_as_the_team_grows_and_shrinks(void **state)
{
    (void)state;
    for (size_t i = 0; i < 5000; i++) {
        threads_use(1 + i % 7);
        assert_true(visits_each_item_once(i % 100, 1 + i % 3, 1 + i % 7));
        if (i % 1000 == 0)
            usleep(20000); /* until the helpers sleep */
    }
    threads_use(0);
}

static void nest(const void *job, size_t item)
{
    const size_t seat = threads_seat();
    ((const struct tally *)job)->visits[item] =
        visits_each_item_once(50, 1, 1) && threads_seat() == seat;
}

static void a_loop_inside_a_loop_stays_on_its_thread(void **state)
{
    (void)state;
    _Atomic size_t right[40] = { 0 };
    threads_use(3);
    parallel_for(COUNT(right), 1, nest, &(struct tally){ right });
    for (size_t i = 0; i < COUNT(right); i++)
        assert_int_equal(right[i], 1);
    assert_int_equal(threads_count(), 3);
    threads_use(0);
}

static _Atomic size_t arrived;
static pthread_t helper;

/* Ends only if both items run at once. The helper is the last to leave, so its caller sleeps. */
static void meet(const void *job, size_t item)
{
    (void)job, (void)item;
    for (arrived++; arrived % 2 == 1;)
        usleep(100);
    if (threads_seat() == 0)
        return;
    helper = pthread_self();
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGUSR1);
    pthread_sigmask(SIG_UNBLOCK, &held, NULL);
    usleep(5000);
}

static _Atomic bool stalled;

static void stall(int signal)
{
    (void)signal;
    for (stalled = true; stalled;)
        sleep(0);
}

/* A signal handler stands in for a scheduler that gives the helper no time. */
static void a_loop_does_not_wait_for_a_helper_that_is_not_running(void **state)
{
    (void)state;
    threads_use(2);
    parallel_for(2, 1, meet, NULL);
    usleep(20000);
    parallel_for(2, 1, meet, NULL); /* which has to wake it */
    signal(SIGUSR1, stall);
    for (pthread_kill(helper, SIGUSR1); !stalled;)
        usleep(100);
    const bool done = visits_each_item_once(100, 1, 1);
    stalled = false;
    assert_true(done);
    threads_use(0);
}

static void *loop_and_end(void *result)
{
    threads_use(4);
    *(bool *)result = true;
    for (int i = 0; i < 100; i++)
        *(bool *)result &= visits_each_item_once(100, 1, 4);
    return NULL;
}

static void a_team_ends_with_its_thread(void **state)
{
    (void)state;
    const size_t before = count_files("/proc/self/task");
    pthread_t callers[3];
    bool results[COUNT(callers)];
    for (size_t i = 0; i < COUNT(callers); i++)
        assert_int_equal(pthread_create(callers + i, NULL, loop_and_end, results + i), 0);
    for (size_t i = 0; i < COUNT(callers); i++)
        assert_true(pthread_join(callers[i], NULL) == 0 && results[i]);
    for (int tries = 0; tries < 1000 && count_files("/proc/self/task") > before; tries++)
        usleep(10000); /* a joined thread may be listed a little longer */
    assert_int_equal(count_files("/proc/self/task"), before);
}

static size_t quota_for(const char *membership)
{
    return cores_quota_in(write_text("membership", membership), temporary("groups"));
}

static void the_quota_is_the_least_of_a_group_and_its_parents(void **state)
{
    (void)state;
    write_text("groups/pod/cpu.max", "250000 100000\n");
    write_text("groups/pod/free/cpu.max", "max 100000\n");
    write_text("groups/pod/tight/cpu.max", "20000 100000\n");
    assert_int_equal(quota_for("0::/pod/free\n"), 3);
    assert_int_equal(quota_for("0::/pod/tight\n"), 1);
    assert_int_equal(quota_for("0::/\n"), SIZE_MAX);
    assert_int_equal(quota_for("nonsense\n"), SIZE_MAX);
    assert_int_equal(cores_quota_in(temporary("absent"), temporary("groups")), SIZE_MAX);
    write_text("groups/cpu.max", "400000 50000\n"); /* as a container sees its own */
    assert_int_equal(quota_for("0::/\n"), 8);

    const char *version_1 = "5:memory:/pod\n4:cpu,cpuacct:/docker/abc\n3:cpuset:/\n";
    write_text("groups/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_text("groups/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(quota_for(version_1), SIZE_MAX);
    write_text("groups/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(quota_for(version_1), 2);
}

int main(void)
{
    alarm(300); /* most faults here would be a wait that never ends */
    unsetenv("OMP_THREAD_LIMIT");
    const struct CMUnitTest tests[] = {
        TEST(each_item_runs_once_as_the_team_grows_and_shrinks),
        TEST(a_loop_inside_a_loop_stays_on_its_thread),
        TEST(a_loop_does_not_wait_for_a_helper_that_is_not_running),
        TEST(a_team_ends_with_its_thread),
        TEST(the_quota_is_the_least_of_a_group_and_its_parents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
